//! What an inbox remembers of an event for as long as its key. All of this is stored data.

use crate::crypto::sha256;
use crate::delivery::Key;

#[derive(Clone, Debug, Default)]
pub(super) struct Event {
    pub(super) id: i64,
    /// In Unix milliseconds.
    pub(super) received_at: i64,
    /// `None` for the usual key, which follows from the other fields.
    pub(super) stored_key: Option<String>,
    pub(super) sender: String,
    pub(super) scope: String,
    pub(super) tenant: Option<String>,
    pub(super) event_id: Option<String>,
    pub(super) event_type: Option<String>,
    /// The type with its action, for filters.
    pub(super) full_type: Option<String>,
}

impl Event {
    pub(super) fn key(&self) -> Key {
        self.stored_key.clone().map_or_else(|| self.usual_key(), Key)
    }

    pub(super) fn set_key(&mut self, key: &Key) {
        self.stored_key = (*key != self.usual_key()).then(|| key.to_string());
    }

    fn usual_key(&self) -> Key {
        let id = self.event_id.as_deref().unwrap_or_default();
        let key = Key::of_id(&self.sender, &self.scope, id.as_bytes());
        self.tenant.iter().fold(key, |key, tenant| key.for_tenant(tenant))
    }
}

/// The two columns that stand for a key. The first also finds the usual keys of one event id.
pub(super) fn hashes_of(key: &Key) -> [i64; 2] {
    [hash(key.first_part()), hash(key.as_str())]
}

/// The first of the hashes of every usual key with this event id.
pub(super) fn hash_of_event_id(event_id: &str) -> i64 {
    hash(Key::of_id("", "", event_id.as_bytes()).first_part())
}

pub(super) fn hash(text: &str) -> i64 {
    let digest = sha256(text.as_bytes());
    i64::from_be_bytes(std::array::from_fn(|at| digest[at]))
}

/// An id that is too large for the database matches no row.
pub(super) fn row_id(id: u64) -> i64 {
    id.try_into().unwrap_or(i64::MAX)
}
