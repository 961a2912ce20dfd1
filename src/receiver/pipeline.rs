//! The steps of one request: verify it, claim its event, run the handler and report the outcome.

use std::pin::{Pin, pin};
use std::time::Instant;

use bytes::Bytes;
use http::{Response, StatusCode};
use http_body::Body;

use super::outcome::Ending;
use super::response::{
    HandlerResponse, Label, empty_reply, is_success, standard_response, status_for,
};
use super::{Head, Receiver, RequestHeaders, Shared};
use crate::delivery::Delivery;
use crate::handler::{
    ClaimError, ClaimedKey, Interruption, Lease, Settlement, Timeout, call, run_leased,
};
use crate::scheme::{OutcomeKind, Scheme};
use crate::verify::Verifier;

/// What is known of one request so far.
pub(crate) struct RequestContext<'a> {
    pub(super) shared: &'a Shared,
    pub(super) started: Instant,
    verifier: Option<Verifier>,
    pub(super) tenant: Option<String>,
    pub(super) delivery: Option<Delivery>,
}

impl Receiver {
    /// Verifies a request. An `Err` is the response, and the request is over.
    pub(crate) async fn admit(
        &self,
        head: &Head<'_, impl RequestHeaders>,
        body: Pin<&mut impl Body>,
    ) -> Result<(RequestContext<'_>, Delivery), Response<Bytes>> {
        let mut context = RequestContext::new(&self.0);
        match context.verify(head, body).await {
            Ok(delivery) => Ok((context, delivery)),
            Err(ending) => Err(context.end(ending)),
        }
    }
}

impl<'a> RequestContext<'a> {
    fn new(shared: &'a Shared) -> Self {
        Self { shared, started: Instant::now(), verifier: None, tenant: None, delivery: None }
    }

    async fn verify(
        &mut self,
        head: &Head<'_, impl RequestHeaders>,
        body: Pin<&mut impl Body>,
    ) -> Result<Delivery, Ending> {
        let shared = self.shared;
        let (verifier, tenant) = shared.verifiers.find(head, &shared.lookup_places).await?;
        self.tenant = tenant;
        let (verifier, tenant) = (self.verifier.insert(verifier), self.tenant.as_deref());
        let delivery =
            self.delivery.insert(shared.read_and_verify(verifier, tenant, head, body).await?);
        if let Err(ending) = shared.filter_and_rekey(verifier.scheme(), delivery) {
            if ending.kind() == OutcomeKind::Filtered
                && verifier.scheme().description().has_one_use_signatures()
            {
                Box::pin(use_up_signature(shared, delivery)).await;
            }
            return Err(ending);
        }
        Ok(delivery.clone())
    }

    /// Runs `handler`, unless the event is finished or running elsewhere. An `Err` is a response that
    /// the receiver made itself.
    ///
    /// The adapter must poll this to its end even if the sender hangs up.
    pub(crate) async fn run<R: HandlerResponse, F: Future<Output = R>>(
        &self,
        handler: impl FnOnce() -> F,
    ) -> Result<R, Response<Bytes>> {
        let bytes = self.delivery.as_ref().map_or(0, |delivery| delivery.body().len());
        // Held until the outcome is reported, so that `drain` waits for that too.
        let permit = self.shared.in_flight.enter(self.tenant.as_deref(), bytes);
        let _permit = permit.map_err(|kind| self.end(kind.into()))?;
        let claimed = self.claim().await.map_err(|ending| self.end(ending))?;

        // Pinned here, so that each future which it passes through need not hold a copy of it.
        let work =
            pin!(call(Timeout::FromFirstWait(self.shared.settings.handler_timeout), handler));
        let conclude = |result: Result<R, Interruption>| {
            let settlement = match &result {
                Ok(response) => Settlement::of(is_success(response.status())),
                Err(Interruption::TimedOut) if self.shared.settings.holds_after_timeout => {
                    Settlement::Hold
                }
                Err(_) => Settlement::Release,
            };
            (settlement, result)
        };
        let mut result = match &claimed {
            Some(claimed) => run_leased(claimed, work, conclude).await,
            None => work.await,
        };
        if let Ok(response) = &mut result {
            self.finish_response(response);
        }
        result.map_err(|interruption| {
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
        let keys = delivery.0.keys();
        let Some(key) = keys.first() else { return Ok(None) };
        let claimed = match (claims.claim(key, delivery.retention()).await, keys.second()) {
            (Ok(claimed), Some(retry_key)) => Box::pin(claimed.and_claim(retry_key)).await,
            (claimed, _) => claimed,
        };
        claimed.map(Some).map_err(|error| match error {
            ClaimError::Done => OutcomeKind::Duplicate.into(),
            ClaimError::Busy(left) => Ending::Busy(left),
            ClaimError::Store(error) => Ending::with_cause(OutcomeKind::StoreUnavailable, error),
        })
    }

    /// Reports the handler's response, and gives it the status that the sender needs.
    fn finish_response(&self, response: &mut impl HandlerResponse) {
        let status = response.status();
        if is_success(status) {
            let kind = match self.delivery.as_ref().map(|delivery| &delivery.0.notes) {
                Some(notes) if notes.is_duplicate() => OutcomeKind::Duplicate,
                Some(notes) if notes.is_unrouted() => OutcomeKind::Unrouted,
                _ => OutcomeKind::Handled,
            };
            if matches!(status, StatusCode::OK | StatusCode::NO_CONTENT) {
                self.adjust_if_empty(response, self.status_for(kind));
            }
            return self.report_outcome(&kind.into(), response.status());
        }
        let Some(failure) = response.failure() else {
            return self.report_outcome(&OutcomeKind::HandlerFailed.into(), status);
        };
        let ending = Ending::Failed(failure);
        if status == ending.kind().default_status() {
            response.replace(self.end(ending));
        } else {
            self.report_outcome(&ending, status);
        }
    }

    fn adjust_if_empty(&self, response: &mut impl HandlerResponse, wanted: StatusCode) {
        let keeps_no_content =
            self.scheme().is_some_and(|scheme| scheme.description().reply.keeps_no_content);
        let status =
            if keeps_no_content && wanted == StatusCode::OK { response.status() } else { wanted };
        let reply = empty_reply(status, self.scheme());
        // Asking a framework's body for its size takes several calls, so that comes last.
        if (status != response.status() || reply.is_some()) && response.is_empty() {
            response.set_status(status);
            if let Some((content_type, body)) = reply {
                response.fill(content_type, body);
            }
        }
    }

    /// What chooses the content type of a handler's response, if the sender needs one and the handler
    /// may have left that to its framework.
    pub(crate) fn labeller<'r>(
        &self,
        status: u16,
        content_type: impl FnOnce() -> Option<&'r [u8]>,
    ) -> Option<Label> {
        let labeller = self.scheme()?.description().reply.labeller.filter(|_| status == 200)?;
        let given = content_type();
        let is_default =
            |name: &[u8]| name.starts_with(b"text/plain") || name == b"application/octet-stream";
        let has_type = given.is_some();
        given.is_none_or(is_default).then_some(Label { labeller, has_type })
    }

    /// Ends the request with a response of the receiver's own.
    fn end(&self, ending: Ending) -> Response<Bytes> {
        let kind = ending.kind();
        let standard = |wait| standard_response(kind, self.status_for(kind), self.scheme(), wait);
        let response = match &ending {
            Ending::Handshake(response) => Response::clone(response),
            Ending::Busy(left) => standard(Some(*left)),
            Ending::Failed(failure) => standard(failure.wait),
            _ => standard(None),
        };
        self.report_outcome(&ending, response.status());
        response
    }

    fn status_for(&self, kind: OutcomeKind) -> StatusCode {
        status_for(kind, &self.shared.settings, self.scheme())
    }

    pub(super) fn scheme(&self) -> Option<&Scheme> {
        self.verifier.as_ref().map(Verifier::scheme)
    }
}

/// Otherwise the signature of an unwanted event could be replayed with a body of a wanted type.
async fn use_up_signature(shared: &Shared, delivery: &Delivery) {
    if let Some((claims, key)) = shared.claims.as_ref().zip(delivery.key())
        && let Ok(claimed) = claims.claim(key, delivery.retention()).await
    {
        claimed.record(Settlement::Complete).await;
    }
}
