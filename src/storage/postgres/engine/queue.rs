//! Decides which calls are sent next, and how many connections they may use. It does no I/O.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

use super::batch::{Batch, Call};
use super::{Form, Lane, Statement};
use crate::storage::postgres::Value;

const MAX_BATCH_CALLS: usize = 512;
/// Planning a statement costs about as much as a tenth of this many rows.
const FULL_ENOUGH: usize = 100;
const MAX_BATCH_BYTES: usize = 1 << 20;

pub(super) struct Queue {
    connections: usize,
    /// Oldest first. None is empty.
    groups: VecDeque<Group>,
    /// How many runners are waiting for a connection.
    connecting: usize,
    /// The statement of each batch that is running.
    running: Vec<Arc<Statement>>,
    /// A call waits here for the one before it, where it would wait for the row's lock in the server.
    keys_in_use: HashSet<Value>,
}

/// The waiting calls of one statement.
struct Group {
    statement: Arc<Statement>,
    calls: VecDeque<Call>,
}

pub(super) enum RunnerState {
    Connecting,
    Running { statement: Arc<Statement>, keys: Vec<Value> },
    Ended,
}

impl Queue {
    pub(super) fn new(connections: usize) -> Self {
        let (groups, running, keys_in_use) = Default::default();
        Self { connections, groups, connecting: 0, running, keys_in_use }
    }

    /// Returns whether a runner was added, which the caller must start.
    pub(super) fn push(&mut self, statement: Arc<Statement>, call: Call) -> bool {
        // Callers give up in about the order of their arrival. So this bounds the queue's memory,
        // even while every connection is stuck.
        self.groups.retain_mut(|group| {
            while group.calls.front().is_some_and(Call::is_abandoned) {
                group.calls.pop_front();
            }
            !group.calls.is_empty()
        });
        let group = self.groups.iter_mut().find(|group| group.statement == statement);
        let is_new_group = group.is_none();
        match group {
            Some(group) => group.calls.push_back(call),
            None => self.groups.push_back(Group { statement, calls: [call].into() }),
        }
        self.add_runner_if_needed(is_new_group)
    }

    /// A runner that is connecting will take the waiting calls. But its login may hang, so with
    /// `is_eager` another one is added all the same.
    pub(super) fn add_runner_if_needed(&mut self, is_eager: bool) -> bool {
        let is_needed = (is_eager || self.connecting == 0)
            && self.connecting + self.running_from(Lane::Urgent) < self.connections
            && self.next_group().is_some();
        self.connecting += usize::from(is_needed);
        is_needed
    }

    pub(super) fn remove_runner(&mut self, state: RunnerState) {
        match state {
            RunnerState::Connecting => self.connecting -= 1,
            RunnerState::Running { statement, keys } => {
                let at = self.running.iter().position(|running| Arc::ptr_eq(running, &statement));
                at.map(|at| self.running.swap_remove(at));
                keys.iter().for_each(|key| _ = self.keys_in_use.remove(key));
            }
            RunnerState::Ended => {}
        }
    }

    /// Whether the next batch is still small, and another with its statement is running.
    pub(super) fn should_linger(&self) -> bool {
        self.next_group().map(|at| &self.groups[at]).is_some_and(|Group { statement, calls }| {
            statement.form.is_batched()
                && calls.len() < FULL_ENOUGH
                && self.running.contains(statement)
        })
    }

    /// Counts a runner for the batch, and returns that runner's state with it.
    pub(super) fn take_batch(&mut self) -> Option<(Batch, RunnerState)> {
        let mut group = self.groups.remove(self.next_group()?)?;
        let form = group.statement.form;
        let (mut taken, mut left, mut bytes) = (BTreeMap::<_, Vec<_>>::new(), VecDeque::new(), 0);
        while taken.len() < if form.is_batched() { MAX_BATCH_CALLS } else { 1 }
            && bytes < MAX_BATCH_BYTES
            && let Some(call) = group.calls.pop_front()
        {
            let key = if form.is_batched() { call.key() } else { &Value::Null };
            match taken.get_mut(key) {
                _ if call.is_abandoned() => {}
                Some(same_key) if matches!(form, Form::BatchedOncePerKey | Form::Arrays) => {
                    same_key.push(call)
                }
                None if !self.keys_in_use.contains(key) => {
                    bytes += call.values.iter().map(Value::size).sum::<usize>();
                    taken.insert(key.clone(), vec![call]);
                }
                Some(_) | None => left.push_back(call),
            }
        }
        let statement = group.statement.clone();
        left.append(&mut group.calls);
        if !left.is_empty() {
            self.groups.push_back(Group { calls: left, ..group });
        }
        let (mut keys, calls): (Vec<_>, _) = taken.into_iter().unzip();
        keys.retain(|key| *key != Value::Null);
        self.keys_in_use.extend(keys.iter().cloned());
        self.running.push(statement.clone());
        Some((
            Batch { statement: statement.clone(), calls },
            RunnerState::Running { statement, keys },
        ))
    }

    /// All calls, for a runner that could not log in. But a server that is only short of connections
    /// still serves those that it has, so the calls stay while any of these is running.
    pub(super) fn take_unserved(&mut self) -> Vec<Call> {
        if self.running_from(Lane::Urgent) > 0 {
            return Vec::new();
        }
        self.groups.drain(..).flat_map(|group| group.calls).collect()
    }

    /// The oldest urgent group that can be sent, or else the oldest of any lane.
    fn next_group(&self) -> Option<usize> {
        let ready = self.groups.iter().enumerate().filter(|(_, group)| self.can_send(group));
        ready.min_by_key(|(_, group)| group.statement.lane != Lane::Urgent).map(|(index, _)| index)
    }

    fn can_send(&self, Group { statement, calls }: &Group) -> bool {
        let has_room = |lane: Lane| {
            // Even in a pool of two, one slow query must not stop the deliveries.
            let at_least = if lane == Lane::Normal { 2 } else { 1 };
            let limit = self.connections.saturating_sub(lane as usize).max(at_least);
            statement.lane < lane || self.running_from(lane) < limit
        };
        let is_free = |call: &Call| {
            !(call.is_abandoned()
                || statement.form.is_batched() && self.keys_in_use.contains(call.key()))
        };
        [Lane::Normal, Lane::Large, Lane::Bulk].into_iter().all(has_room)
            && calls.iter().any(is_free)
    }

    /// How many runners are in `lane` or a later one.
    fn running_from(&self, lane: Lane) -> usize {
        self.running.iter().filter(|statement| statement.lane >= lane).count()
    }
}
