use std::fmt;

use http::StatusCode;

use crate::base::{ConfigError, ConfigErrorKind};

/// How a request to a receiver ended. Each kind has a default status, given here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OutcomeKind {
    /// The handler answered 2xx, or 101 to open a WebSocket. An empty 200 or 204 becomes this kind's status, 200.
    Handled,
    /// The event was finished before, or an inbox has it already. The status of `Handled`.
    Duplicate,
    /// The event's type is not one that the receiver wants. The status of `Handled`.
    Filtered,
    /// The receiver answered a handshake or a probe, with the status that the sender demands.
    Handshake,
    /// A handshake had the wrong token or an unusable challenge. 403.
    HandshakeRefused,
    /// The signature is missing, malformed, wrong or stale. 401.
    Unverified,
    /// The lookup knows no such tenant. 401, and to the caller the same as `Unverified`.
    UnknownTenant,
    /// The body is over the limit, or the request has too many headers. 413.
    TooLarge,
    /// The body did not arrive in time. 408.
    TooSlow,
    /// The body has a `Content-Encoding`. 415.
    UnsupportedEncoding,
    /// The connection broke while the body was read. 400.
    BodyInterrupted,
    /// Earlier middleware read the body and did not put it back. 500.
    BodyConsumed,
    /// The handler returned an error. 500, or the status of the handler's own response.
    HandlerFailed,
    /// The handler or the key function panicked. 500.
    HandlerPanicked,
    /// The handler was stopped at its timeout. 500.
    HandlerTimedOut,
    /// Another attempt at the same event is running, and may yet fail. 503.
    InProgress,
    /// The store or the inbox failed or did not answer. 503.
    StoreUnavailable,
    /// The tenant lookup failed or did not answer. 503.
    LookupUnavailable,
    /// Too many deliveries, or too many unverified bytes, are in flight. 503.
    AtCapacity,
    /// The receiver is shutting down. 503.
    Draining,
    /// The handler's `Routes` have no route for the event, and no fallback. The status of `Handled`.
    Unrouted,
    /// The handler returned `HandlerError::retry_after`. 503.
    Postponed,
    /// The key that the request names could not be fetched, or your own check could not decide. 503.
    VerificationUnavailable,
}

impl OutcomeKind {
    /// A fixed `snake_case` code, fit for a metric's label.
    pub fn as_str(self) -> &'static str {
        self.code_and_status().0
    }

    /// Whether the sender is told that it need not send this again.
    pub fn is_success(self) -> bool {
        self.default_status().is_success()
    }

    pub(crate) fn default_status(self) -> StatusCode {
        self.code_and_status().1
    }

    /// A 2xx for a failure would lose the event. An error for a success would have it resent for ever.
    pub(crate) fn check_status(self, status: StatusCode) -> Result<(), ConfigError> {
        let need = match self {
            Self::Handshake => "the status that the sender demands",
            _ if self.is_success() && !status.is_success() => "a 2xx status",
            _ if !self.is_success() && !status.is_client_error() && !status.is_server_error() => {
                "a 4xx or 5xx status, or the sender would not retry and the event would be lost"
            }
            _ => return Ok(()),
        };
        let message = format!("{self:?} cannot be answered with {status}; it needs {need}");
        Err(ConfigError::new(ConfigErrorKind::InvalidSetting, message))
    }

    fn code_and_status(self) -> (&'static str, StatusCode) {
        const FAILED: StatusCode = StatusCode::INTERNAL_SERVER_ERROR;
        const LATER: StatusCode = StatusCode::SERVICE_UNAVAILABLE;
        match self {
            Self::Handled => ("handled", StatusCode::OK),
            Self::Duplicate => ("duplicate", StatusCode::OK),
            Self::Filtered => ("filtered", StatusCode::OK),
            Self::Handshake => ("handshake", StatusCode::OK),
            Self::HandshakeRefused => ("handshake_refused", StatusCode::FORBIDDEN),
            Self::Unverified => ("unverified", StatusCode::UNAUTHORIZED),
            Self::UnknownTenant => ("unknown_tenant", StatusCode::UNAUTHORIZED),
            Self::TooLarge => ("too_large", StatusCode::PAYLOAD_TOO_LARGE),
            Self::TooSlow => ("too_slow", StatusCode::REQUEST_TIMEOUT),
            Self::UnsupportedEncoding => {
                ("unsupported_encoding", StatusCode::UNSUPPORTED_MEDIA_TYPE)
            }
            Self::BodyInterrupted => ("body_interrupted", StatusCode::BAD_REQUEST),
            Self::BodyConsumed => ("body_consumed", FAILED),
            Self::HandlerFailed => ("handler_failed", FAILED),
            Self::HandlerPanicked => ("handler_panicked", FAILED),
            Self::HandlerTimedOut => ("handler_timed_out", FAILED),
            Self::InProgress => ("in_progress", LATER),
            Self::StoreUnavailable => ("store_unavailable", LATER),
            Self::LookupUnavailable => ("lookup_unavailable", LATER),
            Self::AtCapacity => ("at_capacity", LATER),
            Self::Draining => ("draining", LATER),
            Self::Unrouted => ("unrouted", StatusCode::OK),
            Self::Postponed => ("postponed", LATER),
            Self::VerificationUnavailable => ("verification_unavailable", LATER),
        }
    }
}

impl fmt::Display for OutcomeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
