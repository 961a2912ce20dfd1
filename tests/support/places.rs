//! Fresh places to keep a store or an inbox, and plain SQL on them.

use std::path::PathBuf;
use std::sync::Arc;

use hookproof::dedup::{Owner, StoreError};
use hookproof::inbox::Inbox;
use tempfile::TempDir;

use super::eventually;

/// The password of every server that `tests/with-servers` starts.
pub(crate) const PASSWORD: &str = "password-of-the-tests";

/// The rows of all sessions in a PostgreSQL place but the one that asks.
pub(crate) const OTHER_SESSIONS: &str =
    "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";

/// Fails the test where the server is absent.
pub(crate) fn server(name: &str) -> String {
    let variable = format!("HOOKPROOF_TEST_{name}");
    std::env::var(&variable)
        .unwrap_or_else(|_| panic!("{variable} is unset; run this under tests/with-servers"))
}

/// The host and port of a server.
pub(crate) fn address(name: &str) -> String {
    server(name).split(['@', '/']).nth(3).unwrap().to_owned()
}

pub(crate) fn sentinel_url() -> String {
    format!("redis+sentinel://:{PASSWORD}@{}/main", address("SENTINEL"))
}

pub(crate) fn cluster_url() -> String {
    format!(
        "redis+cluster://:{PASSWORD}@{}",
        ["A_REDIS", "B_REDIS", "C_REDIS"].map(address).join(",")
    )
}

/// Fit for a table, a database or a prefix.
pub(crate) fn fresh_name() -> String {
    format!("t{}", Owner::unique())
}

#[derive(Clone)]
pub(crate) struct Place {
    /// A path, or a server's URL.
    pub(crate) url: String,
    pub(crate) uses_sqlx: bool,
    _folder: Option<Arc<TempDir>>,
}

impl Place {
    pub(crate) fn at(url: String) -> Self {
        Self { url, uses_sqlx: false, _folder: None }
    }

    pub(crate) async fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = folder.path().join("webhooks.db").to_str().unwrap().to_owned();
        Self { _folder: Some(folder.into()), ..Self::at(url) }
    }

    /// A database of its own.
    #[cfg(feature = "postgres")]
    pub(crate) async fn postgres() -> Self {
        Self::postgres_on("POSTGRES").await
    }

    pub(crate) async fn postgres_on(server_name: &str) -> Self {
        let (shared, name) = (Self::at(server(server_name)), fresh_name());
        shared.sql(&format!("CREATE DATABASE {name}")).await;
        Self::at(format!("{}{name}", shared.url.strip_suffix("postgres").unwrap()))
    }

    /// This database's URL with other hosts.
    pub(crate) fn with_hosts<const N: usize>(&self, hosts: [impl ToString; N]) -> String {
        let (login, rest) = self.url.split_once('@').unwrap();
        let hosts = hosts.map(|host| host.to_string()).join(",");
        format!("{login}@{hosts}/{}", rest.split_once('/').unwrap().1)
    }

    /// Its stores and inboxes then run on an sqlx pool.
    pub(crate) fn on_sqlx(self) -> Self {
        Self { uses_sqlx: true, ..self }
    }

    /// The same driver, at another URL.
    pub(crate) fn via(&self, url: &str) -> Self {
        Self { url: url.to_owned(), ..self.clone() }
    }

    /// With sqlx's default settings, but for the one that PgBouncer refuses.
    #[cfg(feature = "sqlx-0_9")]
    pub(crate) fn pool(&self) -> sqlx::PgPool {
        let options: sqlx::postgres::PgConnectOptions = self.url.parse().unwrap();
        sqlx::PgPool::connect_lazy_with(options.extra_float_digits(None))
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn options(&self) -> hookproof::dedup::PostgresOptions {
        #[cfg(feature = "sqlx-0_9")]
        if self.uses_sqlx {
            return hookproof::dedup::PostgresOptions::sqlx(self.pool());
        }
        self.url.as_str().into()
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.url.clone().into()
    }

    pub(crate) fn is_postgres(&self) -> bool {
        self.url.starts_with("postgres:")
    }

    pub(crate) async fn try_inbox(&self) -> Result<Inbox, StoreError> {
        #[cfg(feature = "postgres")]
        if self.is_postgres() {
            return Inbox::postgres(self.options()).await;
        }
        Inbox::sqlite(&self.url).await
    }

    pub(crate) async fn inbox(&self) -> Inbox {
        self.try_inbox().await.unwrap()
    }

    #[cfg(feature = "postgres")]
    pub(crate) async fn client(&self) -> tokio_postgres::Client {
        let (client, connection) =
            tokio_postgres::connect(&self.url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client
    }

    pub(crate) async fn sql(&self, statements: &str) {
        #[cfg(feature = "postgres")]
        if self.is_postgres() {
            return self.client().await.batch_execute(statements).await.unwrap();
        }
        rusqlite::Connection::open(&self.url).unwrap().execute_batch(statements).unwrap();
    }

    /// Runs `work` while another connection keeps all writes from the inbox.
    pub(crate) async fn while_locked<T>(&self, work: impl Future<Output = T>) -> T {
        #[cfg(feature = "postgres")]
        if self.is_postgres() {
            let client = self.client().await;
            client
                .batch_execute(
                    "BEGIN; LOCK hookproof_inbox, hookproof_inbox_jobs IN EXCLUSIVE MODE",
                )
                .await
                .unwrap();
            return work.await;
        }
        let connection = rusqlite::Connection::open(&self.url).unwrap();
        connection.execute_batch("BEGIN IMMEDIATE").unwrap();
        work.await
    }

    /// Adds `count` events to the inbox in one transaction, each due a millisecond after the last.
    pub(crate) async fn seed_inbox(&self, state: &str, count: u64) {
        self.seed_tenants(state, count, 0).await;
    }

    /// The events take turns among this many tenants, whose queues are not those of accepted events.
    pub(crate) async fn seed_tenants(&self, state: &str, count: u64, tenants: u64) {
        const REQUEST: &str =
            r#"'{"family":"dosya","has_key":true,"secret_index":0,"headers":[]}'"#;
        let (run, tenant) = (fastrand::i64(..), format!("n % nullif({tenants}, 0)"));
        let (begin, time, later, body) = match self.is_postgres() {
            true => (
                "BEGIN",
                format!("date_trunc('milliseconds', now()) + (n - {count} - 1) * interval '1 ms'"),
                "now() + interval '1 day'",
                "'body'",
            ),
            false => ("BEGIN IMMEDIATE", "n".into(), "4e12", "zeroblob(500)"),
        };
        let seeded = format!(
            "(SELECT id, received_at, key_hash AS n FROM hookproof_inbox WHERE id_hash = {run}) AS seeded ORDER BY id"
        );
        let (more_columns, more_values) =
            if self.is_postgres() { (", retention_ms, keep_ms", ", 3600000, 0") } else { ("", "") };
        let rest = match state {
            "done" => format!(
                "INSERT INTO hookproof_inbox_results (event, expires_at, attempts) SELECT id, {later}, 1 FROM {seeded}"
            ),
            _ => format!(
                "INSERT INTO hookproof_inbox_bodies (event, retention_ms, keep_ms, request, body) SELECT id, 3600000, 0, {REQUEST}, {body} FROM {seeded};
                INSERT INTO hookproof_inbox_jobs (event, queue, typed_queue, arrival, queued_at, due_at, state{more_columns})
                SELECT id, coalesce({tenant}, -1), coalesce({tenant}, -1), id, received_at, received_at, '{state}'{more_values} FROM {seeded}"
            ),
        };
        let analyze = if self.is_postgres() { "ANALYZE" } else { "" };
        let sql = format!(
            "{begin};
            WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {count})
            INSERT INTO hookproof_inbox (id_hash, key_hash, received_at, sender, scope, tenant)
            SELECT {run}, n, {time}, 'dosya', '', CAST({tenant} AS text) FROM series;
            {rest}; COMMIT; {analyze}"
        );
        self.sql(&sql).await;
    }

    /// Makes `assignments` in the jobs of the events whose ids are `LIKE` `pattern`.
    pub(crate) async fn set_jobs(&self, pattern: &str, assignments: &str) {
        let events =
            format!("SELECT id FROM hookproof_inbox WHERE coalesce(event_id, '') LIKE '{pattern}'");
        self.sql(&format!(
            "UPDATE hookproof_inbox_jobs SET {assignments} WHERE event IN ({events})"
        ))
        .await;
    }

    /// The first column of every row, which must be text.
    pub(crate) async fn texts(&self, query: &str) -> Vec<String> {
        #[cfg(feature = "postgres")]
        if self.is_postgres() {
            let rows = self.client().await.query(query, &[]).await.unwrap();
            return rows.iter().map(|row| row.get(0)).collect();
        }
        let db = rusqlite::Connection::open(&self.url).unwrap();
        let mut statement = db.prepare(query).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    pub(crate) async fn count(&self, rows: &str) -> usize {
        self.texts(&format!("SELECT CAST(count(*) AS text) FROM {rows}")).await[0].parse().unwrap()
    }

    /// A PostgreSQL session reports its statistics when it ends, at the latest.
    pub(crate) async fn wait_for_statistics(&self) {
        eventually("all connections close", async || self.count(OTHER_SESSIONS).await == 0).await;
    }
}
