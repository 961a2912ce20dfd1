//! The inbox's rows in PostgreSQL. Each operation is one statement.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, watch};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::sql::SqlWriter;
use super::{Backend, EntryQuery, LapsedRow, PickedUp, Rows, Schedule};
use crate::inbox::state::{Counters, State};
use crate::inbox::stored::StoredDelivery;
use crate::inbox::transition::{Condition, Pickup, Transition};
use crate::inbox::{Entry, schema, transition};
use crate::storage::postgres::{Component, Database, PostgresOptions};
use crate::storage::{StoreError, StoreFuture};

const NOTIFY_PAUSE: Duration = Duration::from_millis(5);

const DELIVERY_COLUMNS: &str =
    "key, retention_ms, event, coalesce(request, '') AS request, coalesce(body, '') AS body";

pub(crate) struct PostgresBackend {
    database: Arc<Database>,
    wakeups: watch::Sender<()>,
    notify_requests: mpsc::Sender<()>,
}

impl PostgresBackend {
    pub(crate) async fn connect(options: PostgresOptions) -> Result<Self, StoreError> {
        let expired = Parameters::default().earliest(&transition::is_expired(), "$1");
        let sweep = format!("DELETE FROM {{table}} WHERE {}", unlocked(&expired));
        let component = Component {
            schema: &schema::POSTGRES,
            migration_sql_function: "Inbox::postgres_migration_sql",
            sweep: &sweep,
        };
        let database = Database::connect(options, component).await?;
        let (notify_requests, requests) = mpsc::channel(1);
        tokio::spawn(send_notifications(Arc::downgrade(&database), requests));
        Ok(Self { database, wakeups: watch::Sender::new(()), notify_requests })
    }

    fn query<'a, T>(
        &'a self,
        sql: &str,
        parameters: Parameters<'a>,
        read: impl FnOnce(Vec<Row>) -> T + Send + 'a,
    ) -> StoreFuture<'a, T> {
        let sql = self.database.table.sql(sql);
        Box::pin(async move { self.database.query(&sql, &parameters.values()).await.map(read) })
    }

    fn execute<'a>(&'a self, sql: &str, parameters: Parameters<'a>) -> StoreFuture<'a, u64> {
        let sql = self.database.table.sql(sql);
        Box::pin(async move { self.database.execute(&sql, &parameters.values()).await })
    }
}

/// `NOTIFY` takes a global lock until its commit. So it is sent apart from the commits that store
/// events, which would otherwise all take turns.
async fn send_notifications(database: Weak<Database>, mut requests: mpsc::Receiver<()>) {
    while requests.recv().await.is_some()
        && let Some(database) = database.upgrade()
    {
        database.notify().await;
        tokio::time::sleep(NOTIFY_PAUSE).await;
    }
}

impl Backend for PostgresBackend {
    fn insert(&self, delivery: StoredDelivery, on_conflict: Transition) -> StoreFuture<'_, ()> {
        let StoredDelivery { key, retention_ms, event, request, body } = delivery;
        Box::pin(async move {
            let mut parameters = Parameters::default();
            let changes = parameters.assignments(&on_conflict.changes);
            let condition = parameters.condition(&on_conflict.condition);
            let values = [
                parameters.bind(key),
                parameters.bind(retention_ms),
                parameters.bind(event),
                parameters.bind(request),
                parameters.bind(&*body),
            ];
            let sql = format!(
                "INSERT INTO {{table}} AS entry (key, retention_ms, event, request, body) VALUES ({})
                ON CONFLICT (key) DO UPDATE SET {changes}, received_at = now(),
                    retention_ms = excluded.retention_ms, event = excluded.event,
                    request = excluded.request, body = excluded.body
                WHERE {condition}",
                values.join(", ")
            );
            self.execute(&sql, parameters).await.map(drop)
        })
    }

    fn apply(&self, rows: Rows, transition: Transition) -> StoreFuture<'_, u64> {
        let mut parameters = Parameters::default();
        let rows = parameters.rows(rows);
        self.execute(&parameters.update(&rows, &transition), parameters)
    }

    fn pick_up(&self, pickups: Vec<Pickup>) -> StoreFuture<'_, Vec<PickedUp>> {
        let mut parameters = Parameters::default();
        let (mut writes, mut reads) = (Vec::new(), Vec::new());
        for (number, Pickup { transition, limit }) in pickups.iter().enumerate() {
            let limit = parameters.bind(*limit);
            let rows = unlocked(&parameters.earliest(&transition.condition, &limit));
            // The rows met the condition when they were locked. Repeating it would tempt the planner
            // to find them again through the index on the state.
            let changes = parameters.assignments(&transition.changes);
            writes.push(format!(
                "picked{number} AS (UPDATE {{table}} AS entry SET {changes} WHERE {rows}
                    RETURNING id, attempts, lapses, alone, {DELIVERY_COLUMNS})"
            ));
            reads.push(format!("SELECT * FROM picked{number}"));
        }
        let sql = format!("WITH {} {}", writes.join(", "), reads.join(" UNION ALL "));
        let read = |row: &Row| PickedUp {
            id: row.get("id"),
            counters: read_counters(row),
            delivery: read_delivery(row),
        };
        self.query(&sql, parameters, move |rows| rows.iter().map(read).collect())
    }

    fn delete(&self, rows: Rows, condition: Condition) -> StoreFuture<'_, u64> {
        let mut parameters = Parameters::default();
        let (rows, condition) = (parameters.rows(rows), parameters.condition(&condition));
        self.execute(
            &format!("DELETE FROM {{table}} AS entry WHERE {rows} AND {condition}"),
            parameters,
        )
    }

    fn schedule(&self) -> StoreFuture<'_, Schedule> {
        let mut parameters = Parameters::default();
        // The outer join gives one row even if none has lapsed.
        let sql = format!(
            "SELECT next_due, id, key, attempts, lapses, alone FROM (
                SELECT ceil(extract(epoch FROM least(
                    (SELECT min(due_at) FROM {{table}} WHERE state = 'pending' AND due_at > now()),
                    (SELECT min(due_at) FROM {{table}} WHERE state = 'running' AND due_at > now())
                ) - now()) * 1000)::bigint AS next_due
            ) AS soonest LEFT JOIN {{table}} AS entry ON {}",
            parameters.condition(&transition::has_lapsed())
        );
        let read = |row: &Row| {
            Some(LapsedRow {
                id: row.get::<_, Option<_>>("id")?,
                key: row.get("key"),
                counters: read_counters(row),
            })
        };
        self.query(&sql, parameters, move |rows| Schedule {
            lapsed: rows.iter().filter_map(read).collect(),
            next_due: rows.first().and_then(|row| row.get("next_due")),
        })
    }

    fn counts(&self) -> StoreFuture<'_, Vec<(String, i64)>> {
        let sql = "SELECT state, count(*) FROM {table} GROUP BY state";
        self.query(sql, Parameters::default(), |rows| {
            rows.iter().map(|row| (row.get(0), row.get(1))).collect()
        })
    }

    fn entries(&self, query: EntryQuery) -> StoreFuture<'_, Vec<Entry>> {
        let mut parameters = Parameters::default();
        let rows = match query {
            EntryQuery::Key(key) => format!("key = {}", parameters.bind(key.0)),
            EntryQuery::Page { states, after, limit } => format!(
                "state = ANY ({}) AND id > {} ORDER BY id LIMIT {}",
                parameters.bind(states.map(State::as_str).to_vec()),
                parameters.bind(after),
                parameters.bind(limit)
            ),
        };
        let sql = format!(
            "SELECT id, key, state, event, attempts, last_error,
                (extract(epoch FROM received_at) * 1000)::bigint FROM {{table}} WHERE {rows}"
        );
        let read = |r: &Row| {
            Entry::new((r.get(0), r.get(1), r.get(2), r.get(3), r.get(4), r.get(5), r.get(6)))
        };
        self.query(&sql, parameters, move |rows| rows.iter().map(read).collect())
    }

    fn delivery(&self, id: i64) -> StoreFuture<'_, Option<StoredDelivery>> {
        let mut parameters = Parameters::default();
        let id = parameters.bind(id);
        let sql = format!(
            "SELECT {DELIVERY_COLUMNS} FROM {{table}} WHERE id = {id} AND request IS NOT NULL"
        );
        self.query(&sql, parameters, |rows| rows.first().map(read_delivery))
    }

    fn wake_workers(&self) {
        self.wakeups.send_replace(());
        // If the channel is full, a notification is about to be sent anyway.
        _ = self.notify_requests.try_send(());
    }

    fn wakeups(&self) -> watch::Receiver<()> {
        self.wakeups.subscribe()
    }

    fn listen(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.database.listen(&self.wakeups))
    }
}

#[derive(Default)]
struct Parameters<'a>(Vec<Box<dyn ToSql + Send + Sync + 'a>>);

impl<'a> Parameters<'a> {
    fn bind(&mut self, value: impl ToSql + Send + Sync + 'a) -> String {
        self.0.push(Box::new(value));
        format!("${}", self.0.len())
    }

    fn values(&self) -> Vec<&(dyn ToSql + Sync)> {
        self.0.iter().map(|value| &**value as _).collect()
    }

    fn rows(&mut self, rows: Rows) -> String {
        match rows {
            Rows::One(id) => format!("id = {}", self.bind(id)),
            Rows::Unlocked(ids) => {
                unlocked(&format!("SELECT id FROM {{table}} WHERE id = ANY ({})", self.bind(ids)))
            }
            Rows::All => "true".to_owned(),
        }
    }
}

impl SqlWriter for Parameters<'_> {
    const TABLE: &'static str = "{table}";
    const DROP_BODY: Option<&'static str> = Some("request = NULL, body = NULL");

    fn bind_integer(&mut self, value: i64) -> String {
        self.bind(value) + "::bigint"
    }

    fn bind_text(&mut self, value: &str) -> String {
        self.bind(value.to_owned())
    }

    fn now(&mut self) -> String {
        "now()".to_owned()
    }

    fn interval(millis: &str) -> String {
        format!("{millis} * interval '1 ms'")
    }
}

/// The condition that a row is among those that `select` finds and nobody else has locked.
fn unlocked(select: &str) -> String {
    format!("id = ANY (ARRAY ({select} FOR UPDATE SKIP LOCKED))")
}

fn read_counters(row: &Row) -> Counters {
    Counters {
        attempts: row.get("attempts"),
        lapses: row.get("lapses"),
        is_alone: row.get("alone"),
    }
}

fn read_delivery(row: &Row) -> StoredDelivery {
    StoredDelivery {
        key: row.get("key"),
        retention_ms: row.get("retention_ms"),
        event: row.get("event"),
        request: row.get("request"),
        body: row.get::<_, Vec<u8>>("body").into(),
    }
}
