//! Store a delivery durably, answer at once, and work on it afterwards. Feature `sqlite` or `postgres`.
//!
//! See [the inbox guide](crate::manual::inbox).

mod backend;
mod entry;
mod retry;
mod schema;
mod state;
mod stored;
mod transition;
mod worker;

use std::fmt;
use std::sync::Arc;

use backend::{Backend, EntryQuery, Rows};
pub use entry::{Counts, Entry, EntryState};
use stored::StoredDelivery;
pub use worker::{Worker, WorkerBuilder};

use crate::delivery::{Delivery, Key};
use crate::handler::HandlerError;
#[cfg(feature = "postgres")]
use crate::storage::postgres::{PostgresOptions, Table};
#[cfg(feature = "sqlite")]
use crate::storage::sqlite::OpenMode;
use crate::storage::{STORE_TIMEOUT, StoreError, within};

const MAX_PAGE: usize = 1000;

/// A durable queue of verified deliveries, which also deduplicates them. Clones share it.
#[derive(Clone)]
pub struct Inbox(Arc<dyn Backend>);

impl Inbox {
    /// Opens, creates or migrates an inbox in a SQLite file, which processes on one machine can share.
    /// Feature `sqlite`.
    ///
    /// Endpoints that share a sender and this inbox need different [scopes](crate::dedup#scopes).
    ///
    /// # Errors
    /// As [`SqliteStore::open`](crate::dedup::SqliteStore::open).
    #[cfg(feature = "sqlite")]
    pub async fn sqlite(path: impl AsRef<std::path::Path>) -> Result<Self, StoreError> {
        Ok(Self(Arc::new(
            backend::SqliteBackend::open(path.as_ref(), OpenMode::CreateOrMigrate).await?,
        )))
    }

    /// Opens an inbox that is already in a SQLite file, and never creates or migrates one. Use it in
    /// a tool that looks after another program's inbox. Feature `sqlite`.
    ///
    /// # Errors
    /// As [`sqlite`](Self::sqlite); or the file does not exist, holds no inbox, or holds one that
    /// needs a migration. The file is then left untouched.
    #[cfg(feature = "sqlite")]
    pub async fn sqlite_existing(path: impl AsRef<std::path::Path>) -> Result<Self, StoreError> {
        Ok(Self(Arc::new(backend::SqliteBackend::open(path.as_ref(), OpenMode::Existing).await?)))
    }

    /// Connects to an inbox in PostgreSQL, given a URL or
    /// [`PostgresOptions`]. Feature `postgres`.
    ///
    /// Endpoints that share a sender and this inbox need different [scopes](crate::dedup#scopes).
    ///
    /// # Errors
    /// As [`PostgresStore::connect`](crate::dedup::PostgresStore::connect).
    #[cfg(feature = "postgres")]
    pub async fn postgres(options: impl Into<PostgresOptions>) -> Result<Self, StoreError> {
        Ok(Self(Arc::new(backend::PostgresBackend::connect(options.into()).await?)))
    }

    /// The SQL that creates the PostgreSQL table `table`, for your own migration tool. Feature
    /// `postgres`.
    ///
    /// # Errors
    /// The name is not one that [`PostgresOptions::table`] takes.
    #[cfg(feature = "postgres")]
    pub fn postgres_schema_sql(table: &str) -> Result<String, StoreError> {
        Ok(schema::POSTGRES.creation_sql(&Table::new(table)?))
    }

    /// The SQL that [migrates](crate::manual::stores#upgrades) the PostgreSQL table `table` from
    /// schema version `from_version` to this release's. It is empty if the table needs no change.
    /// Feature `postgres`.
    ///
    /// # Errors
    /// The name is not one that [`PostgresOptions::table`] takes, or the version is 0.
    #[cfg(feature = "postgres")]
    pub fn postgres_migration_sql(table: &str, from_version: u32) -> Result<String, StoreError> {
        schema::POSTGRES.migration_sql(&Table::new(table)?, from_version)
    }

    /// Stores `delivery`, unless its event is already waiting, running or finished. A dead one is
    /// revived. When this returns `Ok`, the event is on disk and a 2xx is safe.
    ///
    /// Call it behind a [verify-only](crate::ReceiverBuilder::verify_only) receiver.
    ///
    /// # Errors
    /// The database refused, or did not answer within 2 s. Passed on with `?`, that is a 503.
    pub async fn accept(&self, delivery: Delivery) -> Result<(), StoreError> {
        within(STORE_TIMEOUT, self.0.insert(StoredDelivery::of(&delivery), transition::revive()))
            .await?;
        self.0.wake_workers();
        Ok(())
    }

    /// Starts describing a worker that runs `handler` on this inbox's events, from every sender.
    pub fn worker<F>(
        &self,
        handler: impl Fn(Delivery) -> F + Send + Sync + 'static,
    ) -> WorkerBuilder
    where
        F: Future<Output = Result<(), HandlerError>> + Send + 'static,
    {
        WorkerBuilder::new(self.0.clone(), Box::new(move |delivery| Box::pin(handler(delivery))))
    }

    /// How many events are in each state. It reads every row's index entry.
    ///
    /// # Errors
    /// The database failed or did not answer.
    pub async fn counts(&self) -> Result<Counts, StoreError> {
        Ok(Counts::new(self.0.counts().await?))
    }

    /// The events in `state` whose [`id`](Entry::id) is above `after`, in the order of their ids.
    /// Start with 0. A page has at most `limit` entries, and never more than 1,000.
    ///
    /// # Errors
    /// The database failed or did not answer.
    pub async fn list(
        &self,
        state: EntryState,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Entry>, StoreError> {
        let (states, limit) = (state.row_states(), limit.min(MAX_PAGE) as i64);
        self.0.entries(EntryQuery::Page { states, after: row_id(after), limit }).await
    }

    /// The event with this key. [`Key::for_event`] makes a key from an id.
    ///
    /// # Errors
    /// The database failed or did not answer.
    pub async fn lookup(&self, key: &Key) -> Result<Option<Entry>, StoreError> {
        Ok(self.0.entries(EntryQuery::Key(key.clone())).await?.pop())
    }

    /// The stored delivery of the entry `id`. A finished event has none.
    ///
    /// # Errors
    /// The database failed or did not answer, or the stored delivery is damaged.
    pub async fn delivery(&self, id: u64) -> Result<Option<Delivery>, StoreError> {
        self.0.delivery(row_id(id)).await?.map(StoredDelivery::into_delivery).transpose()
    }

    /// Gives the dead letter `id` a fresh set of attempts. `false` if there is no such dead letter.
    ///
    /// # Errors
    /// The database failed or did not answer.
    pub async fn requeue(&self, id: u64) -> Result<bool, StoreError> {
        Ok(self.requeue_rows(Rows::One(row_id(id))).await? > 0)
    }

    /// Requeues every dead letter, and says how many there were.
    ///
    /// # Errors
    /// The database failed or did not answer.
    pub async fn requeue_all_dead(&self) -> Result<u64, StoreError> {
        self.requeue_rows(Rows::All).await
    }

    /// Deletes the dead letter `id` for good. `false` if there is no such dead letter.
    ///
    /// # Errors
    /// The database failed or did not answer.
    pub async fn purge(&self, id: u64) -> Result<bool, StoreError> {
        Ok(self.0.delete(Rows::One(row_id(id)), transition::is_purgeable()).await? > 0)
    }

    /// Deletes every dead letter for good, and says how many there were.
    ///
    /// # Errors
    /// The database failed or did not answer.
    pub async fn purge_all_dead(&self) -> Result<u64, StoreError> {
        self.0.delete(Rows::All, transition::is_purgeable()).await
    }

    async fn requeue_rows(&self, rows: Rows) -> Result<u64, StoreError> {
        self.0.apply(rows, transition::requeue()).await.inspect(|_| self.0.wake_workers())
    }
}

/// An id that is too large for the database matches no row.
fn row_id(id: u64) -> i64 {
    id.try_into().unwrap_or(i64::MAX)
}

impl fmt::Debug for Inbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inbox").finish_non_exhaustive()
    }
}
