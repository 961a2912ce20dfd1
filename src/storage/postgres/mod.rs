//! One component's table in PostgreSQL: the engine that runs its statements, and its upkeep.

mod driver;
mod engine;
mod hosts;
mod listen;
mod migrate;
mod options;
mod pool;
mod privileges;
mod schema;
mod silence;
#[cfg(feature = "sqlx-0_9")]
pub(crate) mod sqlx_0_9;
mod table;
mod tls;
mod upkeep;
mod url;
mod value;

use std::sync::Arc;
use std::time::Duration;

use driver::Server;
#[cfg(test)]
pub(crate) use driver::{Cause, Driver, Failure, Session};
pub(crate) use engine::{Engine, Form, Lane, Statement};
pub use options::PostgresOptions;
use pool::Pool;
pub(crate) use table::Table;
use tokio::sync::watch;
use upkeep::Sweeps;
pub(crate) use value::{Column, Row, Value};

use crate::storage::{Schema, StoreError, transfer_time, within};

/// For callers that bring no shorter deadline of their own.
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than at the start, because a login that hangs keeps its place in the pool.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Is true, and makes its transaction's commit wait for the disk and for any synchronous standby.
/// It is part of the statement because a pooler keeps no setting, and the app's pool must keep none.
const DURABLE: &str = "CASE WHEN current_setting('synchronous_commit') IN ('on', 'remote_apply')
    THEN true ELSE set_config('synchronous_commit', 'on', true) = 'on' END";

/// What a store or an inbox tells the engine about its table.
pub(crate) struct Component<'a> {
    pub(crate) schema: &'a Schema,
    /// The public function that gives the SQL of the migrations, for an error to name.
    pub(crate) migration_sql_function: &'static str,
    /// Each deletes or empties about `$1` expired rows at most, and returns how many.
    pub(crate) sweeps: &'a [&'a str],
    pub(crate) default_pool_size: usize,
}

pub(crate) struct Database {
    engine: Arc<Engine>,
    server: Arc<dyn Server>,
    /// Marked by each call that succeeds. Upkeep waits for that, so that an idle process does not
    /// wake a database that has scaled to zero.
    activity: watch::Sender<()>,
    sweeps: Sweeps,
    pub(crate) table: Table,
}

impl Database {
    pub(crate) async fn connect(
        options: PostgresOptions,
        component: Component<'_>,
    ) -> Result<Arc<Self>, StoreError> {
        let Component { schema, migration_sql_function, sweeps, default_pool_size } = component;
        let table = Table::new(options.table.as_deref().unwrap_or(schema.tables[0]), schema)?;
        let size = options.pool_size.unwrap_or(default_pool_size);
        let server = match options.app_pool.clone() {
            Some(pool) => pool.0.0,
            None => Arc::new(Pool::new(&options, size)?),
        };
        let (engine, activity) = (Engine::new(server.clone(), size), watch::Sender::new(()));
        let sweeps = Sweeps::new(&table, sweeps);
        let database = Self { engine, server, activity, sweeps, table };
        database.prepare_tables(schema, options.creates_table, migration_sql_function).await?;
        // That connection is closed. This one stays in the pool, so the first delivery waits for no login.
        drop(within(CONNECT_TIMEOUT, database.server.session()).await?);
        let database = Arc::new(database);
        tokio::spawn(upkeep::keep_up(Arc::downgrade(&database), database.activity.subscribe()));
        Ok(database)
    }

    /// A statement that writes must be batched, or have `{durable}` as the last column of its
    /// `RETURNING`, or be a function that does the same.
    pub(crate) fn statement(&self, sql: &str, lane: Lane, form: Form) -> Arc<Statement> {
        let writes = || {
            ["INSERT INTO ", "UPDATE hookproof", "DELETE FROM "]
                .iter()
                .any(|verb| sql.contains(verb))
        };
        debug_assert!(form.is_batched() || sql.contains("{durable}") || !writes(), "{sql}");
        Arc::new(Statement { sql: self.table.sql(sql), lane, form })
    }

    pub(crate) async fn call(
        &self,
        statement: Arc<Statement>,
        values: Vec<Value>,
    ) -> Result<Vec<Row>, StoreError> {
        let limit = QUERY_TIMEOUT + transfer_time(values.iter().map(Value::size).sum());
        let rows = within(limit, self.engine.call(statement, values)).await?;
        self.activity.send_replace(());
        Ok(rows)
    }
}
