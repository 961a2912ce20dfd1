//! Requeues, abandons and deletes entries.

use super::session::{Cursor, Result, Session, has_body};
use crate::inbox::consumer::{Consumers, NOBODY, stored};
use crate::inbox::state::State;
use crate::inbox::tables::columns::Columns;
use crate::inbox::tables::rows::{Action, Change};

pub(super) struct EntryOf {
    consumer: String,
    pub(super) state: State,
}

impl Change {
    fn concerns(&self, consumer: &str, state: State) -> bool {
        self.states.contains(&state) && self.consumer.as_ref().is_none_or(|name| name == consumer)
    }
}

impl Session<'_> {
    /// Returns how many entries it changed.
    pub(super) fn change(self, change: &Change, ids: &[i64]) -> Result<u64> {
        const LINE: &str = "SELECT order_key FROM hookproof_inbox_bodies WHERE event = ?1";
        let (consumers, mut count) = (self.consumers()?, 0);
        for &id in ids {
            let order_key = self.one(LINE, [id], |row| row.text())?.flatten();
            let changed = match change.action {
                Action::Requeue => self.requeue(id, change, &consumers)?,
                Action::Purge | Action::Abandon => self.end_jobs(id, change)?,
                Action::Erase => self.erase(id, change)?,
                Action::Forget if self.state_of(id)? == Some(State::Expired) => {
                    self.forget(id).map(|()| Vec::new())?
                }
                Action::Forget => Vec::new(),
            };
            for consumer in &changed {
                self.advance_for(stored(consumer), order_key.as_deref())?;
            }
            count += changed.len() as u64;
        }
        Ok(count)
    }

    pub(super) fn entries(self, id: i64) -> Result<Vec<EntryOf>> {
        const ENTRIES: &str = "SELECT consumer, state FROM hookproof_inbox_jobs WHERE event = ?1
            UNION ALL SELECT consumer, coalesce(skipped, 'done') FROM hookproof_inbox_results WHERE event = ?1";
        self.all(ENTRIES, [id], |row| {
            Ok(EntryOf { consumer: row.consumer_name()?.unwrap_or_default(), state: row.state()? })
        })
    }

    /// The consumers for which `change` would queue the event.
    pub(super) fn offers(
        self,
        id: i64,
        change: &Change,
        consumers: &Consumers,
    ) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT id, received_at, key, sender, scope, tenant, event_id, event_type, full_type
            FROM hookproof_inbox WHERE id = ?1 AND {}",
            has_body("?1", "?2")
        );
        let Some(event) = self.one(&sql, (id, self.now), |row| row.event())? else {
            return Ok(Vec::new());
        };
        let (entries, takers) = (self.entries(id)?, consumers.takers(&event));
        let state_for =
            |name: &str| entries.iter().find(|it| it.consumer == name).map(|it| it.state);
        let may_be_new = change.consumer.is_some() || state_for(NOBODY).is_some();
        let is_offered = |name: &&String| {
            let as_new = (may_be_new && takers.contains(&name.as_str())).then_some(State::Unrouted);
            state_for(name).or(as_new).is_some_and(|state| change.concerns(name, state))
        };
        Ok(consumers.active().map(|consumer| &consumer.name).filter(is_offered).cloned().collect())
    }

    fn requeue(self, id: i64, change: &Change, consumers: &Consumers) -> Result<Vec<String>> {
        const DEAD: &str = "DELETE FROM hookproof_inbox_jobs WHERE event = ?1 AND consumer = ?2 RETURNING last_error, history";
        const FINISHED: &str = "DELETE FROM hookproof_inbox_results WHERE event = ?1 AND consumer = ?2
            RETURNING NULL, coalesce(history, '') || coalesce('[' || started_at || ',null]' || char(10), '')";
        let read = |row: &mut Cursor<'_>| Ok((row.text()?, row.text()?));
        let takers = self.offers(id, change, consumers)?;
        for name in takers.iter().map(|name| stored(name)) {
            let ended =
                self.one(DEAD, (id, name), read)?.or(self.one(FINISHED, (id, name), read)?);
            let (last_error, history) = ended.unwrap_or_default();
            self.queue(id, name, last_error.as_deref(), history.as_deref())?;
        }
        // An event that had no consumer stays unrouted until all that want it now have it.
        if !takers.is_empty() && consumers.revision > 0 {
            let entries = self.entries(id)?;
            let others =
                self.offers(id, &Change::new(Action::Requeue, &[State::Unrouted]), consumers)?;
            if others.iter().all(|name| entries.iter().any(|entry| entry.consumer == *name)) {
                self.one(FINISHED, (id, NOBODY), read)?;
            }
        }
        Ok(takers)
    }

    fn end_jobs(self, id: i64, change: &Change) -> Result<Vec<String>> {
        let mut entries = self.entries(id)?;
        let jobs: Vec<_> =
            entries.extract_if(.., |it| change.concerns(&it.consumer, it.state)).collect();
        for job in &jobs {
            match change.action {
                Action::Abandon => self.finish(id, stored(&job.consumer), State::Unrouted, None)?,
                _ => self.delete_job(id, stored(&job.consumer))?,
            }
        }
        if change.action == Action::Purge && entries.is_empty() && !jobs.is_empty() {
            self.forget(id)?;
        }
        self.drop_body_unless_needed(id)?;
        Ok(jobs.into_iter().map(|job| job.consumer).collect())
    }

    fn erase(self, id: i64, change: &Change) -> Result<Vec<String>> {
        const ERASE: &str = "UPDATE hookproof_inbox SET received_at = NULL, arrival = NULL, key = NULL, sender = NULL,
                scope = NULL, tenant = NULL, event_id = NULL, event_type = NULL, full_type = NULL,
                forget_at = max(
                    coalesce((SELECT max(+expires_at) FROM hookproof_inbox_results WHERE event = id), ?2),
                    ?2 + coalesce((SELECT retention_ms FROM hookproof_inbox_jobs JOIN hookproof_inbox_bodies USING (event)
                        WHERE event = id), 0)
                )
            WHERE id = ?1";
        const KEEP_PLACE: &str =
            "UPDATE hookproof_inbox_jobs SET state = 'erased', last_error = NULL, history = NULL
            WHERE event = ?1 AND owner IS NOT NULL";
        let entries = self.entries(id)?;
        if entries.is_empty() || !entries.iter().all(|entry| change.states.contains(&entry.state)) {
            return Ok(Vec::new());
        }
        self.execute(ERASE, (id, self.now))?;
        self.execute(KEEP_PLACE, [id])?;
        self.execute(
            "DELETE FROM hookproof_inbox_jobs WHERE event = ?1 AND state <> 'erased'",
            [id],
        )?;
        self.delete_results_and_body(id)?;
        Ok(entries.into_iter().map(|entry| entry.consumer).collect())
    }

    /// For an event that has no job.
    fn forget(self, id: i64) -> Result<()> {
        self.execute("DELETE FROM hookproof_inbox WHERE id = ?1", [id])?;
        self.delete_results_and_body(id)
    }

    fn delete_results_and_body(self, id: i64) -> Result<()> {
        self.execute("DELETE FROM hookproof_inbox_results WHERE event = ?1", [id])?;
        self.execute("DELETE FROM hookproof_inbox_bodies WHERE event = ?1", [id]).map(drop)
    }
}
