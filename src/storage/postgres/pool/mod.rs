//! The driver on tokio-postgres: a pool whose connections are replaced together.

mod connector;
mod convert;
mod listener;

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use connector::{Connector, drive};
use convert::describe;
use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use futures_util::future::{BoxFuture, join3};
use listener::Listener;
use tokio::sync::{Mutex, watch};
use tokio::task::AbortHandle;
use tokio_postgres::Client;

use super::driver::{self, Cause, Driver, Failure, Server, Session};
use super::silence::{Watch, new_tag};
use super::{PostgresOptions, Row, Value};
use crate::storage::{StoreError, StoreFuture};

/// An unused connection is closed after this long, which lets a serverless database pause.
const MAX_IDLE: Duration = Duration::from_secs(60);
/// What our functions raise in a transaction that is not `READ COMMITTED`.
const WRONG_ISOLATION: &str = "25001";

#[derive(Clone)]
pub(super) struct Pool(managed::Pool<Manager>);

pub(super) struct Manager {
    connector: Connector,
    generation: watch::Sender<u64>,
    probe_turn: Mutex<()>,
    /// Set once a function has refused the server's default isolation level.
    sets_isolation: AtomicBool,
}

pub(super) struct Connection {
    client: Client,
    generation: u64,
    /// Rises whenever the socket has something to read or room to write.
    progress: Arc<AtomicU64>,
    task: AbortHandle,
}

impl Pool {
    pub(super) fn new(options: &PostgresOptions, size: usize) -> Result<Self, StoreError> {
        let connector = Connector::new(options)?;
        let (generation, probe_turn, sets_isolation) = Default::default();
        let manager = Manager { connector, generation, probe_turn, sets_isolation };
        // The server process that was used last has the warmest caches.
        managed::Pool::builder(manager)
            .max_size(size)
            .queue_mode(QueueMode::Lifo)
            .build()
            .map(Self)
            .map_err(StoreError::new)
    }

    fn manager(&self) -> &Manager {
        self.0.manager()
    }

    async fn connection(&self) -> Result<Object<Manager>, StoreError> {
        self.0.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error,
            error => StoreError::new(format!("PostgreSQL: {error}")),
        })
    }
}

impl Server for Pool {
    fn take(&self) -> StoreFuture<'_, Box<dyn driver::Connection>> {
        Box::pin(async { Ok(Box::new(Object::take(self.connection().await?)) as _) })
    }

    fn log_in(&self) -> StoreFuture<'_, Box<dyn driver::Connection>> {
        Box::pin(async { Ok(Box::new(managed::Manager::create(self.manager()).await?) as _) })
    }

    fn listener(&self) -> StoreFuture<'_, Box<dyn driver::Listener>> {
        Box::pin(async {
            let (client, messages) = self.manager().connector.connect().await?;
            Ok(Box::new(Listener { client, messages }) as _)
        })
    }

    fn generation(&self) -> watch::Receiver<u64> {
        self.manager().generation.subscribe()
    }

    fn close_idle_connections(&self) {
        self.0.retain(|_, metrics| metrics.last_used() < MAX_IDLE);
    }
}

impl driver::Connection for Connection {
    fn script<'a>(&'a mut self, sql: &'a str) -> BoxFuture<'a, Result<Vec<Vec<String>>, Failure>> {
        Box::pin(async move {
            // If this is dropped halfway, the answer may never come, and the task would wait for it.
            let abort = AbortOnDrop(Some(&self.task));
            let rows = convert::script(&self.client, sql).await;
            abort.disarm();
            rows
        })
    }
}

struct AbortOnDrop<'a>(Option<&'a AbortHandle>);

impl AbortOnDrop<'_> {
    fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for AbortOnDrop<'_> {
    fn drop(&mut self) {
        self.0.into_iter().for_each(AbortHandle::abort);
    }
}

impl Driver for Pool {
    fn session(&self) -> StoreFuture<'_, Box<dyn Session>> {
        Box::pin(async {
            let connection = self.connection().await?;
            Ok(Box::new(PooledSession { pool: self.clone(), connection }) as _)
        })
    }
}

impl managed::Manager for Manager {
    type Type = Connection;
    type Error = StoreError;

    async fn create(&self) -> Result<Connection, StoreError> {
        let (client, messages) = self.connector.connect().await?;
        let mut connection = Box::pin(drive(messages));
        let progress = Arc::<AtomicU64>::default();
        let wakeups = progress.clone();
        // An error here also reaches the client, with its next or its running statement.
        let task = tokio::spawn(poll_fn(move |cx| {
            wakeups.fetch_add(1, Relaxed);
            connection.as_mut().poll(cx)
        }));
        let generation = *self.generation.borrow();
        Ok(Connection { client, generation, progress, task: task.abort_handle() })
    }

    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<StoreError> {
        if connection.generation != *self.generation.borrow() {
            // It may be silent, and would then never finish closing in the usual way.
            connection.task.abort();
        } else if !connection.client.is_closed() {
            return Ok(());
        }
        Err(RecycleError::message("closed"))
    }
}

struct PooledSession {
    pool: Pool,
    connection: Object<Manager>,
}

impl PooledSession {
    /// A function that needs `READ COMMITTED` cannot set it, and a pooler keeps no setting. So where
    /// the default is stricter, each statement gets a transaction of its own, in the same round trip.
    async fn query(&self, tag: &str, sql: &str, values: &[Value]) -> Result<Vec<Row>, Failure> {
        let (client, sets_isolation) =
            (&self.connection.client, &self.pool.manager().sets_isolation);
        if !sets_isolation.load(Relaxed) {
            match convert::query(client, sql, values).await {
                Err(failure) if failure.sql_state == WRONG_ISOLATION => {
                    sets_isolation.store(true, Relaxed);
                }
                result => return result,
            }
        }
        let [begin, commit] =
            ["BEGIN ISOLATION LEVEL READ COMMITTED", "COMMIT"].map(|sql| [tag, sql].concat());
        let (begun, rows, committed) = join3(
            convert::script(client, &begin),
            convert::query(client, sql, values),
            convert::script(client, &commit),
        )
        .await;
        begun.and(committed).and(rows)
    }
}

impl Session for PooledSession {
    fn run<'a>(
        &'a mut self,
        sql: &'a str,
        values: &'a [Value],
    ) -> BoxFuture<'a, Result<Vec<Row>, Failure>> {
        Box::pin(async move {
            let (manager, connection) = (self.pool.manager(), &*self.connection);
            let (turn, progress, tag) = (&manager.probe_turn, &*connection.progress, new_tag());
            let (watch, sql) = (Watch { server: &self.pool, turn, progress }, [&tag, sql].concat());
            let result = watch.run(&tag, values, self.query(&tag, &sql, values)).await;
            if result.as_ref().is_err_and(|failure| failure.cause == Cause::LostConnection) {
                connection.task.abort();
                manager.generation.send_if_modified(|generation| {
                    let is_news = *generation == connection.generation;
                    *generation += u64::from(is_news);
                    is_news
                });
            }
            result
        })
    }
}
