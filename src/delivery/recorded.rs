//! What an inbox or a first-time check did with a delivery, for the receiver that the delivery came through.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// Of several, as for the items of a batch, the greatest counts.
#[derive(Clone, Copy)]
pub(crate) enum Recorded {
    Duplicate = 1,
    #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
    New = 2,
}

#[derive(Default)]
pub(crate) struct Recording(AtomicU8);

/// The bits for a `Recorded`.
const RECORDED: u8 = 3;
/// The inbox alone decides whether the event runs, so no store may count it as finished.
const IS_LEFT_TO_INBOX: u8 = 4;
/// The app records the event in a store itself, so a row there does not mean that its work is done.
#[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
const IS_IN_APPS_TRANSACTION: u8 = 8;

impl Recording {
    #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
    pub(crate) fn set(&self, recorded: Recorded) {
        self.0.fetch_or(recorded as u8, Relaxed);
    }

    pub(crate) fn is_duplicate(&self) -> bool {
        self.0.load(Relaxed) & RECORDED == Recorded::Duplicate as u8
    }

    #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
    pub(crate) fn leave_to_inbox(&self) {
        self.0.fetch_or(IS_LEFT_TO_INBOX, Relaxed);
    }

    #[cfg(feature = "sqlx-0_9")]
    pub(crate) fn set_in_apps_transaction(&self, recorded: Recorded) {
        self.0.fetch_or(recorded as u8 | IS_IN_APPS_TRANSACTION, Relaxed);
    }

    #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
    pub(crate) fn is_in_apps_transaction(&self) -> bool {
        self.0.load(Relaxed) & IS_IN_APPS_TRANSACTION != 0
    }

    pub(crate) fn is_left_to_inbox(&self) -> bool {
        self.0.load(Relaxed) & IS_LEFT_TO_INBOX != 0
    }
}

/// It is about one request, so a copy starts afresh.
impl Clone for Recording {
    fn clone(&self) -> Self {
        Self::default()
    }
}
