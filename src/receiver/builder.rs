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

/// A builder that sets a [`Receiver`]'s scope, timeouts, limits and hooks.
///
/// Start with [`Receiver::builder`] or [`Receiver::per_tenant`], and finish with
/// [`build`](Self::build) or [`verify_only`](Self::verify_only).
///
/// # Examples
///
/// ```
/// use std::time::Duration;
/// use hookproof::Receiver;
///
/// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
/// # let stripe = hookproof::testing::TestSender::new(hookproof::senders::stripe());
/// # let event = hookproof::testing::samples::for_scheme(&hookproof::senders::stripe());
/// # let (verifier, store) = (stripe.verifier(), hookproof::dedup::MemoryStore::new());
/// let receiver = Receiver::builder(verifier)
///     .scope("billing")
///     .event_types(["invoice.*", "customer.deleted"])
///     .handler_timeout(Duration::from_secs(60))
///     .build(store);
/// # let service = receiver.service(|_| async { Ok(hookproof::http::Response::new("ran")) });
/// # assert_eq!(stripe.send(&service, "/", &event).await.body(), "");
/// # let invoice = event.event_type("invoice.paid");
/// # assert_eq!(stripe.send(&service, "/", &invoice).await.body(), "ran");
/// # Ok(()) }
/// ```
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

    /// Sets the scope, a name that keeps this endpoint's events apart from those of other endpoints
    /// with the same sender and store. By default there is no scope.
    ///
    /// The scope is part of every dedup key. If you change the scope, the endpoint forgets which
    /// events it has finished.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.settings.scope = scope.into().into();
        self
    }

    /// Sets how long an event stays claimed after its process dies. The default is 20 s, and the
    /// minimum is 30 ms.
    ///
    /// The receiver renews the lease while the handler runs. A handler that blocks its thread for
    /// longer than the lease can be run twice, so move blocking work to `spawn_blocking`.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = clamp_lease(lease);
        self
    }

    /// Sets how long a finished event is remembered, so that its duplicates are skipped.
    ///
    /// The default is the scheme's retention time, which is 7 days or more. The retention time is
    /// never less than twice the verifier's tolerance.
    pub fn retention(mut self, retention: Duration) -> Self {
        self.settings.retention = Some(retention);
        self
    }

    /// Sets how long a handler may run before it is stopped and its event is freed for a retry. The
    /// default is 5 minutes.
    ///
    /// A handler can be stopped only while it waits at an `.await`, and the time counts from its
    /// first wait. The timeout does not stop work that the handler gave to `spawn_blocking` or to
    /// another task; see [`hold_after_timeout`](Self::hold_after_timeout).
    pub fn handler_timeout(mut self, timeout: Duration) -> Self {
        self.settings.handler_timeout = timeout;
        self
    }

    /// Sets whether an event stays claimed for one more [lease](Self::lease) after its handler has
    /// timed out. The default is `false`, which frees the event at once.
    ///
    /// Turn this on if the handler starts work that outlives the handler, so that a retry does not
    /// overlap that work.
    pub fn hold_after_timeout(mut self, holds: bool) -> Self {
        self.settings.holds_after_timeout = holds;
        self
    }

    /// Sets how long a response waits for retries when the store fails to record the handler's
    /// result.
    ///
    /// By default the response waits only for the first try, and the retries run in the background.
    /// Set a limit where the process is frozen after each response, as on [AWS
    /// Lambda](crate::manual::lambda), and keep the limit below the sender's timeout. The response
    /// has the handler's status whether or not a retry succeeds.
    pub fn await_store_retries(mut self, limit: Duration) -> Self {
        self.settings.retry_wait = limit;
        self
    }

    /// Sets how many verified deliveries may be in progress at once. Further deliveries get a 503.
    /// The default is 1,024, and the minimum is 1.
    ///
    /// One tenant may use the whole limit. While a tenant holds more than an even share, the other
    /// tenants still get their shares from a reserve. Up to twice this many deliveries can then be
    /// in progress.
    pub fn max_in_flight(mut self, deliveries: usize) -> Self {
        self.settings.max_in_flight = deliveries.max(1);
        self
    }

    /// Sets how many bytes the bodies of all deliveries in progress may hold together. Further
    /// deliveries get a 503. The default is 512 MiB.
    ///
    /// A delivery always passes this limit if no other delivery is in progress. Tenants share the
    /// limit as they share [`max_in_flight`](Self::max_in_flight), except that the reserve is a
    /// quarter of the limit.
    pub fn max_in_flight_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_in_flight_bytes = bytes;
        self
    }

    /// Sets the size of the largest body that is accepted, in bytes. The default is the scheme's
    /// limit, which is 4 MiB or more.
    pub fn body_limit(mut self, bytes: usize) -> Self {
        self.settings.body_limit = Some(bytes);
        self
    }

    /// Sets how long a request's body may take to arrive. The default is 30 s.
    pub fn read_timeout(mut self, timeout: Duration) -> Self {
        self.settings.read_timeout = timeout;
        self
    }

    /// Sets how many bytes all uploads may hold together. An upload is a body that is still
    /// arriving. The default is 64 MiB.
    ///
    /// When the budget is exceeded, the oldest upload gets a 503, so that stalled uploads cannot
    /// shut out a prompt one. However, half of the budget is kept for the oldest uploads that are
    /// still receiving data, so that some uploads always finish. An upload may always reach the
    /// [body limit](Self::body_limit) if there is no other upload.
    pub fn upload_budget(mut self, bytes: usize) -> Self {
        self.settings.upload_budget = bytes;
        self
    }

    /// Sets which event types reach the handler. Events of other types are answered with success
    /// and do not run. By default all types run.
    ///
    /// A `*` matches any text, as in `invoice.*`. If the sender puts an action in the body, as
    /// GitHub does, both `pull_request` and `pull_request.opened` match.
    ///
    /// Three kinds of delivery always run: a batch, a delivery with no type, and a delivery whose
    /// type is inside a form, such as a Slack command.
    pub fn event_types(mut self, types: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.event_types = Some(types.into_iter().map(Into::into).collect());
        self
    }

    /// Sets a function that chooses the dedup key (the idempotency key) for each delivery.
    ///
    /// Keys are still kept apart by sender, scope and tenant. If the function returns `None` or an
    /// empty string, the scheme's own keys are used.
    ///
    /// The function must read only signed data. Otherwise someone who replays a request could
    /// choose its key. For that reason, do not use this setting for a sender that [does not sign
    /// the whole body](crate::Scheme::not_covered).
    pub fn key(
        mut self,
        key: impl Fn(&Delivery) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.settings.key = Some(Box::new(key));
        self
    }

    /// Sets the HTTP status with which `outcome` is answered, in place of the default status or the
    /// scheme's.
    ///
    /// # Errors
    ///
    /// Returns an error if `status` would turn a failure into a 2xx, which would lose the event, or
    /// would turn a success into a failure.
    pub fn status(mut self, outcome: OutcomeKind, status: StatusCode) -> Result<Self, ConfigError> {
        outcome.check_status(status)?;
        self.settings.statuses.insert(0, (outcome, status));
        Ok(self)
    }

    /// Sets the HTTP client that [fetches a sender's public keys](crate::manual::keys).
    ///
    /// With the feature `fetch`, the default is an `HttpsFetcher`. Without that feature or a
    /// fetcher of your own, a request whose key is missing gets a 503.
    pub fn key_fetcher(mut self, fetcher: impl KeyFetcher) -> Self {
        self.key_source = Some(Source::new(fetcher));
        self
    }

    /// Sets whether the receiver confirms Amazon SNS subscriptions to your topic by itself.
    ///
    /// If `true`, a verified confirmation request is confirmed through the [key
    /// fetcher](Self::key_fetcher). The default is `false`, which passes the request to the handler
    /// like any other event.
    pub fn confirm_subscriptions(mut self, confirms: bool) -> Self {
        self.settings.confirms_subscriptions = confirms;
        self
    }

    /// Sets whether the receiver answers 200 to an unsigned `HEAD`, `GET` or `OPTIONS` request with
    /// no body. The default is `false`.
    ///
    /// Some senders check a URL with such a request before they save the URL. The handler does not
    /// run for these requests.
    pub fn answer_probes(mut self, answers: bool) -> Self {
        self.settings.answers_probes = answers;
        self
    }

    /// Sets a hook that is called with the token in Notion's first request, and with the tenant's
    /// id. The receiver then answers that request with 200.
    ///
    /// The request cannot be verified, because its token is the future secret. **Anyone can send
    /// such a request**, so do nothing with the token but show it to a person. The token is genuine
    /// if Notion's dashboard accepts it.
    pub fn on_verification_token(
        mut self,
        hook: impl Fn(&str, Option<&str>) + Send + Sync + 'static,
    ) -> Self {
        self.settings.on_verification_token = Some(Box::new(hook));
        self
    }

    /// Sets a hook that is called once for each request, when the request's [`Outcome`] is known.
    /// Keep the hook quick.
    pub fn on_outcome(mut self, hook: impl Fn(&Outcome) + Send + Sync + 'static) -> Self {
        self.settings.on_outcome = Some(Box::new(hook));
        self
    }

    /// Sets whether the receiver logs a [diagnosis](crate::diagnosis) of why a request was refused.
    /// The default is `false`.
    ///
    /// At most one diagnosis is logged in 10 s.
    pub fn diagnose_rejections(mut self, diagnoses: bool) -> Self {
        self.settings.diagnoses = diagnoses;
        self
    }

    #[cfg(feature = "testing")]
    pub(crate) fn replace_clock(mut self, clock: Clock) -> Self {
        self.settings.clock = clock;
        self
    }

    /// Builds a receiver that deduplicates events in `store`.
    ///
    /// Endpoints that share a sender and a store need different [scopes](Self::scope).
    pub fn build(self, store: impl DedupStore) -> Receiver {
        let mut claims = Claims::new(store, self.settings.lease);
        claims.retry_wait = self.settings.retry_wait;
        self.finish(Some(claims))
    }

    /// Builds a receiver with no store, which runs the handler for every genuine delivery,
    /// including duplicates.
    ///
    /// Use this for a handler that deduplicates by itself, as an inbox's handler does.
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
