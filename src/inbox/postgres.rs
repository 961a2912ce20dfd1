//! The inbox's rows in PostgreSQL.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, watch};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::Entry;
use super::backend::{Answer, Backend, LAPSED, Lease, STATE_AFTER_LAPSE, Selection, Survey, Taken};
use super::stored::Stored;
use crate::storage::postgres::{Component, Database, PostgresOptions};
use crate::storage::{StoreError, millis};

const NOTIFY_PAUSE: Duration = Duration::from_millis(5);

const SWEEP: &str = "DELETE FROM {table} WHERE id = ANY (ARRAY (
            SELECT id FROM {table} WHERE state = 'done' AND due_at <= now() LIMIT $1 FOR UPDATE SKIP LOCKED
        )) RETURNING 1";

const STORED: &str = "key, retention_ms, event, coalesce(request, ''), coalesce(body, '')";

pub(super) struct PostgresInbox {
    database: Arc<Database>,
    changes: watch::Sender<()>,
    notices: mpsc::Sender<()>,
}

impl PostgresInbox {
    pub(super) async fn connect(options: PostgresOptions) -> Result<Self, StoreError> {
        let component = Component {
            schema: &super::schema::POSTGRES,
            migration_sql_function: "Inbox::postgres_migration_sql",
            sweep: SWEEP,
        };
        let database = Database::connect(options, component).await?;
        let (notices, wanted) = mpsc::channel(1);
        tokio::spawn(send_notices(Arc::downgrade(&database), wanted));
        Ok(Self { database, changes: watch::Sender::new(()), notices })
    }

    async fn query(
        &self,
        sql: &str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<Vec<Row>, StoreError> {
        self.database.query(&self.database.table.sql(sql), values).await
    }

    fn count_dead(&self, change: &'static str, id: Option<i64>) -> Answer<'_, u64> {
        let sql = format!(
            "WITH changed AS ({change} WHERE state = 'dead' AND ($1::bigint IS NULL OR id = $1) RETURNING 1)
            SELECT count(*) FROM changed"
        );
        Box::pin(async move {
            let rows = self.query(&sql, &[&id]).await?;
            Ok(rows.first().map_or(0, |row| row.get::<_, i64>(0).unsigned_abs()))
        })
    }
}

/// Apart from `accept`'s commit, where `NOTIFY`'s global lock would make all commits take turns.
async fn send_notices(database: Weak<Database>, mut wanted: mpsc::Receiver<()>) {
    while wanted.recv().await.is_some()
        && let Some(database) = database.upgrade()
    {
        database.notify().await;
        tokio::time::sleep(NOTIFY_PAUSE).await;
    }
}

impl Backend for PostgresInbox {
    fn accept(&self, stored: Stored) -> Answer<'_, ()> {
        const ACCEPT: &str = "INSERT INTO {table} AS known (key, retention_ms, event, request, body)
            VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (key) DO UPDATE SET state = 'pending', due_at = now(), attempts = 0, lapses = 0,
                last_error = NULL, received_at = now(), retention_ms = $2, event = $3, request = $4, body = $5
            WHERE known.state = 'dead' OR (known.state = 'done' AND known.due_at <= now())";
        Box::pin(async move {
            let Stored { key, retention_ms, event, request, body } = &stored;
            self.query(ACCEPT, &[key, retention_ms, event, request, &&**body]).await.map(drop)
        })
    }

    fn announce(&self) {
        self.changes.send_replace(());
        _ = self.notices.try_send(());
    }

    fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    fn listen(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.database.listen(&self.changes))
    }

    fn survey(&self, max_attempts: i64, still_running: Vec<i64>) -> Answer<'_, Survey> {
        let sql = format!(
            "WITH reaped AS (
                UPDATE {{table}} SET state = {STATE_AFTER_LAPSE}, lapses = lapses + 1,
                    owner = NULL, due_at = received_at, last_error = $2
                WHERE id = ANY (ARRAY (
                    SELECT id FROM {{table}} WHERE state = 'running' AND due_at <= now() AND id <> ALL ($3)
                    FOR UPDATE SKIP LOCKED))
                RETURNING key, state)
            SELECT ARRAY (SELECT key FROM reaped WHERE state = 'dead'), ceil(extract(epoch FROM least(
                (SELECT min(due_at) FROM {{table}} WHERE state = 'pending' AND due_at > now()),
                (SELECT min(due_at) FROM {{table}} WHERE state = 'running' AND due_at > now())
            ) - now()) * 1000)::bigint"
        );
        Box::pin(async move {
            let rows = self.query(&sql, &[&max_attempts, &LAPSED, &still_running]).await?;
            let (died, next_due) =
                rows.first().map(|row| (row.get(0), row.get(1))).unwrap_or_default();
            Ok(Survey { next_due, died })
        })
    }

    fn take(
        &self,
        owner: String,
        lease: Duration,
        room: i64,
        is_idle: bool,
    ) -> Answer<'_, Vec<Taken>> {
        let sql = format!(
            "UPDATE {{table}} SET state = 'running', alone = (state = 'suspect'), owner = $1,
                due_at = now() + $2::bigint * interval '1 ms', attempts = attempts + 1
            WHERE id = ANY (CASE WHEN (SELECT min(due_at) FROM {{table}} WHERE state = 'suspect') IS NULL
                THEN ARRAY (SELECT id FROM {{table}} WHERE state = 'pending' AND due_at <= now()
                    ORDER BY due_at LIMIT $3 FOR UPDATE SKIP LOCKED)
                ELSE ARRAY (SELECT id FROM {{table}} WHERE state = 'suspect'
                    ORDER BY due_at LIMIT $4 FOR UPDATE SKIP LOCKED) END)
            RETURNING {STORED}, id, attempts - lapses, alone"
        );
        Box::pin(async move {
            let rows =
                self.query(&sql, &[&owner, &millis(lease), &room, &i64::from(is_idle)]).await?;
            let taken = |row: &Row| Taken {
                stored: read_stored(row),
                id: row.get(5),
                tries: row.get(6),
                is_alone: row.get(7),
            };
            Ok(rows.iter().map(taken).collect())
        })
    }

    fn renew(&self, lease: Lease, length: Duration) -> Answer<'_, bool> {
        const RENEW: &str = "UPDATE {table} SET due_at = now() + $3::bigint * interval '1 ms'
            WHERE id = $1 AND owner = $2 RETURNING 1";
        Box::pin(async move {
            Ok(!self.query(RENEW, &[&lease.id, &lease.owner, &millis(length)]).await?.is_empty())
        })
    }

    fn finish(&self, id: i64) -> Answer<'_, ()> {
        const FINISH: &str = "UPDATE {table} SET state = 'done', owner = NULL, last_error = NULL,
            request = NULL, body = NULL, due_at = now() + retention_ms * interval '1 ms' WHERE id = $1";
        Box::pin(async move { self.query(FINISH, &[&id]).await.map(drop) })
    }

    fn fail(&self, lease: Lease, error: String, retry: Option<Duration>) -> Answer<'_, ()> {
        const FAIL: &str = "UPDATE {table} SET state = $3, owner = NULL, last_error = $4,
            due_at = now() + $5::bigint * interval '1 ms' WHERE id = $1 AND owner = $2";
        let (state, delay) = retry.map_or(("dead", 0), |delay| ("pending", millis(delay)));
        Box::pin(async move {
            self.query(FAIL, &[&lease.id, &lease.owner, &state, &error, &delay]).await.map(drop)
        })
    }

    fn counts(&self) -> Answer<'_, Vec<(String, i64)>> {
        Box::pin(async move {
            let rows =
                self.query("SELECT state, count(*) FROM {table} GROUP BY state", &[]).await?;
            Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
        })
    }

    fn entries(&self, selection: Selection) -> Answer<'_, Vec<Entry>> {
        const SELECT: &str = "SELECT id, key, state, event, attempts, last_error,
            (extract(epoch FROM received_at) * 1000)::bigint FROM {table}";
        Box::pin(async move {
            let rows = match &selection {
                Selection::Key(key) => {
                    self.query(&format!("{SELECT} WHERE key = $1"), &[&key.as_str()]).await?
                }
                Selection::Page { states, after, limit } => {
                    let page =
                        format!("{SELECT} WHERE state = ANY ($1) AND id > $2 ORDER BY id LIMIT $3");
                    self.query(&page, &[&&states[..], after, limit]).await?
                }
            };
            let entry =
                |r: &Row| (r.get(0), r.get(1), r.get(2), r.get(3), r.get(4), r.get(5), r.get(6));
            Ok(rows.iter().map(entry).map(Entry::new).collect())
        })
    }

    fn stored(&self, id: i64) -> Answer<'_, Option<Stored>> {
        let sql = format!("SELECT {STORED} FROM {{table}} WHERE id = $1 AND request IS NOT NULL");
        Box::pin(async move { Ok(self.query(&sql, &[&id]).await?.first().map(read_stored)) })
    }

    fn requeue(&self, id: Option<i64>) -> Answer<'_, u64> {
        self.count_dead(
            "UPDATE {table} SET state = 'pending', attempts = 0, lapses = 0, due_at = now()",
            id,
        )
    }

    fn purge(&self, id: Option<i64>) -> Answer<'_, u64> {
        self.count_dead("DELETE FROM {table}", id)
    }
}

fn read_stored(row: &Row) -> Stored {
    Stored {
        key: row.get(0),
        retention_ms: row.get(1),
        event: row.get(2),
        request: row.get(3),
        body: row.get::<_, Vec<u8>>(4).into(),
    }
}
