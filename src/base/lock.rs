use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock in this crate is held across a user's code, so a poisoned one guards sound data.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
