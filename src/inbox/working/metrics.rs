//! What a worker reports to the `metrics` crate.

use std::collections::HashSet;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::outcome::AttemptOutcome;
use super::outcome::AttemptOutcomeKind::{self as Kind, *};
use super::settings::POLL_INTERVAL;
use crate::delivery::Delivery;
use crate::inbox::operating::measure_backlog;
use crate::inbox::tables::Tables;
use crate::storage::within;

/// The pause after measuring the backlog, as a multiple of the time that it took.
const PAUSE_FACTOR: u32 = 50;
const MAX_PAUSE: Duration = Duration::from_secs(30);
const KINDS: [Kind; 7] = [Handled, Unrouted, Failed, Postponed, Dead, Interrupted, Discarded];

/// Each starts at 0 as soon as its labels are known, because Prometheus sees no increase in a series
/// that starts at 1.
pub(super) struct Counters {
    consumer: String,
    dead_letters: metrics::Counter,
    senders_and_scopes: HashSet<[String; 2]>,
}

impl Counters {
    pub(super) fn new(tables: &dyn Tables, consumer: &str) -> Self {
        let labels = [("inbox", tables.name()), ("consumer", consumer.to_owned())];
        let dead_letters = metrics::counter!("hookproof_inbox_dead_letters_total", &labels);
        dead_letters.increment(0);
        Self { consumer: consumer.to_owned(), dead_letters, senders_and_scopes: HashSet::new() }
    }

    /// A tenant or a type is no label, since the app does not choose how many there are.
    pub(super) fn count(&mut self, outcome: &AttemptOutcome) {
        let text = |read: fn(&Delivery) -> &str| outcome.delivery().map_or("", read).to_owned();
        let (sender, scope) = (text(Delivery::sender), text(Delivery::scope));
        let labels = |kind: Kind| {
            [
                ("sender", sender.clone()),
                ("scope", scope.clone()),
                ("consumer", self.consumer.clone()),
                ("outcome", kind.as_str().into()),
            ]
        };
        let attempts = |kind| metrics::counter!("hookproof_inbox_attempts_total", &labels(kind));
        if self.senders_and_scopes.insert([sender.clone(), scope.clone()]) {
            KINDS.into_iter().for_each(|kind| attempts(kind).increment(0));
        }
        attempts(outcome.kind()).increment(1);
        self.dead_letters.increment((outcome.kind() == Dead).into());
        if let Some(elapsed) = outcome.elapsed() {
            let labels = labels(outcome.kind());
            metrics::histogram!("hookproof_inbox_attempt_duration_seconds", &labels)
                .record(elapsed);
        }
    }
}

/// Leaves the database alone while the worker `is_dormant`. It never returns.
pub(super) async fn keep_gauges(tables: &dyn Tables, is_dormant: &watch::Sender<bool>) {
    let up = async {
        while is_dormant.subscribe().wait_for(|is_dormant| !is_dormant).await.is_ok() {
            let is_up = within(POLL_INTERVAL, tables.newest_id()).await.is_ok();
            metrics::gauge!("hookproof_inbox_up", "inbox" => tables.name()).set(u8::from(is_up));
            sleep(POLL_INTERVAL).await;
        }
    };
    let backlog = async {
        while is_dormant.subscribe().wait_for(|is_dormant| !is_dormant).await.is_ok() {
            let started = Instant::now();
            if let Err(error) = measure_backlog(tables).await {
                tracing::debug!(error = error.to_string(), "measuring the backlog failed");
            }
            sleep((started.elapsed() * PAUSE_FACTOR).clamp(POLL_INTERVAL, MAX_PAUSE)).await;
        }
    };
    tokio::join!(up, backlog);
}
