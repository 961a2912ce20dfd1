use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Claim, DedupStore, KeyStatus, schema};
use crate::delivery::Key;
use crate::storage::postgres::{Component, Database, PostgresOptions, Table};
use crate::storage::{Owner, StoreError, millis};

/// The update has no `WHERE`, so that it always returns the row as it stands under the row's lock.
const CLAIM: &str = include_str!("claim.sql");

const COMPLETE: &str = include_str!("complete.sql");

const RELEASE: &str = "DELETE FROM {table} WHERE key = $1 AND owner = $2";

const LOOKUP: &str = "SELECT owner IS NULL, (extract(epoch FROM expires_at - now()) * 1000)::bigint
    FROM {table} WHERE key = $1 AND expires_at > now()";

const SWEEP: &str = "DELETE FROM {table} WHERE key = ANY (ARRAY (
    SELECT key FROM {table} WHERE expires_at <= now() LIMIT $1 FOR UPDATE SKIP LOCKED
))";

/// A durable store in PostgreSQL, which replicas share. Clones share the pool. Feature `postgres`.
#[derive(Clone)]
pub struct PostgresStore(Arc<Shared>);

struct Shared {
    database: Arc<Database>,
    claim: String,
    complete: String,
    release: String,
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
            sweep: SWEEP,
        };
        let database = Database::connect(options.into(), component).await?;
        let [claim, complete, release] =
            [CLAIM, COMPLETE, RELEASE].map(|sql| database.table.sql(sql));
        Ok(Self(Arc::new(Shared { database, claim, complete, release })))
    }

    /// The SQL that creates the table `table`, for your own migration tool.
    ///
    /// # Errors
    /// The name is not one that [`PostgresOptions::table`] takes.
    pub fn schema_sql(table: &str) -> Result<String, StoreError> {
        Ok(schema::POSTGRES.creation_sql(&Table::new(table)?))
    }

    /// The SQL that [migrates](crate::manual::stores#upgrades) the table `table` from schema version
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
        let database = &self.0.database;
        let rows = database.query(&database.table.sql(LOOKUP), &[&key.as_str()]).await?;
        Ok(rows.first().map(|row| KeyStatus::new(row.get(0), row.get(1))))
    }
}

impl DedupStore for PostgresStore {
    async fn claim(&self, key: &Key, owner: Owner, lease: Duration) -> Result<Claim, StoreError> {
        let (key, owner, lease) = (key.as_str(), owner.to_string(), millis(lease));
        match self.0.database.query(&self.0.claim, &[&key, &owner, &lease]).await?.first() {
            Some(row) if row.get(2) => Ok(Claim::Acquired),
            Some(row) => Ok(KeyStatus::new(row.get(0), row.get(1)).refusal()),
            None => {
                Err(StoreError::new("PostgreSQL dropped the claim; check the table's triggers"))
            }
        }
    }

    async fn complete(&self, key: &Key, retention: Duration) -> Result<(), StoreError> {
        self.0
            .database
            .query(&self.0.complete, &[&key.as_str(), &millis(retention)])
            .await
            .map(drop)
    }

    async fn release(&self, key: &Key, owner: Owner) -> Result<(), StoreError> {
        self.0.database.query(&self.0.release, &[&key.as_str(), &owner.to_string()]).await.map(drop)
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore").field(&self.0.database.table.quoted()).finish()
    }
}
