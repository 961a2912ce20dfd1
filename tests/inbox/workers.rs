//! How workers pick events up, hold them and retry them.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hookproof::dedup::{DedupStore, Key, MemoryStore, Once, Owner};
use hookproof::inbox::EntryState;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::support::durable::{Runs, delivery, reach};
use crate::support::places::Place;
use crate::support::*;

pub(crate) async fn workers_share_events_within_their_concurrency(place: Place) {
    let (inbox, runs, go) = (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(0)));
    let mut ids: Vec<String> = (100..200).map(|id| id.to_string()).collect();
    for id in &ids {
        inbox.accept(delivery(id)).await.unwrap();
    }
    let first = runs.held_worker(&inbox, &go).concurrency(3).spawn();
    let second = runs.held_worker(&place.inbox().await, &go).concurrency(4).spawn();
    reach(&inbox, EntryState::Running, 7).await;
    sleep(ms(100)).await;
    assert_eq!(inbox.counts().await.unwrap().running(), 7);

    go.add_permits(1000);
    reach(&inbox, EntryState::Done, 100).await;
    tokio::join!(first.shutdown(), second.shutdown());
    let mut ran = runs.ids();
    ran.sort();
    ids.sort();
    assert_eq!(ran, ids);
}

/// Left to its own look every 5 s, the worker would need over a minute for these.
pub(crate) async fn another_connections_event_is_picked_up_unasked(place: Place) {
    let (inbox, runs) = (place.inbox().await, Runs::default());
    let worker = runs.worker(&place.inbox().await, async |_| Ok(())).spawn();
    let mut sent = 0;
    let one_after_another = async || {
        if inbox.counts().await.unwrap().done() == sent {
            sleep(ms(20)).await;
            inbox.accept(delivery(&sent.to_string())).await.unwrap();
            sent += 1;
        }
        runs.ids().len() >= 20
    };
    eventually("20 pickups", one_after_another).await;
    worker.shutdown().await;
    assert_eq!(runs.ids()[19], "19");
}

pub(crate) async fn a_long_handler_keeps_its_lease(place: Place) {
    let (inbox, runs, go) = (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(0)));
    let _workers = [&inbox, &place.inbox().await]
        .map(|inbox| runs.held_worker(inbox, &go).lease(secs(2)).spawn());
    inbox.accept(delivery("e1")).await.unwrap();
    reach(&inbox, EntryState::Running, 1).await;
    sleep(secs(5)).await;
    go.add_permits(2);
    assert_eq!(reach(&inbox, EntryState::Done, 1).await[0].attempts(), 1);
    assert_eq!(runs.ids(), ["e1"]);
}

pub(crate) async fn errors_back_off(place: Place) {
    let (inbox, starts) = (place.inbox().await, Arc::new(Mutex::new(Vec::new())));
    let noted = starts.clone();
    let fails_thrice = move |_| {
        let mut starts = noted.lock().unwrap();
        starts.push(Instant::now());
        std::future::ready(if starts.len() <= 3 { Err("not yet".into()) } else { Ok(()) })
    };
    let worker = inbox.worker(fails_thrice).backoff(ms(100), Duration::MAX).spawn();
    inbox.accept(delivery("e1")).await.unwrap();
    let done = reach(&inbox, EntryState::Done, 1).await.remove(0);
    worker.shutdown().await;
    assert_eq!((done.attempts(), done.last_error()), (4, None));
    for (pair, at_least) in starts.lock().unwrap().windows(2).zip([49, 99, 199]) {
        assert!(pair[1] - pair[0] >= ms(at_least));
    }
}

pub(crate) async fn shutdown_finishes_what_runs_and_starts_no_more(place: Place) {
    let (inbox, runs, go) = (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(0)));
    for id in ["a", "b", "c"] {
        inbox.accept(delivery(id)).await.unwrap();
    }
    let worker = runs.held_worker(&inbox, &go).concurrency(2).spawn();
    reach(&inbox, EntryState::Running, 2).await;
    let mut stopped = Box::pin(worker.shutdown());
    assert!(tokio::time::timeout(ms(100), &mut stopped).await.is_err());
    go.add_permits(3);
    stopped.await;
    let counts = inbox.counts().await.unwrap();
    assert_eq!([counts.pending(), counts.running(), counts.done()], [1, 0, 2]);
}

pub(crate) async fn a_lapsed_attempt_is_due_at_once(place: Place) {
    let inbox = place.inbox().await;
    inbox.accept(delivery("e1")).await.unwrap();
    place
        .set_jobs("%", "state = 'running', owner = event, held_until = due_at, attempts = 1")
        .await;
    let hour = secs(3600);
    // It was the last attempt, and the crash may have been another event's doing.
    let worker = inbox.worker(async |_| Ok(())).backoff(hour, hour).max_attempts(1).spawn();
    assert_eq!(reach(&inbox, EntryState::Done, 1).await[0].attempts(), 2);
    worker.shutdown().await;
}

pub(crate) async fn waiting_for_a_held_item_does_not_kill_an_event(place: Place) {
    let (inbox, store, batch) = (place.inbox().await, MemoryStore::new(), delivery("e1"));
    let once = Once::new(store.clone());
    let handler = move |batch| {
        let (once, store) = (once.clone(), store.clone());
        async move {
            // A crashed process holds the item, from the first attempt on.
            if once.run(&Key::custom("first"), async { Ok(()) }).await?.is_some() {
                let item = hookproof::Delivery::item_key(&batch, "a");
                store.claim(&item, Owner::unique(), secs(1)).await?;
            }
            once.run_item(&batch, "a", async { Ok(()) }).await.map(drop)
        }
    };
    let worker = inbox.worker(handler).max_attempts(1).backoff(ms(1), ms(1)).spawn();
    inbox.accept(batch).await.unwrap();
    let attempts = reach(&inbox, EntryState::Done, 1).await[0].attempts();
    assert!(
        (2..=3).contains(&attempts),
        "it must wait out the lease, but took {attempts} attempts"
    );
    worker.shutdown().await;
}
