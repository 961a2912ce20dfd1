//! The figures that a dashboard or a probe asks for.

use crate::inbox::counts::{Backlog, Counts};
use crate::inbox::handle::Inbox;
use crate::inbox::tables::Tables;
use crate::storage::{STORE_TIMEOUT, StoreError, within};

impl Inbox {
    /// Returns how many events are in each state.
    ///
    /// This reads a row for every event in the inbox.
    ///
    /// # Errors
    ///
    /// Returns an error if the database fails or times out.
    pub async fn counts(&self) -> Result<Counts, StoreError> {
        Ok(self.tables.tally(true).await?.0)
    }

    /// Returns how many events are due, and how long the oldest of them has been due.
    ///
    /// This reads no row of a done event. With the feature `metrics`, it also sets the inbox's
    /// gauges.
    ///
    /// # Errors
    ///
    /// Returns an error if the database fails or times out.
    pub async fn backlog(&self) -> Result<Backlog, StoreError> {
        measure_backlog(&*self.tables).await
    }

    /// Checks that the inbox can accept a delivery now. Use this for a health check or a readiness
    /// probe.
    ///
    /// The check changes nothing, and takes the same time however many events the inbox holds.
    ///
    /// # Errors
    ///
    /// Returns an error if the database is unavailable, locked or read-only, or does not answer
    /// within 2 s. On SQLite it also fails if the disk is full.
    pub async fn health(&self) -> Result<(), StoreError> {
        within(STORE_TIMEOUT, self.tables.check_writable()).await
    }
}

pub(in crate::inbox) async fn measure_backlog(tables: &dyn Tables) -> Result<Backlog, StoreError> {
    let (_counts, backlog) = tables.tally(false).await?;
    #[cfg(feature = "metrics")]
    {
        let seconds = |age: Option<std::time::Duration>| age.unwrap_or_default().as_secs_f64();
        for (name, value) in [
            ("hookproof_inbox_backlog_events", backlog.due as f64),
            ("hookproof_inbox_backlog_age_seconds", seconds(backlog.oldest_age())),
            ("hookproof_inbox_unfinished_age_seconds", seconds(backlog.oldest_unfinished_age())),
            ("hookproof_inbox_retrying_events", _counts.retrying as f64),
            ("hookproof_inbox_dead_events", _counts.dead as f64),
            ("hookproof_inbox_unrouted_events", _counts.unrouted as f64),
        ] {
            metrics::gauge!(name, "inbox" => tables.name()).set(value);
        }
    }
    Ok(backlog)
}
