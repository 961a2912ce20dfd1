//! The one pipeline that every adapter drives: apply the limits, verify, claim the event, run the
//! handler, record its result and choose the status.

mod builder;
mod diagnosis;
mod handshake;
mod in_flight;
mod keys;
mod outcome;
mod pipeline;
mod report;
mod request_head;
mod response;
mod tenant;
mod upload;
mod verification;

use std::fmt;
use std::sync::Arc;

pub use builder::ReceiverBuilder;
use builder::Settings;
use in_flight::{InFlight, Load};
pub use outcome::Outcome;
pub use request_head::RequestHead;
pub(crate) use request_head::{Head, RequestHeaders};
pub(crate) use response::Failure;
#[cfg(any(feature = "actix", feature = "tower"))]
pub(crate) use response::{HandlerResponse, Label};
pub use tenant::Tenant;
use tenant::Verifiers;
use tokio::sync::Semaphore;
use upload::Uploads;

use crate::base::ConfigError;
use crate::dedup::DedupStore;
use crate::handler::{Claims, HandlerError};
use crate::verify::Verifier;

/// Takes a delivery from its signature, through dedup and your handler, to the right status.
///
/// Mount it with `layer` (axum, tower), `middleware` (actix-web) or `service` (hyper); see
/// [the frameworks guide](crate::manual::frameworks). Clones share their store, limits and secrets.
/// It needs a tokio runtime with timers. Any framework or store feature brings it.
#[derive(Clone)]
pub struct Receiver(Arc<Shared>);

struct Shared {
    verifiers: Verifiers,
    settings: Settings,
    claims: Option<Claims>,
    in_flight: InFlight,
    lookup_places: Semaphore,
    uploads: Uploads,
    keys: keys::Keys,
    diagnosis_limiter: Option<diagnosis::DiagnosisLimiter>,
}

impl Receiver {
    /// A receiver with the default settings and no scope.
    ///
    /// Endpoints that share a sender and a store need different [scopes](ReceiverBuilder::scope).
    pub fn new(verifier: Verifier, store: impl DedupStore) -> Self {
        Self::builder(verifier).build(store)
    }

    /// Starts a receiver with other settings.
    pub fn builder(verifier: Verifier) -> ReceiverBuilder {
        ReceiverBuilder::new(Verifiers::Fixed(verifier.into()))
    }

    /// Starts a receiver that asks `lookup` for each request's [`Tenant`].
    ///
    /// `Ok(None)` is answered like a bad signature, with 401. An error, or no answer within 2 s, is
    /// a 503. The lookup runs before anything is verified, so keep it cheap. At most
    /// [`max_in_flight`](ReceiverBuilder::max_in_flight) lookups run at a time.
    ///
    /// ```
    /// use hookproof::{Receiver, Tenant, Verifier, senders};
    /// # async fn find_account(_: &str) -> std::io::Result<Option<(u64, String)>> { Ok(None) }
    ///
    /// let builder = Receiver::per_tenant(|request| async move {
    ///     let Some((id, secret)) = find_account(&request.last_path_segment()).await? else {
    ///         return Ok(None);
    ///     };
    ///     Ok(Some(Tenant::new(id.to_string(), Verifier::new(senders::dosya(), secret)?)))
    /// });
    /// ```
    pub fn per_tenant<F>(
        lookup: impl Fn(RequestHead) -> F + Send + Sync + 'static,
    ) -> ReceiverBuilder
    where
        F: Future<Output = Result<Option<Tenant>, HandlerError>> + Send + 'static,
    {
        ReceiverBuilder::new(Verifiers::PerTenant(Box::new(move |head| Box::pin(lookup(head)))))
    }

    /// Replaces the verifier, and so the secrets, for requests that arrive from now on.
    ///
    /// # Errors
    /// This receiver is [per tenant](Self::per_tenant), so its lookup supplies the verifiers.
    pub fn replace_verifier(&self, verifier: Verifier) -> Result<(), ConfigError> {
        self.0.verifiers.replace(verifier)
    }

    /// Answers new deliveries with 503 from now on, and waits until the running ones are settled.
    ///
    /// Call it before the process ends: a server's own graceful shutdown does not wait for a handler
    /// whose sender has hung up. If the store is away, this also waits for the retries that record
    /// results: for one lease, but at least 5 s and at most 25 s.
    pub async fn drain(&self) {
        self.0.in_flight.drain().await;
        if let Some(claims) = &self.0.claims {
            claims.drain().await;
        }
    }
}

impl fmt::Debug for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").field("scope", &self.0.settings.scope).finish_non_exhaustive()
    }
}
