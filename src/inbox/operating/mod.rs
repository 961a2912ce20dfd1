//! Operating: finds, counts, replays and erases events.

mod change;
mod find;
mod monitor;

#[cfg(feature = "metrics")]
pub(super) use monitor::measure_backlog;
