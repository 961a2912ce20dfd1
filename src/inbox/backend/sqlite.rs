//! The inbox's rows in SQLite. Each operation runs in one transaction. Times are Unix milliseconds.

use std::path::Path;

use futures_util::future::BoxFuture;
use rusqlite::types::Value;
use rusqlite::{Connection, Params, Row, params_from_iter};
use tokio::sync::watch;

use super::sql::SqlWriter;
use super::{Backend, EntryQuery, LapsedRow, PickedUp, Rows, Schedule};
use crate::inbox::state::Counters;
use crate::inbox::stored::StoredDelivery;
use crate::inbox::transition::{Change, Condition, Pickup, Transition};
use crate::inbox::{Entry, schema, transition};
use crate::storage::sqlite::{Component, Database, OpenMode, SWEEP_ROWS};
use crate::storage::{StoreError, StoreFuture};

pub(crate) struct SqliteBackend(Database);

impl SqliteBackend {
    pub(crate) async fn open(path: &Path, mode: OpenMode) -> Result<Self, StoreError> {
        let component =
            Component { schema: &schema::SQLITE, page_size: 4096, sweep: Box::new(sweep) };
        Ok(Self(Database::open(path, component, mode).await?))
    }

    fn call<T: Send + 'static>(
        &self,
        job: impl FnMut(&Connection, i64) -> rusqlite::Result<T> + Send + 'static,
    ) -> StoreFuture<'_, T> {
        Box::pin(self.0.call(job))
    }
}

impl Backend for SqliteBackend {
    fn insert(&self, delivery: StoredDelivery, on_conflict: Transition) -> StoreFuture<'_, ()> {
        const FIND: &str = "SELECT id FROM hookproof_inbox WHERE key = ?1";
        const INSERT: &str =
            "INSERT INTO hookproof_inbox (key, due_at, received_at, retention_ms, event)
            VALUES (?1, ?2, ?2, ?3, ?4)";
        const REFILL: &str = "UPDATE hookproof_inbox SET received_at = ?2, retention_ms = ?3, event = ?4 WHERE key = ?1";
        const BODY: &str = "REPLACE INTO hookproof_inbox_body VALUES (?1, ?2, ?3)";
        self.call(move |db, now| {
            let values = (&delivery.key, now, delivery.retention_ms, &delivery.event);
            // An upsert would use up an id for each duplicate, and so write to the disk for it.
            let id = match query(db, FIND, [&delivery.key], |row| row.get(0))?.pop() {
                None => execute(db, INSERT, values).map(|_| db.last_insert_rowid())?,
                Some(id) if apply(db, now, Some(&[id]), &on_conflict)? == 0 => return Ok(()),
                Some(id) => execute(db, REFILL, values).map(|_| id)?,
            };
            execute(db, BODY, (id, &delivery.request, &*delivery.body)).map(drop)
        })
    }

    fn apply(&self, rows: Rows, transition: Transition) -> StoreFuture<'_, u64> {
        self.call(move |db, now| apply(db, now, ids(&rows), &transition))
    }

    fn pick_up(&self, pickups: Vec<Pickup>) -> StoreFuture<'_, Vec<PickedUp>> {
        Box::pin(self.0.call_if_awaited(move |db, now| {
            let mut picked_up = Vec::new();
            for Pickup { transition, limit } in &pickups {
                let mut parameters = Parameters::at(now);
                let limit = parameters.bind(*limit);
                let sql = parameters.earliest(&transition.condition, &limit);
                let ids = query(db, &sql, parameters.into_params(), |row| row.get(0))?;
                apply(db, now, Some(&ids), transition)?;
                for id in ids {
                    picked_up.extend(read_row(db, id)?);
                }
            }
            Ok(picked_up)
        }))
    }

    fn delete(&self, rows: Rows, condition: Condition) -> StoreFuture<'_, u64> {
        self.call(move |db, now| {
            delete_bodies(db, now, ids(&rows), &condition)?;
            write(db, now, ids(&rows), |parameters, rows| {
                format!(
                    "DELETE FROM hookproof_inbox AS entry WHERE {rows} AND {}",
                    parameters.condition(&condition)
                )
            })
        })
    }

    fn schedule(&self) -> StoreFuture<'_, Schedule> {
        const NEXT_DUE: &str = "SELECT min(due_at) - ?1 FROM (
            SELECT min(due_at) AS due_at FROM hookproof_inbox WHERE state = 'pending' AND due_at > ?1
            UNION ALL
            SELECT min(due_at) FROM hookproof_inbox WHERE state = 'running' AND due_at > ?1)";
        self.call(move |db, now| {
            let mut parameters = Parameters::at(now);
            let sql = format!(
                "SELECT attempts, lapses, alone, id, key FROM hookproof_inbox AS entry WHERE {}",
                parameters.condition(&transition::has_lapsed())
            );
            let lapsed = query(db, &sql, parameters.into_params(), |row| {
                Ok(LapsedRow { counters: read_counters(row)?, id: row.get(3)?, key: row.get(4)? })
            })?;
            let next_due = query(db, NEXT_DUE, [now], |row| row.get(0))?.pop().flatten();
            Ok(Schedule { lapsed, next_due })
        })
    }

    fn counts(&self) -> StoreFuture<'_, Vec<(String, i64)>> {
        const COUNT: &str = "SELECT state, count(*) FROM hookproof_inbox GROUP BY state";
        self.call(|db, _| query(db, COUNT, [], |row| row.try_into()))
    }

    fn entries(&self, entry_query: EntryQuery) -> StoreFuture<'_, Vec<Entry>> {
        const SELECT: &str =
            "SELECT id, key, state, event, attempts, last_error, received_at FROM hookproof_inbox";
        let read = |row: &Row<'_>| row.try_into().map(Entry::new);
        self.call(move |db, _| match &entry_query {
            EntryQuery::Key(key) => {
                query(db, &format!("{SELECT} WHERE key = ?1"), [key.as_str()], read)
            }
            EntryQuery::Page { states, after, limit } => {
                let page =
                    format!("{SELECT} WHERE state IN (?1, ?2) AND id > ?3 ORDER BY id LIMIT ?4");
                query(db, &page, (states[0].as_str(), states[1].as_str(), after, limit), read)
            }
        })
    }

    fn delivery(&self, id: i64) -> StoreFuture<'_, Option<StoredDelivery>> {
        self.call(move |db, _| {
            let delivery = read_row(db, id)?.map(|row| row.delivery);
            Ok(delivery.filter(|delivery| !delivery.request.is_empty()))
        })
    }

    fn wake_workers(&self) {
        self.0.changes.send_replace(());
    }

    fn wakeups(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// The connection's thread already watches for other processes.
    fn listen(&self) -> BoxFuture<'_, ()> {
        Box::pin(std::future::pending())
    }
}

/// `None` stands for all rows. SQLite has no locks on rows, so none is passed over.
fn ids(rows: &Rows) -> Option<&[i64]> {
    match rows {
        Rows::One(id) => Some(std::slice::from_ref(id)),
        Rows::Unlocked(ids) => Some(ids),
        Rows::All => None,
    }
}

fn apply(
    db: &Connection,
    now: i64,
    ids: Option<&[i64]>,
    transition: &Transition,
) -> rusqlite::Result<u64> {
    if transition.changes.contains(&Change::DropBody) {
        delete_bodies(db, now, ids, &transition.condition)?;
    }
    write(db, now, ids, |parameters, rows| parameters.update(rows, transition))
}

fn delete_bodies(
    db: &Connection,
    now: i64,
    ids: Option<&[i64]>,
    condition: &Condition,
) -> rusqlite::Result<u64> {
    // The entries are found first, or a purge would read every body. For one entry, `=` spares
    // SQLite the temporary table that it builds for `IN`.
    let is_among = if ids.is_some() { "=" } else { "IN" };
    write(db, now, ids, |parameters, rows| {
        format!(
            "DELETE FROM hookproof_inbox_body WHERE id {is_among} (
                SELECT id FROM hookproof_inbox AS entry WHERE {rows} AND {})",
            parameters.condition(condition)
        )
    })
}

/// Runs the statement that `sql` makes from a condition on the id, and returns how many rows it
/// changed. It runs once for each id, because with a list SQLite may prefer the index on the state.
fn write(
    db: &Connection,
    now: i64,
    ids: Option<&[i64]>,
    sql: impl FnOnce(&mut Parameters, &str) -> String,
) -> rusqlite::Result<u64> {
    let mut parameters = Parameters::at(now);
    let Some(ids) = ids else {
        return execute(db, &sql(&mut parameters, "true"), parameters.into_params());
    };
    if ids.is_empty() {
        return Ok(0);
    }
    parameters.bind(Value::Null);
    let mut statement = db.prepare_cached(&sql(&mut parameters, "id = ?1"))?;
    let write_one = |id: &i64| {
        parameters.values[0] = Value::Integer(*id);
        Ok(statement.execute(params_from_iter(&parameters.values))? as u64)
    };
    ids.iter().map(write_one).sum()
}

fn sweep(db: &Connection, now: i64) -> rusqlite::Result<()> {
    let mut parameters = Parameters::at(now);
    let expired = parameters.earliest(&transition::is_expired(), &SWEEP_ROWS.to_string());
    // Looking first spares an idle inbox the write lock.
    if db.prepare_cached(&expired)?.exists(params_from_iter(&parameters.values))? {
        execute(
            db,
            &format!("DELETE FROM hookproof_inbox WHERE id IN ({expired})"),
            parameters.into_params(),
        )?;
    }
    Ok(())
}

/// A row that lacks its body gets an empty request, so that it becomes a dead letter by itself and
/// does not fail the whole pickup.
fn read_row(db: &Connection, id: i64) -> rusqlite::Result<Option<PickedUp>> {
    const READ: &str = "SELECT attempts, lapses, alone,
            key, retention_ms, event, coalesce(request, ''), coalesce(body, x'')
        FROM hookproof_inbox LEFT JOIN hookproof_inbox_body USING (id) WHERE id = ?1";
    let read = |row: &Row<'_>| {
        let delivery = StoredDelivery {
            key: row.get(3)?,
            retention_ms: row.get(4)?,
            event: row.get(5)?,
            request: row.get(6)?,
            body: row.get::<_, Vec<u8>>(7)?.into(),
        };
        Ok(PickedUp { id, counters: read_counters(row)?, delivery })
    };
    Ok(query(db, READ, [id], read)?.pop())
}

/// From the row's first three columns.
fn read_counters(row: &Row<'_>) -> rusqlite::Result<Counters> {
    Ok(Counters { attempts: row.get(0)?, lapses: row.get(1)?, is_alone: row.get(2)? })
}

fn execute(db: &Connection, sql: &str, values: impl Params) -> rusqlite::Result<u64> {
    Ok(db.prepare_cached(sql)?.execute(values)? as u64)
}

fn query<T>(
    db: &Connection,
    sql: &str,
    values: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    db.prepare_cached(sql)?.query_map(values, read)?.collect()
}

struct Parameters {
    now: i64,
    values: Vec<Value>,
}

impl Parameters {
    fn at(now: i64) -> Self {
        Self { now, values: Vec::new() }
    }

    fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("?{}", self.values.len())
    }

    fn into_params(self) -> impl Params {
        params_from_iter(self.values)
    }
}

impl SqlWriter for Parameters {
    const TABLE: &'static str = "hookproof_inbox";
    const DROP_BODY: Option<&'static str> = None;

    fn bind_integer(&mut self, value: i64) -> String {
        self.bind(value)
    }

    fn bind_text(&mut self, value: &str) -> String {
        self.bind(value.to_owned())
    }

    fn now(&mut self) -> String {
        self.bind(self.now)
    }

    fn interval(millis: &str) -> String {
        millis.to_owned()
    }
}
