use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use crate::base::{Clock, lock};
use crate::dedup::MemoryStore;
use crate::receiver::ReceiverBuilder;

/// A clock that stands still until it is moved. Clones share its time.
///
/// Give it to a [receiver](crate::ReceiverBuilder::clock) and a
/// [memory store](crate::dedup::MemoryStore::with_clock).
#[derive(Clone, Debug)]
pub struct TestClock(Arc<Mutex<SystemTime>>);

impl TestClock {
    /// A clock that shows the real time of this moment.
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(SystemTime::now())))
    }

    /// The time that it shows.
    pub fn now(&self) -> SystemTime {
        *lock(&self.0)
    }

    /// Moves it forward.
    ///
    /// # Panics
    /// The time would overflow `SystemTime`.
    pub fn advance(&self, by: Duration) {
        *lock(&self.0) += by;
    }

    /// Moves it to `time`, forward or back.
    pub fn set(&self, time: SystemTime) {
        *lock(&self.0) = time;
    }

    pub(super) fn shared(&self) -> Clock {
        Clock(Some(self.0.clone()))
    }
}

impl Default for TestClock {
    fn default() -> Self {
        Self::new()
    }
}

impl MemoryStore {
    /// Uses a test's clock for leases and retention. Set it before the first use. Feature `testing`.
    #[must_use]
    pub fn with_clock(self, clock: &TestClock) -> Self {
        self.replace_clock(clock.shared())
    }
}

impl ReceiverBuilder {
    /// Checks timestamps against a test's clock. Feature `testing`.
    pub fn clock(self, clock: &TestClock) -> Self {
        self.replace_clock(clock.shared())
    }
}
