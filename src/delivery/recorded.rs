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

/// The inbox alone decides whether the event runs, so no store may count it as finished.
const IS_LEFT_TO_INBOX: u8 = 4;

impl Recording {
    #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
    pub(crate) fn set(&self, recorded: Recorded) {
        self.0.fetch_or(recorded as u8, Relaxed);
    }

    pub(crate) fn is_duplicate(&self) -> bool {
        self.0.load(Relaxed) & !IS_LEFT_TO_INBOX == Recorded::Duplicate as u8
    }

    #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
    pub(crate) fn leave_to_inbox(&self) {
        self.0.fetch_or(IS_LEFT_TO_INBOX, Relaxed);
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
