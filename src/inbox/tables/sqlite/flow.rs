//! Writes consumers, pauses and limits, and keeps the limits' accounts.

use super::session::{Result, Session};
use crate::inbox::consumer::{Consumer, stored};
use crate::inbox::rule::{Gate, Rule};
use crate::inbox::state::State;
use crate::inbox::tables::rows::{HeldJob, Obstacle, Passage, Pickup, Room, TakenJob};

/// A worker fills a place in the commit that frees it, so another consumer could wait for ever. One that
/// finds every place taken is therefore promised one, between these times after it asked.
const PROMISE_MS: std::ops::RangeInclusive<i64> = 1000..=2000;
const PROMISE_POLL_MS: i64 = 50;

/// A gate's row.
struct Account {
    free_at: f64,
    promise: Option<(String, i64)>,
}

impl Session<'_> {
    pub(super) fn set_consumer(
        self,
        consumer: &Consumer,
        revision: i64,
        must_be_idle: bool,
    ) -> Result<Option<Obstacle>> {
        // Each part has its own index, and a job that is `waiting` is behind one of these.
        const JOBS: &str =
            "SELECT 1 FROM hookproof_inbox_jobs WHERE state = 'pending' AND consumer = ?1
            UNION ALL SELECT 1 FROM hookproof_inbox_jobs INDEXED BY hookproof_inbox_jobs_states
            WHERE state <> 'pending' AND state <> 'waiting' AND consumer = ?1";
        const WRITE: &str = "INSERT INTO hookproof_inbox_consumers (name, is_removed, sender, scope, tenant, event_type)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6)
            ON CONFLICT DO UPDATE SET is_removed = ?2, sender = ?3, scope = ?4, tenant = ?5, event_type = ?6";
        let (name, filter) = (stored(&consumer.name), &consumer.filter);
        if self.revision()? != revision {
            return Ok(Some(Obstacle::OtherRevision));
        } else if must_be_idle && self.db.prepare(JOBS)?.exists([name])? {
            return Ok(Some(Obstacle::HasJobs));
        }
        self.revise()?;
        let values = (
            name,
            consumer.is_removed,
            &filter.sender,
            &filter.scope,
            &filter.tenant,
            &filter.event_type,
        );
        self.execute(WRITE, values).map(|_| None)
    }

    pub(super) fn replace_rules(self, names: &[i64], new: Option<&Rule>) -> Result<bool> {
        const WRITE: &str = "INSERT INTO hookproof_inbox_rules
                (name, consumer, sender, scope, tenant, per_second, concurrency, each_tenant)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
        self.revise()?;
        let mut were_there = false;
        for name in names {
            were_there |=
                self.execute("DELETE FROM hookproof_inbox_rules WHERE name = ?1", [name])?;
        }
        if let Some(rule @ Rule { filter, limit }) = new {
            let limit = limit.unwrap_or_default();
            let values = rusqlite::params![
                rule.name(),
                filter.consumer.as_deref().map(stored),
                filter.sender,
                filter.scope,
                filter.tenant,
                limit.per_second,
                limit.concurrency,
                limit.each_tenant,
            ];
            self.execute(WRITE, values)?;
        }
        Ok(were_there)
    }

    pub(super) fn revision(self) -> Result<i64> {
        const REVISION: &str = "SELECT revision FROM hookproof_inbox_consumers WHERE name = '.'";
        Ok(self.one(REVISION, [], |row| row.get())?.unwrap_or(0))
    }

    fn revise(self) -> Result<bool> {
        const REVISE: &str =
            "INSERT INTO hookproof_inbox_consumers (name, revision) VALUES ('.', 1)
            ON CONFLICT DO UPDATE SET revision = revision + 1";
        self.execute(REVISE, [])
    }

    pub(super) fn rooms(self, pickup: &Pickup) -> Result<Vec<Room>> {
        let counts_running = pickup.passages.iter().any(|it| it.gate.limit.concurrency.is_some());
        let mut running = if counts_running { self.held_jobs(false)? } else { Vec::new() };
        running.retain(|job| job.owner.is_some() && job.held_until > self.now);
        let room = |passage: &Passage| {
            let (limit, Account { free_at, promise }) =
                (passage.gate.limit, self.account(&passage.gate)?);
            let is_promised = promise.is_some_and(|(name, at)| {
                name != stored(&pickup.consumer) && PROMISE_MS.contains(&(self.now - at))
            });
            let in_use = running.iter().filter(|job| has_passed(job, passage, pickup)).count();
            let places =
                limit.concurrency.map_or(usize::MAX, |most| (most as usize).saturating_sub(in_use));
            let wait_ms = (is_promised && places == 1).then_some(PROMISE_POLL_MS);
            let places = places.saturating_sub(is_promised.into());
            let by_rate = step_ms(&passage.gate).map(|step| {
                let starts = (((self.now as f64 - free_at) / step).floor() + 1.0).max(0.0);
                let wait_ms = (free_at + starts * step).ceil() as i64 - self.now;
                Room { starts: starts as usize, wait_ms: Some(wait_ms) }
            });
            Ok(by_rate
                .filter(|room| room.starts <= places)
                .unwrap_or(Room { starts: places, wait_ms }))
        };
        pickup.passages.iter().map(room).collect()
    }

    /// Charges the gates for the jobs that were `taken`.
    pub(super) fn charge(self, pickup: &Pickup, rooms: &[Room], taken: &[TakenJob]) -> Result<()> {
        const WRITE: &str = "REPLACE INTO hookproof_inbox_gates (name, free_at, promised_to, promised_at) VALUES (?1, ?2, ?3, ?4)";
        let consumer = stored(&pickup.consumer);
        for (passage, room) in pickup.passages.iter().zip(rooms) {
            let Account { free_at, promise: before } = self.account(&passage.gate)?;
            let starts =
                taken.iter().filter(|job| passes(job.queue.tenant, passage, pickup)).count();
            let mut promise =
                before.clone().filter(|(name, _)| room.starts == 0 || name != consumer);
            let is_free = promise.as_ref().is_none_or(|(_, at)| self.now - at > *PROMISE_MS.end());
            if room.starts == 0 && room.wait_ms.is_none() && is_free {
                promise = Some((consumer.to_owned(), self.now));
            }
            let spent = starts as f64 * step_ms(&passage.gate).unwrap_or(0.0);
            if spent > 0.0 || promise != before {
                let (name, at) = promise.unzip();
                self.execute(WRITE, (passage.gate.name, free_at + spent, name, at))?;
            }
        }
        Ok(())
    }

    fn account(self, gate: &Gate) -> Result<Account> {
        const ROW: &str =
            "SELECT free_at, promised_to, promised_at FROM hookproof_inbox_gates WHERE name = ?1";
        let row = self.one(ROW, [gate.name], |row| {
            Ok((row.get::<f64>()?, row.get::<Option<_>>()?.zip(row.get()?)))
        });
        let (free_at, promise) = row?.unwrap_or_default();
        Ok(Account {
            free_at: free_at.max((self.now - i64::from(Gate::LEEWAY_MS)) as f64),
            promise,
        })
    }
}

fn step_ms(gate: &Gate) -> Option<f64> {
    gate.limit.per_second.map(|rate| 1000.0 / f64::from(rate))
}

/// Whether one of the pickup's shares takes this queue through the gate.
fn passes(queue: i64, passage: &Passage, pickup: &Pickup) -> bool {
    passage.shares.iter().any(|at| pickup.shares[*at].queue.tenant == queue)
}

fn has_passed(job: &HeldJob, passage: &Passage, pickup: &Pickup) -> bool {
    let Gate { filter, limit, .. } = &*passage.gate;
    let is_selected = job.state != State::Erased
        && filter.selects(&job.event)
        && (!limit.each_tenant || filter.tenant == job.event.tenant);
    // Of an erased event, only the queue is known.
    filter.consumer.as_ref().is_none_or(|name| *name == job.consumer)
        && (is_selected || passes(job.queue, passage, pickup))
}
