//! Receivers and workers of an inbox die.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use futures_util::StreamExt;
use hookproof::inbox::{EntryState, Filter};

use crate::node::CONCURRENCY;
use crate::process::Fleet;
use crate::sending::Sender;
use crate::support::eventually;
use crate::support::places::Place;

const EVENTS: usize = 10_000;
const KILLS: usize = 24;

pub(crate) async fn kills_lose_nothing(place: Place) {
    let (fleet, sender) = (Fleet::new(place), Sender::new());
    let (roles, mut nodes) = (["inbox", "inbox", "worker", "worker"], Vec::new());
    for role in roles {
        nodes.push(fleet.start(role).await);
    }
    let urls = RefCell::new(nodes.iter().map(|node| node.url.clone()).collect::<Vec<_>>());
    let (answered, killed) = (Cell::new(0), RefCell::new(HashMap::new()));

    // Only some have duplicates, which would hide the loss of an answered event.
    let deliver = async |serial: usize| {
        // The load waits for the kills, so that each falls amid work however fast the machine is.
        let kills_due = (serial * (KILLS + 2) / EVENTS).saturating_sub(2);
        eventually("the kills keep up", async || killed.borrow().len() >= kills_due).await;
        let (id, url) = (serial.to_string(), || urls.borrow()[fastrand::usize(..2)].clone());
        let copies = if serial.is_multiple_of(4) { 3 } else { 1 };
        futures_util::future::join_all((0..copies).map(|_| sender.deliver(url, &id))).await;
        answered.set(answered.get() + 1);
    };
    let kill = async {
        for turn in 0..KILLS {
            eventually("progress", async || answered.get() >= (turn + 1) * EVENTS / (KILLS + 2))
                .await;
            let victim = turn % nodes.len();
            let id = nodes[victim].kill().await;
            nodes[victim] = fleet.start(roles[victim]).await;
            urls.borrow_mut()[victim] = nodes[victim].url.clone();
            killed.borrow_mut().insert(id, 0);
        }
    };
    tokio::join!(futures_util::stream::iter(0..EVENTS).for_each_concurrent(32, deliver), kill);

    let inbox = fleet.place.inbox().await;
    let is_settled = async || {
        tokio::time::sleep(crate::support::ms(200)).await;
        let counts = inbox.counts().await.unwrap();
        counts.pending() + counts.running() == 0
    };
    eventually("the inbox empties", is_settled).await;
    assert_eq!(
        (inbox.counts().await.unwrap().done(), fleet.noted("end").len()),
        (EVENTS as u64, EVENTS)
    );

    let mut reruns = killed.take();
    for (id, processes) in fleet.noted("start") {
        for cut_short in &processes[..processes.len() - 1] {
            *reruns.get_mut(cut_short).unwrap_or_else(|| panic!("{id} ran twice with no kill")) +=
                1;
        }
    }
    let total: usize = reruns.values().sum();
    assert!(total > 0 && reruns.values().all(|count| *count <= CONCURRENCY), "{reruns:?}");
    print!("{total} reruns after {KILLS} kills ");
}

/// The three kinds of worker mostly wait for leases, so they run side by side.
pub(crate) async fn poison_dies_alone(new_place: impl AsyncFn() -> Place) {
    let with = async |role| poison_dies_alone_in(new_place().await, role).await;
    tokio::join!(with("worker"), with("batches"), with("consumers"));
}

async fn poison_dies_alone_in(place: Place, role: &str) {
    let (fleet, sender) = (Fleet::new(place), Sender::new());
    let (receiver, inbox) = (fleet.start("inbox").await, fleet.place.inbox().await);
    // Its events run in the same process, and the poison is harmless to it.
    let has_audit = role == "consumers";
    if has_audit {
        inbox.add_consumer("audit", &Filter::new()).await.unwrap();
    }
    // The slow ones are still running beside it whenever it strikes.
    for serial in 0..=60 {
        let id = if serial == 5 { "poison".into() } else { format!("slow-{serial}") };
        sender.deliver(|| receiver.url.clone(), &id).await;
    }
    let (mut worker, mut deaths) = (fleet.start(role).await, 0);
    let supervise = async || {
        if worker.child.try_wait().unwrap().is_some() {
            (worker, deaths) = (fleet.start(role).await, deaths + 1);
        }
        let counts = inbox.counts().await.unwrap();
        counts.pending() + counts.running() == 0
    };
    eventually("the inbox empties", supervise).await;

    let dead = inbox.find(&Filter::new().state(EntryState::Dead), 0, 100).await.unwrap();
    assert_eq!(dead.iter().map(|entry| entry.event_id()).collect::<Vec<_>>(), [Some("poison")]);
    assert!(dead[0].last_error().unwrap().contains("worker died"));
    assert_eq!((deaths, fleet.noted("end").len()), (5, if has_audit { 121 } else { 60 }));
}

/// Only the events that count as running can be repeated, or become suspects.
pub(crate) async fn a_kill_amid_quick_events_costs_no_more_than_the_concurrency(place: Place) {
    const EVENTS: u64 = 6000;
    let (fleet, inbox) = (Fleet::new(place.clone()), place.inbox().await);
    place.seed_inbox("pending", EVENTS).await;
    place.sql("UPDATE hookproof_inbox SET event_id = 'quick-' || id").await;
    let mut worker = fleet.start("worker").await;
    eventually("it is at full speed", async || fleet.journal().count() > 2000).await;
    worker.kill().await;
    let counts = inbox.counts().await.unwrap();
    let unrecorded = fleet.noted("start").len() as u64 - counts.done();
    assert!(counts.done() < EVENTS, "the kill came too late");
    assert!(
        unrecorded <= counts.running() && counts.running() <= CONCURRENCY as u64,
        "{unrecorded} {counts:?}"
    );
    assert_eq!(counts.retrying(), 0, "an event that never started has spent an attempt");
}
