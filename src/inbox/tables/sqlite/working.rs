//! Takes jobs, and records how they ended.

use super::session::{Result, Session};
use crate::inbox::consumer::stored;
use crate::inbox::state::State;
use crate::inbox::tables::columns::Columns;
use crate::inbox::tables::rows::{
    Cause, Exchanged, Grain, Head, HeldJob, JobResult, Lease, Pickup, Share, TakenJob, Verdict,
    granted,
};

/// Puts in the column that names a queue of this grain, the order of that column's index, and the
/// condition on the consumer ?4, which must not draw SQLite to another index.
fn at_grain(sql: &str, grain: Grain) -> String {
    let (name, order, is_own) = match grain {
        Grain::Tenant => ("queue", "queue, due_at", "consumer = ?4"),
        Grain::Type => ("typed_queue", "typed_queue, due_at", "consumer = ?4"),
        Grain::Event | Grain::Suspect => ("event", "event", "+consumer = ?4"),
    };
    sql.replace("{name}", name).replace("{order}", order).replace("{is_own}", is_own)
}

impl Session<'_> {
    pub(super) fn heads(
        self,
        consumer: &str,
        grain: Grain,
        start: Option<i64>,
        limit: i64,
    ) -> Result<Vec<Head>> {
        let sql = match start {
            Some(_) => include_str!("queries/heads.sql"),
            None => include_str!("queries/newest_heads.sql"),
        };
        self.all(&at_grain(sql, grain), (start, limit, self.now, consumer), |row| row.head())
    }

    pub(super) fn exchange(self, results: &[JobResult], pickup: &Pickup) -> Result<Exchanged> {
        let (mut exchanged, consumer) = (Exchanged::default(), stored(&pickup.consumer));
        for (index, result) in results.iter().enumerate() {
            exchanged
                .verdicts
                .extend(self.record(consumer, result)?.map(|verdict| (index, verdict)));
            self.advance(result.order_key.as_deref())?;
        }
        exchanged.has_other_rules =
            !pickup.shares.is_empty() && self.revision()? != pickup.revision;
        // The workers of two consumers can share a process, so only one suspect runs at a time.
        if exchanged.has_other_rules
            || pickup.grain == Grain::Suspect
                && self.held_jobs(false)?.iter().any(HeldJob::runs_alone)
        {
            return Ok(exchanged);
        }
        exchanged.rooms = self.rooms(pickup)?;
        let sizes = granted(&pickup.shares, &pickup.passages, &exchanged.rooms);
        for (share, size) in pickup.shares.iter().zip(sizes).filter(|(_, size)| *size > 0) {
            exchanged.taken.extend(self.take(&Share { size, ..*share }, pickup)?);
        }
        self.charge(pickup, &exchanged.rooms, &exchanged.taken).map(|()| exchanged)
    }

    fn record(self, consumer: &str, result: &JobResult) -> Result<Option<Verdict>> {
        const JOB: &str = "SELECT state, owner, held_until, queued_at FROM hookproof_inbox_jobs WHERE event = ?1 AND consumer = ?2";
        const UPDATE: &str = "UPDATE hookproof_inbox_jobs SET state = ?2, owner = NULL, held_until = NULL,
                due_at = coalesce(?3, due_at), attempts = attempts - ?4, lapses = lapses + ?5, postponed = ?6,
                last_error = coalesce(?7, last_error),
                history = coalesce(substr(coalesce(history, '') || ?8, -6000), history),
                postponed_ms = coalesce(coalesce(postponed_ms, 0) + ?10, postponed_ms)
            WHERE event = ?1 AND consumer = ?9";
        let (Lease { event, owner }, cause) = (result.lease, result.cause);
        let job = self.one(JOB, (event, consumer), |row| {
            Ok((row.state()?, row.optional_integer()?, row.optional_integer()?, row.integer()?))
        })?;
        let Some((state, holder, held_until, queued_at)) = job else {
            return Ok(Some(Verdict::Gone));
        };
        let is_held =
            holder == Some(owner) && (cause != Cause::Lapse || held_until <= Some(self.now));
        // Work that has succeeded counts even if its lease was lost, but not for a later run.
        let has_succeeded = result.state == State::Done && queued_at == result.queued_at;
        if state == State::Erased && is_held {
            self.note_version(event, consumer)?;
            self.delete_job(event, consumer)?;
        }
        if state == State::Erased || !(is_held || has_succeeded) {
            return Ok(Some(Verdict::Gone));
        }
        if result.state == State::Done && result.order_key.is_some() {
            self.note_version(event, consumer)?;
        }
        if matches!(result.state, State::Done | State::Unrouted) {
            return self
                .finish(event, consumer, result.state, Some(result.started_at))
                .map(|()| None);
        }
        let postponed_until =
            result.delay_ms.filter(|_| cause == Cause::Postponement).map(|delay| self.now + delay);
        let is_storable = self.takes_error(result.error.as_deref())?;
        let values = rusqlite::params![
            event,
            result.state.as_str(),
            result.delay_ms.map(|delay| self.now + delay),
            matches!(cause, Cause::Postponement | Cause::HandBack),
            cause == Cause::Lapse,
            cause == Cause::Postponement,
            result.error.as_ref().filter(|_| is_storable),
            result.history_line.as_ref().filter(|_| is_storable),
            consumer,
            postponed_until.map(|time| (time - result.started_at).max(1)),
        ];
        self.execute(UPDATE, values).map(|_| None)
    }

    fn takes_error(self, error: Option<&str>) -> Result<bool> {
        const OUTDATED: &str = "SELECT 1 FROM hookproof_inbox_keyring WHERE ?1 NOT LIKE 'encrypted:' || data_key || ':%'";
        Ok(error.is_some() && !self.db.prepare_cached(OUTDATED)?.exists([error])?)
    }

    /// Notes that the job's version is done, if it has one.
    fn note_version(self, event: i64, consumer: &str) -> Result<bool> {
        const NOTE: &str = "INSERT INTO hookproof_inbox_versions (order_key, version, expires_at)
            SELECT job.order_key, job.version, coalesce(forget_at, ?3 + max(keep_ms, retention_ms), ?3)
            FROM hookproof_inbox_jobs AS job CROSS JOIN hookproof_inbox ON id = job.event
            LEFT JOIN hookproof_inbox_bodies USING (event)
            WHERE job.event = ?1 AND consumer = ?2 AND job.version IS NOT NULL
            ON CONFLICT DO UPDATE SET version = max(version, excluded.version),
                expires_at = max(expires_at, excluded.expires_at)";
        self.execute(NOTE, (event, consumer, self.now))
    }

    fn take(self, share: &Share, pickup: &Pickup) -> Result<Vec<TakenJob>> {
        const DUE: &str = "SELECT {name}, queue, due_at, queued_at, ?5, attempts + 1, lapses, state = 'suspect',
                postponed_ms, job.order_key,
                id, received_at, key, sender, scope, tenant, event_id, event_type, full_type, retention_ms, data_key, request, body
            FROM hookproof_inbox_jobs AS job CROSS JOIN hookproof_inbox ON id = job.event
            LEFT JOIN hookproof_inbox_bodies USING (event)
            WHERE {name} = ?1 AND {is_own} AND state = 'pending' AND due_at BETWEEN ?3 AND ?5 ORDER BY due_at LIMIT ?2";
        const START: &str = "UPDATE hookproof_inbox_jobs
            SET state = 'running', owner = ?2 + event, attempts = attempts + 1, alone = ?3, held_until = ?4
            WHERE event = ?1 AND consumer = ?5";
        let (mut sql, is_alone) = (at_grain(DUE, pickup.grain), pickup.grain == Grain::Suspect);
        if is_alone {
            sql = sql.replace("'pending' AND due_at BETWEEN ?3 AND ?5", "'suspect'");
        }
        let consumer = stored(&pickup.consumer);
        let jobs = self.all(
            &sql,
            (share.queue.name, share.size as i64, share.floor, consumer, self.now),
            |row| row.taken_job(),
        )?;
        for job in &jobs {
            let values = (
                job.delivery.event.id,
                pickup.number,
                is_alone,
                self.now + pickup.lease_ms,
                consumer,
            );
            self.execute(START, values)?;
        }
        Ok(jobs)
    }

    pub(super) fn renew(self, leases: &[Lease], length_ms: i64) -> Result<Vec<Lease>> {
        const RENEW: &str = "UPDATE hookproof_inbox_jobs SET held_until = max(held_until, ?3) WHERE event = ?1 AND owner = ?2";
        let mut renewed = Vec::new();
        for lease in leases {
            if self.execute(RENEW, (lease.event, lease.owner, self.now + length_ms))? {
                renewed.push(*lease);
            }
        }
        Ok(renewed)
    }
}
