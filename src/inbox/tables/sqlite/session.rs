//! Runs statements, each of which is prepared once, and the steps that all operations share. A
//! consumer's name is the stored one.

use std::sync::LazyLock;

use bytes::Bytes;
use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row};

use crate::inbox::consumer::Consumers;
use crate::inbox::state::State;
use crate::inbox::tables::columns::{CONSUMERS, Columns};
use crate::inbox::tables::rows::HeldJob;

pub(super) type Result<T> = rusqlite::Result<T>;

#[derive(Clone, Copy)]
pub(super) struct Session<'a> {
    pub(super) db: &'a Connection,
    /// In Unix milliseconds.
    pub(super) now: i64,
}

impl Session<'_> {
    /// Returns whether it changed any row.
    pub(super) fn execute(self, sql: &str, values: impl Params) -> Result<bool> {
        Ok(self.db.prepare_cached(sql)?.execute(values)? > 0)
    }

    pub(super) fn all<T>(
        self,
        sql: &str,
        values: impl Params,
        read: impl Fn(&mut Cursor<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.db.prepare_cached(sql)?;
        statement.query_map(values, |row| read(&mut Cursor { row, next: 0 }))?.collect()
    }

    /// For a statement that gives one row or none.
    pub(super) fn one<T>(
        self,
        sql: &str,
        values: impl Params,
        read: impl Fn(&mut Cursor<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, values, read)?.pop())
    }

    pub(super) fn state_of(self, id: i64) -> Result<Option<State>> {
        self.one(include_str!("queries/state.sql"), (id, self.now), |row| row.state())
    }

    pub(super) fn consumers(self) -> Result<Consumers> {
        self.all(CONSUMERS, [], |row| row.consumer()).map(Consumers::of)
    }

    pub(super) fn held_jobs(self, with_suspects: bool) -> Result<Vec<HeldJob>> {
        self.all(include_str!("queries/held.sql"), (self.now, with_suspects), |row| row.held_job())
    }

    /// Puts the right job at the front of a line, which is the jobs with one order key that are not
    /// dead. All others are `waiting`, where no pickup reads them.
    pub(super) fn advance(self, order_key: Option<&str>) -> Result<()> {
        let Some(order_key) = order_key else { return Ok(()) };
        let read = |row: &mut Cursor<'_>| Ok((row.get()?, row.get::<String>()?));
        for (event, consumer) in
            self.all(include_str!("queries/outdated.sql"), [order_key], read)?
        {
            self.finish(event, &consumer, State::Superseded, None)?;
        }
        self.execute(include_str!("queries/step_aside.sql"), [order_key])?;
        self.execute(include_str!("queries/step_forward.sql"), [order_key]).map(drop)
    }

    /// Advances a consumer's line, given the order key of an event's body.
    pub(super) fn advance_for(self, consumer: &str, order_key: Option<&str>) -> Result<()> {
        self.advance(order_key.map(|key| [consumer, key].concat()).as_deref())
    }

    /// Makes a job for an event that has a body, and no entry for this consumer. The caller advances
    /// its line.
    pub(super) fn queue(
        self,
        id: i64,
        consumer: &str,
        error: Option<&str>,
        history: Option<&str>,
    ) -> Result<()> {
        const QUEUE: &str = "INSERT INTO hookproof_inbox_jobs
                (event, consumer, queue, typed_queue, arrival, queued_at, due_at, state, version, order_key, last_error, history)
            SELECT id, ?5, hookproof_hash(json_array(sender, scope, tenant)),
                hookproof_hash(json_array(sender, scope, tenant, event_type, full_type)), coalesce(arrival, id),
                ?2, ?2, CASE WHEN order_key IS NULL THEN 'pending' ELSE 'waiting' END, version, ?5 || order_key, ?3, ?4
            FROM hookproof_inbox LEFT JOIN hookproof_inbox_bodies ON event = id WHERE id = ?1";
        self.execute(QUEUE, (id, self.now, error, history, consumer)).map(drop)
    }

    /// Turns a job into a result. `started_at` is given if an attempt has ended it.
    pub(super) fn finish(
        self,
        event: i64,
        consumer: &str,
        state: State,
        started_at: Option<i64>,
    ) -> Result<()> {
        const RESULT: &str = "INSERT INTO hookproof_inbox_results
                (event, consumer, attempts, history, skipped, started_at, expires_at, body_until)
            SELECT event, consumer, attempts, history, ?3, ?4, ?5 + max(keep_ms, retention_ms),
                ?5 + CASE WHEN ?3 IS NULL THEN nullif(keep_ms, 0) ELSE max(keep_ms, retention_ms) END
            FROM hookproof_inbox_jobs CROSS JOIN hookproof_inbox_bodies USING (event)
            WHERE event = ?1 AND consumer = ?2";
        let skipped = (state != State::Done).then(|| state.as_str());
        self.execute(RESULT, (event, consumer, skipped, started_at, self.now))?;
        self.delete_job(event, consumer)?;
        self.drop_body_unless_needed(event)
    }

    pub(super) fn delete_job(self, event: i64, consumer: &str) -> Result<()> {
        const DELETE: &str = "DELETE FROM hookproof_inbox_jobs WHERE event = ?1 AND consumer = ?2";
        self.execute(DELETE, (event, consumer)).map(drop)
    }

    pub(super) fn drop_body_unless_needed(self, event: i64) -> Result<()> {
        static DROP: LazyLock<String> = LazyLock::new(|| {
            format!(
                "DELETE FROM hookproof_inbox_bodies WHERE event = ?1 AND NOT {}",
                has_body("?1", "?2")
            )
        });
        self.execute(&DROP, (event, self.now)).map(drop)
    }
}

/// The SQL for whether any consumer still needs an event's body.
pub(super) fn has_body(event: &str, now: &str) -> String {
    format!(
        "(EXISTS (SELECT 1 FROM hookproof_inbox_jobs WHERE event = {event} AND +state <> 'erased')
        OR EXISTS (SELECT 1 FROM hookproof_inbox_results WHERE event = {event} AND +body_until > {now}))"
    )
}

pub(super) struct Cursor<'a> {
    row: &'a Row<'a>,
    next: usize,
}

impl Cursor<'_> {
    /// Takes the next column, which must have this type.
    pub(super) fn get<T: FromSql>(&mut self) -> Result<T> {
        self.next += 1;
        self.row.get(self.next - 1)
    }
}

impl Columns for Cursor<'_> {
    type Error = rusqlite::Error;

    fn integer(&mut self) -> Result<i64> {
        self.get()
    }

    fn optional_integer(&mut self) -> Result<Option<i64>> {
        self.get()
    }

    fn text(&mut self) -> Result<Option<String>> {
        self.get()
    }

    fn outside_text(&mut self) -> Result<Option<String>> {
        self.get()
    }

    fn bytes(&mut self) -> Result<Option<Bytes>> {
        Ok(self.get::<Option<Vec<u8>>>()?.map(Bytes::from))
    }
}
