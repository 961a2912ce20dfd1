use std::error::Error;
use std::fmt;
use std::time::Duration;

use crate::delivery::Key;
use crate::scheme::OutcomeKind;
use crate::storage::{StoreError, StoreErrorKind};

type BoxError = Box<dyn Error + Send + Sync>;

/// The error that a webhook handler returns. `?` converts any error, `String` or `&str` into a
/// `HandlerError`.
///
/// The sender gets a 500, or a 503 if a store is the cause, so that the sender retries. The error's
/// message is logged, and is never sent. Return this type instead of `Err(String)`, which axum
/// answers with 200.
///
/// `HandlerError` does not implement [`Error`], because it could not then be converted from every
/// `Error`. Use [`into_inner`](Self::into_inner) where you need an `Error`.
///
/// Requires the feature `receiver`.
///
/// # Examples
///
/// ```
/// use hookproof::{Delivery, HandlerError};
/// # async fn save(_: &serde_json::Value) -> std::io::Result<()> {
/// #     Err(std::io::ErrorKind::StorageFull.into())
/// # }
///
/// async fn on_event(delivery: Delivery) -> Result<(), HandlerError> {
///     // No retry can fix a body that is not JSON.
///     let event: serde_json::Value = delivery.json().map_err(HandlerError::permanent)?;
///     // Any other failure is worth a retry.
///     save(&event).await?;
///     Ok(())
/// }
/// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
/// # use hookproof::HandlerErrorKind::{Failed, Permanent};
/// # let stripe = hookproof::testing::TestSender::new(hookproof::senders::stripe());
/// # let event = hookproof::testing::samples::for_scheme(&hookproof::senders::stripe());
/// # assert_eq!(on_event(stripe.delivery(&event)).await.unwrap_err().kind(), Failed);
/// # let text = hookproof::testing::Sample::bytes("text");
/// # assert_eq!(on_event(stripe.delivery(&text)).await.unwrap_err().kind(), Permanent);
/// # Ok(()) }
/// ```
pub struct HandlerError {
    kind: HandlerErrorKind,
    error: BoxError,
    /// How long a retry would go on failing in the same way.
    pub(crate) wait: Duration,
}

/// The kinds of [`HandlerError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HandlerErrorKind {
    /// The work failed, and is worth a retry.
    Failed,
    /// No retry can fix the failure. [`HandlerError::permanent`] creates this kind.
    Permanent,
    /// [`Once`](crate::dedup::Once) found that another attempt holds the key.
    InProgress,
    /// A store or an inbox failed. Every [`StoreError`] converts into this kind.
    StoreUnavailable,
    /// The handler asked to be run again later. [`HandlerError::retry_after`] creates this kind.
    Postponed,
    /// [`Routes`](crate::Routes) have no route for the event. This is no failure: a receiver
    /// acknowledges the event, and a worker keeps it for a replay. Neither counts it as finished.
    Unrouted,
}

/// Why [`Routes`](crate::Routes) ran no handler.
#[derive(Debug, thiserror::Error)]
pub(super) enum NoRoute {
    #[error("no route matches this event's type")]
    ForType,
    #[error("no route is for this event's sender")]
    ForSender,
}

impl HandlerError {
    /// Creates a handler error from `error`, exactly as `?` does.
    pub fn new(error: impl Into<BoxError>) -> Self {
        Self::from(error)
    }

    /// Creates an error for a failure that no retry can fix.
    ///
    /// An inbox's worker makes the event a dead letter at once. A receiver has nowhere to keep the
    /// event, so it answers 500 as for any other failure.
    pub fn permanent(error: impl Into<BoxError>) -> Self {
        Self { kind: HandlerErrorKind::Permanent, error: error.into(), wait: Duration::ZERO }
    }

    /// Creates an error that postpones the event, which is to be run again after `delay`.
    ///
    /// A receiver answers 503, with `delay` in the `Retry-After` header.
    ///
    /// In an inbox, a postponement spends no attempt, and later events with the same order key go
    /// ahead. The event becomes a dead letter once its handler has postponed it for one
    /// retention time in all.
    ///
    /// # Examples
    ///
    /// ```
    /// use std::time::Duration;
    /// use hookproof::{Delivery, HandlerError};
    /// # fn customer_exists(_: &Delivery) -> bool { false }
    ///
    /// async fn on_invoice(delivery: Delivery) -> Result<(), HandlerError> {
    ///     if !customer_exists(&delivery) {
    ///         return Err(HandlerError::retry_after(Duration::from_secs(30)));
    ///     }
    ///     Ok(())
    /// }
    /// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
    /// # let stripe = hookproof::testing::TestSender::new(hookproof::senders::stripe());
    /// # let event = hookproof::testing::samples::for_scheme(&hookproof::senders::stripe());
    /// # let store = hookproof::dedup::MemoryStore::new();
    /// # let receiver = hookproof::Receiver::builder(stripe.verifier()).scope("billing").build(store);
    /// # let response = stripe.send(&receiver.service(on_invoice), "/", &event).await;
    /// # assert_eq!(response.status(), 503);
    /// # assert_eq!(response.headers()["retry-after"], "30");
    /// # Ok(()) }
    /// ```
    pub fn retry_after(delay: Duration) -> Self {
        let error = format!("the handler asked for a retry after {delay:?}").into();
        Self { kind: HandlerErrorKind::Postponed, error, wait: delay }
    }

    pub(super) fn unrouted(reason: NoRoute) -> Self {
        Self { kind: HandlerErrorKind::Unrouted, error: reason.into(), wait: Duration::ZERO }
    }

    /// Whether the event belongs to another worker, because no route is for its sender.
    #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
    pub(crate) fn is_for_other_sender(&self) -> bool {
        matches!(self.error.downcast_ref(), Some(NoRoute::ForSender))
    }

    pub(crate) fn in_progress(key: &Key, lease_left: Duration) -> Self {
        let error = format!("another attempt is running {key}; try again later").into();
        Self { kind: HandlerErrorKind::InProgress, error, wait: lease_left }
    }

    /// For an adapter that can call its handler only once for each request.
    pub(crate) fn more_items() -> Self {
        let error = "the batch has another item, which runs when the sender retries".into();
        Self { kind: HandlerErrorKind::Postponed, error, wait: Duration::from_secs(1) }
    }

    /// How a request ends whose handler returns this.
    pub(crate) fn outcome(&self) -> OutcomeKind {
        match (self.kind, self.error.downcast_ref().map(StoreError::kind)) {
            (HandlerErrorKind::Failed | HandlerErrorKind::Permanent, _) => {
                OutcomeKind::HandlerFailed
            }
            (HandlerErrorKind::InProgress, _) => OutcomeKind::InProgress,
            (HandlerErrorKind::Postponed, _) => OutcomeKind::Postponed,
            (HandlerErrorKind::Unrouted, _) => OutcomeKind::Unrouted,
            (_, Some(StoreErrorKind::SignatureReused)) => OutcomeKind::Unverified,
            (_, Some(StoreErrorKind::TooOld)) => OutcomeKind::TooOld,
            (HandlerErrorKind::StoreUnavailable, _) => OutcomeKind::StoreUnavailable,
        }
    }

    /// Returns the kind of failure, for code to match on.
    pub fn kind(&self) -> HandlerErrorKind {
        self.kind
    }

    /// Returns the underlying error, to pass on where an [`Error`] is needed.
    pub fn into_inner(self) -> BoxError {
        self.error
    }
}

impl<E: Into<BoxError>> From<E> for HandlerError {
    fn from(error: E) -> Self {
        let error = error.into();
        let kind = if error.is::<StoreError>() {
            HandlerErrorKind::StoreUnavailable
        } else {
            HandlerErrorKind::Failed
        };
        Self { kind, error, wait: Duration::ZERO }
    }
}

/// Writes the error's message, followed by the messages of its sources.
impl fmt::Display for HandlerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.error)?;
        std::iter::successors(self.error.source(), |&source| source.source())
            .try_for_each(|source| write!(f, ": {source}"))
    }
}

impl fmt::Debug for HandlerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HandlerError")
            .field("kind", &self.kind)
            .field("message", &self.to_string())
            .field("wait", &self.wait)
            .finish()
    }
}
