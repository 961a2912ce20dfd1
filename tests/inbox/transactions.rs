//! The two calls that take the app's sqlx transaction. `tests/processes` kills and freezes their workers.

use futures_util::future::join_all;
use hookproof::dedup::{PostgresStore, StoreErrorKind};
use hookproof::inbox::{EntryState, Filter};
use hookproof::{Delivery, HandlerError};
use sqlx::{PgPool, PgTransaction};
use tokio::time::sleep;

use crate::support::durable::{Runs, accept_all, by_prefix, delivery, found, reach};
use crate::support::places::Place;
use crate::support::resent::{Resent, resent_events, verified};
use crate::support::*;

async fn place_with_effects() -> Place {
    let place = Place::postgres().await.on_sqlx();
    place.sql("CREATE TABLE effects (id text)").await;
    place
}

async fn begin_work(
    pool: &PgPool,
    delivery: &Delivery,
) -> Result<PgTransaction<'static>, HandlerError> {
    let mut transaction = pool.begin().await?;
    sqlx::query("INSERT INTO effects VALUES ($1)")
        .bind(delivery.event_id())
        .execute(&mut *transaction)
        .await?;
    Ok(transaction)
}

#[tokio::test]
async fn only_the_commit_finishes_an_event() {
    let place = place_with_effects().await;
    let (inbox, pool) = (by_prefix(place.inbox().await).keep_bodies(secs(60)), place.pool());
    accept_all(&inbox, ["a-slow", "a-fails-later", "forgotten", "erased", "taken-over"]).await;
    let (own, own_place) = (inbox.clone(), place.clone());
    let work = move |delivery: Delivery| {
        let (inbox, pool, place) = (own.clone(), pool.clone(), own_place.clone());
        async move {
            let (mut transaction, id) =
                (begin_work(&pool, &delivery).await?, delivery.event_id().unwrap());
            match &*id {
                "erased" => _ = inbox.erase(&Filter::new().event_id("erased")).await?,
                "taken-over" => {
                    place
                        .set_jobs("%over", "owner = 1, held_until = now() + interval '1 day'")
                        .await;
                }
                _ => {}
            }
            // A careless handler goes on to commit.
            if let Err(error) = inbox.finish_in(&mut transaction, &delivery).await {
                assert_eq!(error.kind(), StoreErrorKind::LeaseLost);
            }
            match &*id {
                "forgotten" => return Ok(()),
                "a-slow" => sleep(secs(4)).await,
                _ => {}
            }
            transaction.commit().await?;
            if id == "a-fails-later" { Err("too late".into()) } else { Ok(()) }
        }
    };
    let runs = Runs::default();
    runs.worker(&inbox, work).lease(secs(3)).max_attempts(1).run_until_idle().await.unwrap();
    assert_eq!(place.texts("SELECT id FROM effects").await, ["a-slow", "a-fails-later"]);
    assert_eq!(
        found(&inbox, Filter::new().state(EntryState::Done).replayable()).await,
        ["a-slow", "a-fails-later"]
    );
    assert!(
        reach(&inbox, EntryState::Dead, 1).await[0]
            .last_error()
            .unwrap()
            .contains("did not commit")
    );
    assert_eq!((runs.ids().len(), inbox.counts().await.unwrap().running()), (5, 1));
}

#[tokio::test]
async fn a_delivery_that_no_worker_holds_cannot_be_finished() {
    let place = Place::postgres().await;
    let (inbox, mut transaction) = (place.inbox().await, place.pool().begin().await.unwrap());
    let error = inbox.finish_in(&mut transaction, &delivery("e1")).await.unwrap_err();
    assert!(error.to_string().contains("first_time_in"), "{error}");
}

#[tokio::test]
async fn a_retry_that_is_signed_afresh_is_no_first_time() {
    let place = Place::postgres().await.on_sqlx();
    let (store, pool) = (PostgresStore::connect(place.options()).await.unwrap(), place.pool());
    for Resent { verifier, first, retry, other } in resent_events() {
        let mut are_first = Vec::new();
        for request in [first, retry, other] {
            let delivery = verified(&verifier, &request);
            let mut transaction = pool.begin().await.unwrap();
            are_first.push(store.first_time_in(&mut transaction, &delivery).await.unwrap());
            transaction.commit().await.unwrap();
        }
        assert_eq!(are_first, [true, false, true]);
    }
}

#[tokio::test]
async fn an_event_that_is_recorded_as_a_first_time_and_then_accepted_still_runs() {
    let place = Place::postgres().await.on_sqlx();
    let (store, pool) = (PostgresStore::connect(place.options()).await.unwrap(), place.pool());
    let inbox = place.inbox().await;
    // The first request for `retried` ends between its commit and `accept`.
    for (id, accepts) in [("once", true), ("retried", false), ("retried", true), ("once", true)] {
        let (event, mut transaction) = (delivery(id), pool.begin().await.unwrap());
        store.first_time_in(&mut transaction, &event).await.unwrap();
        transaction.commit().await.unwrap();
        if accepts {
            inbox.accept(event).await.unwrap();
        }
    }
    assert_eq!(Runs::of_all_due(&inbox).await, ["once", "retried"]);
}

#[tokio::test]
async fn racing_copies_are_first_once_and_a_rollback_frees_the_event() {
    let place = place_with_effects().await;
    let (store, pool) = (PostgresStore::connect(place.options()).await.unwrap(), place.pool());
    let attempt = async |id: usize, commits: bool| {
        let event = delivery(&id.to_string());
        let mut transaction = begin_work(&pool, &event).await.unwrap();
        if store.first_time_in(&mut transaction, &event).await.unwrap() && commits {
            transaction.commit().await.unwrap();
        }
    };
    for id in 1..=5 {
        attempt(id, false).await;
        join_all((0..8).map(|copy| attempt(id, copy % 2 == 1))).await;
        assert_eq!(place.count("effects").await, id);
    }
}

#[tokio::test]
async fn a_first_time_check_refuses_an_altered_body_after_a_rollback_and_an_old_event() {
    use hookproof::dedup::StoreErrorKind::{SignatureReused, TooOld};
    use hookproof::senders;
    use hookproof::testing::{Sample, TestSender};

    use crate::support::resent::verified;

    let place = Place::postgres().await.on_sqlx();
    let (pool, mailgun) = (place.pool(), TestSender::new(senders::mailgun()));
    let store = hookproof::dedup::PostgresStore::connect(place.options()).await.unwrap();
    let genuine = mailgun.request("/", &Sample::bytes(r#"{"event-data":{"id":"real"}}"#));
    let altered = crate::support::edited(&genuine, "real", "fake");
    let [genuine, altered] =
        [genuine, altered].map(|request| verified(&mailgun.verifier(), &request));
    let old = Sample::bytes(r#"{"event_id":"e1","created_at":"2020-01-01T00:00:00Z"}"#);
    let old = TestSender::new(senders::square()).delivery(&old);
    for (delivery, expected) in [
        (&genuine, Ok(true)),
        (&altered, Err(SignatureReused)),
        (&genuine, Ok(true)),
        (&old, Err(TooOld)),
    ] {
        let mut transaction = pool.begin().await.unwrap();
        assert_eq!(
            store.first_time_in(&mut transaction, delivery).await.map_err(|error| error.kind()),
            expected
        );
        transaction.rollback().await.unwrap();
    }
}

#[tokio::test]
async fn a_committed_event_is_done_at_once_and_does_not_run_again_if_its_worker_dies() {
    let place = Place::postgres().await.on_sqlx();
    let (inbox, pool) = (by_prefix(place.inbox().await), place.pool());
    accept_all(&inbox, ["a-1", "a-2"]).await;
    let (runtime, url) = (tokio::runtime::Runtime::new().unwrap(), place.url.clone());
    let (hand_out, mut running) = tokio::sync::mpsc::unbounded_channel();
    runtime.spawn(async move {
        let hangs = move |delivery| {
            hand_out.send(delivery).unwrap();
            std::future::pending()
        };
        Place::at(url).inbox().await.worker(hangs).lease(secs(1)).spawn()
    });
    let (delivery, mut transaction) = (running.recv().await.unwrap(), pool.begin().await.unwrap());
    inbox.finish_in(&mut transaction, &delivery).await.unwrap();
    transaction.commit().await.unwrap();
    assert_eq!(found(&inbox, Filter::new().state(EntryState::Done)).await, ["a-1"]);

    runtime.shutdown_background();
    let runs = Runs::default();
    runs.worker(&inbox, async |_| Ok(())).spawn();
    reach(&inbox, EntryState::Done, 2).await;
    assert_eq!(runs.ids(), ["a-2"]);
}

#[tokio::test]
async fn each_consumer_commits_its_own_work_also_in_batches() {
    let place = place_with_effects().await;
    let (inbox, pool) = (place.inbox().await, place.pool());
    let store = PostgresStore::connect(place.options()).await.unwrap();
    inbox.add_consumer("audit", &Filter::new()).await.unwrap();
    accept_all(&inbox, ["e1", "e2", "e3"]).await;
    let own = inbox.clone();
    let work = move |deliveries: Vec<Delivery>| {
        let (inbox, pool, store) = (own.clone(), pool.clone(), store.clone());
        async move {
            let mut transaction = begin_work(&pool, &deliveries[0]).await.unwrap();
            for delivery in &deliveries {
                assert!(store.first_time_in(&mut transaction, delivery).await.unwrap());
                inbox.finish_in(&mut transaction, delivery).await.unwrap();
            }
            transaction.commit().await.unwrap();
            Vec::new()
        }
    };
    for (name, done) in [("audit", 3), ("default", 6)] {
        inbox.batch_worker(work.clone()).consumer(name).run_until_idle().await.unwrap();
        assert_eq!(inbox.counts().await.unwrap().done(), done);
    }
    assert_eq!(place.count("effects").await, 2);
}
