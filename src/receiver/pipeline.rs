//! The second half of the pipeline: claim, run, settle, and tell.

use std::pin::Pin;
use std::time::Instant;

use bytes::Bytes;
use http::{Response, StatusCode};
use http_body::Body;

use super::outcome::Ending;
use super::response::{Answer, own_response, status_for};
use super::{Head, Outcome, Receiver, Shared};
use crate::delivery::Delivery;
use crate::handler::{ClaimError, ClaimedKey, Interruption, Timeout, call, run_leased};
use crate::scheme::{OutcomeKind, Scheme};
use crate::verify::Verifier;

/// One request on its way, with what is known of it so far.
pub(crate) struct Visit<'a> {
    shared: &'a Shared,
    started: Instant,
    verifier: Option<Verifier>,
    tenant: Option<String>,
    delivery: Option<Delivery>,
}

impl Receiver {
    /// Verifies a request. An `Err` is the response, and the request is over.
    pub(crate) async fn admit(
        &self,
        head: Head<'_>,
        body: Pin<&mut impl Body>,
    ) -> Result<(Visit<'_>, Delivery), Response<Bytes>> {
        let (shared, started) = (&*self.0, Instant::now());
        let mut visit = Visit { shared, started, verifier: None, tenant: None, delivery: None };
        match visit.screen(head, body).await {
            Ok(delivery) => Ok((visit, delivery)),
            Err(ending) => Err(visit.end(ending)),
        }
    }
}

impl Visit<'_> {
    async fn screen(
        &mut self,
        head: Head<'_>,
        body: Pin<&mut impl Body>,
    ) -> Result<Delivery, Ending> {
        let shared = self.shared;
        let (verifier, tenant) = shared.verifiers.find(head).await?;
        self.tenant = tenant;
        let (verifier, tenant) = (self.verifier.insert(verifier), self.tenant.as_deref());
        let delivery = self.delivery.insert(shared.screen(verifier, tenant, head, body).await?);
        shared.select(verifier.scheme(), delivery)?;
        Ok(delivery.clone())
    }

    /// Runs `handler` if the event is this request's to run. An `Err` is the receiver's own response.
    ///
    /// The adapter must poll this to its end even if the sender hangs up.
    pub(crate) async fn run<A: Answer, F: Future<Output = A>>(
        &self,
        handler: impl FnOnce() -> F,
    ) -> Result<A, Response<Bytes>> {
        // Held until the outcome is told, so that `drain` waits for that too.
        let _pass = self.shared.gate.enter().map_err(|kind| self.end(kind.into()))?;
        let claimed = self.claim().await.map_err(|ending| self.end(ending))?;

        let work = call(Timeout::FromFirstWait(self.shared.settings.handler_timeout), handler);
        let conclude = |result: Result<A, Interruption>| {
            (result.as_ref().is_ok_and(|response| response.status().is_success()), result)
        };
        let result = match &claimed {
            Some(claimed) => run_leased(claimed, work, conclude).await,
            None => work.await,
        };
        result.map(|answer| self.pass_on(answer)).map_err(|interruption| {
            self.end(match interruption {
                Interruption::Panicked => OutcomeKind::HandlerPanicked.into(),
                Interruption::TimedOut => OutcomeKind::HandlerTimedOut.into(),
            })
        })
    }

    /// `None` if there is no store, or the delivery has no key.
    async fn claim(&self) -> Result<Option<ClaimedKey<'_>>, Ending> {
        let (Some(claims), Some(delivery)) = (&self.shared.claims, &self.delivery) else {
            return Ok(None);
        };
        let Some(key) = delivery.key() else { return Ok(None) };
        claims.claim(key, delivery.retention()).await.map(Some).map_err(|error| match error {
            ClaimError::Done => OutcomeKind::Duplicate.into(),
            ClaimError::Busy(left) => Ending::Busy(left),
            ClaimError::Store(error) => Ending::because(OutcomeKind::StoreUnavailable, error),
        })
    }

    fn pass_on<A: Answer>(&self, mut answer: A) -> A {
        let status = answer.status();
        if status.is_success() {
            if matches!(status, StatusCode::OK | StatusCode::NO_CONTENT) && answer.is_empty() {
                answer.set_status(self.status_for(OutcomeKind::Handled));
            }
            self.tell(OutcomeKind::Handled.into(), answer.status());
            return answer;
        }
        let Some(failure) = answer.failure() else {
            self.tell(OutcomeKind::HandlerFailed.into(), status);
            return answer;
        };
        let ending = Ending::Explained(failure.kind, failure.cause);
        if status == failure.kind.default_status() {
            answer.replace(self.end(ending));
        } else {
            self.tell(ending, status);
        }
        answer
    }

    fn end(&self, ending: Ending) -> Response<Bytes> {
        let kind = ending.kind();
        let own = |wait| own_response(kind, self.status_for(kind), self.scheme(), wait);
        let response = match &ending {
            Ending::Handshake(response) => Response::clone(response),
            Ending::Busy(left) => own(Some(*left)),
            _ => own(None),
        };
        self.tell(ending, response.status());
        response
    }

    fn tell(&self, ending: Ending, status: StatusCode) {
        let kind = ending.kind();
        let (cause, verify_error) = match ending {
            Ending::Explained(_, cause) => (Some(cause), None),
            Ending::Unverified(error) => (Some(error.to_string()), Some(error)),
            _ => (None, None),
        };
        let (scheme, delivery) = (self.scheme().cloned(), self.delivery.clone());
        let (scope, tenant) = (self.shared.settings.scope.clone(), self.tenant.clone());
        let elapsed = self.started.elapsed();
        Outcome { kind, status, scheme, scope, tenant, delivery, verify_error, cause, elapsed }
            .report(&self.shared.settings);
    }

    fn status_for(&self, kind: OutcomeKind) -> StatusCode {
        status_for(kind, &self.shared.settings, self.scheme())
    }

    fn scheme(&self) -> Option<&Scheme> {
        self.verifier.as_ref().map(Verifier::scheme)
    }
}
