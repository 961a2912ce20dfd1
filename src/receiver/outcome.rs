//! How a request ended.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Response, StatusCode};

use super::Failure;
use crate::delivery::Delivery;
use crate::scheme::{OutcomeKind, Scheme};
use crate::verify::VerifyError;

/// How a request ended, with what the response or the log needs to know of it.
pub(super) enum Ending {
    Plain(OutcomeKind),
    WithCause(OutcomeKind, String),
    Unverified(VerifyError),
    Busy(Duration),
    Failed(Failure),
    Handshake(Box<Response<Bytes>>),
}

impl Ending {
    pub(super) fn with_cause(kind: OutcomeKind, cause: impl ToString) -> Self {
        Self::WithCause(kind, cause.to_string())
    }

    pub(super) fn kind(&self) -> OutcomeKind {
        match self {
            Self::Plain(kind) | Self::WithCause(kind, _) => *kind,
            Self::Unverified(_) => OutcomeKind::Unverified,
            Self::Failed(failure) => failure.kind,
            Self::Busy(_) => OutcomeKind::InProgress,
            Self::Handshake(_) => OutcomeKind::Handshake,
        }
    }

    pub(super) fn cause(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::WithCause(_, cause) | Self::Failed(Failure { cause, .. }) => Some(cause.into()),
            Self::Unverified(error) => Some(error.to_string().into()),
            _ => None,
        }
    }
}

impl From<OutcomeKind> for Ending {
    fn from(kind: OutcomeKind) -> Self {
        Self::Plain(kind)
    }
}

/// What [`on_outcome`](crate::ReceiverBuilder::on_outcome) is told of one request.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(super) kind: OutcomeKind,
    pub(super) status: StatusCode,
    pub(super) scheme: Option<Scheme>,
    pub(super) scope: Arc<str>,
    pub(super) tenant: Option<String>,
    pub(super) delivery: Option<Delivery>,
    pub(super) verify_error: Option<VerifyError>,
    pub(super) cause: Option<String>,
    pub(super) elapsed: Duration,
}

impl Outcome {
    /// How the request ended.
    pub fn kind(&self) -> OutcomeKind {
        self.kind
    }

    /// The status of the answer, whether or not the sender was still there to get it.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The scheme's name, unless the request ended before its verifier was known.
    pub fn sender(&self) -> Option<&str> {
        self.scheme.as_ref().map(Scheme::name)
    }

    /// The receiver's scope.
    pub fn scope(&self) -> &str {
        &self.scope
    }

    /// The id of the tenant that the lookup found, even if the request was then refused.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// The delivery, if the request was a verified event.
    pub fn delivery(&self) -> Option<&Delivery> {
        self.delivery.as_ref()
    }

    /// Why the request was [`Unverified`](OutcomeKind::Unverified).
    pub fn verify_error(&self) -> Option<&VerifyError> {
        self.verify_error.as_ref()
    }

    /// The cause in words, where there is more to say than the kind: a handler's error, for one.
    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// The time from the request's head to its outcome.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}
