//! Finds events, changes them for an operator, and deletes those whose time is over.

use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::session::{Cursor, Result, Session};
use crate::inbox::event::hash_of_event_id;
use crate::inbox::filter::Filter;
use crate::inbox::state::{EntryState, State};
use crate::inbox::tables::columns::Columns;
use crate::inbox::tables::rows::{Action, Search};
use crate::storage::sqlite::SWEEP_ROWS;

/// SQLite plans a statement before it knows the values, so the index is chosen here.
fn candidates(filter: &Filter) -> &'static str {
    if filter.event_id.is_some() {
        return "SELECT id AS candidate FROM hookproof_inbox WHERE id_hash = ?8
            UNION SELECT id FROM hookproof_inbox WHERE event_id = ?7 AND key IS NOT NULL LIMIT -1";
    }
    match filter.state {
        Some(EntryState::Running | EntryState::Dead) => {
            "SELECT event AS candidate FROM hookproof_inbox_jobs INDEXED BY hookproof_inbox_jobs_states
            WHERE state <> 'pending' AND state <> 'waiting' AND state = ?12"
        }
        _ if filter.tenant.is_some() => {
            "SELECT id AS candidate FROM hookproof_inbox INDEXED BY hookproof_inbox_tenants WHERE tenant = ?6"
        }
        Some(EntryState::Pending) => "SELECT event AS candidate FROM hookproof_inbox_jobs",
        Some(EntryState::Unrouted) => {
            "SELECT event AS candidate FROM hookproof_inbox_results INDEXED BY hookproof_inbox_results_unrouted
            WHERE unrouted"
        }
        Some(EntryState::Done) | None => "SELECT id AS candidate FROM hookproof_inbox NOT INDEXED",
    }
}

impl Session<'_> {
    /// `columns` chooses among an entry's.
    pub(super) fn search<T>(
        self,
        Search { filter, ids, limit }: &Search,
        columns: &str,
        read: impl Fn(&mut Cursor<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let entries =
            include_str!("queries/search.sql").replace("{candidates}", candidates(filter));
        let values = rusqlite::params![
            ids.start(),
            ids.end(),
            limit,
            filter.sender,
            filter.scope,
            filter.tenant,
            filter.event_id,
            filter.event_id.as_deref().map(hash_of_event_id),
            filter.event_type,
            filter.times().map(|times| times.start),
            filter.times().map(|times| times.end),
            filter.state.map(|state| state.states()[0].as_str()),
            filter.is_replayable,
            self.now,
        ];
        self.all(&format!("SELECT {columns} FROM ({entries})"), values, read)
    }

    /// Returns how many events it changed.
    pub(super) fn change(self, action: Action, ids: &[i64], states: &[State]) -> Result<u64> {
        const LINE: &str = "SELECT order_key FROM hookproof_inbox_bodies WHERE event = ?1";
        let mut count = 0;
        for &id in ids {
            if !self.state_of(id)?.is_some_and(|state| states.contains(&state)) {
                continue;
            }
            let line = self.one(LINE, [id], |row| row.text())?.flatten();
            count += u64::from(match action {
                Action::Requeue => self.requeue(id)?,
                Action::Erase | Action::Forget => self.delete(id, action)?,
            });
            self.advance(line.as_deref())?;
        }
        Ok(count)
    }

    fn requeue(self, id: i64) -> Result<bool> {
        const DEAD: &str =
            "DELETE FROM hookproof_inbox_jobs WHERE event = ?1 RETURNING last_error, history";
        const FINISHED: &str = "DELETE FROM hookproof_inbox_results WHERE event = ?1 AND body_until > ?2
            RETURNING NULL, coalesce(history, '') || coalesce('[' || started_at || ',null]' || char(10), '')";
        let read = |row: &mut Cursor<'_>| Ok((row.text()?, row.text()?));
        let ended = self.one(DEAD, [id], read)?.or(self.one(FINISHED, (id, self.now), read)?);
        let Some((last_error, history)) = ended else { return Ok(false) };
        self.queue(id, last_error.as_deref(), history.as_deref()).map(|()| true)
    }

    fn delete(self, id: i64, action: Action) -> Result<bool> {
        const ERASE: &str = "UPDATE hookproof_inbox SET received_at = NULL, arrival = NULL, key = NULL, sender = NULL,
                scope = NULL, tenant = NULL, event_id = NULL, event_type = NULL, full_type = NULL,
                forget_at = coalesce(
                    (SELECT expires_at FROM hookproof_inbox_results WHERE event = id),
                    (SELECT ?2 + retention_ms FROM hookproof_inbox_bodies WHERE event = id),
                    ?2
                )
            WHERE id = ?1";
        const KEEP_PLACE: &str =
            "UPDATE hookproof_inbox_jobs SET state = 'erased', last_error = NULL, history = NULL
            WHERE event = ?1 AND owner IS NOT NULL";
        if action == Action::Erase {
            self.execute(ERASE, (id, self.now))?;
            self.execute(KEEP_PLACE, [id])?;
        } else {
            self.execute("DELETE FROM hookproof_inbox WHERE id = ?1", [id])?;
        }
        self.execute(
            "DELETE FROM hookproof_inbox_jobs WHERE event = ?1 AND state <> 'erased'",
            [id],
        )?;
        self.execute("DELETE FROM hookproof_inbox_results WHERE event = ?1", [id])?;
        self.execute("DELETE FROM hookproof_inbox_bodies WHERE event = ?1", [id]).map(|_| true)
    }

    /// Returns whether more may be left.
    pub(super) fn sweep(self) -> Result<bool> {
        const EVENTS: &str = "SELECT event FROM hookproof_inbox_results WHERE expires_at <= ?1
            UNION ALL SELECT id FROM hookproof_inbox WHERE forget_at <= ?1 LIMIT ?2";
        const BODIES: &str = "UPDATE hookproof_inbox_results SET body_until = NULL
            WHERE event IN (SELECT event FROM hookproof_inbox_results WHERE body_until <= ?1 LIMIT ?2) RETURNING event";
        const SIGNATURES: &str = "DELETE FROM hookproof_inbox_signatures
            WHERE key IN (SELECT key FROM hookproof_inbox_signatures WHERE expires_at <= ?1 LIMIT ?2) RETURNING 1";
        let ids = |sql| self.all(sql, (self.now, SWEEP_ROWS), |row| row.integer());
        let events = self.change(Action::Forget, &ids(EVENTS)?, &[State::Expired])?;
        let bodies = ids(BODIES)?;
        for id in &bodies {
            self.execute("DELETE FROM hookproof_inbox_bodies WHERE event = ?1", [id])?;
        }
        Ok(bodies.len().max(ids(SIGNATURES)?.len()).max(events as usize) as i64 >= SWEEP_ROWS)
    }
}

/// For the writer's thread, which calls it outside a transaction.
pub(super) fn sweep_if_due(db: &Connection, now: i64) -> Result<()> {
    const IS_DUE: &str = "SELECT 1 FROM hookproof_inbox_results WHERE expires_at <= ?1
        UNION ALL SELECT 1 FROM hookproof_inbox_results WHERE body_until <= ?1
        UNION ALL SELECT 1 FROM hookproof_inbox WHERE forget_at <= ?1
        UNION ALL SELECT 1 FROM hookproof_inbox_signatures WHERE expires_at <= ?1";
    // Looking first spares an idle inbox the write lock.
    if !db.prepare_cached(IS_DUE)?.exists([now])? {
        return Ok(());
    }
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    Session { db, now }.sweep()?;
    transaction.commit()
}
