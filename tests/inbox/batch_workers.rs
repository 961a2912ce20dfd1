//! `batch_worker`. `tests/processes` has its crashes.

use std::sync::{Arc, Mutex};

use hookproof::inbox::{EntryState, Filter, Inbox, Limit, WorkerBuilder};
use hookproof::{Delivery, HandlerError};

use crate::support::durable::*;
use crate::support::places::Place;
use crate::support::*;

/// The ids of each batch that a handler was given.
#[derive(Clone, Default)]
struct Batches(Arc<Mutex<Vec<Vec<String>>>>);

impl Batches {
    fn worker(
        &self,
        inbox: &Inbox,
        results: fn(&[String]) -> Vec<Result<(), HandlerError>>,
    ) -> WorkerBuilder<true> {
        let batches = self.0.clone();
        let worker = inbox.batch_worker(move |deliveries: Vec<Delivery>| {
            let ids: Vec<String> =
                deliveries.iter().map(|it| it.event_id().unwrap().into()).collect();
            batches.lock().unwrap().push(ids.clone());
            async move { results(&ids) }
        });
        worker.backoff(ms(0), ms(0))
    }

    fn sizes(&self) -> Vec<usize> {
        self.0.lock().unwrap().iter().map(Vec::len).collect()
    }
}

fn succeed(ids: &[String]) -> Vec<Result<(), HandlerError>> {
    ids.iter().map(|_| Ok(())).collect()
}

pub(crate) async fn a_failure_retries_only_its_own_event(place: Place) {
    let (inbox, batches) = (place.inbox().await, Batches::default());
    accept_all(&inbox, serial_ids("e", 200)).await;
    let results = |ids: &[String]| {
        let result = |id: &String| match &**id {
            "e7" => Err(HandlerError::permanent("no")),
            "e8" => Err("no".into()),
            _ => Ok(()),
        };
        ids.iter().map(result).collect()
    };
    // Two pickups that run at once could share out the events in any way.
    let worker = batches.worker(&inbox, results).concurrency(1).batch_size(80);
    worker.max_attempts(2).run_until_idle().await.unwrap();
    assert_eq!(batches.sizes()[..2], [80, 80]);
    assert_eq!(batches.sizes().iter().sum::<usize>(), 201);
    assert_eq!(found(&inbox, dead_letters()).await, ["e7", "e8"]);
}

pub(crate) async fn a_batch_waits_until_it_is_full_or_its_time_is_up(place: Place) {
    let (inbox, batches) = (place.inbox().await, Batches::default());
    let worker = batches.worker(&inbox, succeed).batch_size(5).max_wait(secs(3600)).spawn();
    accept_all(&inbox, serial_ids("e", 12)).await;
    reach(&inbox, EntryState::Done, 10).await;
    reach(&inbox, EntryState::Running, 2).await;
    place.inbox().await.pause(&Filter::new()).await.unwrap();
    reach(&inbox, EntryState::Pending, 2).await;
    inbox.resume(&Filter::new()).await.unwrap();
    reach(&inbox, EntryState::Running, 2).await;
    worker.shutdown().await;
    assert!(reach(&inbox, EntryState::Pending, 2).await.iter().all(|entry| entry.attempts() == 0));

    let worker = batches.worker(&inbox, succeed).concurrency(1).max_wait(ms(200)).spawn();
    reach(&inbox, EntryState::Done, 12).await;
    worker.shutdown().await;
    assert_eq!(batches.sizes(), [5, 5, 2]);

    inbox.set_limit(&Filter::new(), Limit::new().per_second(100)).await.unwrap();
    let worker = batches.worker(&inbox, succeed).max_wait(secs(3600)).spawn();
    accept_all(&inbox, ["limited"]).await;
    reach(&inbox, EntryState::Done, 13).await;
    worker.shutdown().await;
}

pub(crate) async fn an_event_that_breaks_its_batch_dies_alone(place: Place) {
    let (inbox, batches) = (place.inbox().await, Batches::default());
    for (max_attempts, poison) in [(1, "panics"), (4, "miscounts")] {
        accept_all(&inbox, serial_ids(poison, 10)).await;
        let results = |ids: &[String]| match ids.iter().find(|id| id.ends_with('3')) {
            Some(id) if id == "panics3" => std::panic::resume_unwind(Box::new(())),
            Some(_) => succeed(&ids[1..]),
            None => succeed(ids),
        };
        batches.worker(&inbox, results).max_attempts(max_attempts).run_until_idle().await.unwrap();
    }
    assert_eq!(found(&inbox, dead_letters()).await, ["panics3", "miscounts3"]);
    let error = reach(&inbox, EntryState::Dead, 2).await[1].last_error().unwrap().to_owned();
    assert!(error.contains("returned 0 results for 1 deliveries"), "{error}");
    assert_eq!(inbox.counts().await.unwrap().done(), 18);
}

pub(crate) async fn a_batch_has_one_event_of_a_line_and_none_that_is_damaged(place: Place) {
    let (inbox, batches) = (by_prefix(place.inbox().await), Batches::default());
    accept_all(&inbox, ["a-1", "damaged", "a-2", "b-1", "b-2"]).await;
    place.sql("UPDATE hookproof_inbox_bodies SET request = '' WHERE order_key IS NULL").await;
    batches.worker(&inbox, succeed).concurrency(1).run_until_idle().await.unwrap();
    assert_eq!(*batches.0.lock().unwrap(), [["a-1", "b-1"], ["a-2", "b-2"]]);
    assert_eq!(found(&inbox, dead_letters()).await, ["damaged"]);
}

#[tokio::test]
#[should_panic(expected = "from 1 to 10000 events")]
async fn an_empty_batch_size_is_refused() {
    _ = Batches::default().worker(&Inbox::sqlite(":memory:").await.unwrap(), succeed).batch_size(0);
}
