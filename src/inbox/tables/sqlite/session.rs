//! Runs statements, each of which is prepared once.

use bytes::Bytes;
use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row};

use crate::inbox::state::State;
use crate::inbox::tables::columns::Columns;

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

    /// Puts the right job at the front of a line, which is the jobs with one order key that are not
    /// dead. All others are `waiting`, where no pickup reads them.
    pub(super) fn advance(self, order_key: Option<&str>) -> Result<()> {
        let Some(order_key) = order_key else { return Ok(()) };
        self.execute(include_str!("queries/step_aside.sql"), [order_key])?;
        self.execute(include_str!("queries/step_forward.sql"), [order_key]).map(drop)
    }

    /// Makes a job for an event that has a body and no job.
    pub(super) fn queue(self, id: i64, error: Option<&str>, history: Option<&str>) -> Result<()> {
        const QUEUE: &str = "INSERT INTO hookproof_inbox_jobs
                (event, queue, typed_queue, arrival, queued_at, due_at, state, order_key, last_error, history)
            SELECT id, hookproof_hash(json_array(sender, scope, tenant)),
                hookproof_hash(json_array(sender, scope, tenant, event_type, full_type)), coalesce(arrival, id),
                ?2, ?2, CASE WHEN order_key IS NULL THEN 'pending' ELSE 'waiting' END, order_key, ?3, ?4
            FROM hookproof_inbox LEFT JOIN hookproof_inbox_bodies ON event = id WHERE id = ?1";
        self.execute(QUEUE, (id, self.now, error, history)).map(drop)
    }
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
