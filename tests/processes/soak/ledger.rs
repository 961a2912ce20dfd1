//! What was done to a fleet, and the check of its journal against that. It uses nothing of the product.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use crate::node::line_of;
use crate::process::Note;

/// Redis replicates in the background, so it can lose writes from just before a failover.
const REPLICATION_LAG: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) kills: HashMap<u32, SystemTime>,
    pub(super) outages: Vec<Outage>,
}

pub(super) struct Outage {
    /// From the fault until deliveries were served again.
    pub(super) time: Range<SystemTime>,
    pub(super) can_lose_writes: bool,
}

#[derive(Debug, Default)]
pub(super) struct Findings {
    pub(super) lost: usize,
    pub(super) forged_runs: usize,
    /// Starts of an ordered event after a later one in its line, or before the one before it had ended.
    pub(super) out_of_order: usize,
    pub(super) reruns_after_a_kill: usize,
    pub(super) most_reruns_after_one_kill: usize,
    pub(super) reruns_after_a_long_outage: usize,
    pub(super) reruns_after_a_lost_write: usize,
    pub(super) unexplained_reruns: usize,
}

impl Ledger {
    /// The events from 0 to `events` have all had a 2xx.
    pub(super) fn check(
        &self,
        journal: impl Iterator<Item = Note>,
        events: usize,
        lease: Duration,
    ) -> Findings {
        let mut findings = Findings::default();
        let (mut last_starts, mut has_ended) = (vec![None; events], vec![false; events]);
        let (mut last_in_line, mut reruns_by_process) =
            (HashMap::new(), HashMap::<_, usize>::new());
        for Note { what, process, time, id } in journal {
            findings.forged_runs += usize::from(id == "forged");
            let Some(Ok(serial)) = id.rsplit('-').next().map(str::parse::<usize>) else { continue };
            if what == "end" {
                has_ended[serial] = true;
                continue;
            }
            if let Some(before) = line_of(&id).and_then(|line| last_in_line.insert(line, serial)) {
                findings.out_of_order +=
                    usize::from(before > serial || before < serial && !has_ended[before]);
            }
            if let Some((holder, first)) = last_starts[serial].replace((process, time)) {
                let before = findings.reruns_after_a_kill;
                *self.cause(&mut findings, holder, first..time, lease) += 1;
                *reruns_by_process.entry(holder).or_default() +=
                    findings.reruns_after_a_kill - before;
            }
        }
        findings.most_reruns_after_one_kill = reruns_by_process.into_values().max().unwrap_or(0);
        Findings { lost: has_ended.iter().filter(|has_ended| !**has_ended).count(), ..findings }
    }

    /// `holder` started an event at the start of `runs`, and it was started again at the end.
    fn cause<'a>(
        &self,
        findings: &'a mut Findings,
        holder: u32,
        runs: Range<SystemTime>,
        lease: Duration,
    ) -> &'a mut usize {
        let met_within = |before: Duration| {
            let first = runs.start;
            self.outages.iter().filter(move |outage| {
                (outage.time.start - before..outage.time.end).contains(&first)
            })
        };
        // Every process is killed sooner or later, so only a kill before the result was due counts.
        let unrecorded_until =
            met_within(lease).map(|outage| outage.time.end).max().unwrap_or(runs.start) + lease / 2;
        if self.kills.get(&holder).is_some_and(|kill| *kill < unrecorded_until.min(runs.end)) {
            &mut findings.reruns_after_a_kill
        } else if met_within(REPLICATION_LAG).any(|outage| outage.can_lose_writes) {
            &mut findings.reruns_after_a_lost_write
        } else if met_within(lease).any(|outage| outage.time.start + lease < outage.time.end) {
            &mut findings.reruns_after_a_long_outage
        } else {
            eprintln!("unexplained: process {holder}, {runs:?}");
            &mut findings.unexplained_reruns
        }
    }
}
