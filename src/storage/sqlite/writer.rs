//! The thread's loop: group commits, sweeps, and watching for other processes' commits.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use tokio::sync::{OwnedSemaphorePermit, oneshot, watch};

use super::checkpoint::{self, Checkpointer};
use super::component::Sweep;
use super::error::describe;
use crate::storage::StoreError;

const MAX_GROUP: usize = 512;
/// After a group of this size its callers are about to come back, and a commit waits for each of them
/// for a moment. Otherwise callers that are a little slower than this thread would cause many commits.
const BUSY_GROUP: usize = 8;
const LINGER: Duration = Duration::from_micros(20);
const JOBS_PER_SWEEP: usize = 1000;
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
/// SQLite cannot signal another process. Looking costs one read of shared memory.
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

pub(super) enum Request {
    Job(Box<dyn Job>),
    /// The answer is whether that succeeded.
    EmptyLog(oneshot::Sender<Result<bool, StoreError>>),
}

pub(super) trait Job: Send {
    fn is_abandoned(&self) -> bool;
    fn run(&mut self, connection: &Connection, now: i64) -> rusqlite::Result<()>;
    fn reply(self: Box<Self>, failure: Option<StoreError>);
}

pub(super) struct Call<F, T> {
    pub(super) job: F,
    pub(super) output: Option<T>,
    pub(super) reply: oneshot::Sender<Result<T, StoreError>>,
    pub(super) needs_caller: bool,
    pub(super) _slot: OwnedSemaphorePermit,
}

impl<F: FnMut(&Connection, i64) -> rusqlite::Result<T> + Send, T: Send> Job for Call<F, T> {
    fn is_abandoned(&self) -> bool {
        self.needs_caller && self.reply.is_closed()
    }

    fn run(&mut self, connection: &Connection, now: i64) -> rusqlite::Result<()> {
        self.output = Some((self.job)(connection, now)?);
        Ok(())
    }

    fn reply(self: Box<Self>, failure: Option<StoreError>) {
        if let Some(result) = failure.map(Err).or(self.output.map(Ok))
            && let Err(Err(error)) = self.reply.send(result)
        {
            // The caller has reported only a timeout, and this is its cause.
            tracing::warn!(
                error = error.to_string(),
                "a write failed after its caller had given up"
            );
        }
    }
}

pub(super) struct Writer {
    connection: Connection,
    checkpointer: Option<Checkpointer>,
    path: PathBuf,
    sweep: Sweep,
    swept: Instant,
    jobs_since_sweep: usize,
    last_group: usize,
    changes: watch::Sender<()>,
    data_version: i64,
}

impl Writer {
    pub(super) fn new(
        connection: Connection,
        checkpointer: Option<Checkpointer>,
        path: PathBuf,
        sweep: Sweep,
        changes: watch::Sender<()>,
    ) -> Self {
        connection.set_prepared_statement_cache_capacity(96);
        let swept = Instant::now();
        Self {
            connection,
            checkpointer,
            path,
            sweep,
            swept,
            jobs_since_sweep: 0,
            last_group: 0,
            changes,
            data_version: 0,
        }
    }

    pub(super) fn serve(mut self, queue: &Receiver<Request>) {
        loop {
            let is_watched = !self.changes.is_closed();
            let first = match queue.recv_timeout(if is_watched {
                WATCH_INTERVAL
            } else {
                SWEEP_INTERVAL
            }) {
                Err(RecvTimeoutError::Disconnected) => return,
                request => request.ok(),
            };
            let expected = if self.last_group < BUSY_GROUP { 0 } else { self.last_group };
            let arriving = (1..MAX_GROUP).map_while(|count| receive(queue, count < expected));
            self.serve_group(first.into_iter().chain(arriving));
            if self.jobs_since_sweep >= JOBS_PER_SWEEP || self.swept.elapsed() >= SWEEP_INTERVAL {
                self.sweep();
                self.checkpoint();
            }
            if is_watched {
                self.look_for_changes();
            }
        }
    }

    fn serve_group(&mut self, requests: impl Iterator<Item = Request>) {
        let mut waiting_for_empty_log = Vec::new();
        let mut jobs = requests.filter_map(|request| match request {
            Request::Job(job) => Some(job),
            Request::EmptyLog(reply) => {
                waiting_for_empty_log.push(reply);
                None
            }
        });
        if let Some(first) = jobs.next() {
            self.commit_group(first, jobs);
            self.checkpoint();
        }
        for reply in waiting_for_empty_log {
            let is_empty = checkpoint::empty_log(&mut self.connection, self.checkpointer.as_ref());
            _ = reply.send(is_empty.map_err(|error| describe(&self.path, &error)));
        }
    }

    fn commit_group(&mut self, first: Box<dyn Job>, arriving: impl Iterator<Item = Box<dyn Job>>) {
        let mut group = vec![first];
        let result = self.commit(&mut group, arriving);
        self.jobs_since_sweep += group.len();
        self.last_group = group.len();
        // One job's failure, such as a body that does not fit the disk, must not fail the others.
        let retries_alone = group.len() > 1
            && result
                .as_ref()
                .is_err_and(|e| e.sqlite_error_code() != Some(ErrorCode::DatabaseBusy));
        for job in group {
            let mut alone = vec![job];
            let retried = retries_alone.then(|| self.commit(&mut alone, std::iter::empty()));
            let error = retried.as_ref().unwrap_or(&result).as_ref().err();
            alone.into_iter().for_each(|job| job.reply(error.map(|e| describe(&self.path, e))));
        }
    }

    /// Jobs that arrive while the others run join the same commit.
    fn commit(
        &mut self,
        group: &mut Vec<Box<dyn Job>>,
        mut arriving: impl Iterator<Item = Box<dyn Job>>,
    ) -> rusqlite::Result<()> {
        let transaction = self
            .connection
            .transaction_with_behavior(TransactionBehavior::Immediate)
            .inspect_err(|_| group.extend(&mut arriving))?;
        let now = now();
        let mut done = 0;
        while let Some(job) = group.get_mut(done) {
            if !job.is_abandoned() {
                job.run(&transaction, now)?;
            }
            done += 1;
            group.extend(arriving.next());
        }
        transaction.commit()
    }

    fn sweep(&mut self) {
        (self.swept, self.jobs_since_sweep) = (Instant::now(), 0);
        if let Err(error) = (self.sweep)(&self.connection, now()) {
            let error = describe(&self.path, &error).to_string();
            tracing::warn!(error, "deleting expired rows failed");
        }
    }

    /// After a failure, the next commit leads to another try.
    fn checkpoint(&mut self) {
        if let Some(checkpointer) = &self.checkpointer
            && let Err(error) = checkpointer.run_if_due(&mut self.connection)
        {
            let error = describe(&self.path, &error).to_string();
            tracing::warn!(error, "folding the log into the file failed");
        }
    }

    fn look_for_changes(&mut self) {
        let statement = self.connection.prepare_cached("PRAGMA data_version");
        match statement.and_then(|mut read| read.query_row([], |row| row.get(0))) {
            Ok(version) if version == self.data_version => {}
            Ok(version) => {
                self.data_version = version;
                self.changes.send_replace(());
            }
            // Workers also look for work by themselves, so this costs only time.
            Err(error) => {
                let error = describe(&self.path, &error).to_string();
                tracing::debug!(error, "looking for new events failed");
            }
        }
    }
}

/// The system's timers are too coarse for the wait.
fn receive(queue: &Receiver<Request>, lingers: bool) -> Option<Request> {
    let mut since = None;
    loop {
        match queue.try_recv() {
            Err(_) if lingers && since.get_or_insert_with(Instant::now).elapsed() < LINGER => {
                std::thread::yield_now()
            }
            request => return request.ok(),
        }
    }
}

pub(super) fn now() -> i64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX)
}
