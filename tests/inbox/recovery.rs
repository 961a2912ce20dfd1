//! What workers make of lapsed leases, suspects and late results.

use std::sync::Arc;

use hookproof::HandlerError;
use hookproof::inbox::{EntryState, Filter};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::support::durable::dead_letters;
use crate::support::durable::{Runs, delivery, of_tenant, reach};
use crate::support::places::Place;
use crate::support::relay::Relay;
use crate::support::*;

pub(crate) async fn a_lock_that_outlasts_the_lease_repeats_nothing(place: Place) {
    let (inbox, runs, go) = (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(0)));
    for serial in 0..8 {
        inbox.accept(delivery(&serial.to_string())).await.unwrap();
    }
    // The worker that holds the events is the farther one, so the other is back first.
    let relay = place.is_postgres().then(|| Relay::to(&place.url));
    let far = relay.as_ref().map_or(place.clone(), |relay| place.via(&relay.url));
    runs.held_worker(&far.inbox().await, &go).concurrency(8).lease(secs(3)).spawn();
    eventually("all run", async || runs.ids().len() == 8).await;
    // On sqlx a statement takes five round trips, which must fit well within the lease.
    let round_trip = ms(if place.uses_sqlx { 200 } else { 500 });
    relay.as_ref().inspect(|relay| relay.set_round_trip(round_trip));
    runs.held_worker(&place.inbox().await, &go).concurrency(8).lease(secs(3)).spawn();
    place.while_locked(sleep(secs(7))).await;
    sleep(secs(5)).await;
    go.add_permits(100);
    let done = reach(&inbox, EntryState::Done, 8).await;
    assert_eq!((runs.ids().len(), done.iter().map(|entry| entry.attempts()).sum::<u32>()), (8, 8));
}

pub(crate) async fn suspects_hold_up_only_one_worker(place: Place) {
    let (inbox, runs, go) = (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(0)));
    for serial in 0..5 {
        inbox.accept(delivery(&format!("suspect-{serial}"))).await.unwrap();
    }
    place.set_jobs("%", "state = 'suspect', attempts = 2, lapses = 2").await;
    for _ in 0..2 {
        runs.held_worker(&place.inbox().await, &go).spawn();
    }
    eventually("a suspect runs", async || !runs.ids().is_empty()).await;
    inbox.accept(delivery("new")).await.unwrap();
    eventually("the new event runs", async || runs.ids().contains(&"new".into())).await;
    assert_eq!(runs.ids(), ["suspect-0", "new"]);
    go.add_permits(100);
    reach(&inbox, EntryState::Done, 6).await;
}

pub(crate) async fn a_lone_busy_worker_takes_turns_between_suspects_and_other_events(place: Place) {
    let (inbox, runs) = (place.inbox().await, Runs::default());
    for id in
        (0..4).map(|serial| format!("suspect-{serial}")).chain((0..200).map(|id| id.to_string()))
    {
        inbox.accept(delivery(&id)).await.unwrap();
    }
    place.set_jobs("%suspect%", "state = 'suspect'").await;
    // Each run holds a clone of this.
    let company = Arc::new(());
    let handler = move |delivery: hookproof::Delivery| {
        let company = company.clone();
        async move {
            sleep(ms(40)).await;
            let is_suspect = delivery.event_id().unwrap().starts_with("suspect");
            let is_crowded = is_suspect && Arc::strong_count(&company) > 2;
            if is_crowded { Err(HandlerError::permanent("not alone")) } else { Ok(()) }
        }
    };
    runs.worker(&inbox, handler).concurrency(4).spawn();
    reach(&inbox, EntryState::Done, 204).await;
    let ids = runs.ids();
    let turns: Vec<_> = (0..ids.len()).filter(|at| ids[*at].starts_with("suspect")).collect();
    assert!(turns.windows(2).all(|pair| pair[1] > pair[0] + 1) && turns[3] < 200, "{turns:?}");
}

pub(crate) async fn a_late_result_does_not_finish_a_revived_event(place: Place) {
    let (inbox, runs, go) = (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(0)));
    inbox.accept(delivery("e1")).await.unwrap();
    let worker = runs.held_worker(&inbox, &go).concurrency(1).spawn();
    eventually("it runs", async || runs.ids().len() == 1).await;
    place.set_jobs("%", "state = 'dead', owner = NULL").await;
    sleep(ms(2)).await;
    inbox.accept(delivery("e1")).await.unwrap();
    go.add_permits(2);
    reach(&inbox, EntryState::Done, 1).await;
    worker.shutdown().await;
    assert_eq!(runs.ids(), ["e1", "e1"]);
}

pub(crate) async fn deliveries_and_queries_go_on_during_a_bulk_change(place: Place) {
    const DEAD: u64 = 30_000;
    let inbox = place.inbox().await;
    for requeues in [false, true] {
        place.seed_inbox("dead", DEAD).await;
        let bulk = async {
            if requeues {
                inbox.replay(&dead_letters()).await
            } else {
                inbox.erase(&dead_letters()).await
            }
        };
        let midway = async {
            eventually("the first step", async || inbox.counts().await.unwrap().dead() < DEAD)
                .await;
            inbox.accept(delivery(&requeues.to_string())).await.unwrap();
            inbox.counts().await.unwrap().dead()
        };
        let (changed, left_midway) = tokio::join!(bulk, midway);
        assert!(left_midway > 0);
        assert_eq!((changed.unwrap(), inbox.counts().await.unwrap().dead()), (DEAD, 0));
    }
}

pub(crate) async fn a_lapsed_suspect_of_another_worker_holds_nothing_back(place: Place) {
    let (inbox, runs) = (place.inbox().await, Runs::default());
    inbox.accept(of_tenant("theirs", json!({ "id": "abandoned" })).await).await.unwrap();
    inbox.accept(of_tenant("ours", json!({ "id": "suspect" })).await).await.unwrap();
    place
        .set_jobs(
            "abandoned",
            "state = 'running', owner = event, held_until = due_at, alone = true",
        )
        .await;
    place.set_jobs("suspect", "state = 'suspect'").await;
    let worker = runs.worker(&inbox, async |_| Ok(())).only(Filter::new().tenant("ours"));
    worker.run_until_idle().await.unwrap();
    assert_eq!(runs.ids(), ["suspect"]);
}

#[tokio::test]
#[should_panic = "remove `state`"]
async fn a_worker_that_would_not_see_its_lapsed_events_is_refused() {
    let inbox = hookproof::inbox::Inbox::sqlite(":memory:").await.unwrap();
    _ = inbox.worker(async |_| Ok(())).only(Filter::new().state(EntryState::Pending));
}

/// The runtime has one thread, and the handler blocks it.
#[tokio::test]
async fn a_handler_that_blocks_its_thread_keeps_its_lease() {
    let place = Place::sqlite().await;
    let (inbox, path) = (place.inbox().await, place.path());
    inbox.accept(delivery("e1")).await.unwrap();
    let blocks = move |_| {
        const LEASE_END: &str = "SELECT held_until FROM hookproof_inbox_jobs";
        let db = rusqlite::Connection::open(&path).unwrap();
        let lease_end = || db.query_row(LEASE_END, [], |row| row.get::<_, i64>(0)).unwrap();
        let first = lease_end();
        let is_renewed = (0..6000).any(|_| {
            std::thread::sleep(ms(10));
            lease_end() > first
        });
        std::future::ready(if is_renewed { Ok(()) } else { Err(HandlerError::permanent("lapsed")) })
    };
    inbox.worker(blocks).lease(ms(300)).run_until_idle().await.unwrap();
    assert_eq!(inbox.counts().await.unwrap().done(), 1);
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn a_result_whose_row_is_locked_keeps_its_place_and_holds_up_no_other() {
    let place = Place::postgres().await;
    let (inbox, runs, go) = (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(0)));
    place.seed_inbox("pending", 20).await;
    runs.held_worker(&inbox, &go).concurrency(2).spawn();
    reach(&inbox, EntryState::Running, 2).await;
    let other = place.client().await;
    other
        .batch_execute("BEGIN; SELECT FROM hookproof_inbox_jobs WHERE event = 1 FOR UPDATE")
        .await
        .unwrap();
    go.add_permits(10);
    reach(&inbox, EntryState::Done, 9).await;
    sleep(ms(200)).await;
    assert_eq!((runs.all().len(), inbox.counts().await.unwrap().running()), (11, 2));
    other.batch_execute("COMMIT").await.unwrap();
    go.add_permits(10);
    reach(&inbox, EntryState::Done, 20).await;
    assert_eq!(runs.all().len(), 20);
}
