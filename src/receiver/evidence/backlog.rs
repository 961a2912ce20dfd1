//! The refused requests that wait to be written. It bounds their memory and the database's load, and
//! shares both among tenants. It does no I/O.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::inbox::Refusal;

/// Costs are in bytes. A request and a write cost this much beyond the bytes that they hold.
const REQUEST_COST: usize = 2 << 10;
const WRITE_COST: usize = 16 << 10;
const MAX_WAITING: usize = 32 << 20;
const MAX_WRITE: usize = 128 << 10;
/// So much may be written at once, which covers a genuine sender's bursts. A flood gets only the rate.
const MAX_CREDIT: f64 = (8 << 20) as f64;
const CREDIT_PER_SECOND: f64 = (512 << 10) as f64;
/// After a failed write, this takes some seconds to pay off.
const FAILURE_DEBT: f64 = 4.0 * CREDIT_PER_SECOND;

/// A sender and a tenant.
pub(super) type Origin = (String, Option<String>);

pub(super) struct Waiting {
    pub(super) request: (Refusal, Bytes),
    cost: usize,
    /// Dropping it lets the response go.
    waiter: Option<oneshot::Sender<()>>,
}

/// Requests of one origin, oldest first.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) requests: VecDeque<Waiting>,
    pub(super) dropped: u64,
    pub(super) cost: usize,
}

pub(super) struct Backlog {
    waiting: HashMap<Origin, Batch>,
    turns: VecDeque<Origin>,
    pub(super) cost: usize,
    credit: f64,
    credited_at: Instant,
}

impl Backlog {
    pub(super) fn new() -> Self {
        let (waiting, turns) = Default::default();
        Self { waiting, turns, cost: 0, credit: MAX_CREDIT, credited_at: Instant::now() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// `request` is called only if there is room for its `size`. Returns what ends with its write, if
    /// that will be soon.
    pub(super) fn push(
        &mut self,
        origin: Origin,
        size: usize,
        request: impl FnOnce() -> (Refusal, Bytes),
    ) -> Option<oneshot::Receiver<()>> {
        let cost = size + REQUEST_COST;
        if !self.make_room(&origin, cost) {
            self.batch_of(origin).dropped += 1;
            return None;
        }
        self.cost += cost;
        let (waiter, written) = (self.credit() >= self.cost as f64).then(oneshot::channel).unzip();
        let batch = self.batch_of(origin);
        batch.requests.push_back(Waiting { request: request(), cost, waiter });
        batch.cost += cost;
        written
    }

    /// Room is taken only from an origin that holds more than this one would.
    fn make_room(&mut self, origin: &Origin, cost: usize) -> bool {
        let own = self.waiting.get(origin).map_or(0, |batch| batch.cost) + cost;
        while self.cost + cost > MAX_WAITING {
            let largest = self.waiting.values_mut().max_by_key(|batch| batch.cost);
            let Some(largest) = largest.filter(|largest| largest.cost > own) else { return false };
            let freed = largest.requests.pop_back().map_or(0, |newest| newest.cost);
            (largest.cost, self.cost) = (largest.cost - freed, self.cost - freed);
            largest.dropped += 1;
        }
        true
    }

    fn batch_of(&mut self, origin: Origin) -> &mut Batch {
        self.waiting.entry(origin).or_insert_with_key(|origin| {
            self.turns.push_back(origin.clone());
            Batch::default()
        })
    }

    fn credit(&mut self) -> f64 {
        let since = std::mem::replace(&mut self.credited_at, Instant::now());
        let earned = (self.credited_at - since).as_secs_f64() * CREDIT_PER_SECOND;
        self.credit = (self.credit + earned).min(MAX_CREDIT);
        self.credit
    }

    /// How long until the next write is allowed.
    pub(super) fn pause(&mut self) -> Duration {
        let lacking = (self.cost.min(MAX_WRITE) + WRITE_COST) as f64 - self.credit();
        Duration::from_secs_f64(lacking.max(0.0) / CREDIT_PER_SECOND)
    }

    /// The next write. Origins take turns.
    pub(super) fn take(&mut self) -> Option<(Origin, Batch)> {
        let (origin, mut rest) = self.waiting.remove_entry(&self.turns.pop_front()?)?;
        let mut batch = Batch { dropped: std::mem::take(&mut rest.dropped), ..Batch::default() };
        while batch.cost < MAX_WRITE
            && let Some(oldest) = rest.requests.pop_front()
        {
            batch.cost += oldest.cost;
            batch.requests.push_back(oldest);
        }
        if !rest.requests.is_empty() {
            *self.batch_of(origin.clone()) = Batch { cost: rest.cost - batch.cost, ..rest };
        }
        self.cost -= batch.cost;
        self.credit = self.credit() - (batch.cost + WRITE_COST) as f64;
        Some((origin, batch))
    }

    /// For a write that has failed. No response waits for the next.
    pub(super) fn put_back(&mut self, origin: Origin, failed: Batch) {
        (self.cost, self.credit) = (self.cost + failed.cost, self.credit.min(-FAILURE_DEBT));
        let batch = self.batch_of(origin);
        (batch.dropped, batch.cost) = (batch.dropped + failed.dropped, batch.cost + failed.cost);
        failed.requests.into_iter().rev().for_each(|older| batch.requests.push_front(older));
        batch.requests.iter_mut().for_each(|request| drop(request.waiter.take()));
    }
}
