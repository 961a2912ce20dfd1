//! The jobs that change rows. SQLite has no locks on rows, so none is passed over.

use rusqlite::types::Value;
use rusqlite::{OptionalExtension, Row, params_from_iter};

use super::dialect::{Job, Parameters};
use super::{read_counters, read_delivery};
use crate::inbox::backend::sql::{Dialect, FilterSql, TransitionSql};
use crate::inbox::backend::{Changed, PickedUp, Rows, SizeLimit, Source, Times};
use crate::inbox::transition::{Change, Condition, Transition};

/// A row that a pickup has found.
struct Candidate {
    id: i64,
    share: usize,
    due: i64,
}

impl Job<'_> {
    pub(super) fn ids_of(self, rows: &Rows, condition: &Condition) -> rusqlite::Result<Vec<i64>> {
        match rows {
            Rows::One(id) => Ok(vec![*id]),
            Rows::Unlocked(ids) | Rows::All(ids) => Ok(ids.clone()),
            Rows::Earliest(limit) => {
                self.query(|p| p.earliest("id", condition, &limit.to_string()), |row| row.get(0))
            }
        }
    }

    pub(super) fn update(
        self,
        ids: &[i64],
        transition: &Transition,
    ) -> rusqlite::Result<Vec<Changed>> {
        let changed = self.write_each(ids, |p| {
            let (changes, condition) =
                (p.assignments(&transition.changes), p.condition(&transition.condition));
            format!("UPDATE hookproof_inbox AS entry SET {changes} WHERE id = ?1 AND {condition}")
        })?;
        if transition.changes.contains(&Change::DropBody) {
            self.delete_bodies(&changed)?;
        }
        Ok(changed)
    }

    pub(super) fn update_first(
        self,
        order_key: &str,
        transition: &Transition,
    ) -> rusqlite::Result<Option<i64>> {
        let sql = |p: &mut Parameters| {
            let first = Parameters::first_in_line("id", &p.bind_text(order_key));
            format!("SELECT id, due_at FROM hookproof_inbox WHERE id = {first}")
        };
        let Some((id, due)) = self.query(sql, |row| row.try_into())?.pop() else { return Ok(None) };
        Ok(self.update(&[id], transition)?.pop().map(|_| due))
    }

    pub(super) fn delete(
        self,
        ids: &[i64],
        condition: &Condition,
    ) -> rusqlite::Result<Vec<Changed>> {
        let deleted = self.write_each(ids, |p| {
            let condition = p.condition(condition);
            format!("DELETE FROM hookproof_inbox AS entry WHERE id = ?1 AND {condition}")
        })?;
        self.delete_bodies(&deleted).map(|()| deleted)
    }

    fn delete_bodies(self, rows: &[Changed]) -> rusqlite::Result<()> {
        let mut delete =
            self.db.prepare_cached("DELETE FROM hookproof_inbox_body WHERE id = ?1")?;
        rows.iter().try_for_each(|row| delete.execute([row.id]).map(drop))
    }

    /// Runs the statement that `sql` writes with each id as `?1`, and returns the rows that it changed.
    /// With a list of ids, SQLite may prefer the index on the state. `RETURNING` would cost a
    /// temporary table for each row.
    fn write_each(
        self,
        ids: &[i64],
        sql: impl FnOnce(&mut Parameters) -> String,
    ) -> rusqlite::Result<Vec<Changed>> {
        let (mut parameters, mut changed) = (self.parameters(), Vec::new());
        parameters.bind(Value::Null);
        let mut write = self.db.prepare_cached(&sql(&mut parameters))?;
        let read = format!(
            "SELECT {} FROM hookproof_inbox AS entry WHERE id = ?1",
            parameters.order_key()
        );
        let mut read = self.db.prepare_cached(&read)?;
        for &id in ids {
            parameters.values[0] = Value::Integer(id);
            let order_key = read.query_row([id], |row| row.get(0)).optional()?.flatten();
            if write.execute(params_from_iter(&parameters.values))? > 0 {
                changed.push(Changed { id, order_key });
            }
        }
        Ok(changed)
    }

    pub(super) fn pick_up(
        self,
        source: &Source,
        size_limit: Option<SizeLimit>,
        transition: &Transition,
    ) -> rusqlite::Result<Vec<PickedUp>> {
        const SIZE: &str = "SELECT length(body) FROM hookproof_inbox_body WHERE id = ?1";
        let mut candidates = self.candidates(source, &transition.condition)?;
        if let Some(SizeLimit { rows, mut bytes }) = size_limit {
            let (mut size, mut count) = (self.db.prepare_cached(SIZE)?, 0);
            for candidate in &candidates {
                bytes -= size.query_row([candidate.id], |row| row.get(0)).optional()?.unwrap_or(0);
                count += i64::from(count < rows || bytes >= 0);
            }
            candidates.truncate(count as usize);
        }
        let ids: Vec<_> = candidates.iter().map(|candidate| candidate.id).collect();
        let mut started = self.update(&ids, transition)?.into_iter().peekable();
        let mut picked_up = Vec::new();
        for candidate in candidates {
            if let Some(row) = started.next_if(|row| row.id == candidate.id) {
                picked_up.push(self.read_picked_up(&candidate, row.order_key)?);
            }
        }
        Ok(picked_up)
    }

    fn candidates(
        self,
        source: &Source,
        condition: &Condition,
    ) -> rusqlite::Result<Vec<Candidate>> {
        let mut parameters = self.parameters();
        let [first, since, limit] = [(); 3].map(|()| parameters.bind(Value::Null));
        let (index, rows, searches) = match source {
            Source::One(id) => (None, format!("id = {first}"), vec![((*id).into(), i64::MIN, 1)]),
            Source::Earliest { limit, due_since } => {
                (Some("due"), "true".to_owned(), vec![(Value::Null, *due_since, *limit)])
            }
            Source::Shares(shares) => {
                let searches =
                    shares.iter().map(|s| (s.group.clone().into(), s.due_since, s.limit));
                (Some("turns"), format!("{} = {first}", Parameters::group()), searches.collect())
            }
        };
        let mut select = self.db.prepare_cached(&format!(
            "SELECT id, due_at FROM {} WHERE {rows} AND due_at >= {since} AND {} ORDER BY due_at LIMIT +{limit}",
            Parameters::table_through(index, "entry"),
            parameters.condition(condition)
        ))?;
        let mut candidates = Vec::new();
        for (share, (first, since, limit)) in searches.into_iter().enumerate() {
            parameters.values.splice(..3, [first, since.into(), limit.into()]);
            let read = |row: &Row<'_>| Ok(Candidate { id: row.get(0)?, share, due: row.get(1)? });
            for candidate in select.query_map(params_from_iter(&parameters.values), read)? {
                candidates.push(candidate?);
            }
        }
        Ok(candidates)
    }

    /// A row that lacks its body gets an empty request, so that it becomes a dead letter by itself and
    /// does not fail the whole pickup.
    fn read_picked_up(
        self,
        found: &Candidate,
        order_key: Option<String>,
    ) -> rusqlite::Result<PickedUp> {
        let sql = format!(
            "SELECT key, retention_ms, event, coalesce(request, ''), coalesce(body, x''),
                received_at, {}, keep_ms, attempts, lapses, alone
            FROM hookproof_inbox AS entry LEFT JOIN hookproof_inbox_body USING (id) WHERE id = ?1",
            Parameters::QUEUED_AT
        );
        let Candidate { id, share, due } = *found;
        self.db.prepare_cached(&sql)?.query_row([id], |row| {
            let times =
                Times { received: row.get(5)?, queued: row.get(6)?, due, picked_up: self.now };
            let (delivery, keep_ms, counters) =
                (read_delivery(row)?, row.get(7)?, read_counters(row, 8)?);
            Ok(PickedUp { id, share, counters, times, order_key, keep_ms, delivery })
        })
    }
}
