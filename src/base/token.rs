use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// A value that is unique across all processes, but is no secret. `Display` gives 32 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Token {
    process: u64,
    serial: u64,
}

impl Token {
    pub(crate) fn unique() -> Self {
        // The standard library seeds each `RandomState` from the system's randomness.
        static PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        Self { process: *PROCESS, serial: SERIAL.fetch_add(1, Ordering::Relaxed) }
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.process, self.serial)
    }
}
