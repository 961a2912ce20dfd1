//! `latest_by`. An id such as `a-7x` is version 7 of the object `a`.

use std::sync::Arc;

use hookproof::HandlerError;
use hookproof::inbox::{EntryState, Filter, Inbox};
use tokio::sync::Semaphore;

use crate::support::durable::*;
use crate::support::places::Place;
use crate::support::*;

pub(crate) fn by_version(inbox: Inbox) -> Inbox {
    inbox.latest_by(|delivery| {
        let id = delivery.event_id()?;
        let (object, version) = id.split_once('-')?;
        Some((object.to_owned(), version.trim_end_matches(char::is_alphabetic).parse().ok()?))
    })
}

async fn superseded(inbox: &Inbox) -> Vec<String> {
    found(inbox, Filter::new().state(EntryState::Superseded)).await
}

pub(crate) async fn a_lower_version_never_runs_after_a_higher_one(place: Place) {
    let inbox = by_version(place.inbox().await).keep_bodies(secs(3600));
    accept_all(&inbox, ["a-2", "a-5x", "a-1", "a-5y"]).await;
    assert_eq!(Runs::of_all_due(&inbox).await, ["a-5x", "a-5y"]);
    accept_all(&inbox, ["a-4", "a-5z", "a-2"]).await;
    assert_eq!(Runs::of_all_due(&inbox).await, ["a-5z"]);
    assert_eq!(superseded(&inbox).await, ["a-2", "a-1", "a-4"]);

    let highest = format!("a-{}", u64::MAX);
    accept_all(&inbox, [&highest, "a-6"]).await;
    accept_for(&inbox, "acme", ["a-0"]).await;
    assert_eq!(Runs::of_all_due(&inbox).await.len(), 2);
    inbox.replay(&Filter::new().event_id("a-5x")).await.unwrap();
    assert!(Runs::of_all_due(&inbox).await.is_empty());
    inbox.replay(&Filter::new().replayable()).await.unwrap();
    assert_eq!(Runs::of_all_due(&inbox).await.len(), 2);
    assert_eq!(inbox.counts().await.unwrap().superseded(), 7);
}

pub(crate) async fn a_running_version_ends_first_and_is_not_retried(place: Place) {
    let (inbox, runs, go) =
        (by_version(place.inbox().await), Runs::default(), Arc::new(Semaphore::new(0)));
    accept_all(&inbox, ["a-2"]).await;
    let gate = go.clone();
    let work = move |delivery: hookproof::Delivery| {
        let go = gate.clone();
        async move {
            go.acquire().await?.forget();
            if delivery.event_id().unwrap() == "a-2" { Err("no".into()) } else { Ok(()) }
        }
    };
    let worker = runs.worker(&inbox, work).backoff(secs(3600), secs(3600)).spawn();
    reach(&inbox, EntryState::Running, 1).await;
    accept_all(&inbox, ["a-1", "a-3", "plain"]).await;
    reach(&inbox, EntryState::Running, 2).await;
    assert_eq!(superseded(&inbox).await, ["a-1"]);
    go.add_permits(3);
    reach(&inbox, EntryState::Done, 2).await;
    worker.shutdown().await;
    assert_eq!(runs.ids(), ["a-2", "plain", "a-3"]);
    assert_eq!(superseded(&inbox).await, ["a-2", "a-1"]);
}

pub(crate) async fn a_dead_version_supersedes_nothing_and_each_consumer_has_its_own(place: Place) {
    let inbox = by_version(place.inbox().await);
    inbox.add_consumer("audit", &Filter::new()).await.unwrap();
    accept_all(&inbox, ["a-1", "a-3"]).await;
    inbox.worker(async |_| Err(HandlerError::permanent("no"))).run_until_idle().await.unwrap();
    assert_eq!(run_all_for(&inbox, "audit").await, ["a-3"]);
    assert_eq!(inbox.replay(&Filter::new().event_id("a-1")).await.unwrap(), 2);
    assert_eq!(Runs::of_all_due(&inbox).await, ["a-1"]);
    assert!(run_all_for(&inbox, "audit").await.is_empty());
}

pub(crate) async fn a_version_is_remembered_while_an_older_event_could_run(place: Place) {
    let inbox = by_version(place.inbox().await);
    accept_all(&inbox, ["a-1"]).await;
    inbox.worker(async |_| Err(HandlerError::permanent("no"))).run_until_idle().await.unwrap();
    accept_all(&inbox, ["a-2", "b-1"]).await;
    Runs::of_all_due(&inbox).await;
    inbox.erase(&Filter::new().event_id("a-2")).await.unwrap();
    place.sql("UPDATE hookproof_inbox_versions SET expires_at = (SELECT min(received_at) FROM hookproof_inbox)").await;
    Runs::of_all_due(&inbox).await;
    assert_eq!(place.count("hookproof_inbox_versions").await, 1);
    assert_eq!(inbox.replay(&dead_letters()).await.unwrap(), 1);
    assert_eq!(superseded(&inbox).await, ["a-1"]);
}

#[tokio::test]
#[should_panic(expected = "cannot have both `order_by` and `latest_by`")]
async fn two_orders_are_refused() {
    _ = by_version(by_prefix(Inbox::sqlite(":memory:").await.unwrap()));
}
