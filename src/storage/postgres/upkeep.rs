//! Deletes expired rows and closes idle connections.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::{Database, Form, Lane, QUERY_TIMEOUT, Statement, Table};
use crate::base::lock;
use crate::storage::{StoreError, within};

const INTERVAL: Duration = Duration::from_secs(30);
/// After this long without a sweep, the background task is taken to get no time to run.
const OVERDUE: Duration = INTERVAL.saturating_mul(2);
/// The most that a sweep adds to a request's time.
const MAX_WAIT: Duration = Duration::from_millis(500);
const SWEEP_ROWS: i64 = 1000;

pub(super) struct Sweeps {
    statements: Vec<Arc<Statement>>,
    /// Two sweeps at once would pass over each other's rows, and both take that for the end.
    turn: tokio::sync::Mutex<()>,
    last: Mutex<Option<Instant>>,
}

impl Sweeps {
    pub(super) fn new(table: &Table, writes: &[&str]) -> Self {
        let statement = |sql: &&str| {
            Arc::new(Statement { sql: table.sql(sql), lane: Lane::Bulk, form: Form::Single })
        };
        let statements = writes.iter().map(statement).collect();
        Self { statements, turn: Default::default(), last: Mutex::default() }
    }
}

impl Database {
    /// Deletes some expired rows, and returns whether more may be left.
    pub(crate) async fn sweep(&self) -> Result<bool, StoreError> {
        let _turn = self.sweeps.turn.lock().await;
        let mut has_more = false;
        for sweep in &self.sweeps.statements {
            let call = self.engine.call(sweep.clone(), vec![SWEEP_ROWS.into()]);
            for mut row in within(QUERY_TIMEOUT, call).await? {
                has_more |= row.get::<i64>()? >= SWEEP_ROWS;
            }
        }
        *lock(&self.sweeps.last) = Some(Instant::now());
        Ok(has_more)
    }

    /// Called for each finished event, since a serverless function runs only during its requests.
    pub(crate) async fn sweep_if_overdue(&self) {
        let is_overdue = {
            let mut last = lock(&self.sweeps.last);
            let is_overdue = last.is_none_or(|last| last.elapsed() >= OVERDUE);
            if is_overdue {
                *last = Some(Instant::now());
            }
            is_overdue
        };
        if is_overdue {
            // The background task does what this leaves, if it can run.
            self.activity.send_replace(());
            _ = Box::pin(timeout(MAX_WAIT, self.sweep_all())).await;
        }
    }

    async fn sweep_all(&self) {
        let warn = |error: &StoreError| {
            tracing::warn!(error = error.to_string(), "deleting expired rows failed");
        };
        while let Ok(true) = self.sweep().await.inspect_err(warn) {}
    }
}

/// Runs until the database is dropped.
pub(super) async fn keep_up(database: Weak<Database>, mut activity: watch::Receiver<()>) {
    activity.mark_changed();
    while let Some(database) = database.upgrade() {
        if activity.has_changed().unwrap_or(false) {
            database.sweep_all().await;
            activity.mark_unchanged();
        }
        database.server.close_idle_connections();
        drop(database);
        sleep(INTERVAL).await;
    }
}
