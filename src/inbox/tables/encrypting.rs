//! What encryption asks of the tables.

use std::ops::RangeInclusive;

use bytes::Bytes;

use crate::inbox::event::Event;
use crate::inbox::stored::{Kind, StoredDelivery};
use crate::storage::StoreFuture;

/// A page of rows ends with the one that takes it past this size.
pub(super) const PAGE_BYTES: i64 = 4 << 20;

pub(in crate::inbox) struct KeyringRow {
    pub(in crate::inbox) revision: i64,
    pub(in crate::inbox) data_key: i64,
    pub(in crate::inbox) wrapped_keys: String,
}

/// The error texts of one job or result, as they are stored.
#[derive(Clone, PartialEq)]
pub(in crate::inbox) struct Errors {
    pub(in crate::inbox) event: i64,
    pub(in crate::inbox) consumer: String,
    pub(in crate::inbox) last_error: Option<String>,
    pub(in crate::inbox) history: Option<String>,
}

pub(in crate::inbox) trait KeyTables {
    fn keyring(&self) -> StoreFuture<'_, Option<KeyringRow>>;
    /// Does nothing unless the tables have the revision before this one, or no row at all. Once it
    /// returns, no body under another data key can be written.
    fn set_keyring(&self, row: KeyringRow) -> StoreFuture<'_, ()>;
    /// It looks only at the newest thousand.
    fn has_encrypted_bodies(&self) -> StoreFuture<'_, bool>;

    /// The first bodies among `ids` that are not under `data_key`.
    fn outdated_bodies(
        &self,
        ids: RangeInclusive<i64>,
        data_key: i64,
        limit: i64,
    ) -> StoreFuture<'_, Vec<StoredDelivery>>;
    /// Replaces the rows that are not yet under `data_key`. Returns whether it has replaced them all.
    fn rewrite_bodies(
        &self,
        kind: Kind,
        data_key: i64,
        bodies: Vec<(i64, Bytes)>,
    ) -> StoreFuture<'_, bool>;
    /// All error texts of the first `limit` or so events among `ids` that have any.
    fn errors(&self, ids: RangeInclusive<i64>, limit: i64)
    -> StoreFuture<'_, Vec<(Event, Errors)>>;
    /// Puts the second of each pair where the first still stands. Returns whether all did.
    fn rewrite_errors(
        &self,
        data_key: i64,
        changes: Vec<(Errors, Errors)>,
    ) -> StoreFuture<'_, bool>;
}
