//! Kept bodies, replays and erasure.

use std::sync::Arc;

use hookproof::HandlerError;
use hookproof::dedup::StoreErrorKind;
use hookproof::inbox::{EntryState, Filter};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::support::durable::{Runs, accept_all, by_prefix, found, of_tenant, reach};
use crate::support::places::Place;
use crate::support::*;

pub(crate) async fn only_done_or_dead_events_with_a_body_are_replayed(place: Place) {
    let plain = place.inbox().await;
    let keeping = plain.clone().keep_bodies(secs(3600));
    accept_all(&plain, ["dropped", "dead"]).await;
    accept_all(&keeping, ["kept"]).await;
    let work = async |delivery: hookproof::Delivery| match &*delivery.event_id().unwrap() {
        "dead" => Err(HandlerError::permanent("no")),
        _ => Ok(()),
    };
    plain.worker(work).run_until_idle().await.unwrap();
    accept_all(&keeping, ["pending"]).await;
    let kept = plain.find(&Filter::new().event_id("kept"), 0, 1).await.unwrap().remove(0);
    let delivery = plain.delivery(kept.id()).await.unwrap().unwrap();
    assert_eq!((delivery.received_at(), delivery.attempt()), (kept.received_at(), None));
    assert_eq!(found(&plain, Filter::new().replayable()).await, ["dead", "kept"]);

    assert_eq!(plain.replay(&Filter::new().replayable()).await.unwrap(), 2);
    let mut ran = Runs::of_all_due(&plain).await;
    // One replay makes its events due at the same moment, so they have no order among themselves.
    ran[1..].sort();
    assert_eq!(ran, ["pending", "dead", "kept"]);
    assert_eq!(plain.replay(&Filter::new().event_id("kept")).await.unwrap(), 1);
    let runs = Runs::default();
    runs.worker(&plain, async |_| Ok(())).run_until_idle().await.unwrap();
    let again = &runs.all()[0];
    assert_eq!(
        (again.attempt(), again.received_at(), again.body()),
        (Some(1), kept.received_at(), delivery.body())
    );
}

pub(crate) async fn a_kept_body_goes_at_its_time_and_its_id_stays(place: Place) {
    let inbox = place.inbox().await.keep_bodies(ms(50));
    accept_all(&inbox, ["e1"]).await;
    assert_eq!(Runs::of_all_due(&inbox).await, ["e1"]);
    sleep(ms(60)).await;
    assert!(inbox.delivery(1).await.unwrap().is_none());
    assert_eq!(
        inbox.replay(&Filter::new().sender("dosya")).await.unwrap_err().kind(),
        StoreErrorKind::BodyNotKept
    );
    // A new connection sweeps at once.
    let _swept = place.inbox().await;
    eventually("the body is deleted", async || place.count("hookproof_inbox_bodies").await == 0)
        .await;
    accept_all(&inbox, ["e1"]).await;
    assert_eq!(Runs::of_all_due(&inbox).await, [""; 0]);
}

pub(crate) async fn a_late_result_does_not_finish_a_replayed_event(place: Place) {
    let (inbox, runs, go) = (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(0)));
    accept_all(&inbox, ["e1"]).await;
    let worker = runs.held_worker(&inbox, &go).concurrency(1).spawn();
    eventually("it runs", async || runs.ids().len() == 1).await;
    place.set_jobs("%", "state = 'dead', owner = NULL").await;
    assert_eq!(inbox.replay(&Filter::new().replayable()).await.unwrap(), 1);
    go.add_permits(2);
    reach(&inbox, EntryState::Done, 1).await;
    worker.shutdown().await;
    assert_eq!(runs.ids(), ["e1", "e1"]);
}

pub(crate) async fn erasure_takes_a_tenants_events_in_every_state_for_good(place: Place) {
    let inbox = by_prefix(place.inbox().await).keep_bodies(secs(3600));
    let accept = async |tenant, id| {
        inbox.accept(of_tenant(tenant, json!({ "id": id })).await).await.unwrap()
    };
    accept("acme", "done").await;
    accept("other", "done").await;
    Runs::of_all_due(&inbox).await;
    let (runs, go) = (Runs::default(), Arc::new(Semaphore::new(0)));
    let worker = runs.held_worker(&inbox, &go).spawn();
    accept("acme", "a-running").await;
    accept("acme", "a-waiting").await;
    eventually("it runs", async || runs.ids().len() == 1).await;

    assert_eq!(
        inbox.erase(&Filter::new()).await.unwrap_err().kind(),
        StoreErrorKind::InvalidConfig
    );
    assert_eq!(inbox.erase(&Filter::new().tenant("acme")).await.unwrap(), 3);
    go.add_permits(1);
    worker.shutdown().await;
    for (rows, count) in [
        ("hookproof_inbox WHERE coalesce(key, sender, tenant, event_id) IS NOT NULL", 1),
        ("hookproof_inbox_bodies", 1),
        ("hookproof_inbox_jobs", 0),
    ] {
        assert_eq!(place.count(rows).await, count, "{rows}");
    }
    for id in ["done", "a-running", "a-waiting"] {
        accept("acme", id).await;
    }
    assert_eq!(Runs::of_all_due(&inbox).await, [""; 0]);
    assert_eq!(
        (found(&inbox, Filter::new()).await, inbox.counts().await.unwrap().done()),
        (vec!["done".into()], 1)
    );
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn erasure_waits_for_a_locked_row() {
    let place = Place::postgres().await;
    let (inbox, other) = (place.inbox().await, place.client().await);
    accept_all(&inbox, ["a", "b"]).await;
    other
        .batch_execute("BEGIN; SELECT FROM hookproof_inbox WHERE id = 1 FOR UPDATE")
        .await
        .unwrap();
    let unlock = async {
        eventually("the other is gone", async || inbox.count(&Filter::new()).await.unwrap() == 1)
            .await;
        other.batch_execute("COMMIT").await.unwrap();
    };
    let all = Filter::new().sender("dosya");
    assert_eq!(tokio::join!(inbox.erase(&all), unlock).0.unwrap(), 2);
}

pub(crate) async fn a_replay_that_can_only_be_a_mistake_is_an_error(place: Place) {
    let inbox = place.inbox().await;
    accept_all(&inbox, ["a", "b", "c"]).await;
    Runs::of_all_due(&inbox).await;
    assert_eq!(
        inbox.replay(&Filter::new()).await.unwrap_err().kind(),
        StoreErrorKind::InvalidConfig
    );
    let error = inbox.replay(&Filter::new().sender("dosya")).await.unwrap_err();
    assert!(
        error.kind() == StoreErrorKind::BodyNotKept && error.to_string().contains(" 3;"),
        "{error}"
    );
    assert_eq!(inbox.replay(&Filter::new().sender("stripe")).await.unwrap(), 0);
}

pub(crate) async fn an_erased_event_holds_its_line_until_its_handler_ends(place: Place) {
    let (inbox, runs, go) =
        (by_prefix(place.inbox().await), Runs::default(), Arc::new(Semaphore::new(0)));
    accept_all(&inbox, ["a-1", "a-2"]).await;
    runs.held_worker(&inbox, &go).lease(secs(2)).spawn();
    runs.held_worker(&place.inbox().await, &go).lease(secs(2)).spawn();
    eventually("it runs", async || runs.ids().len() == 1).await;
    assert_eq!(inbox.erase(&Filter::new().event_id("a-1")).await.unwrap(), 1);
    sleep(secs(4)).await;
    assert_eq!(
        (runs.ids(), found(&inbox, Filter::new()).await),
        (vec!["a-1".into()], vec!["a-2".into()])
    );
    go.add_permits(2);
    reach(&inbox, EntryState::Done, 1).await;
}

pub(crate) async fn an_erased_event_whose_worker_has_died_frees_its_line(place: Place) {
    let inbox = by_prefix(place.inbox().await);
    accept_all(&inbox, ["a-1", "a-2"]).await;
    place
        .set_jobs("a-1", "state = 'running', owner = event, held_until = due_at, attempts = 1")
        .await;
    inbox.erase(&Filter::new().event_id("a-1")).await.unwrap();
    assert_eq!(Runs::of_all_due(&inbox).await, ["a-2"]);
}

pub(crate) async fn an_erased_key_is_forgotten_after_the_retention_time(place: Place) {
    let inbox = place.inbox().await;
    accept_all(&inbox, ["again", "swept"]).await;
    place.sql("UPDATE hookproof_inbox_bodies SET retention_ms = 1").await;
    inbox.erase(&Filter::new().sender("dosya")).await.unwrap();
    sleep(ms(5)).await;
    accept_all(&inbox, ["again"]).await;
    assert_eq!(Runs::of_all_due(&inbox).await, ["again"]);
    assert_eq!(place.count("hookproof_inbox").await, 1);
}

/// Two tenants' rows lie mixed, and SQLite moves them between pages as events come and finish.
#[tokio::test]
async fn erased_bytes_are_gone_from_the_sqlite_file_and_its_log() {
    const MARK: &str = "erase-me";
    let place = Place::sqlite().await;
    let (inbox, mut rng) = (place.inbox().await, fastrand::Rng::with_seed(7));
    let keeping = inbox.clone().keep_bodies(secs(3600));
    for round in 0..4 {
        let mut events = Vec::new();
        for serial in 0..300 {
            let name = if rng.bool() { MARK } else { "keep-me" };
            let body = json!({ "id": format!("{name}{round}.{serial}"), "type": name, "text": name.repeat(rng.usize(..900)) });
            events.push((if rng.bool() { &inbox } else { &keeping }, of_tenant(name, body).await));
        }
        let accepts = events.into_iter().map(|(inbox, delivery)| inbox.accept(delivery));
        futures_util::future::try_join_all(accepts).await.unwrap();
        let work = async |delivery: hookproof::Delivery| match delivery.body().len() % 3 {
            0 => Err(HandlerError::new(delivery.tenant().unwrap().to_owned())),
            _ => Ok(()),
        };
        inbox.worker(work).backoff(secs(3600), secs(3600)).run_until_idle().await.unwrap();
    }
    let copies = || {
        let bytes = ["", "-wal"].map(|suffix| std::fs::read(place.url.clone() + suffix).unwrap());
        String::from_utf8_lossy(&bytes.concat()).matches(MARK).count()
    };
    assert!(copies() > 1000);
    inbox.erase(&Filter::new().tenant(MARK)).await.unwrap();
    assert_eq!(copies(), 0);
}
