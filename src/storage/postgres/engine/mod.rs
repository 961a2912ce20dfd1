//! Runs calls on a few connections. Calls that wait together share one statement and one commit.
//!
//! A call is queued, and a runner task sends it: at once if a connection is free, and else with the
//! others that have gathered by the time one is. A caller that gives up only leaves the queue, so
//! its deadline never costs a connection.

mod batch;
mod queue;
#[cfg(test)]
mod tests;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use batch::{Batch, Call};
use queue::{Queue, RunnerState};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::driver::Driver;
use super::{Row, Value};
use crate::base::lock;
use crate::storage::StoreError;
use crate::storage::deadline::FAILED_LOGIN_PAUSE;

/// How long calls gather while a batch like theirs is running. If that ends first, its connection takes
/// them all. This spares the server the planning of many small statements.
const LINGER: Duration = Duration::from_millis(2);
/// If the last batch took longer, the server is far or overloaded, and planning is not what costs.
const QUICK_BATCH: Duration = Duration::from_millis(30);

/// Calls can share a statement if they are equal in all of this.
#[derive(PartialEq, Eq)]
pub(crate) struct Statement {
    pub(crate) sql: String,
    pub(crate) lane: Lane,
    pub(crate) form: Form,
}

/// Each lane leaves one connection to those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    /// Records work that is done or under way, and so goes first.
    Urgent,
    Normal,
    /// A body that takes long to send.
    Large,
    /// A sweep or an operator's query, which may take very long.
    Bulk,
}

/// A single statement has its values in `$1`, `$2` and so on.
///
/// A batched one selects from `{calls}`, and writes them as `call.c1`, `call.c2` and so on. The first
/// is the call's key, and the first column of its result must be the same. All statements must lock
/// rows in one order, so that two batches cannot deadlock. `{calls}` is sorted by key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Single,
    /// Not sent again after a lost connection, because running it twice would do harm.
    SingleUnrepeatable,
    /// Calls with one key take turns.
    Batched,
    /// Of the calls with one key only the first is sent, and all get its result.
    BatchedOncePerKey,
    /// Like `BatchedOncePerKey`, for a function that takes arrays with an item for each call, in `$1`,
    /// `$2` and so on. One more parameter is how many milliseconds it may wait for a lock.
    Arrays,
}

impl Form {
    pub(crate) fn is_batched(self) -> bool {
        matches!(self, Self::Batched | Self::BatchedOncePerKey | Self::Arrays)
    }
}

pub(crate) struct Engine {
    driver: Arc<dyn Driver>,
    queue: Mutex<Queue>,
    is_quick: AtomicBool,
}

impl Engine {
    pub(crate) fn new(driver: Arc<dyn Driver>, connections: usize) -> Arc<Self> {
        Arc::new(Self {
            driver,
            queue: Mutex::new(Queue::new(connections)),
            is_quick: false.into(),
        })
    }

    /// Returns the call's rows. Those of a batched call come without their key.
    pub(crate) async fn call(
        self: &Arc<Self>,
        statement: Arc<Statement>,
        values: Vec<Value>,
    ) -> Result<Vec<Row>, StoreError> {
        let (reply, answer) = oneshot::channel();
        let needs_runner = lock(&self.queue).push(statement, Call { values, reply });
        if needs_runner {
            self.start_runner();
        }
        answer.await.map_err(|_| StoreError::new("the runtime that ran this call has stopped"))?
    }

    /// The queue has counted this runner already.
    fn start_runner(self: &Arc<Self>) {
        tokio::spawn(Runner { engine: self.clone(), state: RunnerState::Connecting }.run());
    }
}

/// Uses one connection for as long as there are calls. The queue is told of its end even if its
/// runtime stops, since an app may have several.
struct Runner {
    engine: Arc<Engine>,
    state: RunnerState,
}

impl Runner {
    async fn run(mut self) {
        let engine = self.engine.clone();
        loop {
            // The connection comes first, so that calls do not wait for a login while another is free.
            match engine.driver.session().await {
                Ok(session) => {
                    if engine.is_quick.load(Relaxed) && lock(&engine.queue).should_linger() {
                        tokio::time::sleep(LINGER).await;
                    }
                    let Some(batch) = self.take_batch() else { return };
                    let started = Instant::now();
                    batch.run(session, &*engine.driver).await;
                    engine.is_quick.store(started.elapsed() < QUICK_BATCH, Relaxed);
                }
                Err(error) => {
                    let unserved = lock(&engine.queue).take_unserved();
                    unserved.into_iter().for_each(|call| call.fail(&error));
                    tokio::time::sleep(FAILED_LOGIN_PAUSE).await;
                }
            }
            let mut queue = lock(&engine.queue);
            queue.remove_runner(std::mem::replace(&mut self.state, RunnerState::Ended));
            if !queue.add_runner_if_needed(true) {
                return;
            }
            self.state = RunnerState::Connecting;
        }
    }

    fn take_batch(&mut self) -> Option<Batch> {
        let mut queue = lock(&self.engine.queue);
        queue.remove_runner(std::mem::replace(&mut self.state, RunnerState::Ended));
        let (batch, state) = queue.take_batch()?;
        self.state = state;
        let needs_runner = queue.add_runner_if_needed(false);
        drop(queue);
        if needs_runner {
            self.engine.start_runner();
        }
        Some(batch)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        let state = std::mem::replace(&mut self.state, RunnerState::Ended);
        lock(&self.engine.queue).remove_runner(state);
    }
}
