use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Claim, DedupStore, KeyStatus, schema};
use crate::delivery::Key;
use crate::storage::postgres::{
    Component, Database, Form, Lane, PostgresOptions, Statement, Table,
};
use crate::storage::{Owner, StoreError, millis};

/// The update has no `WHERE`, so that it always returns the row as it stands under the row's lock.
const CLAIM: &str = include_str!("claim.sql");

const COMPLETE: &str = include_str!("complete.sql");

const RELEASE: &str = "DELETE FROM {table} WHERE key = ANY (ARRAY (
    SELECT key FROM {table} AS held JOIN {calls} ON key = call.c1 AND owner = call.c2 ORDER BY key FOR UPDATE OF held
))";

const LOOKUP: &str =
    "SELECT key, owner IS NULL, (extract(epoch FROM expires_at - now()) * 1000)::bigint
    FROM {table} JOIN {calls} ON key = call.c1 WHERE expires_at > now()";

const SWEEP: &str = "DELETE FROM {table} WHERE key = ANY (ARRAY (
    SELECT key FROM {table} WHERE expires_at <= now() LIMIT $1 FOR UPDATE SKIP LOCKED
))";

/// A durable store in PostgreSQL, which replicas share. Clones share the pool. Feature `postgres`.
#[derive(Clone)]
pub struct PostgresStore(Arc<Shared>);

struct Shared {
    database: Arc<Database>,
    claim: Arc<Statement>,
    renew: Arc<Statement>,
    complete: Arc<Statement>,
    release: Arc<Statement>,
}

impl PostgresStore {
    /// Connects, given a URL or [`PostgresOptions`], and creates or migrates the table.
    /// Later it reconnects by itself.
    ///
    /// Endpoints that share a sender and this table need different [scopes](crate::dedup#scopes).
    ///
    /// # Errors
    /// The URL is invalid; the server cannot be reached or trusted; or the table is someone else's
    /// or from a newer release, and is then left untouched.
    pub async fn connect(options: impl Into<PostgresOptions>) -> Result<Self, StoreError> {
        let component = Component {
            schema: &schema::POSTGRES,
            migration_sql_function: "PostgresStore::migration_sql",
            sweeps: &[SWEEP],
            default_pool_size: 3,
        };
        let database = Database::connect(options.into(), component).await?;
        database.check_current()?;
        let claim = database.statement(CLAIM, Lane::Normal, Form::BatchedOncePerKey);
        let [renew, complete, release] = [CLAIM, COMPLETE, RELEASE]
            .map(|sql| database.statement(sql, Lane::Urgent, Form::Batched));
        Ok(Self(Arc::new(Shared { database, claim, renew, complete, release })))
    }

    /// The SQL that creates the table `table`, for your own migration tool.
    ///
    /// # Errors
    /// The name is not one that [`PostgresOptions::table`] takes.
    pub fn schema_sql(table: &str) -> Result<String, StoreError> {
        Ok(schema::POSTGRES.creation_sql(&Table::new(table)?))
    }

    /// The SQL that [migrates](crate::manual::upgrading#migrations) the table `table` from schema version
    /// `from_version` to this release's. It is empty if the table needs no change.
    ///
    /// # Errors
    /// The name is not one that [`PostgresOptions::table`] takes, or the version is 0.
    pub fn migration_sql(table: &str, from_version: u32) -> Result<String, StoreError> {
        schema::POSTGRES.migration_sql(&Table::new(table)?, from_version)
    }

    /// What is known of `key`, without changing it. [`Key::for_event`] makes a key from an id.
    ///
    /// # Errors
    /// The server cannot be reached.
    pub async fn lookup(&self, key: &Key) -> Result<Option<KeyStatus>, StoreError> {
        let lookup = self.0.database.statement(LOOKUP, Lane::Normal, Form::Batched);
        let row = self.0.database.call(lookup, vec![key.as_str().into()]).await?.pop();
        Ok(row.map(|mut row| KeyStatus::new(row.boolean(), row.integer())))
    }

    /// Marks `delivery` as finished inside the app's `transaction`, and says whether this is its first
    /// time. Feature `sqlx-0_9`.
    ///
    /// If it is, do the work in that transaction and commit, and the work happens exactly once. A racing
    /// copy waits here for the first one's commit or rollback. A delivery with no key is always new.
    ///
    /// # Errors
    /// The statement failed, as it does if the transaction is on another database than this store.
    ///
    /// ```
    /// use hookproof::dedup::PostgresStore;
    /// use hookproof::{Delivery, HandlerError};
    ///
    /// async fn handle(pool: sqlx::PgPool, store: PostgresStore, delivery: Delivery) -> Result<(), HandlerError> {
    ///     let mut transaction = pool.begin().await?;
    ///     if store.first_time_in(&mut transaction, &delivery).await? {
    ///         sqlx::query("UPDATE totals SET events = events + 1").execute(&mut *transaction).await?;
    ///     }
    ///     Ok(transaction.commit().await?)
    /// }
    /// ```
    #[cfg(feature = "sqlx-0_9")]
    pub async fn first_time_in(
        &self,
        transaction: &mut sqlx::PgTransaction<'_>,
        delivery: &crate::delivery::Delivery,
    ) -> Result<bool, StoreError> {
        use crate::storage::postgres::sqlx_0_9::query_in;
        // A key that is only claimed is not finished. The claim is most likely this very request's.
        const FIRST_TIME: &str =
            "INSERT INTO {table} AS held VALUES ($1, NULL, clock_timestamp() + $2 * interval '1 ms')
            ON CONFLICT (key) DO UPDATE SET owner = NULL, expires_at = excluded.expires_at
            WHERE held.owner IS NOT NULL OR held.expires_at <= now() RETURNING true";
        let (database, keys) = (&self.0.database, delivery.0.keys());
        let Some(key) = keys.first() else { return Ok(true) };
        database.sweep_if_overdue().await;
        let mut is_first = true;
        // In a receiver's order, so that two transactions cannot deadlock.
        for key in [key].into_iter().chain(keys.second()) {
            let values = [key.as_str().into(), millis(delivery.retention()).into()];
            let sql = database.table.sql(FIRST_TIME);
            is_first = is_first && !query_in(transaction, sql, &values).await?.is_empty();
        }
        delivery.0.notes.add(if is_first {
            crate::delivery::Note::Stored
        } else {
            crate::delivery::Note::Duplicate
        });
        Ok(is_first)
    }

    async fn write_claim(
        &self,
        statement: &Arc<Statement>,
        key: &Key,
        owner: Owner,
        lease: Duration,
    ) -> Result<Claim, StoreError> {
        let owner = owner.to_string();
        loop {
            let values = vec![key.as_str().into(), owner.as_str().into(), millis(lease).into()];
            let Some(mut row) = self.0.database.call(statement.clone(), values).await?.pop() else {
                return Err(StoreError::new(
                    "PostgreSQL dropped the claim; check the table's triggers",
                ));
            };
            let (holder, millis_left) = (row.optional_text(), row.integer());
            if holder.as_ref() != Some(&owner) {
                return Ok(KeyStatus::new(holder.is_none(), millis_left).refusal());
            }
            // A claim that was sent in this one's place has not renewed its lease.
            if !row.is_shared {
                return Ok(Claim::Acquired);
            }
        }
    }
}

impl DedupStore for PostgresStore {
    async fn claim(&self, key: &Key, owner: Owner, lease: Duration) -> Result<Claim, StoreError> {
        self.write_claim(&self.0.claim, key, owner, lease).await
    }

    async fn renew(&self, key: &Key, owner: Owner, lease: Duration) -> Result<Claim, StoreError> {
        self.write_claim(&self.0.renew, key, owner, lease).await
    }

    async fn complete(&self, key: &Key, retention: Duration) -> Result<(), StoreError> {
        let values = vec![key.as_str().into(), millis(retention).into()];
        self.0.database.call(self.0.complete.clone(), values).await?;
        self.0.database.sweep_if_overdue().await;
        Ok(())
    }

    async fn release(&self, key: &Key, owner: Owner) -> Result<(), StoreError> {
        let values = vec![key.as_str().into(), owner.to_string().into()];
        self.0.database.call(self.0.release.clone(), values).await.map(drop)
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore").field(&self.0.database.table.quoted()).finish()
    }
}
