//! A pool of connections for one component's table, and the task that deletes its expired rows.

mod listen;
mod migrate;
mod options;
mod schema;
mod table;

use std::error::Error;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use deadpool_postgres::{Client, Manager, Pool, PoolError};
use futures_util::TryStreamExt;
pub use options::PostgresOptions;
pub(crate) use schema::Change;
pub(crate) use table::Table;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Config, Connection, Row, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::storage::{Schema, StoreError, within};

const LOG_TARGET: &str = "hookproof::database::postgres";

/// For callers that bring no shorter deadline of their own.
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);
const SWEEP_ROWS: u16 = 1000;

type TlsStream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;

/// What a store or an inbox tells the pool about its table.
pub(crate) struct Component<'a> {
    pub(crate) schema: &'a Schema<Change>,
    /// The public function that gives the SQL of the migrations, for an error to name.
    pub(crate) migration_sql_function: &'static str,
    /// Deletes at most `$1` expired rows. `{table}` is the name.
    pub(crate) sweep: &'a str,
}

pub(crate) struct Database {
    pool: Pool,
    config: Config,
    tls: MakeRustlsConnect,
    pub(crate) table: Table,
}

impl Database {
    pub(crate) async fn connect(
        options: PostgresOptions,
        component: Component<'_>,
    ) -> Result<Arc<Self>, StoreError> {
        let Component { schema, migration_sql_function, sweep: sweep_sql } = component;
        let default_table = format!("hookproof_{}", schema.component);
        let table = Table::new(options.table.as_ref().unwrap_or(&default_table))?;
        let (config, tls) = options.driver_settings()?;
        let pool = Pool::builder(Manager::new(config.clone(), tls.clone()));
        let pool = pool.max_size(options.pool_size).build().map_err(StoreError::new)?;
        let database = Arc::new(Self { pool, config, tls, table });
        database.prepare_table(schema, options.creates_table, migration_sql_function).await?;
        tokio::spawn(sweep(Arc::downgrade(&database), database.table.sql(sweep_sql)));
        Ok(database)
    }

    /// Runs one statement. That takes one round trip, once the connection has prepared `sql`.
    pub(crate) async fn query(
        &self,
        sql: &str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<Vec<Row>, StoreError> {
        Ok(self.run(sql, values).await?.0)
    }

    /// Like [`query`](Self::query), but returns how many rows the statement changed.
    pub(crate) async fn execute(
        &self,
        sql: &str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<u64, StoreError> {
        Ok(self.run(sql, values).await?.1)
    }

    async fn run(
        &self,
        sql: &str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<(Vec<Row>, u64), StoreError> {
        within(QUERY_TIMEOUT, async {
            let mut guard = CloseOnDrop { client: None, tls: &self.tls };
            let client = guard.client.insert(self.client().await?);
            let rows = query_with_retries(client, sql, values).await;
            // A connection that failed is not reused: after a failover it may lead to a replica.
            if rows.is_ok() {
                guard.client = None;
            }
            rows.map_err(describe)
        })
        .await
    }

    async fn client(&self) -> Result<Client, StoreError> {
        self.pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) => describe(error),
            error => StoreError::new(format!("PostgreSQL: {error}")),
        })
    }

    /// The caller must poll the connection for the client to work.
    async fn connect_outside_pool(
        &self,
    ) -> Result<(tokio_postgres::Client, Connection<Socket, TlsStream>), StoreError> {
        within(CONNECT_TIMEOUT, async {
            self.config.connect(self.tls.clone()).await.map_err(describe)
        })
        .await
    }
}

/// Retries after a serialization failure, which occurs where the default isolation level is strict.
async fn query_with_retries(
    client: &Client,
    sql: &str,
    values: &[&(dyn ToSql + Sync)],
) -> Result<(Vec<Row>, u64), tokio_postgres::Error> {
    let statement = client.prepare_cached(sql).await?;
    loop {
        let run = async {
            let mut stream = pin!(client.query_raw(&statement, values.iter().copied()).await?);
            let rows = stream.as_mut().try_collect().await?;
            Ok::<_, tokio_postgres::Error>((rows, stream.rows_affected().unwrap_or(0)))
        };
        match run.await {
            Err(error) if error.code() == Some(&SqlState::T_R_SERIALIZATION_FAILURE) => {}
            result => return result,
        }
    }
}

/// A connection with a query under way. If the query fails or its caller gives up, the connection
/// is closed, so that later queries do not queue behind a dead one.
struct CloseOnDrop<'a> {
    client: Option<Client>,
    tls: &'a MakeRustlsConnect,
}

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        let Some(client) = self.client.take().map(Client::take) else { return };
        // A server process that waits for a lock does not notice the close, so its query is cancelled.
        let (token, tls) = (client.cancel_token(), self.tls.clone());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let cancel = async move { token.cancel_query(tls).await.map_err(describe) };
            runtime.spawn(async move {
                if let Err(error) = within(CONNECT_TIMEOUT, cancel).await {
                    tracing::debug!(target: LOG_TARGET, error = error.to_string(), "cancelling a query failed");
                }
            });
        }
    }
}

async fn sweep(database: Weak<Database>, sql: String) {
    while let Some(database) = database.upgrade() {
        match database.execute(&sql, &[&i64::from(SWEEP_ROWS)]).await {
            Ok(deleted) if deleted == u64::from(SWEEP_ROWS) => continue,
            Ok(_) => {}
            Err(error) => {
                tracing::warn!(target: LOG_TARGET, error = error.to_string(), "deleting expired rows failed")
            }
        }
        drop(database);
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}

/// Leaves out the server's detail, which can quote a whole row.
fn describe(error: tokio_postgres::Error) -> StoreError {
    StoreError::new(match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => {
            format!("PostgreSQL: {} ({})", refusal.message(), refusal.code().code())
        }
        (None, Some(source)) if source.to_string().contains("certificate") => {
            format!("PostgreSQL: {error}: {source}; name the server's CA with `sslrootcert`")
        }
        (None, Some(source)) => format!("PostgreSQL: {error}: {source}"),
        (None, None) => format!("PostgreSQL: {error}"),
    })
}
