//! A store that fails as a test tells it to.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hookproof::dedup::{Claim, DedupStore, Key, MemoryStore, Owner, StoreError};
use hookproof::testing::TestClock;
use tokio::time::{Instant, sleep};

/// What a call to a [`FakeStore`] meets.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trouble {
    pub(crate) delay: Duration,
    /// The call fails before it takes effect.
    pub(crate) is_refused: bool,
    /// The call takes effect, and then fails.
    pub(crate) loses_answer: bool,
}

const CENTURY: Duration = super::secs(100 * 365 * 86_400);

type Script = Box<dyn FnMut(&'static str) -> Trouble + Send>;

/// A memory store on tokio's clock, with scripted trouble and a record of its calls.
#[derive(Clone)]
pub(crate) struct FakeStore {
    store: MemoryStore,
    clock: TestClock,
    started: Instant,
    script: Arc<Mutex<Script>>,
    calls: Arc<Mutex<Vec<&'static str>>>,
}

impl Default for FakeStore {
    fn default() -> Self {
        Self::new(|_| Trouble::default())
    }
}

impl FakeStore {
    pub(crate) fn new(script: impl FnMut(&'static str) -> Trouble + Send + 'static) -> Self {
        let clock = TestClock::new();
        Self {
            store: MemoryStore::with_capacity(1000).with_clock(&clock),
            clock,
            started: Instant::now(),
            script: Arc::new(Mutex::new(Box::new(script))),
            calls: Arc::default(),
        }
    }

    /// The calls that took effect, in order.
    pub(crate) fn calls(&self) -> Vec<&'static str> {
        self.calls.lock().unwrap().clone()
    }

    async fn call<T>(
        &self,
        name: &'static str,
        operation: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let trouble = self.script.lock().unwrap()(name);
        if !trouble.delay.is_zero() {
            sleep(trouble.delay).await;
        }
        if trouble.is_refused {
            return Err(StoreError::new("the store refused"));
        }
        self.clock.set(super::at(super::T) + self.started.elapsed());
        self.calls.lock().unwrap().push(name);
        let result = operation.await;
        if trouble.loses_answer { Err(StoreError::new("the answer was lost")) } else { result }
    }
}

impl DedupStore for FakeStore {
    async fn claim(&self, key: &Key, owner: Owner, lease: Duration) -> Result<Claim, StoreError> {
        assert!(lease <= CENTURY);
        self.call("claim", self.store.claim(key, owner, lease)).await
    }

    async fn complete(&self, key: &Key, retention: Duration) -> Result<(), StoreError> {
        assert!(retention <= CENTURY);
        self.call("complete", self.store.complete(key, retention)).await
    }

    async fn release(&self, key: &Key, owner: Owner) -> Result<(), StoreError> {
        self.call("release", self.store.release(key, owner)).await
    }
}
