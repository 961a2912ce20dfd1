//! Keeps the keyring, and replaces rows with their encrypted form.

use std::ops::RangeInclusive;

use bytes::Bytes;

use super::calls::{PostgresTables, each};
use super::values::first;
use crate::inbox::event::Event;
use crate::inbox::stored::{Kind, StoredDelivery};
use crate::inbox::tables::columns::{Columns, HAS_ENCRYPTED_BODIES, KEYRING};
use crate::inbox::tables::encrypting::{Errors, KeyTables, KeyringRow, PAGE_BYTES};
use crate::storage::StoreFuture;
use crate::storage::postgres::{Lane, Row, Value};

/// It waits for no lock, so it cannot deadlock with a call that deletes some of its rows.
const REWRITE: &str = "UPDATE {table} SET data_key = $1, request = NULL, body = new.body
    FROM unnest($2, $3) AS new (name, body)
    WHERE {id} = new.name AND (SELECT hookproof_inbox_check_key(ARRAY[$1])) AND {id} = ANY (ARRAY (
        SELECT {id} FROM {table} WHERE {id} = ANY ($2) AND data_key IS DISTINCT FROM $1
            AND (SELECT hookproof_inbox_begin() AND hookproof_inbox_hold_takers()) FOR UPDATE SKIP LOCKED
    )) RETURNING {durable}";

impl KeyTables for PostgresTables {
    fn keyring(&self) -> StoreFuture<'_, Option<KeyringRow>> {
        let read = |rows| Ok(each(Row::keyring)(rows)?.pop());
        self.call(self.single(KEYRING, Lane::Normal), Vec::new(), read)
    }

    fn set_keyring(&self, row: KeyringRow) -> StoreFuture<'_, ()> {
        let set = self.single("SELECT hookproof_inbox_set_keyring($1, $2, $3)", Lane::Normal);
        self.call(
            set,
            vec![row.revision.into(), row.data_key.into(), row.wrapped_keys.into()],
            |_| Ok(()),
        )
    }

    fn has_encrypted_bodies(&self) -> StoreFuture<'_, bool> {
        self.call(self.single(HAS_ENCRYPTED_BODIES, Lane::Normal), Vec::new(), first)
    }

    fn outdated_bodies(
        &self,
        ids: RangeInclusive<i64>,
        data_key: i64,
        limit: i64,
    ) -> StoreFuture<'_, Vec<StoredDelivery>> {
        let outdated = self.single(include_str!("queries/outdated_bodies.sql"), Lane::Bulk);
        let values = [*ids.start(), *ids.end(), data_key, limit, PAGE_BYTES].map(Value::from);
        self.call(outdated, values.into(), each(Row::delivery))
    }

    fn rewrite_bodies(
        &self,
        kind: Kind,
        data_key: i64,
        bodies: Vec<(i64, Bytes)>,
    ) -> StoreFuture<'_, bool> {
        let (table, id) = match kind {
            Kind::Event => ("hookproof_inbox_bodies", "event"),
            Kind::Refused => ("hookproof_inbox_refused", "id"),
        };
        let rewrite =
            self.single(&REWRITE.replace("{table}", table).replace("{id}", id), Lane::Bulk);
        let (count, ids) = (bodies.len(), bodies.iter().map(|row| row.0).collect());
        let bodies = bodies.into_iter().map(|row| Value::Bytes(row.1)).collect();
        self.call(rewrite, vec![data_key.into(), ids, bodies], move |rows| Ok(rows.len() == count))
    }

    fn errors(
        &self,
        ids: RangeInclusive<i64>,
        limit: i64,
    ) -> StoreFuture<'_, Vec<(Event, Errors)>> {
        let errors = self.single(include_str!("queries/errors.sql"), Lane::Bulk);
        self.call(
            errors,
            [*ids.start(), *ids.end(), limit].map(Value::from).into(),
            each(Row::errors),
        )
    }

    fn rewrite_errors(
        &self,
        data_key: i64,
        changes: Vec<(Errors, Errors)>,
    ) -> StoreFuture<'_, bool> {
        const SET: &str = "SELECT hookproof_inbox_set_errors($1, $2, $3, $4::text[], $5::text[], $6::text[], $7::text[])";
        let values = vec![
            data_key.into(),
            changes.iter().map(|(old, _)| old.event).collect(),
            changes.iter().map(|(old, _)| old.consumer.clone()).collect(),
            changes.iter().map(|(old, _)| old.last_error.clone()).collect(),
            changes.iter().map(|(old, _)| old.history.clone()).collect(),
            changes.iter().map(|(_, new)| new.last_error.clone()).collect(),
            changes.iter().map(|(_, new)| new.history.clone()).collect(),
        ];
        let count = changes.len() as i64;
        self.call(
            self.single(SET, Lane::Bulk),
            values,
            move |rows| Ok(first::<i64>(rows)? == count),
        )
    }
}
