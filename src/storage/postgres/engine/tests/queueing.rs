//! Which calls are sent next, and on how many connections.

use std::any::Any;
use std::sync::Arc;

use tokio::sync::oneshot;

use super::{normal, statement};
use crate::storage::postgres::Value;
use crate::storage::postgres::engine::batch::Call;
use crate::storage::postgres::engine::queue::{Queue, RunnerState};
use crate::storage::postgres::{Form, Lane, Statement};

/// A queue, and the callers that wait for its answers.
struct Waiting {
    queue: Queue,
    callers: Vec<Box<dyn Any>>,
}

impl Waiting {
    fn new(connections: usize) -> Self {
        Self { queue: Queue::new(connections), callers: Vec::new() }
    }

    /// Returns whether a runner is to be started.
    fn push(&mut self, statement: &Arc<Statement>, key: impl Into<Value>) -> bool {
        let (reply, caller) = oneshot::channel();
        self.callers.push(Box::new(caller));
        self.queue.push(statement.clone(), Call { values: vec![key.into()], reply })
    }

    fn push_all(&mut self, statement: &Arc<Statement>, keys: impl IntoIterator<Item = i64>) {
        keys.into_iter().for_each(|key| _ = self.push(statement, key));
    }

    /// The keys of the next batch, each as often as it has calls.
    fn take(&mut self) -> Option<(Vec<i64>, RunnerState)> {
        let (batch, state) = self.queue.take_batch()?;
        let keys = batch.calls.iter().flatten().map(|call| call.key().as_integer().unwrap_or(0));
        Some((keys.collect(), state))
    }

    /// Takes batches until none may be sent, and leaves them running.
    fn take_all(&mut self) -> Vec<Vec<i64>> {
        std::iter::from_fn(|| Some(self.take()?.0)).take(1000).collect()
    }
}

#[test]
fn a_batch_ends_at_512_keys_or_a_mebibyte_and_a_single_statement_at_one_call() {
    let sizes = |mut waiting: Waiting| Vec::from_iter(waiting.take_all().iter().map(Vec::len));
    let mut many = Waiting::new(9);
    many.push_all(&normal(Form::Batched), 0..513);
    assert_eq!(sizes(many), [512, 1]);

    let mut large = Waiting::new(9);
    for letter in ["a", "b", "c"] {
        large.push(&normal(Form::Batched), letter.repeat(1 << 19));
    }
    assert_eq!(sizes(large), [2, 1]);

    let mut single = Waiting::new(9);
    single.push_all(&normal(Form::Single), [1, 1, 2]);
    assert_eq!(single.take_all(), [[1], [1], [2]]);
}

#[test]
fn calls_with_one_key_take_turns_unless_they_may_share_a_result() {
    let mut waiting = Waiting::new(9);
    waiting.push_all(&normal(Form::Batched), [2, 1, 2]);
    let (keys, first) = waiting.take().unwrap();
    assert_eq!((keys, waiting.take_all()), (vec![1, 2], vec![]));

    waiting.push_all(&normal(Form::BatchedOncePerKey), [3, 1, 3]);
    waiting.push(&normal(Form::Single), 1);
    assert_eq!(waiting.take_all(), [&[3, 3][..], &[1]]);
    waiting.queue.remove_runner(first);
    assert_eq!(waiting.take_all(), [[2], [1]]);
}

#[test]
fn a_call_whose_caller_has_left_is_not_sent_and_does_not_stay() {
    let (mut waiting, batched) = (Waiting::new(9), normal(Form::Batched));
    waiting.push_all(&batched, [1, 2, 3]);
    waiting.callers.remove(1);
    assert_eq!(waiting.take_all(), [[1, 3]]);

    let (mut waiting, other) = (Waiting::new(9), normal(Form::Single));
    waiting.push_all(&batched, [1, 2, 3]);
    waiting.callers.clear();
    assert!(waiting.take().is_none());
    waiting.push(&other, 4);
    assert_eq!(waiting.queue.take_unserved().len(), 1);
}

#[test]
fn each_lane_leaves_a_connection_to_those_before_it() {
    let running = |connections, lanes: &[Lane]| {
        let mut waiting = Waiting::new(connections);
        let count = |&lane: &Lane| {
            waiting.push_all(&statement("any", lane, Form::Single), 0..9);
            waiting.take_all().len()
        };
        lanes.iter().map(count).collect::<Vec<_>>()
    };
    assert_eq!(running(5, &[Lane::Bulk, Lane::Large, Lane::Normal]), [2, 1, 1]);
    assert_eq!(running(5, &[Lane::Normal, Lane::Bulk]), [4, 0]);
    assert_eq!(running(2, &[Lane::Bulk, Lane::Large, Lane::Normal]), [1, 0, 1]);
    // Only the number of runners limits this lane.
    assert_eq!(running(2, &[Lane::Normal, Lane::Urgent]), [2, 9]);
}

#[test]
fn urgent_calls_go_first_and_the_others_in_the_order_of_their_arrival() {
    let mut waiting = Waiting::new(9);
    for (key, lane) in (1..).zip([Lane::Bulk, Lane::Urgent, Lane::Normal, Lane::Urgent]) {
        waiting.push(&statement(&key.to_string(), lane, Form::Batched), key);
    }
    assert_eq!(waiting.take_all(), [[2], [4], [1], [3]]);
}

#[test]
fn a_runner_is_added_for_each_statement_while_there_are_connections() {
    let urgent = |sql| statement(sql, Lane::Urgent, Form::Batched);
    let mut waiting = Waiting::new(3);
    assert!(!waiting.queue.add_runner_if_needed(true));
    assert_eq!([1, 2].map(|key| waiting.push(&urgent("a"), key)), [true, false]);
    waiting.queue.remove_runner(RunnerState::Connecting);
    let (_, running) = waiting.take().unwrap();
    assert_eq!(["b", "c", "d"].map(|sql| waiting.push(&urgent(sql), 3)), [true, true, false]);

    waiting.queue.remove_runner(running);
    let added = [false, true, true].map(|is_eager| waiting.queue.add_runner_if_needed(is_eager));
    assert_eq!(added, [false, true, false]);
}

#[test]
fn a_small_batch_lingers_only_while_one_like_it_is_running() {
    let lingers = |form, running: &Arc<Statement>, calls| {
        let mut waiting = Waiting::new(9);
        waiting.push(running, -1);
        waiting.take();
        waiting.push_all(&normal(form), 0..calls);
        waiting.queue.should_linger()
    };
    let (batched, single) = (normal(Form::Batched), normal(Form::Single));
    assert_eq!(
        [0, 1, 99, 100].map(|calls| lingers(Form::Batched, &batched, calls)),
        [false, true, true, false]
    );
    assert!(!lingers(Form::Batched, &single, 1));
    assert!(!lingers(Form::Single, &single, 1));
}

#[test]
fn a_failed_login_fails_the_waiting_calls_only_if_no_connection_is_at_work() {
    let mut waiting = Waiting::new(9);
    waiting.push_all(&normal(Form::Single), 0..3);
    let (_, running) = waiting.take().unwrap();
    assert_eq!(waiting.queue.take_unserved().len(), 0);
    waiting.queue.remove_runner(running);
    assert_eq!(waiting.queue.take_unserved().len(), 2);
}
