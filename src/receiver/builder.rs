use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::sync::Semaphore;

use super::diagnosis::DiagnosisLimiter;
use super::keys::Keys;
use super::{InFlight, Load, Outcome, Receiver, Shared, Uploads, Verifiers};
use crate::base::{Clock, ConfigError};
use crate::dedup::DedupStore;
use crate::delivery::Delivery;
use crate::fetch::{KeyFetcher, Source};
use crate::handler::{Claims, DEFAULT_LEASE, clamp_lease};
use crate::scheme::OutcomeKind;

type KeyFunction = Box<dyn Fn(&Delivery) -> Option<String> + Send + Sync>;
type OutcomeHook = Box<dyn Fn(&Outcome) + Send + Sync>;
type TokenHook = Box<dyn Fn(&str, Option<&str>) + Send + Sync>;

pub(super) struct Settings {
    pub(super) scope: Arc<str>,
    pub(super) retention: Option<Duration>,
    pub(super) handler_timeout: Duration,
    pub(super) holds_after_timeout: bool,
    pub(super) body_limit: Option<usize>,
    pub(super) read_timeout: Duration,
    pub(super) event_types: Option<Vec<String>>,
    pub(super) key: Option<KeyFunction>,
    pub(super) statuses: Vec<(OutcomeKind, StatusCode)>,
    pub(super) on_outcome: Option<OutcomeHook>,
    pub(super) clock: Clock,
    pub(super) answers_probes: bool,
    pub(super) confirms_subscriptions: bool,
    pub(super) on_verification_token: Option<TokenHook>,
    lease: Duration,
    retry_wait: Duration,
    max_in_flight: usize,
    max_in_flight_bytes: usize,
    upload_budget: usize,
    diagnoses: bool,
}

/// Builds a [`Receiver`].
#[must_use]
pub struct ReceiverBuilder {
    verifiers: Verifiers,
    settings: Settings,
    key_source: Option<Source>,
}

impl ReceiverBuilder {
    pub(super) fn new(verifiers: Verifiers) -> Self {
        let settings = Settings {
            scope: Arc::default(),
            retention: None,
            handler_timeout: Duration::from_secs(300),
            holds_after_timeout: false,
            body_limit: None,
            read_timeout: Duration::from_secs(30),
            event_types: None,
            key: None,
            statuses: Vec::new(),
            on_outcome: None,
            clock: Clock::default(),
            answers_probes: false,
            confirms_subscriptions: false,
            on_verification_token: None,
            lease: DEFAULT_LEASE,
            retry_wait: Duration::ZERO,
            max_in_flight: 1024,
            max_in_flight_bytes: 512 << 20,
            upload_budget: 64 << 20,
            diagnoses: false,
        };
        Self { verifiers, settings, key_source: None }
    }

    /// Sets this endpoint's events apart from those of others with the same sender and store.
    ///
    /// It is part of every key, so changing it forgets what was finished.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.settings.scope = scope.into().into();
        self
    }

    /// How long an event stays claimed after its process dies. Default 20 s, and at least 30 ms.
    ///
    /// It is renewed while the handler runs. A handler that blocks its thread for longer than this
    /// can be run twice, so move such work to `spawn_blocking`.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = clamp_lease(lease);
        self
    }

    /// How long a finished event is remembered. Default: the scheme's, which is 7 days or more.
    /// It is never less than twice the verifier's tolerance.
    pub fn retention(mut self, retention: Duration) -> Self {
        self.settings.retention = Some(retention);
        self
    }

    /// When a handler is stopped, and its event freed for a retry. Default 5 minutes.
    ///
    /// A handler can be stopped only while it waits, and the time counts from its first wait. Work
    /// that it gave to `spawn_blocking` or to another task goes on; see
    /// [`hold_after_timeout`](Self::hold_after_timeout).
    pub fn handler_timeout(mut self, timeout: Duration) -> Self {
        self.settings.handler_timeout = timeout;
        self
    }

    /// Whether an event whose handler timed out stays claimed for one more [lease](Self::lease).
    /// Off by default, which frees it at once.
    ///
    /// Turn it on if the handler starts work that outlives it, so that a retry does not overlap that.
    pub fn hold_after_timeout(mut self, holds: bool) -> Self {
        self.settings.holds_after_timeout = holds;
        self
    }

    /// Sets how long a response waits for the retries if the store fails to record the handler's
    /// result. By default it waits only for the first try, and the retries run in the background.
    ///
    /// Set it where the process is frozen after each response, as on [AWS Lambda](crate::manual::lambda),
    /// and keep it below the sender's timeout. The response has the handler's status either way.
    pub fn await_store_retries(mut self, limit: Duration) -> Self {
        self.settings.retry_wait = limit;
        self
    }

    /// How many verified deliveries may be in flight. More get a 503. Default 1,024.
    ///
    /// One tenant alone may use all of them. While it holds more than an even share, other tenants
    /// still get theirs, so up to twice this many can then be in flight.
    pub fn max_in_flight(mut self, deliveries: usize) -> Self {
        self.settings.max_in_flight = deliveries.max(1);
        self
    }

    /// How many bytes the bodies of all deliveries in flight may hold together. More get a 503.
    /// Default 512 MiB. A delivery that is alone always passes.
    ///
    /// Tenants share it as they do [`max_in_flight`](Self::max_in_flight), with a quarter on top.
    pub fn max_in_flight_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_in_flight_bytes = bytes;
        self
    }

    /// The largest body, in bytes. Default: the scheme's, which is 4 MiB or more.
    pub fn body_limit(mut self, bytes: usize) -> Self {
        self.settings.body_limit = Some(bytes);
        self
    }

    /// How long a body may take to arrive. Default 30 s.
    pub fn read_timeout(mut self, timeout: Duration) -> Self {
        self.settings.read_timeout = timeout;
        self
    }

    /// How many bytes all unfinished uploads may hold together. Default 64 MiB.
    ///
    /// Past it the oldest upload gets a 503, so stalled ones cannot shut out a prompt one. But half of
    /// the budget is kept for the oldest uploads that are still arriving, so that some always finish.
    /// An upload that is alone may always reach the body limit.
    pub fn upload_budget(mut self, bytes: usize) -> Self {
        self.settings.upload_budget = bytes;
        self
    }

    /// Runs only events of these types, and answers the others with success. A batch, a delivery
    /// with no type, and one whose type is inside a form, as with Slack's commands, always run.
    ///
    /// A `*` matches any text, as in `invoice.*`. Where the body has an action, as GitHub's has, both
    /// `pull_request` and `pull_request.opened` match.
    pub fn event_types(mut self, types: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.event_types = Some(types.into_iter().map(Into::into).collect());
        self
    }

    /// Sets a function that chooses the dedup key for each delivery. Keys are still kept apart by
    /// sender, scope and tenant. If it returns `None` or an empty text, the scheme's own keys are used.
    ///
    /// Read only signed data, or a replay could choose its own key. So do not use it for a sender that
    /// [leaves the body open](crate::Scheme::not_covered).
    pub fn key(
        mut self,
        key: impl Fn(&Delivery) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.settings.key = Some(Box::new(key));
        self
    }

    /// Answers an outcome with another status than the default or the scheme's.
    ///
    /// # Errors
    /// The status would turn a failure into a 2xx, which loses the event, or a success into a failure.
    pub fn status(mut self, outcome: OutcomeKind, status: StatusCode) -> Result<Self, ConfigError> {
        outcome.check_status(status)?;
        self.settings.statuses.insert(0, (outcome, status));
        Ok(self)
    }

    /// Sets what sends the requests that [fetch keys](crate::manual::keys). With the feature `fetch`, the
    /// default is an `HttpsFetcher`. Without either, a request whose key is missing gets a 503.
    pub fn key_fetcher(mut self, fetcher: impl KeyFetcher) -> Self {
        self.key_source = Some(Source::new(fetcher));
        self
    }

    /// Whether a verified request to confirm an SNS subscription to your topic is confirmed, through the
    /// [fetcher](Self::key_fetcher). Off by default, which passes it to the handler as any other event.
    pub fn confirm_subscriptions(mut self, confirms: bool) -> Self {
        self.settings.confirms_subscriptions = confirms;
        self
    }

    /// Whether an unsigned `HEAD`, `GET` or `OPTIONS` with no body is answered with 200. Off by default.
    ///
    /// Some senders check a URL so before they save it. No handler runs.
    pub fn answer_probes(mut self, answers: bool) -> Self {
        self.settings.answers_probes = answers;
        self
    }

    /// Answers Notion's first request with 200, and calls `hook` with its token and the tenant's id.
    ///
    /// That request cannot be verified, because the token is the future secret. **Anyone can send one**,
    /// so only show it to a person. It is the real one if Notion's dashboard accepts it.
    pub fn on_verification_token(
        mut self,
        hook: impl Fn(&str, Option<&str>) + Send + Sync + 'static,
    ) -> Self {
        self.settings.on_verification_token = Some(Box::new(hook));
        self
    }

    /// Calls `hook` once for each request, when its outcome is known. Keep it quick.
    pub fn on_outcome(mut self, hook: impl Fn(&Outcome) + Send + Sync + 'static) -> Self {
        self.settings.on_outcome = Some(Box::new(hook));
        self
    }

    /// Logs a [diagnosis](crate::diagnosis) of refused requests, at most one in 10 s. Off by default.
    pub fn diagnose_rejections(mut self, diagnoses: bool) -> Self {
        self.settings.diagnoses = diagnoses;
        self
    }

    #[cfg(feature = "testing")]
    pub(crate) fn replace_clock(mut self, clock: Clock) -> Self {
        self.settings.clock = clock;
        self
    }

    /// A receiver that deduplicates in `store`.
    ///
    /// Endpoints that share a sender and a store need different [scopes](Self::scope).
    pub fn build(self, store: impl DedupStore) -> Receiver {
        let mut claims = Claims::new(store, self.settings.lease);
        claims.retry_wait = self.settings.retry_wait;
        self.finish(Some(claims))
    }

    /// A receiver that runs every genuine delivery, for a handler that deduplicates by itself, as
    /// an inbox does.
    pub fn verify_only(self) -> Receiver {
        self.finish(None)
    }

    fn finish(self, claims: Option<Claims>) -> Receiver {
        let Self { verifiers, settings, key_source } = self;
        Receiver(Arc::new(Shared {
            in_flight: InFlight::new(Load {
                deliveries: settings.max_in_flight,
                bytes: settings.max_in_flight_bytes,
            }),
            lookup_places: Semaphore::new(settings.max_in_flight.min(Semaphore::MAX_PERMITS)),
            uploads: Uploads::new(settings.upload_budget),
            keys: Keys::new(key_source.unwrap_or_default()),
            diagnosis_limiter: settings.diagnoses.then(DiagnosisLimiter::default),
            verifiers,
            settings,
            claims,
        }))
    }
}

impl fmt::Debug for ReceiverBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReceiverBuilder")
            .field("scope", &self.settings.scope)
            .finish_non_exhaustive()
    }
}
