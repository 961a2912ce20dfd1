//! Keeps the keyring, and replaces rows with their encrypted form.

use std::ops::RangeInclusive;

use bytes::Bytes;

use super::calls::SqliteTables;
use crate::inbox::event::Event;
use crate::inbox::stored::{Kind, StoredDelivery};
use crate::inbox::tables::columns::{Columns, HAS_ENCRYPTED_BODIES, KEYRING};
use crate::inbox::tables::encrypting::{Errors, KeyTables, KeyringRow, PAGE_BYTES};
use crate::storage::StoreFuture;
use crate::storage::sqlite::Reader;

impl KeyTables for SqliteTables {
    fn keyring(&self) -> StoreFuture<'_, Option<KeyringRow>> {
        self.read(Reader::Quick, |session| session.one(KEYRING, [], |row| row.keyring()))
    }

    fn set_keyring(&self, row: KeyringRow) -> StoreFuture<'_, ()> {
        const SET: &str = "INSERT INTO hookproof_inbox_keyring (id, revision, data_key, wrapped_keys) VALUES (1, ?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET revision = ?1, data_key = ?2, wrapped_keys = ?3 WHERE revision = ?1 - 1";
        self.write(move |session| {
            session.execute(SET, (row.revision, row.data_key, &row.wrapped_keys)).map(drop)
        })
    }

    fn has_encrypted_bodies(&self) -> StoreFuture<'_, bool> {
        self.read(Reader::Quick, |session| {
            Ok(session.one(HAS_ENCRYPTED_BODIES, [], |row| row.integer())? > Some(0))
        })
    }

    fn outdated_bodies(
        &self,
        ids: RangeInclusive<i64>,
        data_key: i64,
        limit: i64,
    ) -> StoreFuture<'_, Vec<StoredDelivery>> {
        let values = (*ids.start(), *ids.end(), data_key, limit, PAGE_BYTES);
        let sql = include_str!("queries/outdated_bodies.sql");
        self.read(Reader::Slow, move |session| session.all(sql, values, |row| row.delivery()))
    }

    fn rewrite_bodies(
        &self,
        kind: Kind,
        data_key: i64,
        bodies: Vec<(i64, Bytes)>,
    ) -> StoreFuture<'_, bool> {
        let sql = match kind {
            Kind::Event => {
                "UPDATE hookproof_inbox_bodies SET data_key = ?2, request = NULL, body = ?3
                WHERE event = ?1 AND data_key IS NOT ?2"
            }
            Kind::Refused => {
                "UPDATE hookproof_inbox_refused SET data_key = ?2, request = NULL, body = ?3
                WHERE id = ?1 AND data_key IS NOT ?2"
            }
        };
        self.write_under(Some(data_key), move |session| {
            bodies.iter().try_fold(true, |all, (id, body)| {
                Ok(session.execute(sql, (id, data_key, &**body))? && all)
            })
        })
    }

    fn errors(
        &self,
        ids: RangeInclusive<i64>,
        limit: i64,
    ) -> StoreFuture<'_, Vec<(Event, Errors)>> {
        let (sql, values) = (include_str!("queries/errors.sql"), (*ids.start(), *ids.end(), limit));
        self.read(Reader::Slow, move |session| session.all(sql, values, |row| row.errors()))
    }

    fn rewrite_errors(
        &self,
        data_key: i64,
        changes: Vec<(Errors, Errors)>,
    ) -> StoreFuture<'_, bool> {
        const JOB: &str = "UPDATE hookproof_inbox_jobs SET last_error = ?5, history = ?6
            WHERE event = ?1 AND consumer = ?2 AND last_error IS ?3 AND history IS ?4";
        const RESULT: &str = "UPDATE hookproof_inbox_results SET history = ?6
            WHERE event = ?1 AND consumer = ?2 AND history IS ?4";
        self.write_under(Some(data_key), move |session| {
            changes.iter().try_fold(true, |all, (old, new)| {
                let values = (
                    old.event,
                    &old.consumer,
                    &old.last_error,
                    &old.history,
                    &new.last_error,
                    &new.history,
                );
                Ok((session.execute(JOB, values)? || session.execute(RESULT, values)?) && all)
            })
        })
    }
}
