//! Order keys, and events that step aside.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use hookproof::inbox::{EntryState, Filter};
use hookproof::{Delivery, HandlerError};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::support::durable::dead_letters;
use crate::support::durable::{Runs, accept_all, by_prefix, found, of_tenant, reach};
use crate::support::places::Place;
use crate::support::*;

/// Each `line-writer-serial` is accepted after the one before it from that writer. Lines are shared, so
/// accepts race with each other, with pickups and with replays.
pub(crate) async fn a_line_runs_one_at_a_time_and_in_order_across_workers(place: Place) {
    #[derive(Default)]
    struct Line {
        is_running: bool,
        next: HashMap<String, u32>,
    }
    let lines = Arc::new(Mutex::new(HashMap::<String, Line>::new()));
    let work = {
        let lines = lines.clone();
        move |delivery: Delivery| {
            let lines = lines.clone();
            async move {
                let id = delivery.event_id().unwrap();
                let [name, writer, serial] = id.split('-').collect::<Vec<_>>()[..] else {
                    panic!()
                };
                let serial: u32 = serial.parse()?;
                let enter = |is_running| {
                    std::mem::replace(
                        &mut lines.lock().unwrap().entry(name.into()).or_default().is_running,
                        is_running,
                    )
                };
                let has_company = enter(true);
                sleep(ms(1)).await;
                enter(false);
                if serial % 7 == 3 && delivery.attempt() == Some(1) && !has_company {
                    return Err("once".into());
                }
                let mut lines = lines.lock().unwrap();
                let next = lines.get_mut(name).unwrap().next.entry(writer.into()).or_default();
                // A replay has a lower serial.
                if has_company || serial > *next {
                    return Err(HandlerError::permanent(format!("{has_company} {next}")));
                }
                *next = (serial + 1).max(*next);
                Ok(())
            }
        }
    };
    let inboxes =
        join_all((0..3).map(async |_| by_prefix(place.inbox().await).keep_bodies(secs(60)))).await;
    let workers: Vec<_> = inboxes
        .iter()
        .map(|inbox| inbox.worker(work.clone()).backoff(ms(5), ms(5)).spawn())
        .collect();
    let write = |n: usize| {
        accept_all(&inboxes[n % 3], (0..12).map(move |serial| format!("{}-{n}-{serial}", n % 4)))
    };
    let replay = async {
        for _ in 0..3 {
            sleep(ms(60)).await;
            inboxes[0]
                .replay(&Filter::new().state(EntryState::Done).entry_ids(1..=24))
                .await
                .unwrap();
        }
    };
    tokio::join!(join_all((0..12).map(write)), replay);
    let is_over =
        async || inboxes[0].counts().await.is_ok_and(|counts| counts.done() + counts.dead() == 144);
    eventually("all have run", is_over).await;
    join_all(workers.into_iter().map(|worker| worker.shutdown())).await;
    let dead = inboxes[0]
        .find(&hookproof::inbox::Filter::new().state(EntryState::Dead), 0, 10)
        .await
        .unwrap();
    assert!(dead.is_empty(), "{dead:?}");
}

pub(crate) async fn a_failure_holds_back_its_line_until_it_is_dead_or_erased(place: Place) {
    let (inbox, runs) = (by_prefix(place.inbox().await), Runs::default());
    accept_all(&inbox, ["a-fails", "a-2", "b-dies", "b-2", "free"]).await;
    inbox.accept(of_tenant("acme", json!({ "id": "a-tenant" })).await).await.unwrap();
    let work = async |delivery: Delivery| match &*delivery.event_id().unwrap() {
        "a-fails" => Err("no".into()),
        "b-dies" => Err(HandlerError::permanent("no")),
        _ => Ok(()),
    };
    runs.worker(&inbox, work).backoff(secs(3600), secs(3600)).run_until_idle().await.unwrap();
    assert_eq!(
        found(&inbox, Filter::new().state(EntryState::Done)).await,
        ["b-2", "free", "a-tenant"]
    );
    assert_eq!(
        (inbox.counts().await.unwrap().pending(), inbox.backlog().await.unwrap().due()),
        (2, 1)
    );

    let _worker = runs.worker(&inbox, work).spawn();
    inbox.erase(&Filter::new().event_id("a-fails")).await.unwrap();
    reach(&inbox, EntryState::Done, 4).await;
}

pub(crate) async fn a_requeued_event_keeps_its_place_and_a_redelivered_one_goes_last(place: Place) {
    let inbox = by_prefix(place.inbox().await);
    accept_all(&inbox, ["a-redelivered", "a-requeued"]).await;
    inbox.worker(async |_| Err(HandlerError::permanent("no"))).run_until_idle().await.unwrap();
    let (runs, go) = (Runs::default(), Arc::new(Semaphore::new(0)));
    let worker = runs.held_worker(&inbox, &go).spawn();
    accept_all(&inbox, ["a-running", "a-waiting", "a-redelivered"]).await;
    eventually("it runs", async || !runs.ids().is_empty()).await;
    assert_eq!(inbox.replay(&dead_letters()).await.unwrap(), 1);
    sleep(ms(200)).await;
    assert_eq!(runs.ids(), ["a-running"]);
    go.add_permits(4);
    reach(&inbox, EntryState::Done, 4).await;
    worker.shutdown().await;
    assert_eq!(runs.ids(), ["a-running", "a-requeued", "a-waiting", "a-redelivered"]);
}

/// Each can finish only after the next one has.
pub(crate) async fn a_postponed_event_steps_aside_and_spends_no_attempt(place: Place) {
    let (inbox, left) = (by_prefix(place.inbox().await), Arc::new(Mutex::new(4)));
    accept_all(&inbox, (1..=4).map(|serial| format!("a-{serial}"))).await;
    let work = move |delivery: Delivery| {
        let mut left = left.lock().unwrap();
        let is_last = delivery.event_id().unwrap() == format!("a-{left}");
        *left -= i32::from(is_last);
        assert_eq!(delivery.attempt(), Some(1));
        std::future::ready(if is_last { Ok(()) } else { Err(HandlerError::retry_after(ms(0))) })
    };
    let _worker = inbox.worker(work).max_attempts(1).spawn();
    assert!(reach(&inbox, EntryState::Done, 4).await.iter().all(|entry| entry.attempts() == 1));
}

pub(crate) async fn an_event_that_is_postponed_for_its_whole_retention_is_dead(place: Place) {
    let inbox = place.inbox().await;
    accept_all(&inbox, ["e1"]).await;
    place.sql("UPDATE hookproof_inbox_bodies SET retention_ms = 1500").await;
    if place.is_postgres() {
        place.set_jobs("e1", "retention_ms = 1500").await;
    }
    let runs = Runs::default();
    let _worker = runs.worker(&inbox, async |_| Err(HandlerError::retry_after(ms(100)))).spawn();
    let dead = reach(&inbox, EntryState::Dead, 1).await.remove(0);
    assert!(dead.last_error().unwrap().contains("retention"), "{dead:?}");
    let before = runs.ids().len();
    inbox.requeue(dead.id()).await.unwrap();
    reach(&inbox, EntryState::Dead, 1).await;
    assert!((2..=17).contains(&(runs.ids().len() - before)), "a requeue starts the time again");
}

/// Each run accepts one more event into the line, so the line is never empty.
pub(crate) async fn a_postponed_event_rejoins_a_busy_line_when_it_is_due(place: Place) {
    let (inbox, runs) = (by_prefix(place.inbox().await), Runs::default());
    accept_all(&inbox, ["a-postponed", "a-0"]).await;
    let (own, own_runs) = (inbox.clone(), runs.clone());
    let work = move |delivery: Delivery| {
        let (inbox, serial) = (own.clone(), own_runs.ids().len());
        async move {
            if serial == 1 && delivery.event_id().unwrap() == "a-postponed" {
                return Err(HandlerError::retry_after(ms(300)));
            }
            accept_all(&inbox, [format!("a-{serial}")]).await;
            Ok(())
        }
    };
    let worker = runs.worker(&inbox, work).spawn();
    let done = Filter::new().event_id("a-postponed").state(EntryState::Done);
    eventually("it has run", async || inbox.count(&done).await.unwrap() == 1).await;
    worker.shutdown().await;
    assert_eq!(runs.ids()[..2], ["a-postponed", "a-0"]);
}

pub(crate) async fn a_new_event_goes_before_one_that_is_postponed_to_a_later_time(place: Place) {
    let inbox = by_prefix(place.inbox().await);
    accept_all(&inbox, ["a-postponed"]).await;
    inbox
        .worker(async |_| Err(HandlerError::retry_after(secs(3600))))
        .run_until_idle()
        .await
        .unwrap();
    accept_all(&inbox, ["a-1", "a-2"]).await;
    assert_eq!(Runs::of_all_due(&inbox).await, ["a-1", "a-2"]);
}

pub(crate) async fn an_order_function_that_panics_loses_no_event(place: Place) {
    let inbox = place.inbox().await.order_by(|_| panic!("on purpose"));
    accept_all(&inbox, ["e1"]).await;
    assert_eq!(Runs::of_all_due(&inbox).await, ["e1"]);
}

/// Each accept races with the result of the event before it. If neither saw the other, the line would stall.
#[cfg(feature = "postgres")]
#[tokio::test(flavor = "multi_thread")]
async fn a_line_never_stalls_under_any_default_isolation() {
    for level in ["read committed", "repeatable read"] {
        let place = Place::postgres().await;
        let name = &place.texts("SELECT current_database()::text").await[0];
        place
            .sql(&format!("ALTER DATABASE {name} SET default_transaction_isolation = '{level}'"))
            .await;
        let (inbox, runs) = (by_prefix(place.inbox().await), Runs::default());
        let worker = runs.worker(&place.inbox().await, async |_| Ok(())).spawn();
        let ids: Vec<_> = (0..300).map(|serial| format!("a-{serial}")).collect();
        accept_all(&inbox, &ids).await;
        reach(&inbox, EntryState::Done, ids.len()).await;
        worker.shutdown().await;
        assert_eq!(runs.ids(), ids, "{level}");
    }
}
