//! Deletes the finished rows and the kept bodies whose time is over.

use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::dialect::{Job, Parameters};
use crate::inbox::backend::Rows;
use crate::inbox::backend::sql::{Dialect, TransitionSql};
use crate::inbox::transition;
use crate::storage::sqlite::SWEEP_ROWS;

pub(super) struct Expired {
    rows: Vec<i64>,
    bodies: Vec<i64>,
}

impl Expired {
    pub(super) fn find(job: Job<'_>) -> rusqlite::Result<Self> {
        let rows = job.ids_of(&Rows::Earliest(SWEEP_ROWS), &transition::is_expired())?;
        let sql = |p: &mut Parameters| {
            let table = Parameters::table_through(Some("bodies"), "entry");
            let is_over = p.condition(&transition::drop_expired_body().condition);
            format!("SELECT id FROM {table} WHERE {is_over} LIMIT {SWEEP_ROWS}")
        };
        Ok(Self { rows, bodies: job.query(sql, |row| row.get(0))? })
    }

    /// Returns whether more may be left.
    pub(super) fn delete(self, job: Job<'_>) -> rusqlite::Result<bool> {
        job.delete(&self.rows, &transition::is_expired())?;
        job.update(&self.bodies, &transition::drop_expired_body())?;
        Ok(self.rows.len().max(self.bodies.len()) as i64 == SWEEP_ROWS)
    }
}

/// For the writer's thread, which calls it outside a transaction.
pub(super) fn sweep(db: &Connection, now: i64) -> rusqlite::Result<()> {
    let job = Job { db, now, is_current: true };
    let expired = Expired::find(job)?;
    // Looking first spares an idle inbox the write lock.
    if expired.rows.is_empty() && expired.bodies.is_empty() {
        return Ok(());
    }
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    expired.delete(job)?;
    transaction.commit()
}
