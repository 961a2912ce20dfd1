//! Takes jobs, and records how they ended.

use super::session::{Result, Session};
use crate::inbox::state::State;
use crate::inbox::tables::columns::Columns;
use crate::inbox::tables::rows::{
    Cause, Exchanged, Grain, Head, JobResult, Lease, Pickup, Share, TakenJob, Verdict,
};

/// Puts in the column that names a queue of this grain, and the order of that column's index.
fn at_grain(sql: &str, grain: Grain) -> String {
    let (name, order) = match grain {
        Grain::Tenant => ("queue", "queue, due_at"),
        Grain::Type => ("typed_queue", "typed_queue, due_at"),
        Grain::Event | Grain::Suspect => ("event", "event"),
    };
    sql.replace("{name}", name).replace("{order}", order)
}

impl Session<'_> {
    pub(super) fn heads(self, grain: Grain, start: Option<i64>, limit: i64) -> Result<Vec<Head>> {
        let sql = match start {
            Some(_) => include_str!("queries/heads.sql"),
            None => include_str!("queries/newest_heads.sql"),
        };
        self.all(&at_grain(sql, grain), (start, limit, self.now), |row| row.head())
    }

    pub(super) fn exchange(self, results: &[JobResult], pickup: &Pickup) -> Result<Exchanged> {
        let mut exchanged = Exchanged::default();
        for (index, result) in results.iter().enumerate() {
            exchanged.verdicts.extend(self.record(result)?.map(|verdict| (index, verdict)));
            self.advance(result.order_key.as_deref())?;
        }
        for share in &pickup.shares {
            exchanged.taken.extend(self.take(share, pickup)?);
        }
        Ok(exchanged)
    }

    fn record(self, result: &JobResult) -> Result<Option<Verdict>> {
        const JOB: &str =
            "SELECT state, owner, held_until, queued_at FROM hookproof_inbox_jobs WHERE event = ?1";
        const UPDATE: &str = "UPDATE hookproof_inbox_jobs SET state = ?2, owner = NULL, held_until = NULL,
                due_at = coalesce(?3, due_at), attempts = attempts - ?4, lapses = lapses + ?5, postponed = ?6,
                last_error = coalesce(?7, last_error),
                history = coalesce(substr(coalesce(history, '') || ?8, -6000), history)
            WHERE event = ?1";
        let (Lease { event, owner }, cause) = (result.lease, result.cause);
        let job = self.one(JOB, [event], |row| {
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
            self.execute("DELETE FROM hookproof_inbox_jobs WHERE event = ?1", [event])?;
        }
        if state == State::Erased || !(is_held || has_succeeded) {
            return Ok(Some(Verdict::Gone));
        }
        if matches!(result.state, State::Done | State::Unrouted) {
            return self.finish(result).map(|()| None);
        }
        let values = rusqlite::params![
            event,
            result.state.as_str(),
            result.delay_ms.map(|delay| self.now + delay),
            matches!(cause, Cause::Postponement | Cause::HandBack),
            cause == Cause::Lapse,
            cause == Cause::Postponement,
            result.error,
            result.history_line(),
        ];
        self.execute(UPDATE, values).map(|_| None)
    }

    fn finish(self, result: &JobResult) -> Result<()> {
        const RESULT: &str = "INSERT INTO hookproof_inbox_results
                (event, consumer, attempts, history, unrouted, started_at, expires_at, body_until)
            SELECT event, consumer, attempts, history, ?2, ?3, ?4 + max(keep_ms, retention_ms),
                ?4 + CASE WHEN ?2 THEN max(keep_ms, retention_ms) ELSE nullif(keep_ms, 0) END
            FROM hookproof_inbox_jobs CROSS JOIN hookproof_inbox_bodies USING (event) WHERE event = ?1";
        let (event, is_unrouted) = (result.lease.event, result.state == State::Unrouted);
        self.execute(RESULT, (event, is_unrouted, result.started_at, self.now))?;
        self.execute("DELETE FROM hookproof_inbox_jobs WHERE event = ?1", [event])?;
        if !is_unrouted {
            self.execute(
                "DELETE FROM hookproof_inbox_bodies WHERE event = ?1 AND keep_ms = 0",
                [event],
            )?;
        }
        Ok(())
    }

    fn take(self, share: &Share, pickup: &Pickup) -> Result<Vec<TakenJob>> {
        const DUE: &str = "SELECT {name}, queue, due_at, queued_at, ?4, attempts + 1, lapses, state = 'suspect', job.order_key,
                id, received_at, key, sender, scope, tenant, event_id, event_type, full_type, retention_ms, request, body
            FROM hookproof_inbox_jobs AS job CROSS JOIN hookproof_inbox ON id = job.event
            LEFT JOIN hookproof_inbox_bodies USING (event)
            WHERE {name} = ?1 AND state = 'pending' AND due_at BETWEEN ?3 AND ?4 ORDER BY due_at LIMIT ?2";
        const START: &str = "UPDATE hookproof_inbox_jobs
            SET state = 'running', owner = ?2 + event, attempts = attempts + 1, alone = ?3, held_until = ?4
            WHERE event = ?1";
        let (mut sql, is_alone) = (at_grain(DUE, pickup.grain), pickup.grain == Grain::Suspect);
        if is_alone {
            sql = sql.replace("'pending' AND due_at BETWEEN ?3 AND ?4", "'suspect'");
        }
        let jobs =
            self.all(&sql, (share.queue.name, share.size as i64, share.floor, self.now), |row| {
                row.taken_job()
            })?;
        for job in &jobs {
            let values =
                (job.delivery.event.id, pickup.number, is_alone, self.now + pickup.lease_ms);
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
