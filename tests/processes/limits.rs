//! The workers of two consumers share limits, and die.

use std::collections::{HashMap, HashSet};
use std::time::SystemTime;

use hookproof::inbox::{Filter, Limit};

use crate::process::Fleet;
use crate::support::durable::{accept_all, serial_ids};
use crate::support::places::Place;
use crate::support::{eventually, ms, secs};

const EVENTS: usize = 40;
const KILLS: usize = 4;
const AT_ONCE: usize = 3;
const PER_SECOND: u32 = 8;

pub(crate) async fn kills_neither_break_a_limit_nor_use_it_up(place: Place) {
    let (inbox, fleet) = (place.inbox().await, Fleet::new(place).with_lease(secs(2)));
    inbox.add_consumer("audit", &Filter::new()).await.unwrap();
    inbox.set_limit(&Filter::new(), Limit::new().concurrency(AT_ONCE as u32)).await.unwrap();
    inbox
        .set_limit(&Filter::new().consumer("audit"), Limit::new().per_second(PER_SECOND))
        .await
        .unwrap();
    accept_all(&inbox, serial_ids("slow", EVENTS)).await;

    let (began, mut killed) = (SystemTime::now(), HashSet::new());
    let mut nodes = [fleet.start("consumers").await, fleet.start("consumers").await];
    for turn in 1..=KILLS {
        eventually("progress", async || {
            fleet.noted("end").len() >= turn * 2 * EVENTS / (KILLS + 2)
        })
        .await;
        let busy = fleet.journal().filter(|note| note.what == "start").last().unwrap().process;
        let victim = usize::from(nodes[1].child.id() == Some(busy));
        killed.insert(nodes[victim].kill().await);
        nodes[victim] = fleet.start("consumers").await;
    }
    eventually("all are done", async || inbox.counts().await.unwrap().done() == 2 * EVENTS as u64)
        .await;

    let starts = fleet.noted("start");
    let cut_short =
        Vec::from_iter(starts.values().flat_map(|processes| &processes[..processes.len() - 1]));
    assert!(!cut_short.is_empty() && cut_short.iter().all(|process| killed.contains(process)));
    assert_eq!(fleet.noted("end").len(), 2 * EVENTS);
    // A killed run counts until its event starts again, or its lease is half over.
    let (mut running, mut audits) = (HashMap::new(), 0);
    for note in fleet.journal() {
        running.retain(|id, started| *id != note.id && note.time < *started + secs(1));
        if note.what == "start" {
            assert!(
                note.time + ms(101) >= began + secs(1) * audits / PER_SECOND
                    || !note.id.ends_with("audit")
            );
            audits += u32::from(note.id.ends_with("audit"));
            running.insert(note.id, note.time);
        }
        assert!(running.len() <= AT_ONCE, "{running:?}");
    }
}
