//! What all parts of one worker share.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::watch;

use super::outcome::Hooks;
use super::retry::RetryPolicy;
use super::rules::Rules;
use crate::base::lock;
use crate::delivery::Delivery;
use crate::handler::{HandlerError, shutdown_patience};
use crate::inbox::event::Event;
use crate::inbox::filter::Filter;
use crate::inbox::keys::Vault;
use crate::inbox::tables::{Grain, Tables};
use crate::storage::{StoreError, within};

/// The longest time between two looks at the tables. It makes up for a lost wakeup, and finds the
/// leases that other workers have taken since the last look.
pub(super) const POLL_INTERVAL: Duration = Duration::from_secs(5);
pub(super) const ERROR_PAUSE: Duration = Duration::from_millis(250);

type Results = BoxFuture<'static, Vec<Result<(), HandlerError>>>;
pub(super) type Handler = Box<dyn Fn(Vec<Delivery>) -> Results + Send + Sync>;

pub(super) struct Settings {
    pub(super) tables: Arc<dyn Tables>,
    pub(super) vault: Arc<Vault>,
    pub(super) handler: Handler,
    pub(super) consumer: Arc<str>,
    /// How many calls of the handler run at once.
    pub(super) concurrency: usize,
    pub(super) batch_size: usize,
    pub(super) max_wait: Duration,
    pub(super) concurrency_per_tenant: Option<usize>,
    pub(super) only: Filter,
    /// The senders for which the handler has turned out to have no route at all.
    pub(super) other_senders: Mutex<HashSet<String>>,
    /// The dispatcher's, for the scout.
    pub(super) rules: Mutex<Arc<Rules>>,
    pub(super) lease: Duration,
    pub(super) handler_timeout: Duration,
    pub(super) retry: RetryPolicy,
    pub(super) idle_poll_interval: Option<Duration>,
    pub(super) hooks: Hooks,
    pub(super) phase: watch::Sender<Phase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Working,
    /// No more events are started.
    Stopping,
    /// The running handlers are stopped too.
    Interrupting,
}

impl Settings {
    pub(super) async fn reaches(&self, phase: Phase) {
        _ = self.phase.subscribe().wait_for(|current| *current >= phase).await;
    }

    /// Gives up on `call` once the worker has been stopping for too long.
    pub(super) async fn unless_stopping<T>(
        &self,
        call: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let mut call = std::pin::pin!(call);
        tokio::select! {
            biased;
            result = &mut call => result,
            () = self.reaches(Phase::Stopping) => within(shutdown_patience(self.lease), call).await,
        }
    }

    pub(super) fn stop(&self) {
        self.phase.send_modify(|phase| *phase = Phase::Stopping.max(*phase));
    }

    pub(super) fn is_stopping(&self) -> bool {
        *self.phase.borrow() >= Phase::Stopping
    }

    /// Whether `event` is for this worker.
    pub(super) fn takes(&self, event: &Event) -> bool {
        self.only.selects(event) && !lock(&self.other_senders).contains(&event.sender)
    }

    /// The worker takes either all jobs of such a queue or none.
    pub(super) fn grain(&self) -> Grain {
        match &self.only.event_type {
            _ if self.only.selects_single_events() => Grain::Event,
            Some(_) => Grain::Type,
            None => Grain::Tenant,
        }
    }
}
