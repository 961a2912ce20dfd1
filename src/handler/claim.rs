//! The lease that a dedup store gives: claim a key, then complete it or release it.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::lease::MIN_LEASE;
use super::leftover::LeftoverWork;
use super::retry::Background;
use super::retry::retry_write;
use super::watchdog::{Watchdog, Watched};
use super::{Lease, run_leased, shutdown_patience};
use crate::dedup::{Claim, DedupStore, Digest, DynStore, MemoryStore};
use crate::delivery::{Binding, Delivery, Key};
use crate::storage::{CENTURY, Gate, Owner, STORE_TIMEOUT, StoreError, within};

/// How long a sender waits for the claim and the first try at the record together.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(2800);

/// A dedup store, and the length of the leases to take in it.
#[derive(Clone)]
pub(crate) struct Claims {
    store: Arc<dyn DynStore>,
    /// The same store, if it is in memory. It never waits or fails, so the usual claim and completion
    /// call it directly and hash the key once.
    memory: Option<MemoryStore>,
    gate: Arc<Gate>,
    background: Background,
    watchdog: Arc<Watchdog>,
    pub(super) lease: Duration,
    /// How long a caller waits for the retries, after the first try at the record has failed.
    pub(crate) retry_wait: Duration,
}

/// What holds the key that is claimed. It is cheap to clone.
#[derive(Clone)]
pub(crate) enum Subject {
    /// It must have a key.
    Event(Delivery),
    Key(Arc<Key>),
}

/// A key that this attempt has acquired.
pub(crate) struct ClaimedKey<'a> {
    claims: &'a Claims,
    subject: Subject,
    terms: Terms,
    watched: Watched<'a>,
}

#[derive(Clone, Copy)]
struct Terms {
    owner: Owner,
    /// How long the key is remembered if the work succeeds.
    retention: Duration,
    /// For the first try at the record.
    time_to_record: Duration,
    in_memory: Option<Digest>,
}

/// Why a key was not acquired.
pub(crate) enum ClaimError {
    /// Another attempt holds it, with this much of its lease left.
    Busy(Duration),
    Done,
    Store(StoreError),
}

/// What becomes of a claim when its work has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Settlement {
    Complete,
    Release,
}

impl Settlement {
    pub(crate) fn of(has_succeeded: bool) -> Self {
        if has_succeeded { Self::Complete } else { Self::Release }
    }
}

impl Subject {
    #[inline]
    pub(super) fn key(&self) -> &Key {
        match self {
            Self::Event(delivery) => delivery.key().expect("only an event with a key is claimed"),
            Self::Key(key) => key,
        }
    }
}

impl Claims {
    pub(crate) fn new(store: impl DedupStore, lease: Duration) -> Self {
        // Lambda freezes a function after its response, and with it any retries in the background.
        let is_frozen_afterwards = std::env::var_os("AWS_LAMBDA_RUNTIME_API").is_some();
        Self {
            memory: (&store as &dyn Any).downcast_ref().cloned(),
            store: Arc::new(store),
            gate: Arc::new(Gate::new()),
            background: Background::default(),
            watchdog: Arc::new(Watchdog::new()),
            lease,
            retry_wait: if is_frozen_afterwards { CENTURY } else { Duration::ZERO },
        }
    }

    pub(super) fn set_lease(&mut self, lease: Duration) {
        (self.lease, self.watchdog) = (lease, Arc::new(Watchdog::new()));
    }

    /// `retention` is how long the key is remembered if the work succeeds.
    pub(crate) async fn claim(
        &self,
        subject: Subject,
        retention: Duration,
    ) -> Result<ClaimedKey<'_>, ClaimError> {
        self.background.check_room().map_err(ClaimError::Store)?;
        let (key, retention) = (subject.key(), retention.min(CENTURY));
        let owner = if self.memory.is_some() { Owner::local() } else { Owner::unique() };
        let in_memory = self.memory.as_ref().map(|memory| memory.digest(key));
        let (claim, waited) = match self.memory.as_ref().zip(in_memory) {
            Some((memory, digest)) => (memory.claim_now(digest, owner, self.lease), Duration::ZERO),
            None => self.try_claim(key, owner, self.lease).await.map_err(ClaimError::Store)?,
        };
        let time_to_record = ANSWER_TIMEOUT.saturating_sub(waited).min(STORE_TIMEOUT);
        match claim {
            Claim::Acquired => {
                Ok(self.hold(subject, Terms { owner, retention, time_to_record, in_memory }))
            }
            Claim::Busy(left) => Err(ClaimError::Busy(left)),
            Claim::Done => Err(ClaimError::Done),
        }
    }

    /// Whether any of `keys` is finished. A store cannot be asked without a claim, so the claim is a
    /// short one that is left to lapse.
    pub(crate) async fn is_any_finished(&self, keys: &[Key]) -> Result<bool, StoreError> {
        for key in keys {
            if self.try_claim(key, Owner::unique(), MIN_LEASE).await?.0 == Claim::Done {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Binds a signature to its body for `time`. Returns `false` if it is bound to another body.
    ///
    /// The binding is a claim whose owner is the body: that body renews it, and any other finds it taken.
    pub(crate) async fn bind(&self, binding: &Binding, time: Duration) -> Result<bool, StoreError> {
        let owner = Owner::of_digest(binding.body_digest);
        Ok(self.try_claim(&binding.key, owner, time.clamp(MIN_LEASE, CENTURY)).await?.0
            == Claim::Acquired)
    }

    /// Also returns how long that took.
    fn try_claim<'a>(
        &'a self,
        key: &'a Key,
        owner: Owner,
        lease: Duration,
    ) -> impl Future<Output = Result<(Claim, Duration), StoreError>> + 'a {
        // The store is not called before the gate opens, in case it starts its work at once.
        self.gate.pass(Duration::ZERO, async move { self.store.claim(key, owner, lease).await })
    }

    #[inline]
    fn hold(&self, subject: Subject, terms: Terms) -> ClaimedKey<'_> {
        let watched = self.watchdog.watch(&self.store, self.lease, (subject.clone(), terms.owner));
        ClaimedKey { claims: self, subject, terms, watched }
    }

    async fn write(
        &self,
        key: &Key,
        terms: Terms,
        settlement: Settlement,
    ) -> Result<(), StoreError> {
        match settlement {
            Settlement::Complete => self.store.complete(key, terms.retention).await,
            Settlement::Release => self.store.release(key, terms.owner).await,
        }
    }

    /// Waits, within a bound, for the results that are still being retried.
    pub(crate) async fn drain(&self) {
        let unrecorded = self.background.wait(shutdown_patience(self.lease)).await;
        if unrecorded > 0 {
            tracing::error!(
                unrecorded,
                "draining ends before all results are recorded, so duplicates may run"
            );
        }
    }
}

impl ClaimedKey<'_> {
    /// Releases the claim of a handler that was stopped, once its `leftover` work has ended too.
    pub(crate) async fn release_after(self, leftover: LeftoverWork) {
        // The claim must not itself count as work that holds the delivery.
        let (claims, terms) = (self.claims, self.terms);
        let subject = Subject::Key(Arc::new(self.subject.key().clone()));
        drop(self);
        if !leftover.is_running() {
            return claims.hold(subject, terms).record(Some(Settlement::Release)).await;
        }
        let own = claims.clone();
        claims.background.start(async move {
            let release = |()| (Some(Settlement::Release), ());
            run_leased(&own.hold(subject, terms), leftover.end(), release).await;
        });
    }

    fn start_retries(&self, settlement: Settlement, error: &StoreError) -> JoinHandle<()> {
        let (key, error) = (self.key(), error.to_string());
        let limit = if settlement == Settlement::Complete {
            tracing::error!(
                key,
                error,
                "the event was handled but could not be marked as finished; this is retried"
            );
            CENTURY
        } else {
            tracing::warn!(
                key,
                error,
                "the claim could not be released; this is retried until its lease lapses"
            );
            self.length()
        };
        let (claims, key, terms) = (self.claims.clone(), self.subject.key().clone(), self.terms);
        self.claims.background.start(async move {
            let write = || claims.write(&key, terms, settlement);
            _ = timeout(limit, retry_write(key.as_str(), write)).await;
        })
    }
}

impl Lease for ClaimedKey<'_> {
    /// `None` leaves the claim as it is.
    type Record = Option<Settlement>;

    fn key(&self) -> &str {
        self.subject.key().as_str()
    }

    fn length(&self) -> Duration {
        self.claims.lease
    }

    async fn renew(&self) -> Result<bool, StoreError> {
        self.watched.note_renewal();
        let claim = self.claims.store.renew(self.subject.key(), self.terms.owner, self.length());
        Ok(claim.await? == Claim::Acquired)
    }

    /// The sender is waiting for its response, so by default only the first try is awaited.
    async fn record(&self, settlement: Option<Settlement>) {
        let Some(settlement) = settlement else { return };
        if settlement == Settlement::Complete
            && let Some((memory, digest)) = self.claims.memory.as_ref().zip(self.terms.in_memory)
        {
            return memory.complete_now(digest, self.terms.retention);
        }
        let write = self.claims.write(self.subject.key(), self.terms, settlement);
        let Err(error) = within(self.terms.time_to_record, write).await else { return };
        let retries = self.start_retries(settlement, &error);
        if !self.claims.retry_wait.is_zero() {
            // Boxed, since few requests get here.
            _ = Box::pin(timeout(self.claims.retry_wait, retries)).await;
        }
    }
}
