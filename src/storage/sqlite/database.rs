//! The handle through which a component reads and writes its file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use rusqlite::Connection;
use tokio::runtime::Handle;
use tokio::sync::{Mutex, Semaphore, oneshot, watch};
use tokio::time::{Instant, sleep};

use super::component::Component;
use super::error::describe;
use super::open::{self, OpenMode};
use super::writer::{Call, Request, Writer, now};
use crate::storage::{StoreError, StoreErrorKind};

/// Further callers wait outside the queue, so that a stuck disk cannot make it grow without end.
const MAX_QUEUED: usize = 4096;
/// How long other connections may keep the log from being emptied.
const EMPTY_LOG_TIMEOUT: Duration = Duration::from_secs(30);
const EMPTY_LOG_PAUSE: Duration = Duration::from_millis(100);

/// Each has a connection, so that no quick query waits for a slow one.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    Quick,
    Slow,
}

pub(crate) struct Database {
    path: PathBuf,
    queue_slots: Arc<Semaphore>,
    /// Marked when another connection commits, while anyone is subscribed.
    pub(crate) changes: watch::Sender<()>,
    /// Empty for a database in memory.
    readers: Vec<Arc<Mutex<Connection>>>,
    writer: Option<(mpsc::Sender<Request>, JoinHandle<()>)>,
}

impl Database {
    pub(crate) async fn open(
        path: &Path,
        component: Component,
        mode: OpenMode,
    ) -> Result<Self, StoreError> {
        let (requests, queue) = mpsc::channel();
        let (opened, is_open) = oneshot::channel();
        let changes = watch::Sender::new(());
        let (own_path, own_changes) = (path.to_owned(), changes.clone());
        let thread = std::thread::Builder::new()
            .name("hookproof-sqlite".into())
            .spawn(move || {
                let open = || {
                    let writer = open::open(&own_path, &component, mode)?;
                    let checkpointer = open::open_checkpointer(&writer, &own_path)?;
                    Ok((open::open_readers(&writer, &own_path, &component)?, writer, checkpointer))
                };
                match open() {
                    Ok((readers, writer, checkpointer)) => {
                        _ = opened.send(Ok(readers));
                        Writer::new(writer, checkpointer, own_path, component.sweep, own_changes)
                            .serve(&queue);
                    }
                    Err(error) => _ = opened.send(Err::<_, StoreError>(error)),
                }
            })
            .map_err(StoreError::new)?;
        let readers = is_open.await.map_err(|_| stopped())??;
        Ok(Self {
            path: path.to_owned(),
            queue_slots: Arc::new(Semaphore::new(MAX_QUEUED)),
            changes,
            readers: readers.into_iter().map(|reader| Arc::new(reader.into())).collect(),
            writer: Some((requests, thread)),
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `job` in a transaction, and returns once that is on disk. The job is given the time in
    /// Unix milliseconds, and is run again if another job spoils its transaction.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        job: impl FnMut(&Connection, i64) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.submit(job, false).await
    }

    /// Like `call`, but the job is skipped if its caller has given up. Use it for a job that takes a
    /// lease, which nobody would then use.
    pub(crate) async fn call_if_awaited<T: Send + 'static>(
        &self,
        job: impl FnMut(&Connection, i64) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.submit(job, true).await
    }

    /// Runs a `job` that only reads. It sees all that has been committed, and takes no write lock.
    /// Only a database in memory, or a caller outside tokio, still goes through the writer.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        reader: Reader,
        mut job: impl FnMut(&Connection, i64) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let reader = self.readers.get(reader as usize).cloned();
        let (Some(reader), Ok(runtime)) = (reader, Handle::try_current()) else {
            return self.call(job).await;
        };
        let reader = reader.lock_owned().await;
        let result = runtime.spawn_blocking(move || job(&reader, now())).await;
        result.map_err(StoreError::new)?.map_err(|error| describe(&self.path, &error))
    }

    async fn submit<T: Send + 'static>(
        &self,
        job: impl FnMut(&Connection, i64) -> rusqlite::Result<T> + Send + 'static,
        needs_caller: bool,
    ) -> Result<T, StoreError> {
        let _slot = self.queue_slots.clone().acquire_owned().await.map_err(|_| stopped())?;
        let (reply, answer) = oneshot::channel();
        let call = Box::new(Call { job, output: None, reply, needs_caller, _slot });
        self.send(Request::Job(call))?;
        answer.await.map_err(|_| stopped())?
    }

    /// Folds the log into the file and cuts it off, so that it holds no earlier version of any page.
    pub(crate) async fn empty_log(&self) -> Result<(), StoreError> {
        let started = Instant::now();
        while started.elapsed() < EMPTY_LOG_TIMEOUT {
            let (reply, is_empty) = oneshot::channel();
            self.send(Request::EmptyLog(reply))?;
            if is_empty.await.map_err(|_| stopped())?? {
                return Ok(());
            }
            sleep(EMPTY_LOG_PAUSE).await;
        }
        let message = format!(
            "SQLite at {:?}: another connection's open transaction keeps deleted data in the log; end \
             that transaction, and call this again",
            self.path
        );
        Err(StoreError::of(StoreErrorKind::TimedOut, message))
    }

    fn send(&self, request: Request) -> Result<(), StoreError> {
        let (requests, _) = self.writer.as_ref().ok_or_else(stopped)?;
        requests.send(request).map_err(|_| stopped())
    }
}

/// Waits for the file to be closed, so that it can be moved or copied right after.
impl Drop for Database {
    fn drop(&mut self) {
        // The connection that closes last folds the log into the file, which a reader cannot do.
        self.readers.clear();
        if let Some((requests, thread)) = self.writer.take() {
            drop(requests);
            if thread.join().is_err() {
                tracing::error!("the SQLite thread panicked");
            }
        }
    }
}

fn stopped() -> StoreError {
    StoreError::new("the SQLite thread has stopped; open the file again")
}
