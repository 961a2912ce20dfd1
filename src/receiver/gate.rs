//! Counts the deliveries in flight, for their limit and for draining.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use tokio::sync::Notify;

use crate::scheme::OutcomeKind;

pub(super) struct Gate {
    limit: usize,
    in_flight: AtomicUsize,
    is_draining: AtomicBool,
    emptied: Notify,
}

pub(super) struct Pass<'a>(&'a Gate);

impl Gate {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, in_flight: 0.into(), is_draining: false.into(), emptied: Notify::new() }
    }

    pub(super) fn check_open(&self) -> Result<(), OutcomeKind> {
        if self.is_draining.load(SeqCst) { Err(OutcomeKind::Draining) } else { Ok(()) }
    }

    /// Counts before it checks, so that `drain` either sees this delivery or is seen by it.
    pub(super) fn enter(&self) -> Result<Pass<'_>, OutcomeKind> {
        let add = |count: usize| (count < self.limit).then_some(count + 1);
        self.in_flight.fetch_update(SeqCst, SeqCst, add).map_err(|_| OutcomeKind::AtCapacity)?;
        let pass = Pass(self);
        self.check_open().map(|()| pass)
    }

    pub(super) async fn drain(&self) {
        self.is_draining.store(true, SeqCst);
        loop {
            let emptied = self.emptied.notified();
            if self.in_flight.load(SeqCst) == 0 {
                return;
            }
            emptied.await;
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, SeqCst);
        if self.0.is_draining.load(SeqCst) {
            self.0.emptied.notify_waiters();
        }
    }
}
