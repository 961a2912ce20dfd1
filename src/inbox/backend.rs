//! What the inbox asks of a database, and the rules that both back ends follow.
//!
//! A row's `state` is `pending`, `suspect`, `running`, `done` or `dead`. Its `due_at` is when a
//! pending row may start, when a running row's lease ends, or when a done row is deleted.
//!
//! A crash lapses the leases of all the events that were running, and only one may be to blame. So
//! a row that lapses twice, or on its last attempt, becomes a suspect and is next run alone. Only a
//! lapse while alone can kill it.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::watch;

use super::Entry;
use super::stored::Stored;
use crate::delivery::Key;
use crate::storage::StoreError;

/// A running row's next state once its lease has lapsed. `$1` is the most attempts.
pub(super) const STATE_AFTER_LAPSE: &str = "CASE
    WHEN alone AND (lapses + 1 >= 5 OR attempts >= $1) THEN 'dead'
    WHEN lapses + 1 >= 2 OR attempts >= $1 THEN 'suspect'
    ELSE 'pending' END";

pub(super) const LAPSED: &str = "the worker died or stalled while running this event";

pub(super) type Answer<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

pub(super) enum Selection {
    Page { states: [&'static str; 2], after: i64, limit: i64 },
    Key(Key),
}

/// One worker's hold on one row.
#[derive(Clone)]
pub(super) struct Lease {
    pub(super) id: i64,
    pub(super) owner: String,
}

pub(super) struct Taken {
    pub(super) id: i64,
    /// Counting this one, and leaving out those that lapsed.
    pub(super) tries: i64,
    pub(super) is_alone: bool,
    pub(super) stored: Stored,
}

pub(super) struct Survey {
    /// Milliseconds until the next row falls due or the next lease ends.
    pub(super) next_due: Option<i64>,
    pub(super) died: Vec<String>,
}

pub(super) trait Backend: Send + Sync {
    fn accept(&self, stored: Stored) -> Answer<'_, ()>;

    /// Wakes the workers of every process, soon.
    fn announce(&self);
    fn changes(&self) -> watch::Receiver<()>;
    /// Keeps `changes` informed of other processes for as long as it is polled. It never returns.
    fn listen(&self) -> BoxFuture<'_, ()>;

    /// Moves on the rows whose leases have lapsed, apart from those in `still_running`.
    fn survey(&self, max_attempts: i64, still_running: Vec<i64>) -> Answer<'_, Survey>;
    /// Starts up to `room` due rows. While a suspect waits it starts none but that one, and that
    /// only for an idle worker.
    fn take(
        &self,
        owner: String,
        lease: Duration,
        room: i64,
        is_idle: bool,
    ) -> Answer<'_, Vec<Taken>>;
    fn renew(&self, lease: Lease, length: Duration) -> Answer<'_, bool>;
    /// Holds even if the lease was lost: the work happened.
    fn finish(&self, id: i64) -> Answer<'_, ()>;
    /// Without a `retry` delay the row is dead.
    fn fail(&self, lease: Lease, error: String, retry: Option<Duration>) -> Answer<'_, ()>;

    fn counts(&self) -> Answer<'_, Vec<(String, i64)>>;
    fn entries(&self, selection: Selection) -> Answer<'_, Vec<Entry>>;
    fn stored(&self, id: i64) -> Answer<'_, Option<Stored>>;
    /// Without an id, all dead rows. So it is for `purge`.
    fn requeue(&self, id: Option<i64>) -> Answer<'_, u64>;
    fn purge(&self, id: Option<i64>) -> Answer<'_, u64>;
}
