//! Which events a worker takes, how many, and how it ends.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{join_all, try_join_all};
use hookproof::inbox::{EntryState, Filter, Inbox};
use hookproof::testing::{Sample, TestSender};
use hookproof::{Delivery, senders};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::support::durable::{Runs, accept_all, delivery, found, of_tenant, reach};
use crate::support::places::Place;
use crate::support::*;

async fn accept_for(inbox: &Inbox, tenant: &str, count: usize) {
    let accept = async |serial| {
        inbox
            .accept(
                of_tenant(tenant, json!({ "id": format!("{tenant}{serial}"), "type": tenant }))
                    .await,
            )
            .await
    };
    try_join_all((0..count).map(accept)).await.unwrap();
}

pub(crate) async fn a_tenant_is_not_kept_behind_anothers_backlog(place: Place) {
    let (inbox, runs, go) = (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(0)));
    place.seed_inbox("pending", 3000).await;
    accept_for(&inbox, "early", 2).await;
    let worker = runs.held_worker(&inbox, &go).concurrency(1).spawn();
    for step in 1..=12 {
        eventually("the next run", async || runs.all().len() == step).await;
        if step == 6 {
            accept_for(&inbox, "late", 1).await;
        }
        sleep(ms(120)).await;
        go.add_permits(1);
    }
    go.add_permits(3000);
    worker.shutdown().await;
    let turns = |tenant| -> Vec<_> {
        (1..)
            .zip(runs.all())
            .filter(|run| run.1.tenant() == Some(tenant))
            .map(|run| run.0)
            .collect()
    };
    assert!(
        matches!((&turns("early")[..], &turns("late")[..]), ([1..=2, 3..=4], [7..=12])),
        "{:?}",
        runs.all()
    );
}

pub(crate) async fn more_tenants_than_a_page_all_get_a_turn_before_any_gets_a_third(place: Place) {
    let inbox = place.inbox().await;
    place.seed_tenants("pending", 3300, 1100).await;
    let runs = Runs::default();
    runs.worker(&inbox, async |_| Ok(())).run_until_idle().await.unwrap();
    let (runs, mut turns) = (runs.all(), std::collections::HashMap::new());
    let first_third = runs.iter().position(|run| {
        *turns.entry(run.tenant()).and_modify(|count| *count += 1).or_insert(1) == 3
    });
    assert_eq!((turns.len(), runs.len()), (1100, 3300), "until run {first_third:?}");
}

pub(crate) async fn a_cap_keeps_places_free_for_other_tenants(place: Place) {
    let (inbox, runs, go) = (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(0)));
    let _worker = runs.held_worker(&inbox, &go).concurrency(4).concurrency_per_tenant(2).spawn();
    accept_for(&inbox, "busy", 20).await;
    accept_for(&inbox, "quiet", 1).await;
    eventually("the quiet one runs", async || runs.ids().contains(&"quiet0".into())).await;
    sleep(ms(200)).await;
    assert_eq!(runs.ids().len(), 3);
    go.add_permits(100);
    reach(&inbox, EntryState::Done, 21).await;
}

pub(crate) async fn a_worker_can_take_only_some_events(place: Place) {
    let inbox = place.inbox().await;
    join_all(["a", "b", "c"].map(|tenant| accept_for(&inbox, tenant, 2))).await;
    inbox
        .accept(TestSender::new(senders::stripe()).delivery(&Sample::json(json!({ "id": "s" }))))
        .await
        .unwrap();
    place.set_jobs("%c0%", "state = 'suspect'").await;
    // These workers must not judge a lapse of another's event by their own limits.
    place.set_jobs("%c1%", "state = 'running', owner = event, held_until = due_at").await;
    for (filter, expected) in [
        (Filter::new().sender("stripe"), &["s"][..]),
        (Filter::new().tenant("a"), &["a0", "a1"]),
        (Filter::new().event_id("b1").since(at(T)), &["b1"]),
        (Filter::new().event_type("b*"), &["b0"]),
    ] {
        let runs = Runs::default();
        runs.worker(&inbox, async |_| Ok(())).only(filter).run_until_idle().await.unwrap();
        assert_eq!(
            std::collections::BTreeSet::from_iter(runs.ids()),
            expected.iter().map(|id| id.to_string()).collect()
        );
    }
    let counts = inbox.counts().await.unwrap();
    assert_eq!((counts.pending(), counts.running()), (1, 1));
}

pub(crate) async fn a_worker_for_single_events_finds_them_among_many(place: Place) {
    let inbox = place.inbox().await;
    for tenant in ["a", "b"] {
        place.seed_inbox("pending", 2500).await;
        inbox.accept(of_tenant(tenant, json!({ "id": "rare" })).await).await.unwrap();
    }
    let runs = Runs::default();
    let worker = runs.worker(&inbox, async |_| Ok(())).only(Filter::new().event_id("rare"));
    worker.run_until_idle().await.unwrap();
    assert_eq!(runs.ids(), ["rare"; 2]);
}

pub(crate) async fn running_until_idle_commits_all_and_takes_lapsed_events(place: Place) {
    let inbox = place.inbox().await;
    accept_all(&inbox, ["lapsed"]).await;
    place
        .set_jobs("%", "state = 'running', owner = event, held_until = due_at, attempts = 1")
        .await;
    place.seed_inbox("pending", 2000).await;
    assert_eq!(Runs::of_all_due(&inbox).await.len(), 2001);
    assert_eq!(inbox.counts().await.unwrap().done(), 2001);
}

pub(crate) async fn running_until_idle_deletes_expired_rows_before_it_returns(place: Place) {
    let inbox = place.inbox().await;
    place.seed_inbox("done", 4500).await;
    place.sql("UPDATE hookproof_inbox_results SET expires_at = (SELECT min(received_at) FROM hookproof_inbox)").await;
    accept_all(&inbox, ["new"]).await;
    assert_eq!(Runs::of_all_due(&inbox).await.len(), 1);
    assert_eq!(place.count("hookproof_inbox").await, 1);
}

pub(crate) async fn a_run_with_a_time_limit_leaves_no_event_taken(place: Place) {
    let (inbox, quick) = (place.inbox().await, Arc::new(Semaphore::new(3)));
    let worker = || {
        let quick = quick.clone();
        inbox.worker(move |_| {
            quick.clone().acquire_owned().map(|permit| {
                permit?.forget();
                Ok(())
            })
        })
    };
    place.seed_inbox("pending", 20).await;
    assert!(!worker().run_until_idle_within(secs(12)).await.unwrap());
    let counts = inbox.counts().await.unwrap();
    assert_eq!((counts.done(), counts.pending(), counts.running()), (3, 17, 0));
    assert_eq!(place.count("hookproof_inbox_jobs WHERE attempts > 0").await, 0);

    quick.add_permits(17);
    assert!(worker().run_until_idle_within(secs(600)).await.unwrap());
    assert_eq!(inbox.counts().await.unwrap().done(), 20);
}

/// The first 300 events are quick, and the rest never end.
pub(crate) async fn a_quick_worker_takes_no_more_than_it_has_places_for(place: Place) {
    let (inbox, runs, quick) =
        (place.inbox().await, Runs::default(), Arc::new(Semaphore::new(300)));
    place.seed_inbox("pending", 1500).await;
    runs.held_worker(&inbox, &quick).concurrency(4).spawn();
    let has_stopped = async || {
        let (started, counts) = (runs.all().len() as u64, inbox.counts().await.unwrap());
        assert!(counts.running() <= 4 && started <= counts.done() + 4, "{started} {counts:?}");
        counts.done() == 300
    };
    eventually("the quick ones are done", has_stopped).await;
}

pub(crate) async fn a_deadline_stops_handlers_and_hands_their_events_back(place: Place) {
    let (inbox, runs) = (place.inbox().await, Runs::default());
    accept_all(&inbox, ["hangs", "ends"]).await;
    let work = async |delivery: Delivery| {
        sleep(if delivery.event_id().unwrap() == "hangs" { secs(3600) } else { ms(200) }).await;
        Ok(())
    };
    let worker = inbox.worker(work).spawn();
    reach(&inbox, EntryState::Done, 1).await;
    assert!(!worker.shutdown_within(secs(2)).await);
    assert_eq!(reach(&inbox, EntryState::Pending, 1).await[0].attempts(), 0);
    assert_eq!(found(&inbox, Filter::new().state(EntryState::Done)).await, ["ends"]);
    assert_eq!(Runs::of_all_due(&inbox).await, ["hangs"]);
    assert!(inbox.worker(work).spawn().shutdown_within(std::time::Duration::MAX).await);

    // The clone that `runs` keeps stands for work that goes on, so this one is not due at once.
    inbox.accept(delivery("held")).await.unwrap();
    let worker = runs.worker(&inbox, |_| std::future::pending()).lease(secs(600)).spawn();
    eventually("it runs", async || runs.ids().len() == 1).await;
    assert!(!worker.shutdown_within(ms(100)).await);
    reach(&inbox, EntryState::Pending, 1).await;
    assert!(Runs::of_all_due(&inbox).await.is_empty());
}

pub(crate) async fn an_idle_worker_runs_each_new_event_once(place: Place) {
    let (inbox, runs) = (place.inbox().await, Runs::default());
    let worker = runs.worker(&inbox, async |_| Ok(())).spawn();
    for serial in 0..20 {
        sleep(ms(20)).await;
        join_all((0..3).map(|_| accept_all(&inbox, [serial.to_string()]))).await;
    }
    let done = reach(&inbox, EntryState::Done, 20).await;
    worker.shutdown().await;
    accept_all(&inbox, ["after"]).await;
    assert_eq!((runs.ids().len(), inbox.counts().await.unwrap().pending()), (20, 1));
    for run in runs.all() {
        let entry =
            done.iter().find(|entry| entry.event_id() == run.event_id().as_deref()).unwrap();
        assert_eq!(
            (run.attempt(), run.received_at()),
            (Some(entry.attempts()), entry.received_at())
        );
    }
}

pub(crate) async fn a_tenant_that_had_nothing_waiting_goes_before_thousands_that_have(
    place: Place,
) {
    let (inbox, runs) = (place.inbox().await, Runs::default());
    place.seed_tenants("pending", 40_000, 20_000).await;
    let slow = async |_| {
        sleep(ms(100)).await;
        Ok(())
    };
    runs.worker(&inbox, slow).concurrency(2).spawn();
    eventually("the worker is under way", async || runs.all().len() > 40).await;
    accept_for(&inbox, "new", 1).await;
    // In its turn it would come after a quarter of an hour.
    eventually("it runs", async || runs.ids().contains(&"new0".into())).await;
}
