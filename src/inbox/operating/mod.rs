//! Operating: finds, counts, replays and erases events, and sets consumers, pauses and limits.

mod change;
mod consumers;
mod find;
mod flow;
mod monitor;

#[cfg(feature = "metrics")]
pub(super) use monitor::measure_backlog;
