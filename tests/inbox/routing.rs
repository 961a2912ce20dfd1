//! Workers whose handler is that of `Routes`.

use std::sync::{Arc, Mutex};

use hookproof::inbox::{EntryState, Filter, Inbox};
use hookproof::testing::{Sample, TestSender};
use hookproof::{Delivery, Routes, Scheme, senders};
use serde_json::{Value, json};

use crate::support::durable::{by_prefix, found, reach};
use crate::support::places::Place;

async fn accept(inbox: &Inbox, sender: Scheme, id: &str, event_type: &str) {
    let sample = Sample::json(json!({ "id": id, "type": event_type }));
    inbox.accept(TestSender::new(sender).delivery(&sample)).await.unwrap();
}

/// Runs until idle with one route, and returns each attempt's event and outcome.
async fn run_route(inbox: &Inbox, sender: Scheme, pattern: &str) -> Vec<String> {
    let routes = Routes::new().on(sender, pattern, async |_: Value, _: Delivery| Ok(()));
    let told = Arc::new(Mutex::new(Vec::new()));
    let own = told.clone();
    let worker = inbox.worker(routes.handler()).concurrency(1).on_outcome(move |outcome| {
        let id = outcome.delivery().unwrap().event_id().unwrap();
        own.lock().unwrap().push(format!("{id} {}", outcome.kind()));
    });
    worker.run_until_idle().await.unwrap();
    told.lock().unwrap().clone()
}

pub(crate) async fn another_senders_events_wait_for_their_own_worker(place: Place) {
    let inbox = by_prefix(place.inbox().await);
    for id in ["s-1", "s-2", "s3"] {
        accept(&inbox, senders::stripe(), id, "a.b").await;
    }
    accept(&inbox, senders::dosya(), "d1", "a.b").await;
    assert_eq!(run_route(&inbox, senders::dosya(), "*").await, ["d1 handled"]);
    let waiting = reach(&inbox, EntryState::Pending, 3).await;
    assert!(waiting.iter().all(|entry| entry.attempts() == 0 && entry.history().is_empty()));

    let ran = run_route(&inbox, senders::stripe(), "*").await;
    assert_eq!(ran, ["s-1 handled", "s-2 handled", "s3 handled"]);
}

pub(crate) async fn an_event_with_no_route_is_unrouted_until_it_is_replayed_or_resent(
    place: Place,
) {
    let inbox = place.inbox().await;
    for (id, event_type) in [("known", "a.b"), ("replayed", "c.d"), ("resent", "c.d")] {
        accept(&inbox, senders::dosya(), id, event_type).await;
    }
    let ran = run_route(&inbox, senders::dosya(), "a.*").await;
    assert_eq!(ran, ["known handled", "replayed unrouted", "resent unrouted"]);
    let (counts, unrouted) =
        (inbox.counts().await.unwrap(), Filter::new().state(EntryState::Unrouted));
    assert_eq!((counts.done(), counts.unrouted()), (1, 2));
    assert_eq!(found(&inbox, Filter::new().state(EntryState::Done)).await, ["known"]);
    assert_eq!(found(&inbox, unrouted.clone().replayable()).await, ["replayed", "resent"]);

    accept(&inbox, senders::dosya(), "resent", "c.d").await;
    assert_eq!(inbox.replay(&unrouted).await.unwrap(), 1);
    assert_eq!(
        run_route(&inbox, senders::dosya(), "*").await,
        ["resent handled", "replayed handled"]
    );
    assert_eq!(reach(&inbox, EntryState::Done, 3).await[1].history().len(), 2);
}
