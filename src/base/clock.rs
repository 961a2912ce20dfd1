//! The real clock, or one that a test moves.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::lock;

#[derive(Clone, Debug, Default)]
pub(crate) struct Clock(pub(crate) Option<Arc<Mutex<SystemTime>>>);

impl Clock {
    /// `None` on the real clock.
    pub(crate) fn test_time(&self) -> Option<SystemTime> {
        self.0.as_deref().map(|time| *lock(time))
    }
}
