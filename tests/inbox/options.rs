//! The worker's options for timeouts and for idle times.

use std::sync::{Arc, Mutex};

use hookproof::Delivery;
use hookproof::inbox::EntryState;
use tokio::time::sleep;

use crate::support::durable::{Runs, delivery, reach};
use crate::support::places::Place;
use crate::support::*;

pub(crate) async fn a_retry_waits_for_work_that_outlives_a_timeout(place: Place) {
    let (inbox, held) = (place.inbox().await, Arc::new(Mutex::new(Vec::new())));
    let work = held.clone();
    let hangs = move |delivery: Delivery| {
        work.lock().unwrap().extend((delivery.attempt() == Some(1)).then_some(delivery));
        std::future::pending()
    };
    inbox.worker(hangs).handler_timeout(ms(10)).backoff(ms(1), ms(1)).max_attempts(2).spawn();
    inbox.accept(delivery("e1")).await.unwrap();
    eventually("the first attempt", async || !held.lock().unwrap().is_empty()).await;
    sleep(secs(1)).await;
    assert_eq!(reach(&inbox, EntryState::Running, 1).await[0].attempts(), 1);
    held.lock().unwrap().clear();
    reach(&inbox, EntryState::Dead, 1).await;
}

pub(crate) async fn an_idle_worker_can_leave_the_database_alone(place: Place) {
    let (inbox, runs) = (place.inbox().await, Runs::default());
    inbox.accept(delivery("e1")).await.unwrap();
    place.set_jobs("%", "state = 'dead'").await;
    runs.worker(&inbox, async |_| Ok(())).lease(ms(300)).idle_poll_interval(secs(3600)).spawn();
    // A worker reads the schedule once more, 5 s after it was last woken.
    sleep(secs(8)).await;
    place.set_jobs("%", "state = 'pending'").await;
    sleep(secs(1)).await;
    // SQLite's change counter shows even this write, which sent no notification.
    assert!(runs.ids().is_empty() || !place.is_postgres());
    inbox.accept(delivery("e2")).await.unwrap();
    reach(&inbox, EntryState::Done, 2).await;
}
