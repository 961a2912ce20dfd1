use std::sync::Arc;
use std::time::Duration;

use crate::delivery::Key;
use crate::storage::{Owner, StoreError};

/// A store that remembers which dedup keys are claimed and which are finished.
///
/// Implement this trait, with plain `async fn`, to keep the keys in a database of your own. A store
/// must follow these rules, all of which `testing::check_store` tests:
///
/// - Each method is atomic.
/// - The store uses its own clock, and expires its own entries.
/// - The store accepts keys of up to [`Key::MAX_LEN`] bytes, and durations of up to a century.
///
/// A store needs no queue limit or retries of its own. A receiver limits how many claims wait in
/// the store at a time, and retries a `complete` or a `release` that fails.
///
/// # Examples
///
/// This store wraps another store and logs each claim. `examples/custom_store.rs` is a whole store
/// in SQL.
///
/// ```
/// # use std::time::Duration;
/// use hookproof::dedup::{Claim, DedupStore, Key, Owner, StoreError};
///
/// struct Logged<S>(S);
///
/// impl<S: DedupStore> DedupStore for Logged<S> {
///     async fn claim(&self, key: &Key, by: Owner, lease: Duration) -> Result<Claim, StoreError> {
///         self.0.claim(key, by, lease).await.inspect(|claim| println!("{key}: {claim:?}"))
///     }
///     async fn complete(&self, key: &Key, retention: Duration) -> Result<(), StoreError> {
///         self.0.complete(key, retention).await
///     }
///     async fn release(&self, key: &Key, by: Owner) -> Result<(), StoreError> {
///         self.0.release(key, by).await
///     }
/// }
/// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
/// # let once = hookproof::dedup::Once::new(Logged(hookproof::dedup::MemoryStore::new()));
/// # let key = Key::custom("job");
/// # assert!(once.run(&key, async { Err::<(), _>("failed".into()) }).await.is_err());
/// # assert_eq!(once.run(&key, async { Ok(1) }).await?, Some(1));
/// # assert_eq!(once.run(&key, async { Ok(2) }).await?, None);
/// # Ok(()) }
/// ```
pub trait DedupStore: Send + Sync + 'static {
    /// Claims `key` for `owner` for the time `lease`, unless the key is finished or another owner's
    /// lease has not yet expired.
    ///
    /// A second claim by the same owner renews the lease.
    ///
    /// # Errors
    ///
    /// Returns an error if the store fails. A key that is finished or held is not an error.
    fn claim(
        &self,
        key: &Key,
        owner: Owner,
        lease: Duration,
    ) -> impl Future<Output = Result<Claim, StoreError>> + Send;

    /// Extends the lease on `key` while the work is still running.
    ///
    /// This method must behave like [`claim`](Self::claim), and by default it calls `claim`.
    /// Override it if your store can serve renewals ahead of new claims.
    ///
    /// # Errors
    ///
    /// Returns an error if the store fails.
    fn renew(
        &self,
        key: &Key,
        owner: Owner,
        lease: Duration,
    ) -> impl Future<Output = Result<Claim, StoreError>> + Send {
        self.claim(key, owner, lease)
    }

    /// Marks `key` as finished, and remembers that for the time `retention`.
    ///
    /// This must take effect whoever holds the key, and even if no one does, because the work has
    /// happened.
    ///
    /// # Errors
    ///
    /// Returns an error if the store fails.
    fn complete(
        &self,
        key: &Key,
        retention: Duration,
    ) -> impl Future<Output = Result<(), StoreError>> + Send;

    /// Removes `owner`'s unfinished claim on `key`, so that a retry can claim the key.
    ///
    /// A finished key, or a key that another owner holds, must stay as it is.
    ///
    /// # Errors
    ///
    /// Returns an error if the store fails.
    fn release(
        &self,
        key: &Key,
        owner: Owner,
    ) -> impl Future<Output = Result<(), StoreError>> + Send;
}

impl<S: DedupStore> DedupStore for Arc<S> {
    async fn claim(&self, key: &Key, owner: Owner, lease: Duration) -> Result<Claim, StoreError> {
        S::claim(self, key, owner, lease).await
    }

    async fn renew(&self, key: &Key, owner: Owner, lease: Duration) -> Result<Claim, StoreError> {
        S::renew(self, key, owner, lease).await
    }

    async fn complete(&self, key: &Key, retention: Duration) -> Result<(), StoreError> {
        S::complete(self, key, retention).await
    }

    async fn release(&self, key: &Key, owner: Owner) -> Result<(), StoreError> {
        S::release(self, key, owner).await
    }
}

/// The result of trying to claim a key with [`DedupStore::claim`].
///
/// # Examples
///
/// ```
/// use std::time::Duration;
/// use hookproof::dedup::{Claim, DedupStore, Key, MemoryStore, Owner};
///
/// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
/// let (store, key) = (MemoryStore::new(), Key::custom("report"));
/// let lease = Duration::from_secs(600);
/// assert_eq!(store.claim(&key, Owner::unique(), lease).await?, Claim::Acquired);
/// assert!(matches!(store.claim(&key, Owner::unique(), lease).await?, Claim::Busy(_)));
///
/// store.complete(&key, Duration::from_secs(24 * 3600)).await?;
/// assert_eq!(store.claim(&key, Owner::unique(), lease).await?, Claim::Done);
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Claim {
    /// The caller holds the key, and should run the event.
    Acquired,
    /// Another owner holds the key, with this much of its lease left.
    Busy(Duration),
    /// The event is finished.
    Done,
}

/// The state of a key, as the `lookup` method of the SQLite, PostgreSQL or Redis store returns it.
#[cfg(any(feature = "sqlite", feature = "redis-no-provider", feature = "postgres-no-provider"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyStatus {
    /// An attempt holds the key, with this much of its lease left.
    Running(Duration),
    /// The key is finished, and is remembered for this much longer.
    Done(Duration),
}

#[cfg(any(feature = "sqlite", feature = "redis-no-provider", feature = "postgres-no-provider"))]
impl KeyStatus {
    pub(super) fn new(is_done: bool, millis_left: i64) -> Self {
        let left = Duration::from_millis(millis_left.max(0).cast_unsigned());
        if is_done { Self::Done(left) } else { Self::Running(left) }
    }

    /// What this means for a claim by another owner.
    pub(super) fn refusal(self) -> Claim {
        match self {
            Self::Running(left) => Claim::Busy(left),
            Self::Done(_) => Claim::Done,
        }
    }
}
