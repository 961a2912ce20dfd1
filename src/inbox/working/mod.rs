//! Working: takes due jobs, runs their handlers and records the results.

mod attempt;
mod batch_builder;
mod batches;
mod builder;
mod dispatcher;
mod ended;
mod leases;
#[cfg(feature = "metrics")]
mod metrics;
mod outcome;
mod parking;
mod places;
mod recovery;
mod retry;
mod rota;
mod rules;
mod scout;
mod settings;
mod suspects;
#[cfg(feature = "sqlx-0_9")]
mod transaction;
mod until_idle;
mod worker;

pub use builder::WorkerBuilder;
pub use outcome::{AttemptOutcome, AttemptOutcomeKind};
pub use worker::Worker;
