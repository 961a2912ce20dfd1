//! Keeps the queues that wait at a limit's gate out of the rota, so that they cost the others nothing.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use tokio::time::Instant;

use crate::inbox::rule::Gate;
use crate::inbox::tables::Room;
use crate::inbox::time::duration;

/// A high rate is used in lumps, so that few pickups are spent on asking.
const MIN_WAIT: Duration = Duration::from_millis(20);
/// How soon to ask again at a gate whose places are taken. The end of an own event opens it at once.
const RUNNING_POLL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Parking {
    /// By the gate's name.
    lots: HashMap<i64, Lot>,
    by_opening: BTreeSet<(Instant, i64)>,
}

struct Lot {
    opens_at: Instant,
    waits_for_rate: bool,
    width: usize,
    /// Each with the turn at which it was last served.
    queues: BTreeSet<(u64, i64)>,
}

/// How long a gate is shut once its room is used up.
pub(super) fn wait_after(room: Room) -> Duration {
    room.wait_ms.map_or(RUNNING_POLL, |wait| MIN_WAIT.max(duration(wait)))
}

impl Parking {
    pub(super) fn shut(&mut self, gate: &Gate, room: Room, now: Instant) {
        self.open_at(gate, now + wait_after(room)).waits_for_rate = room.wait_ms.is_some();
    }

    /// Notes that one of the gate's events has ended.
    pub(super) fn free_place(&mut self, gate: &Gate, now: Instant) {
        if self.lots.get(&gate.name).is_some_and(|lot| !lot.waits_for_rate && lot.opens_at > now) {
            self.open_at(gate, now);
        }
    }

    pub(super) fn is_shut(&self, gate: &Gate, now: Instant) -> bool {
        self.lots.get(&gate.name).is_some_and(|lot| lot.opens_at > now)
    }

    pub(super) fn park(&mut self, gate: &Gate, served: u64, queue: i64, now: Instant) {
        let opens_at = self.lots.get(&gate.name).map_or(now, |lot| lot.opens_at);
        self.open_at(gate, opens_at).queues.insert((served, queue));
    }

    fn open_at(&mut self, gate: &Gate, opens_at: Instant) -> &mut Lot {
        let new = || Lot {
            opens_at,
            waits_for_rate: false,
            width: gate.width(),
            queues: BTreeSet::new(),
        };
        let lot = self.lots.entry(gate.name).or_insert_with(new);
        self.by_opening.remove(&(std::mem::replace(&mut lot.opens_at, opens_at), gate.name));
        self.by_opening.insert((opens_at, gate.name));
        lot
    }

    /// Takes out the queues that have waited longest at each open gate, as many as could get a place.
    pub(super) fn release(&mut self, places: usize, now: Instant) -> Vec<i64> {
        let open: Vec<_> = self.by_opening.range(..=(now, i64::MAX)).copied().collect();
        let mut released = Vec::new();
        for (opens_at, gate) in open {
            let Some(lot) = self.lots.get_mut(&gate) else { continue };
            let count = lot.width.min(places);
            released
                .extend(std::iter::from_fn(|| lot.queues.pop_first()).take(count).map(|it| it.1));
            if lot.queues.is_empty() {
                self.lots.remove(&gate);
                self.by_opening.remove(&(opens_at, gate));
            }
        }
        released
    }

    pub(super) fn next_opening(&self, after: Instant) -> Option<Instant> {
        self.by_opening.range((after, i64::MAX)..).next().map(|(time, _)| *time)
    }

    /// Whether any queue waits only for time to pass.
    pub(super) fn waits_for_rate(&self) -> bool {
        self.lots.values().any(|lot| lot.waits_for_rate && !lot.queues.is_empty())
    }
}
