//! Decides from which queues a worker takes its next jobs, so that tenants take turns. It does no I/O.
//!
//! Queues go round in turn. One that has just got work also has a claim on every other pick, the
//! newest first. So it starts at once, and yet no stream of newcomers can starve the rest.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tokio::time::Instant;

use super::parking::Parking;
use super::rules::Gates;
use crate::inbox::tables::{Passage, Queue, Room, Share, granted};

#[derive(Default)]
pub(super) struct Rota {
    /// The queues that may have due jobs, by name.
    queues: HashMap<i64, Member>,
    /// The names of those that are not parked, by turn.
    round: BTreeMap<u64, i64>,
    /// The turns of those that have not been served yet.
    newcomers: BTreeSet<u64>,
    last_turn: u64,
    is_newcomers_pick: bool,
    /// With the shares that are asked for. Counted only if there is a limit.
    running_per_tenant: HashMap<i64, usize>,
    limit_per_tenant: Option<usize>,
    pub(super) parking: Parking,
}

struct Member {
    tenant: i64,
    turn: u64,
    /// Where the next pickup starts to read. While any client holds an old snapshot, PostgreSQL keeps
    /// the index entries of all jobs that were taken since, and a read from the front would pass them all.
    floor: i64,
    gates: Gates,
    /// The turn at which it joined or last gave a job. A gate lets the lowest through first.
    served: u64,
}

/// What one pickup asks for.
#[derive(Clone, Default)]
pub(super) struct Plan {
    pub(super) shares: Vec<Share>,
    pub(super) passages: Vec<Passage>,
}

impl Plan {
    /// `gates` are each share's. A tenant's own gate goes first, so that it wastes no room of a shared one.
    pub(super) fn new<'a>(shares: Vec<Share>, gates: impl Iterator<Item = &'a Gates>) -> Self {
        let mut passages = BTreeMap::new();
        for (index, gates) in gates.enumerate() {
            for gate in gates {
                let passage = passages.entry((gate.filter.tenant.is_none(), gate.name));
                passage
                    .or_insert(Passage { gate: gate.clone(), shares: Vec::new() })
                    .shares
                    .push(index);
            }
        }
        Self { shares, passages: passages.into_values().collect() }
    }
}

impl Rota {
    pub(super) fn new(limit_per_tenant: Option<usize>) -> Self {
        Self { limit_per_tenant, ..Self::default() }
    }

    /// Notes that `queue` may have a job that has been due since `due_at`.
    pub(super) fn add(&mut self, queue: Queue, gates: Gates, due_at: i64, is_newcomer: bool) {
        if let Some(member) = self.queues.get_mut(&queue.name) {
            member.floor = member.floor.min(due_at);
            return;
        }
        let member =
            Member { tenant: queue.tenant, turn: 0, floor: due_at, gates, served: self.last_turn };
        self.queues.insert(queue.name, member);
        self.send_to_the_back(queue.name, is_newcomer);
    }

    pub(super) fn forget_queues(&mut self) {
        (self.queues, self.round, self.newcomers, self.parking) = Default::default();
    }

    /// Shares out `places` equally among the queues whose turn it is. They count as running until
    /// they are passed to [`note_end`](Self::note_end).
    pub(super) fn plan(&mut self, places: usize, now: Instant) -> Plan {
        // What each tenant and each gate may still start, by its name.
        let mut rooms = HashMap::new();
        let mut chosen = loop {
            let released = if places > 0 { self.parking.release(places, now) } else { Vec::new() };
            released.iter().rev().for_each(|name| self.send_to_the_back(*name, true));
            let chosen = self.choose(places, &mut rooms, now);
            if !chosen.is_empty() || released.is_empty() {
                break chosen;
            }
        };
        // What a gate leaves of a share then goes to the others.
        chosen.sort_by_key(|name| {
            Some(&self.queues[name])
                .filter(|it| !it.gates.is_empty())
                .map_or(u64::MAX, |it| it.served)
        });
        let mut spare = places - chosen.len();
        let share = |(index, name): (usize, &i64)| {
            let member = &self.queues[name];
            let extra = member
                .bounds()
                .map(|bound| rooms[&bound])
                .fold(spare.div_ceil(chosen.len() - index), usize::min);
            member.take_room(extra, &mut rooms);
            spare -= extra;
            Share {
                queue: Queue { name: *name, tenant: member.tenant },
                size: 1 + extra,
                floor: member.floor,
            }
        };
        let shares: Vec<_> = chosen.iter().enumerate().map(share).collect();
        for share in &shares {
            self.note_start(share.queue, share.size);
            self.send_to_the_back(share.queue.name, false);
        }
        Plan::new(shares, chosen.iter().map(|name| &self.queues[name].gates))
    }

    fn send_to_the_back(&mut self, name: i64, is_newcomer: bool) {
        self.leave_round(name);
        let Some(member) = self.queues.get_mut(&name) else { return };
        self.last_turn += 1;
        member.turn = self.last_turn;
        self.round.insert(member.turn, name);
        self.newcomers.extend(is_newcomer.then_some(member.turn));
    }

    fn leave_round(&mut self, name: i64) {
        if let Some(Member { turn, .. }) = self.queues.get(&name) {
            self.round.remove(turn);
            self.newcomers.remove(turn);
        }
    }

    /// Gives one place each to up to `places` queues, and parks those that it finds at a gate with no room.
    fn choose(&mut self, places: usize, rooms: &mut HashMap<i64, usize>, now: Instant) -> Vec<i64> {
        let (mut in_turn, mut newest) = (self.round.keys(), self.newcomers.iter().rev());
        let (mut seen, mut chosen, mut parked) = (BTreeSet::new(), Vec::new(), Vec::new());
        while chosen.len() < places {
            let newcomer = if self.is_newcomers_pick { newest.next() } else { None };
            let Some(turn) = newcomer.or_else(|| in_turn.next()) else { break };
            let (name, limit) = (self.round[turn], self.limit_per_tenant.unwrap_or(usize::MAX));
            let member = &self.queues[&name];
            let running = self.running_per_tenant.get(&member.tenant).copied().unwrap_or(0);
            if *rooms.entry(member.tenant).or_insert(limit.saturating_sub(running)) == 0
                || !seen.insert(turn)
            {
                continue;
            }
            let shut = member.gates.iter().find(|gate| self.parking.is_shut(gate, now));
            let full = || {
                member
                    .gates
                    .iter()
                    .find(|gate| *rooms.entry(gate.name).or_insert(gate.width()) == 0)
            };
            if let Some(gate) = shut.or_else(full) {
                self.parking.park(gate, member.served, name, now);
                parked.push(name);
            } else {
                member.take_room(1, rooms);
                chosen.push(name);
                self.is_newcomers_pick = newcomer.is_none();
            }
        }
        parked.into_iter().for_each(|name| self.leave_round(name));
        chosen
    }

    /// Notes the queue and the due time of each job that a pickup took, and shuts the gates whose room it
    /// used up. A queue that gave less than it was granted leaves. Returns whether one did.
    pub(super) fn settle(
        &mut self,
        Plan { shares, passages }: &Plan,
        rooms: &[Room],
        taken: impl IntoIterator<Item = (i64, i64)>,
    ) -> bool {
        let mut served = HashMap::<i64, (usize, i64)>::new();
        for (name, due_at) in taken {
            let (count, latest) = served.entry(name).or_default();
            (*count, *latest) = (*count + 1, due_at.max(*latest));
        }
        let now = Instant::now();
        let served_by = |share: &Share| served.get(&share.queue.name).copied().unwrap_or_default();
        for (Passage { gate, shares: indexes }, room) in passages.iter().zip(rooms) {
            if indexes.iter().map(|at| served_by(&shares[*at]).0).sum::<usize>() >= room.starts {
                self.parking.shut(gate, *room, now);
            }
        }
        let mut has_left = false;
        for (share, size) in shares.iter().zip(granted(shares, passages, rooms)) {
            let (name, (count, latest)) = (share.queue.name, served_by(share));
            let Some(member) = self.queues.get_mut(&name) else { continue };
            if count > 0 {
                member.served = member.turn;
            }
            match member {
                // An earlier job has turned up since the pickup was sent.
                _ if member.floor < share.floor || size == 0 => {}
                _ if count == size => member.floor = latest,
                _ => {
                    self.leave_round(name);
                    has_left |= self.queues.remove(&name).is_some();
                    continue;
                }
            }
            // It would else be ahead of those that have waited longer, if the gate opens before the next plan.
            if let Some(gate) = member.gates.iter().find(|gate| self.parking.is_shut(gate, now)) {
                self.parking.park(gate, member.served, name, now);
                self.leave_round(name);
            }
        }
        has_left
    }

    pub(super) fn note_start(&mut self, queue: Queue, count: usize) {
        if self.limit_per_tenant.is_some() {
            *self.running_per_tenant.entry(queue.tenant).or_default() += count;
        }
    }

    pub(super) fn note_end(&mut self, queue: Queue, count: usize) {
        let others = self.running_per_tenant.remove(&queue.tenant).map(|running| running - count);
        self.running_per_tenant
            .extend(others.filter(|count| *count > 0).map(|it| (queue.tenant, it)));
    }
}

impl Member {
    /// The names of its tenant and its gates.
    fn bounds(&self) -> impl Iterator<Item = i64> {
        self.gates.iter().map(|gate| gate.name).chain([self.tenant])
    }

    fn take_room(&self, places: usize, rooms: &mut HashMap<i64, usize>) {
        self.bounds().for_each(|bound| _ = rooms.entry(bound).and_modify(|room| *room -= places));
    }
}

#[cfg(test)]
mod tests;
