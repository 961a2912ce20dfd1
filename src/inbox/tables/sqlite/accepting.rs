//! Stores events.

use super::session::{Result, Session};
use crate::delivery::Key;
use crate::inbox::consumer::{DEFAULT, stored};
use crate::inbox::event::hashes_of;
use crate::inbox::state::State;
use crate::inbox::tables::rows::{Action, Change, Known, NewEvent};

impl Session<'_> {
    pub(super) fn insert_all(self, events: &[NewEvent], batch: Option<&Key>) -> Result<Vec<bool>> {
        // Most files have neither, and one statement tells that.
        const EXTRAS: &str =
            "SELECT EXISTS (SELECT 1 FROM hookproof_schema WHERE component = 'dedup'),
            EXISTS (SELECT 1 FROM hookproof_inbox_consumers)";
        const NOTE_BATCH: &str =
            "INSERT INTO hookproof_inbox (id_hash, key_hash, is_split, forget_at)
            VALUES (?1, ?2, true, ?3) ON CONFLICT DO NOTHING";
        let (has_store, has_consumers): (bool, bool) =
            self.db.prepare_cached(EXTRAS)?.query_row([], |row| row.try_into())?;
        let consumers = has_consumers.then(|| self.consumers()).transpose()?;
        let insert = |new: &NewEvent| {
            let is_finished =
                has_store && new.heeds_store && self.owner_in_store(&new.key)? == Some(None);
            match &consumers {
                _ if is_finished => Ok(false),
                Some(consumers) => self.insert(new, &consumers.takers(&new.delivery.event)),
                None => self.insert(new, &[DEFAULT]),
            }
        };
        let are_new = events.iter().map(insert).collect::<Result<_>>()?;
        if let Some(([id_hash, key_hash], item)) = batch.map(hashes_of).zip(events.first()) {
            self.execute(NOTE_BATCH, (id_hash, key_hash, self.now + item.delivery.retention_ms))?;
        }
        Ok(are_new)
    }

    fn insert(self, new: &NewEvent, takers: &[&str]) -> Result<bool> {
        const INSERT: &str = "INSERT INTO hookproof_inbox
                (id_hash, key_hash, received_at, key, sender, scope, tenant, event_id, event_type, full_type)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO NOTHING";
        const REFUSE: &str = "UPDATE hookproof_inbox_jobs SET state = 'dead' WHERE event = ?1";
        const UNWANTED: &str = "INSERT INTO hookproof_inbox_results (event, consumer, attempts, skipped, expires_at, body_until)
            VALUES (?1, '-', 0, 'unrouted', ?2, ?2)";
        let ([id_hash, key_hash], event) = (hashes_of(&new.key), &new.delivery.event);
        let values = rusqlite::params![
            id_hash,
            key_hash,
            self.now,
            event.stored_key,
            event.sender,
            event.scope,
            event.tenant,
            event.event_id,
            event.event_type,
            event.full_type,
        ];
        if !self.execute(INSERT, values)? {
            return Ok(false);
        }
        let id = self.db.last_insert_rowid();
        self.write_body(id, new)?;
        if takers.is_empty() {
            self.execute(UNWANTED, (id, self.now + new.keep_ms.max(new.delivery.retention_ms)))?;
        }
        for taker in takers.iter().map(|name| stored(name)) {
            self.queue(id, taker, new.refusal.as_deref(), None)?;
            if new.refusal.is_some() {
                self.execute(REFUSE, [id])?;
            }
            self.advance_for(taker, new.order_key.as_deref())?;
        }
        Ok(true)
    }

    fn write_body(self, id: i64, new: &NewEvent) -> Result<bool> {
        const WRITE: &str = "INSERT INTO hookproof_inbox_bodies (event, retention_ms, keep_ms, version, order_key, data_key, request, body)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
        let stored = &new.delivery;
        let values = (
            id,
            stored.retention_ms,
            new.keep_ms,
            new.version,
            &new.order_key,
            stored.content.data_key,
            &stored.content.request,
            &*stored.content.body,
        );
        self.execute(WRITE, values)
    }

    fn has_store(self) -> Result<bool> {
        self.db
            .prepare_cached("SELECT 1 FROM hookproof_schema WHERE component = 'dedup'")?
            .exists([])
    }

    /// What the dedup store in this file holds for `key`. A finished event has no owner.
    fn owner_in_store(self, key: &Key) -> Result<Option<Option<String>>> {
        const OWNER: &str = "SELECT owner FROM hookproof_dedup WHERE key = ?1 AND expires_at > ?2";
        self.one(OWNER, (key.as_str(), self.now), |row| row.get())
    }

    pub(super) fn known(self, key: &Key) -> Result<Option<Known>> {
        const ID: &str = "SELECT id FROM hookproof_inbox WHERE id_hash = ?1 AND key_hash = ?2";
        if let Some(id) = self.one(ID, hashes_of(key), |row| row.get())? {
            return Ok(self.state_of(id)?.map(|state| Known { id: Some(id), state }));
        }
        let is_finished = self.has_store()? && self.owner_in_store(key)? == Some(None);
        Ok(is_finished.then_some(Known { id: None, state: State::Done }))
    }

    pub(super) fn revive(self, id: i64, replacement: Option<&NewEvent>) -> Result<Option<bool>> {
        const REVIVABLE: [State; 2] = [State::Dead, State::Unrouted];
        const DRAW_ID: &str =
            "UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'hookproof_inbox'";
        const ARRIVE: &str = "UPDATE hookproof_inbox
            SET received_at = ?2, arrival = (SELECT seq FROM sqlite_sequence WHERE name = 'hookproof_inbox')
            WHERE id = ?1";
        const REPLACE: &str = "UPDATE hookproof_inbox
            SET key = ?2, sender = ?3, event_id = ?4, event_type = ?5, full_type = ?6 WHERE id = ?1";
        const CLEAR_ERROR: &str =
            "UPDATE hookproof_inbox_jobs SET last_error = NULL WHERE event = ?1 AND consumer = ?2";
        if !self.state_of(id)?.is_some_and(|state| REVIVABLE.contains(&state)) {
            return Ok(None);
        }
        let requeue = Change::new(Action::Requeue, &REVIVABLE);
        let takers = self.offers(id, &requeue, &self.consumers()?)?;
        if takers.is_empty() {
            return Ok(Some(false));
        }
        let is_in_use = self.entries(id)?.iter().any(|entry| !REVIVABLE.contains(&entry.state));
        self.execute(DRAW_ID, [])?;
        self.execute(ARRIVE, (id, self.now))?;
        if let Some(new) = replacement.filter(|_| !is_in_use) {
            let event = &new.delivery.event;
            let values = rusqlite::params![
                id,
                event.stored_key,
                event.sender,
                event.event_id,
                event.event_type,
                event.full_type
            ];
            self.execute(REPLACE, values)?;
            self.execute("DELETE FROM hookproof_inbox_bodies WHERE event = ?1", [id])?;
            self.write_body(id, new)?;
        }
        self.change(&requeue, &[id])?;
        for taker in takers {
            self.execute(CLEAR_ERROR, (id, stored(&taker)))?;
        }
        Ok(Some(true))
    }

    pub(super) fn bind(
        self,
        signature: &Key,
        body_digest: &str,
        retention_ms: i64,
    ) -> Result<String> {
        const BIND: &str = "INSERT INTO hookproof_inbox_signatures (key, body_digest, expires_at) VALUES (?1, ?2, ?3 + ?4)
            ON CONFLICT DO UPDATE SET body_digest = CASE WHEN expires_at <= ?3 THEN ?2 ELSE body_digest END,
                expires_at = max(expires_at, ?3 + ?4)
            RETURNING body_digest";
        // A store keeps the digest of a signature's body as the owner of its key.
        let in_store =
            if self.has_store()? { self.owner_in_store(signature)?.flatten() } else { None };
        let digest = in_store.as_deref().unwrap_or(body_digest);
        let values = (signature.as_str(), digest, self.now, retention_ms);
        self.one(BIND, values, |row| row.get())?.ok_or(rusqlite::Error::QueryReturnedNoRows)
    }
}
