//! Decides from which queues a worker takes its next jobs, so that tenants take turns. It does no I/O.
//!
//! Queues go round in turn. One that has just got work also has a claim on every other pick, the
//! newest first. So it starts at once, and yet no stream of newcomers can starve the rest.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::inbox::tables::{Queue, Share};

#[derive(Default)]
pub(super) struct Rota {
    /// The queues that may have due jobs, by name.
    queues: HashMap<i64, Member>,
    /// Their names, by turn.
    round: BTreeMap<u64, i64>,
    /// The turns of those that have not been served yet.
    newcomers: BTreeSet<u64>,
    last_turn: u64,
    is_newcomers_pick: bool,
    /// With the shares that are asked for. Counted only if there is a limit.
    running_per_tenant: HashMap<i64, usize>,
    limit_per_tenant: Option<usize>,
}

struct Member {
    tenant: i64,
    turn: u64,
    /// Where the next pickup starts to read. While any client holds an old snapshot, PostgreSQL keeps
    /// the index entries of all jobs that were taken since, and a read from the front would pass them all.
    floor: i64,
}

impl Rota {
    pub(super) fn new(limit_per_tenant: Option<usize>) -> Self {
        Self { limit_per_tenant, ..Self::default() }
    }

    /// Notes that `queue` may have a job that has been due since `due_at`.
    pub(super) fn add(&mut self, queue: Queue, due_at: i64, is_newcomer: bool) {
        if let Some(member) = self.queues.get_mut(&queue.name) {
            member.floor = member.floor.min(due_at);
            return;
        }
        let turn = self.next_turn(queue.name);
        self.queues.insert(queue.name, Member { tenant: queue.tenant, turn, floor: due_at });
        self.newcomers.extend(is_newcomer.then_some(turn));
    }

    pub(super) fn forget_queues(&mut self) {
        (self.queues, self.round, self.newcomers) = Default::default();
    }

    fn next_turn(&mut self, name: i64) -> u64 {
        self.last_turn += 1;
        self.round.insert(self.last_turn, name);
        self.last_turn
    }

    /// Shares out `places` equally among the queues whose turn it is. They count as running until
    /// they are passed to [`note_end`](Self::note_end).
    pub(super) fn plan(&mut self, places: usize) -> Vec<Share> {
        let mut rooms = HashMap::new();
        let chosen = self.choose(places, &mut rooms);
        let mut spare = places - chosen.len();
        let share = |(index, name): (usize, &i64)| {
            let Member { tenant, floor, .. } = self.queues[name];
            let room = rooms.entry(tenant).or_default();
            let extra = spare.div_ceil(chosen.len() - index).min(*room);
            (*room, spare) = (*room - extra, spare - extra);
            Share { queue: Queue { name: *name, tenant }, size: 1 + extra, floor }
        };
        let shares: Vec<_> = chosen.iter().enumerate().map(share).collect();
        for share in &shares {
            self.note_start(share.queue, share.size);
            self.send_to_the_back(share.queue.name);
        }
        shares
    }

    fn send_to_the_back(&mut self, name: i64) {
        let member = self.remove(name);
        let member = member.map(|member| (name, Member { turn: self.next_turn(name), ..member }));
        self.queues.extend(member);
    }

    fn remove(&mut self, name: i64) -> Option<Member> {
        let member = self.queues.remove(&name)?;
        self.round.remove(&member.turn);
        self.newcomers.remove(&member.turn);
        Some(member)
    }

    /// Gives one place each to up to `places` queues. `rooms` is left with what their tenants may still start.
    fn choose(&mut self, places: usize, rooms: &mut HashMap<i64, usize>) -> Vec<i64> {
        let (mut in_turn, mut newest) = (self.round.keys(), self.newcomers.iter().rev());
        let (mut seen, mut chosen) = (BTreeSet::new(), Vec::new());
        while chosen.len() < places {
            let newcomer = if self.is_newcomers_pick { newest.next() } else { None };
            let Some(turn) = newcomer.or_else(|| in_turn.next()) else { break };
            let (name, limit) = (self.round[turn], self.limit_per_tenant.unwrap_or(usize::MAX));
            let tenant = self.queues[&name].tenant;
            let running = self.running_per_tenant.get(&tenant).copied().unwrap_or(0);
            let room = rooms.entry(tenant).or_insert(limit.saturating_sub(running));
            if *room > 0 && seen.insert(turn) {
                *room -= 1;
                chosen.push(name);
                self.is_newcomers_pick = newcomer.is_none();
            }
        }
        chosen
    }

    /// Notes the queue and the due time of each job that a pickup took. A queue that did not fill its
    /// share leaves. Returns whether one did.
    pub(super) fn settle(
        &mut self,
        shares: &[Share],
        taken: impl IntoIterator<Item = (i64, i64)>,
    ) -> bool {
        let mut served = HashMap::<i64, (usize, i64)>::new();
        for (name, due_at) in taken {
            let (count, latest) = served.entry(name).or_default();
            (*count, *latest) = (*count + 1, due_at.max(*latest));
        }
        let mut has_left = false;
        for Share { queue, size, floor } in shares {
            match (served.get(&queue.name), self.queues.get_mut(&queue.name)) {
                // An earlier job has turned up since the pickup was sent.
                (_, Some(member)) if member.floor < *floor => {}
                (Some((count, latest)), Some(member)) if count == size => member.floor = *latest,
                _ => has_left |= self.remove(queue.name).is_some(),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn rota(limit: Option<usize>, queues: impl IntoIterator<Item = (i64, i64)>) -> Rota {
        let mut rota = Rota::new(limit);
        queues.into_iter().for_each(|(name, tenant)| rota.add(Queue { name, tenant }, 0, false));
        rota
    }

    /// Plans a pickup that fills every share, and returns each queue with its share.
    fn serve(rota: &mut Rota, places: usize) -> Vec<(i64, usize)> {
        let shares = rota.plan(places);
        rota.settle(
            &shares,
            shares.iter().flat_map(|share| vec![(share.queue.name, 0); share.size]),
        );
        shares.iter().for_each(|share| rota.note_end(share.queue, share.size));
        shares.iter().map(|share| (share.queue.name, share.size)).collect()
    }

    #[test]
    fn queues_take_turns_and_share_the_places() {
        let mut rota = rota(None, (1..=3).map(|name| (name, name)));
        assert_eq!(serve(&mut rota, 2), [(1, 1), (2, 1)]);
        assert_eq!(serve(&mut rota, 8), [(3, 3), (1, 3), (2, 2)]);
    }

    #[test]
    fn the_newest_newcomer_goes_first_but_newcomers_get_only_every_other_pick() {
        let mut rota = rota(None, (1..=3).map(|name| (name, name)));
        serve(&mut rota, 1);
        (10..20).for_each(|name| rota.add(Queue { name, tenant: name }, 0, true));
        let picks: Vec<_> = (0..6).map(|_| serve(&mut rota, 1)[0].0).collect();
        assert_eq!(picks, [19, 2, 18, 3, 17, 1]);
    }

    #[test]
    fn the_queues_of_one_tenant_share_its_limit() {
        let (mut rota, running) =
            (rota(Some(3), [(1, 7), (2, 7), (3, 8)]), Queue { name: 1, tenant: 7 });
        rota.note_start(running, 1);
        assert_eq!(serve(&mut rota, 100), [(1, 1), (2, 1), (3, 3)]);
        rota.note_end(running, 1);
        assert_eq!(serve(&mut rota, 100), [(1, 2), (2, 1), (3, 3)]);
    }

    #[test]
    fn a_queue_is_read_from_its_last_job_on_and_leaves_when_it_runs_short() {
        let mut rota = rota(None, [(1, 1)]);
        let shares = rota.plan(2);
        assert!(!rota.settle(&shares, [(1, 40), (1, 50)]));
        assert_eq!(rota.plan(2)[0].floor, 50);
        rota.add(Queue { name: 1, tenant: 1 }, 30, true);
        let shares = rota.plan(2);
        assert_eq!(shares[0].floor, 30);
        assert!(rota.settle(&shares, [(1, 30)]) && rota.plan(2).is_empty());
    }
}
