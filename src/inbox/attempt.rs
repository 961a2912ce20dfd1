//! One attempt at one event: run it under its lease, then record how it went.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tracing::Instrument;

use super::backend::{Backend, Lease, Taken};
use super::stored::Stored;
use crate::delivery::Delivery;
use crate::handler;
use crate::handler::{
    HandlerError, HandlerErrorKind, Interruption, Timeout, call_in_task, run_leased,
};
use crate::storage::StoreError;

pub(super) const DEFAULT_MAX_ATTEMPTS: i64 = 20;
const MAX_ERROR_CHARS: usize = 2000;

pub(super) type Handler =
    Box<dyn Fn(Delivery) -> BoxFuture<'static, Result<(), HandlerError>> + Send + Sync>;

pub(super) struct Plan {
    pub(super) backend: Arc<dyn Backend>,
    pub(super) handler: Handler,
    pub(super) lease: Duration,
    pub(super) handler_timeout: Duration,
    pub(super) max_attempts: i64,
    pub(super) first_backoff: Duration,
    pub(super) max_backoff: Duration,
}

struct RowLease<'a> {
    plan: &'a Plan,
    row: Lease,
    key: &'a str,
}

impl handler::Lease for RowLease<'_> {
    type Record = Result<(), (String, Option<Duration>)>;

    const RECORD_TRIES: u32 = 10;
    const RENEWAL_CAN_RECLAIM: bool = false;

    fn key(&self) -> &str {
        self.key
    }

    fn length(&self) -> Duration {
        self.plan.lease
    }

    async fn renew(&self) -> Result<bool, StoreError> {
        self.plan.backend.renew(self.row.clone(), self.plan.lease).await
    }

    async fn write(&self, record: &Self::Record) -> Result<(), StoreError> {
        match record.clone() {
            Ok(()) => self.plan.backend.finish(self.row.id).await,
            Err((error, retry)) => self.plan.backend.fail(self.row.clone(), error, retry).await,
        }
    }

    fn log_write_failure(&self, _: &Self::Record, error: &StoreError) {
        tracing::error!(
            error = error.to_string(),
            "the attempt could not be recorded, so the event will run again"
        );
    }
}

impl Plan {
    /// Returns the delay of the retry, if one was scheduled.
    pub(super) async fn attempt(self: Arc<Self>, row: Lease, taken: Taken) -> Option<Duration> {
        let Taken { tries, stored, .. } = taken;
        let key = stored.key.clone();
        let span = tracing::info_span!("inbox", key, attempt = tries);
        let lease = RowLease { plan: &self, row, key: &key };
        let conclude = |result: Result<(), HandlerError>| {
            let record = result
                .inspect(|()| tracing::info!("the event is finished"))
                .map_err(|error| self.failure(tries, &error));
            let retry = record.as_ref().err().and_then(|failure| failure.1);
            (record, retry)
        };
        run_leased(&lease, self.clone().run_handler(stored), conclude).instrument(span).await
    }

    async fn run_handler(self: Arc<Self>, stored: Stored) -> Result<(), HandlerError> {
        let delivery = stored.into_delivery().map_err(HandlerError::permanent)?;
        let timeout = self.handler_timeout;
        match call_in_task(Timeout::FromStart(timeout), move || (self.handler)(delivery)).await {
            Ok(result) => result,
            Err(Interruption::Panicked) => Err("the handler panicked".into()),
            Err(Interruption::TimedOut) => {
                Err(format!("the handler was stopped after {timeout:?}").into())
            }
        }
    }

    fn failure(&self, tries: i64, error: &HandlerError) -> (String, Option<Duration>) {
        let max_attempts = match error.kind() {
            HandlerErrorKind::Permanent => 0,
            HandlerErrorKind::InProgress => self.max_attempts.max(DEFAULT_MAX_ATTEMPTS),
            _ => self.max_attempts,
        };
        let retry = (tries < max_attempts).then(|| self.backoff(tries).max(error.wait));
        let error: String =
            error.to_string().replace('\0', "\\0").chars().take(MAX_ERROR_CHARS).collect();
        match retry {
            Some(retry_in) => tracing::warn!(error, ?retry_in, "the handler failed"),
            None => tracing::error!(error, "the handler failed, and the event is now dead"),
        }
        (error, retry)
    }

    fn backoff(&self, tries: i64) -> Duration {
        let doublings = (tries - 1).try_into().unwrap_or(u32::MAX);
        let full = self.first_backoff.saturating_mul(2_u32.saturating_pow(doublings));
        let half = full.min(self.max_backoff) / 2;
        half + half / 1000 * fastrand::u32(..=1000)
    }
}
