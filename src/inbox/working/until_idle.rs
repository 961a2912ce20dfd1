//! Awaits a worker that ends by itself, for a process that then ends or is frozen.

use std::time::Duration;

use tokio::time::timeout;

use super::settings::Phase;
use super::worker::Worker;
use crate::inbox::keys::{Vault, rewrite_outdated};
use crate::inbox::tables::Tables;
use crate::storage::StoreError;

const MAX_SWEEP_TIME: Duration = Duration::from_secs(5);

/// Returns whether the worker became idle in time.
pub(super) async fn run(
    tables: &dyn Tables,
    vault: &Vault,
    worker: Worker,
    limit: Duration,
) -> Result<bool, StoreError> {
    let (mut worker, shutdown_time) = (StopOnDrop(worker), limit / 4);
    let work = async {
        let Ok(ended) = timeout(limit - shutdown_time, &mut worker.0.task).await else {
            worker.0.stop_within(shutdown_time).await;
            return Ok(false);
        };
        ended.map_err(|_| StoreError::new("the worker broke off"))??;
        // This comes last, since the worker would pass over a job whose row is being encrypted.
        if let Ok(Err(error)) = timeout(shutdown_time, rewrite_outdated(vault)).await {
            tracing::warn!(error = error.to_string(), "encrypting the older rows failed");
        }
        Ok(true)
    };
    tokio::join!(work, timeout(MAX_SWEEP_TIME.min(limit), sweep(tables))).0
}

/// Such a process leaves no time for the background task that deletes expired rows.
async fn sweep(tables: &dyn Tables) {
    let warn = |error: &StoreError| {
        tracing::warn!(error = error.to_string(), "deleting expired rows failed");
    };
    while let Ok(true) = tables.sweep().await.inspect_err(warn) {}
}

struct StopOnDrop(Worker);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.phase.send_replace(Phase::Stopping);
    }
}
