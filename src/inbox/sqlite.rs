//! The inbox's rows in SQLite. Times are Unix milliseconds.

use std::path::Path;
use std::time::Duration;

use futures_util::future::BoxFuture;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use tokio::sync::watch;

use super::Entry;
use super::backend::{Answer, Backend, LAPSED, Lease, STATE_AFTER_LAPSE, Selection, Survey, Taken};
use super::stored::Stored;
use crate::storage::sqlite::{Component, Database, OpenMode, SWEEP_ROWS};
use crate::storage::{StoreError, millis};

pub(super) struct SqliteInbox(Database);

impl SqliteInbox {
    pub(super) async fn open(path: &Path, mode: OpenMode) -> Result<Self, StoreError> {
        let component =
            Component { schema: &super::schema::SQLITE, page_size: 4096, sweep: Box::new(sweep) };
        Ok(Self(Database::open(path, component, mode).await?))
    }

    fn call<T: Send + 'static>(
        &self,
        job: impl FnMut(&Connection, i64) -> rusqlite::Result<T> + Send + 'static,
    ) -> Answer<'_, T> {
        Box::pin(self.0.call(job))
    }
}

impl Backend for SqliteInbox {
    fn accept(&self, stored: Stored) -> Answer<'_, ()> {
        const REVIVABLE: &str = "SELECT id, state = 'dead' OR (state = 'done' AND due_at <= ?2) FROM hookproof_inbox WHERE key = ?1";
        const ROW: &str =
            "REPLACE INTO hookproof_inbox (id, key, due_at, received_at, retention_ms, event)
            VALUES (?1, ?2, ?3, ?3, ?4, ?5)";
        const BODY: &str = "REPLACE INTO hookproof_inbox_body VALUES (last_insert_rowid(), ?1, ?2)";
        self.call(move |db, now| {
            let known = rows(db, REVIVABLE, (&stored.key, now), |row| row.try_into())?.pop();
            let id: Option<i64> = match known {
                Some((_, false)) => return Ok(()),
                known => known.map(|(id, _)| id),
            };
            execute(db, ROW, (id, &stored.key, now, stored.retention_ms, &stored.event))?;
            execute(db, BODY, (&stored.request, &*stored.body)).map(drop)
        })
    }

    fn announce(&self) {
        self.0.changes.send_replace(());
    }

    fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    fn listen(&self) -> BoxFuture<'_, ()> {
        Box::pin(std::future::pending())
    }

    fn survey(&self, max_attempts: i64, still_running: Vec<i64>) -> Answer<'_, Survey> {
        const NEXT: &str = "SELECT min(due_at) - ?1 FROM (
            SELECT min(due_at) AS due_at FROM hookproof_inbox WHERE state = 'pending' AND due_at > ?1
            UNION ALL
            SELECT min(due_at) FROM hookproof_inbox WHERE state = 'running' AND due_at > ?1)";
        let reap = format!(
            "UPDATE hookproof_inbox SET state = {STATE_AFTER_LAPSE}, lapses = lapses + 1,
                owner = NULL, due_at = received_at, last_error = $2
            WHERE state = 'running' AND due_at <= $3 AND id NOT IN (SELECT value FROM json_each($4))
            RETURNING CASE WHEN state = 'dead' THEN key END"
        );
        let still_running = serde_json::Value::from(still_running).to_string();
        self.call(move |db, now| {
            let values = (max_attempts, LAPSED, now, &still_running);
            let reaped: Vec<Option<String>> = rows(db, &reap, values, |row| row.get(0))?;
            let next_due = rows(db, NEXT, [now], |row| row.get(0))?.pop().flatten();
            Ok(Survey { next_due, died: reaped.into_iter().flatten().collect() })
        })
    }

    fn take(
        &self,
        owner: String,
        lease: Duration,
        room: i64,
        is_idle: bool,
    ) -> Answer<'_, Vec<Taken>> {
        const DUE: &str = "SELECT id FROM hookproof_inbox WHERE state = ?1 AND due_at <= ?2 ORDER BY due_at LIMIT ?3";
        const START: &str = "UPDATE hookproof_inbox SET state = 'running', alone = ?2, owner = ?3,
            due_at = ?4, attempts = attempts + 1 WHERE id = ?1 RETURNING attempts - lapses";
        Box::pin(self.0.call_if_awaited(move |db, now| {
            let due = |values: (&str, i64, i64)| rows(db, DUE, values, |row| row.get::<_, i64>(0));
            let suspects = due(("suspect", i64::MAX, 1))?;
            let is_alone = !suspects.is_empty();
            let ids = match (is_alone, is_idle) {
                (false, _) => due(("pending", now, room))?,
                (true, true) => suspects,
                (true, false) => Vec::new(),
            };
            let start = |id| {
                let values = (id, is_alone, &owner, now + millis(lease));
                let tries = db.prepare_cached(START)?.query_row(values, |row| row.get(0))?;
                Ok(Taken { id, tries, is_alone, stored: read_stored(db, id)? })
            };
            ids.into_iter().map(start).collect()
        }))
    }

    fn renew(&self, lease: Lease, length: Duration) -> Answer<'_, bool> {
        const RENEW: &str = "UPDATE hookproof_inbox SET due_at = ?3 WHERE id = ?1 AND owner = ?2";
        self.call(move |db, now| {
            Ok(execute(db, RENEW, (lease.id, &lease.owner, now + millis(length)))? > 0)
        })
    }

    fn finish(&self, id: i64) -> Answer<'_, ()> {
        const FINISH: &str = "UPDATE hookproof_inbox SET state = 'done', owner = NULL,
            last_error = NULL, due_at = ?2 + retention_ms WHERE id = ?1";
        self.call(move |db, now| {
            execute(db, FINISH, [id, now])?;
            execute(db, "DELETE FROM hookproof_inbox_body WHERE id = ?1", [id]).map(drop)
        })
    }

    fn fail(&self, lease: Lease, error: String, retry: Option<Duration>) -> Answer<'_, ()> {
        const FAIL: &str = "UPDATE hookproof_inbox SET state = ?3, owner = NULL, last_error = ?4,
            due_at = ?5 WHERE id = ?1 AND owner = ?2";
        let (state, delay) = retry.map_or(("dead", 0), |delay| ("pending", millis(delay)));
        self.call(move |db, now| {
            execute(db, FAIL, (lease.id, &lease.owner, state, &error, now + delay)).map(drop)
        })
    }

    fn counts(&self) -> Answer<'_, Vec<(String, i64)>> {
        const COUNT: &str = "SELECT state, count(*) FROM hookproof_inbox GROUP BY state";
        self.call(|db, _| rows(db, COUNT, [], |row| row.try_into()))
    }

    fn entries(&self, selection: Selection) -> Answer<'_, Vec<Entry>> {
        const SELECT: &str =
            "SELECT id, key, state, event, attempts, last_error, received_at FROM hookproof_inbox";
        let entry = |row: &Row<'_>| row.try_into().map(Entry::new);
        self.call(move |db, _| match &selection {
            Selection::Key(key) => {
                rows(db, &format!("{SELECT} WHERE key = ?1"), [key.as_str()], entry)
            }
            Selection::Page { states, after, limit } => {
                let page =
                    format!("{SELECT} WHERE state IN (?1, ?2) AND id > ?3 ORDER BY id LIMIT ?4");
                rows(db, &page, (states[0], states[1], after, limit), entry)
            }
        })
    }

    fn stored(&self, id: i64) -> Answer<'_, Option<Stored>> {
        self.call(move |db, _| {
            Ok(read_stored(db, id).optional()?.filter(|stored| !stored.request.is_empty()))
        })
    }

    fn requeue(&self, id: Option<i64>) -> Answer<'_, u64> {
        const REQUEUE: &str =
            "UPDATE hookproof_inbox SET state = 'pending', attempts = 0, lapses = 0,
            due_at = ?3 WHERE state = 'dead' AND id BETWEEN ?1 AND ?2";
        let [low, high] = id_range(id);
        self.call(move |db, now| execute(db, REQUEUE, [low, high, now]))
    }

    fn purge(&self, id: Option<i64>) -> Answer<'_, u64> {
        const DEAD: &str = "FROM hookproof_inbox WHERE state = 'dead' AND id BETWEEN ?1 AND ?2";
        self.call(move |db, _| {
            let bodies = format!("DELETE FROM hookproof_inbox_body WHERE id IN (SELECT id {DEAD})");
            execute(db, &bodies, id_range(id))?;
            execute(db, &format!("DELETE {DEAD}"), id_range(id))
        })
    }
}

fn id_range(id: Option<i64>) -> [i64; 2] {
    id.map_or([0, i64::MAX], |id| [id, id])
}

/// A row without a body is read with an empty request, so that it dies alone and stops no other.
fn read_stored(db: &Connection, id: i64) -> rusqlite::Result<Stored> {
    const READ: &str = "SELECT key, retention_ms, event, coalesce(request, ''), coalesce(body, x'')
        FROM hookproof_inbox LEFT JOIN hookproof_inbox_body USING (id) WHERE id = ?1";
    db.prepare_cached(READ)?.query_row([id], |row| {
        let (key, retention_ms, event, request, body): (_, _, _, _, Vec<u8>) = row.try_into()?;
        Ok(Stored { key, retention_ms, event, request, body: body.into() })
    })
}

fn sweep(db: &Connection, now: i64) -> rusqlite::Result<()> {
    const EXPIRED: &str =
        "SELECT id FROM hookproof_inbox WHERE state = 'done' AND due_at <= ?1 LIMIT ?2";
    // Looking first spares an idle inbox the write lock.
    if db.prepare_cached(EXPIRED)?.exists([now, 1])? {
        execute(
            db,
            &format!("DELETE FROM hookproof_inbox WHERE id IN ({EXPIRED})"),
            [now, SWEEP_ROWS],
        )?;
    }
    Ok(())
}

fn execute(db: &Connection, sql: &str, values: impl Params) -> rusqlite::Result<u64> {
    Ok(db.prepare_cached(sql)?.execute(values)? as u64)
}

fn rows<T>(
    db: &Connection,
    sql: &str,
    values: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    db.prepare_cached(sql)?.query_map(values, read)?.collect()
}
