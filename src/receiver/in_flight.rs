//! Counts the deliveries in flight, for their limit and for draining.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use tokio::sync::Notify;

use crate::scheme::OutcomeKind;

pub(super) struct InFlight {
    limit: usize,
    count: AtomicUsize,
    is_draining: AtomicBool,
    emptied: Notify,
}

pub(super) struct Permit<'a>(&'a InFlight);

impl InFlight {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, count: 0.into(), is_draining: false.into(), emptied: Notify::new() }
    }

    pub(super) fn check_open(&self) -> Result<(), OutcomeKind> {
        if self.is_draining.load(SeqCst) { Err(OutcomeKind::Draining) } else { Ok(()) }
    }

    /// This counts first and checks for draining second. So either `drain` sees this delivery and
    /// waits for it, or this delivery sees the drain and is refused.
    pub(super) fn enter(&self) -> Result<Permit<'_>, OutcomeKind> {
        let add = |count: usize| (count < self.limit).then_some(count + 1);
        self.count.fetch_update(SeqCst, SeqCst, add).map_err(|_| OutcomeKind::AtCapacity)?;
        let permit = Permit(self);
        self.check_open().map(|()| permit)
    }

    pub(super) async fn drain(&self) {
        self.is_draining.store(true, SeqCst);
        loop {
            let emptied = self.emptied.notified();
            if self.count.load(SeqCst) == 0 {
                return;
            }
            emptied.await;
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.count.fetch_sub(1, SeqCst);
        if self.0.is_draining.load(SeqCst) {
            self.0.emptied.notify_waiters();
        }
    }
}
