//! Tells the log, the metrics and the outcome hook how a request ended. Only what one of them reads is worked out.

use std::cell::LazyCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use http::StatusCode;

use super::outcome::{Ending, Outcome};
use super::pipeline::RequestContext;
use crate::handler::shorten;
use crate::scheme::{OutcomeKind, Scheme};

impl RequestContext<'_> {
    /// Text fields are recorded as strings, which subscribers quote and escape.
    pub(super) fn report_outcome(&self, ending: &Ending, status: StatusCode) {
        let (kind, settings) = (ending.kind(), &self.shared.settings);
        let (cause, elapsed) =
            (LazyCell::new(|| ending.cause()), LazyCell::new(|| self.started.elapsed()));
        let record = self.delivery.as_ref().map(|delivery| &*delivery.0);
        macro_rules! log {
            ($level:ident) => {
                tracing::$level!(
                    outcome = kind.as_str(),
                    status = status.as_u16(),
                    sender = self.scheme().map(Scheme::name),
                    scope = shorten(&settings.scope),
                    tenant = self.tenant.as_deref().map(shorten),
                    event_id = record.and_then(|record| record.event_id()).map(shorten),
                    event_type = record.and_then(|record| record.event_type()).map(shorten),
                    cause = cause.as_deref(),
                    elapsed = ?*elapsed,
                    "webhook",
                )
            };
        }
        match kind {
            kind if kind.is_success() => log!(info),
            OutcomeKind::InProgress | OutcomeKind::Draining | OutcomeKind::Postponed => log!(info),
            kind if kind.default_status().is_client_error() => log!(warn),
            _ => log!(error),
        }
        self.note_health(kind, status, || *elapsed);
        #[cfg(feature = "metrics")]
        self.count(kind, *elapsed);
        let Some(hook) = &settings.on_outcome else { return };
        let outcome = Outcome {
            kind,
            status,
            scheme: self.scheme().cloned(),
            scope: settings.scope.clone(),
            tenant: self.tenant.clone(),
            delivery: self.delivery.clone(),
            verify_error: if let Ending::Unverified(error) = ending {
                Some(error.clone())
            } else {
                None
            },
            cause: cause.as_deref().map(str::to_owned),
            elapsed: *elapsed,
        };
        if catch_unwind(AssertUnwindSafe(|| hook(&outcome))).is_err() {
            tracing::error!("the outcome hook panicked");
        }
    }

    /// No label comes from the request, so a stranger cannot add a series.
    #[cfg(feature = "metrics")]
    fn count(&self, kind: OutcomeKind, elapsed: std::time::Duration) {
        let labels = [
            metrics::Label::new("sender", self.scheme().map_or("", Scheme::name).to_owned()),
            metrics::Label::new("scope", self.shared.settings.scope.clone()),
            metrics::Label::new("outcome", kind.as_str()),
        ];
        metrics::counter!("hookproof_requests_total", labels.iter()).increment(1);
        metrics::histogram!("hookproof_request_duration_seconds", labels.iter()).record(elapsed);
    }
}

/// Starts the counters that alerts watch at 0, because Prometheus sees no increase in a series that starts at 1.
#[cfg(feature = "metrics")]
pub(super) fn start_counters(scheme: &Scheme, scope: &str) {
    use OutcomeKind::*;
    let failures = [HandlerFailed, HandlerPanicked, HandlerTimedOut, StoreUnavailable, AtCapacity];
    for kind in failures.into_iter().chain([Unverified, Unrouted, TooLarge, TooOld]) {
        let labels = [("sender", scheme.name()), ("scope", scope), ("outcome", kind.as_str())];
        let labels = labels.map(|(name, value)| (name, value.to_owned()));
        metrics::counter!("hookproof_requests_total", &labels).increment(0);
    }
}
