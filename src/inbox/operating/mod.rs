//! Operating: finds, counts, replays and erases events.

mod change;
mod counts;
mod entry;
mod find;
mod monitor;
mod search;

pub use counts::{Backlog, Counts};
pub use entry::Entry;
#[cfg(feature = "metrics")]
pub(super) use monitor::measure_backlog;
