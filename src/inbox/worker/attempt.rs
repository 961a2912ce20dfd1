//! One attempt at one event: run its handler under the row's lease, and choose the next transition.

use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;

use super::Settings;
use crate::handler::{HandlerError, Interruption, Lease, Timeout, call_in_task, run_leased};
use crate::inbox::backend::{PickedUp, Rows};
use crate::inbox::retry::MAX_JITTER;
use crate::inbox::stored::StoredDelivery;
use crate::inbox::transition;
use crate::inbox::transition::Transition;
use crate::storage::StoreError;

const LOG_TARGET: &str = "hookproof::inbox::attempt";
const MAX_ERROR_CHARS: usize = 2000;

/// Returns the delay of the retry, if one was scheduled.
pub(super) async fn run(settings: Arc<Settings>, owner: String, row: PickedUp) -> Option<Duration> {
    let (key, tries) = (row.delivery.key.clone(), row.counters.tries());
    let span = tracing::info_span!(target: LOG_TARGET, "inbox", key, attempt = tries);
    let lease = RowLease { settings: &settings, id: row.id, owner, key };
    let work = call_handler(settings.clone(), row.delivery);
    run_leased(&lease, work, |result| lease.conclude(tries, result)).instrument(span).await
}

async fn call_handler(settings: Arc<Settings>, stored: StoredDelivery) -> Result<(), HandlerError> {
    let delivery = stored.into_delivery().map_err(HandlerError::permanent)?;
    let timeout = settings.handler_timeout;
    match call_in_task(Timeout::FromStart(timeout), move || (settings.handler)(delivery)).await {
        Ok(result) => result,
        Err(Interruption::Panicked) => Err("the handler panicked".into()),
        Err(Interruption::TimedOut) => {
            Err(format!("the handler was stopped after {timeout:?}").into())
        }
    }
}

/// One worker's hold on one row.
struct RowLease<'a> {
    settings: &'a Settings,
    id: i64,
    owner: String,
    key: String,
}

impl RowLease<'_> {
    /// Returns the transition for the handler's result, and the delay of its retry.
    fn conclude(
        &self,
        tries: i64,
        result: Result<(), HandlerError>,
    ) -> (Transition, Option<Duration>) {
        let Err(error) = result else {
            tracing::info!(target: LOG_TARGET, "the event is finished");
            return (transition::finish(), None);
        };
        let retry = self.settings.retry.delay(tries, &error, fastrand::u32(..=MAX_JITTER));
        // PostgreSQL's text cannot hold a NUL.
        let error: String =
            error.to_string().replace('\0', "\\0").chars().take(MAX_ERROR_CHARS).collect();
        match retry {
            Some(retry_in) => {
                tracing::warn!(target: LOG_TARGET, error, ?retry_in, "the handler failed")
            }
            None => {
                tracing::error!(target: LOG_TARGET, error, "the handler failed, and the event is now dead")
            }
        }
        (transition::fail(&self.owner, error, retry), retry)
    }

    /// Returns whether the row met the transition's condition.
    async fn apply(&self, transition: Transition) -> Result<bool, StoreError> {
        Ok(self.settings.backend.apply(Rows::One(self.id), transition).await? > 0)
    }
}

impl Lease for RowLease<'_> {
    type Record = Transition;

    /// Enough to outlast a short outage. An event whose result is not recorded runs again.
    const RECORD_TRIES: u32 = 10;
    const RENEWAL_CAN_RECLAIM: bool = false;

    fn key(&self) -> &str {
        &self.key
    }

    fn length(&self) -> Duration {
        self.settings.lease
    }

    async fn renew(&self) -> Result<bool, StoreError> {
        self.apply(transition::renew(&self.owner, self.length())).await
    }

    async fn write(&self, transition: &Transition) -> Result<(), StoreError> {
        self.apply(transition.clone()).await.map(drop)
    }

    fn log_write_failure(&self, _: &Transition, error: &StoreError) {
        tracing::error!(
            target: LOG_TARGET,
            error = error.to_string(),
            "the attempt could not be recorded, so the event will run again"
        );
    }
}
