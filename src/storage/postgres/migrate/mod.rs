//! Creates a component's tables or migrates them, while other replicas start, run or die.
//!
//! A migration commits together with its version, under a lock that ends with that transaction. So it
//! runs once, a kill leaves the old tables, and no state is kept in a connection.

#[cfg(test)]
mod tests;

use std::time::Duration;

use tokio::time::Instant;

use super::driver::{Connection, Failure, LOCK_NOT_AVAILABLE};
use super::{CONNECT_TIMEOUT, DURABLE, Database, privileges};
use crate::storage::{Schema, StoreError, StoreErrorKind, within};

/// "hookprof" in ASCII. Every release takes this lock at its start, so nothing may hold it for long.
const CREATION_LOCK: i64 = 0x686f_6f6b_7072_6f66;
/// "hook" in ASCII. The table's oid is the other half of this lock's key.
const MIGRATION_LOCK: i32 = 0x686f_6f6b;

/// With a stricter default isolation, a replica would not see what the one before it committed.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
const DEADLOCK_DETECTED: &str = "40P01";
const INSUFFICIENT_PRIVILEGE: &str = "42501";

const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// How long other transactions may keep a migration from its table.
const BUSY_TABLE_TIMEOUT: Duration = Duration::from_secs(60);
/// At two tries a second, this logs about every 10 s.
const TRIES_PER_LOG_LINE: u64 = 20;

/// Comes before a migration's statements. The first lock blocks neither reads nor writes, and waits
/// for long enough that PostgreSQL cancels an autovacuum. Deliveries queue behind the second. So the
/// wait for that ends soon, and the server ends the transaction if we freeze in it.
const LOCK_TABLE: &str = "
    SET LOCAL idle_in_transaction_session_timeout = '5s';
    SET LOCAL statement_timeout = 0;
    SET LOCAL lock_timeout = '3s';
    LOCK TABLE {table} IN SHARE UPDATE EXCLUSIVE MODE;
    SET LOCAL lock_timeout = '200ms';
    LOCK TABLE {table} IN ACCESS EXCLUSIVE MODE;";

/// Why one try at a migration did not end with the migration applied.
enum Obstacle {
    AnotherReplica,
    BusyTable,
    Failure(StoreError),
}

impl Database {
    /// Creates or migrates the tables. Without `may_change` it refuses missing or old ones, and names
    /// `sql_function` as the way to get the migration's SQL.
    pub(super) async fn prepare_tables(
        &self,
        schema: &Schema,
        may_change: bool,
        sql_function: &str,
    ) -> Result<(), StoreError> {
        let start = async {
            let mut connection = self.server.take().await?;
            Ok((self.find_or_create(&mut *connection, schema, may_change).await?, connection))
        };
        let (version, mut connection) = within(CONNECT_TIMEOUT, start).await?;
        let (table, newest) = (self.table.name(), schema.version());
        if version == newest {
            return Ok(());
        }
        let by_hand = format!("apply the SQL from `{sql_function}({table:?}, {version})`");
        if !may_change {
            let cure = format!("{by_hand}, or connect once without `create_table(false)`");
            return Err(schema.outdated(
                &format!("the table {}", self.table.quoted()),
                version,
                &cure,
            ));
        }
        tracing::info!(table, version = newest, "migrating the table");
        self.migrate(&mut *connection, schema).await.map_err(|error| {
            let message = format!(
                "migrating {table} to version {newest} failed: {error}. To migrate it by hand, {by_hand}"
            );
            StoreError::of(error.kind(), message)
        })
    }

    /// Returns the tables' version.
    async fn find_or_create(
        &self,
        connection: &mut dyn Connection,
        schema: &Schema,
        creates: bool,
    ) -> Result<i64, StoreError> {
        // Replicas that start together take turns.
        connection
            .script(&format!("{BEGIN}; SELECT pg_advisory_xact_lock({CREATION_LOCK}), {DURABLE}"))
            .await?;
        let version = match self.table_version(connection, schema).await? {
            Some(version) => {
                privileges::close(connection, &self.table, creates).await?;
                privileges::check_access(connection, &self.table).await?;
                version
            }
            None if creates => {
                connection.script(&schema.creation_sql(&self.table)).await?;
                schema.version()
            }
            None => {
                let name = self.table.quoted();
                return Err(StoreError::invalid_config(format!(
                    "the table {name} does not exist; check its name, or apply the schema's SQL"
                )));
            }
        };
        connection.script("COMMIT").await?;
        Ok(version)
    }

    /// `None` if the table does not exist.
    async fn table_version(
        &self,
        connection: &mut dyn Connection,
        schema: &Schema,
    ) -> Result<Option<i64>, StoreError> {
        // This is not `to_regclass`, which could find a migration's new table before its comment is visible.
        let (name, quoted) = (self.table.name(), self.table.quoted());
        let comments = format!(
            "SELECT obj_description(pg_class.oid, 'pg_class'), col_description(pg_class.oid, attnum)
            FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            LEFT JOIN pg_attribute ON attrelid = pg_class.oid AND attname = 'key'
            WHERE relname = '{}' AND to_regclass('{quoted}') IS NOT NULL
                AND (nspname || '.' || relname = '{name}' OR relname = '{name}' AND nspname = ANY (current_schemas(false)))
            ORDER BY array_position(current_schemas(false), nspname) LIMIT 1",
            name.rsplit('.').next().unwrap_or_default()
        );
        match &connection.script(&comments).await?.concat()[..] {
            [on_table, on_key] => schema.read_version(&self.table, on_table, on_key).map(Some),
            _ => Ok(None),
        }
    }

    /// Waits for as long as another replica is migrating.
    async fn migrate(
        &self,
        connection: &mut dyn Connection,
        schema: &Schema,
    ) -> Result<(), StoreError> {
        let (mut tries, mut busy_since) = (0, None);
        loop {
            let waiting_for = match self.try_to_migrate(connection, schema).await {
                Ok(()) => return Ok(()),
                Err(Obstacle::Failure(error)) => return Err(error),
                Err(Obstacle::AnotherReplica) => "another replica's migration",
                Err(Obstacle::BusyTable)
                    if busy_since.get_or_insert_with(Instant::now).elapsed()
                        < BUSY_TABLE_TIMEOUT =>
                {
                    "other transactions to let go of the table"
                }
                Err(Obstacle::BusyTable) => {
                    let message = format!(
                        "other transactions have held the table for {BUSY_TABLE_TIMEOUT:?}; end them and start again"
                    );
                    return Err(StoreError::of(StoreErrorKind::TimedOut, message));
                }
            };
            connection.script("ROLLBACK").await?;
            tries += 1;
            if tries % TRIES_PER_LOG_LINE == 0 {
                tracing::warn!(table = self.table.name(), waiting_for, "the migration is waiting");
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    /// After an obstacle, its transaction is still open.
    async fn try_to_migrate(
        &self,
        connection: &mut dyn Connection,
        schema: &Schema,
    ) -> Result<(), Obstacle> {
        let table = self.table.quoted();
        let try_lock = format!(
            "{BEGIN}; SELECT pg_try_advisory_xact_lock({MIGRATION_LOCK}, to_regclass('{table}')::oid::int) AND {DURABLE}"
        );
        if connection.script(&try_lock).await?.concat() != ["t"] {
            return Err(Obstacle::AnotherReplica);
        }
        let version = self.table_version(connection, schema).await?;
        let version = version.ok_or_else(|| StoreError::invalid_config("the table was dropped"))?;
        let migration = schema.migration_sql(&self.table, version as u32)?;
        if !migration.is_empty() {
            connection.script(&(LOCK_TABLE.replace("{table}", &table) + &migration)).await?;
        }
        Ok(connection.script("COMMIT").await.map(drop)?)
    }
}

impl From<Failure> for Obstacle {
    fn from(Failure { sql_state, error, .. }: Failure) -> Self {
        match &*sql_state {
            LOCK_NOT_AVAILABLE | DEADLOCK_DETECTED => Self::BusyTable,
            // The role may use the table, but does not own it.
            INSUFFICIENT_PRIVILEGE => {
                Self::Failure(StoreError::of(StoreErrorKind::OlderSchema, error))
            }
            _ => Self::Failure(error),
        }
    }
}

impl From<StoreError> for Obstacle {
    fn from(error: StoreError) -> Self {
        Self::Failure(error)
    }
}
