//! An event's recent attempts. They are stored as one line of JSON each, so that any write can append
//! one. Only the last 6,000 characters of that text are kept, which may cut its first line.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::time::{Time, from_millis};

const MAX_ERROR_CHARS: usize = 500;
const MAX_ATTEMPTS: usize = 10;

/// One past attempt to run an event, as listed by [`Entry::history`](super::Entry::history).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    started_at: Time,
    pub(super) error: Option<String>,
}

impl Attempt {
    /// Returns when the attempt started. If the attempt's worker died, returns when that was
    /// noticed.
    pub fn started_at(&self) -> SystemTime {
        self.started_at.0
    }

    /// Returns why the attempt failed, cut to 500 characters, or `None` if the attempt succeeded.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }
}

/// `store` gives the form in which the error is stored.
pub(super) fn line(unix_millis: i64, error: &str, store: impl Fn(&str) -> String) -> String {
    let error: String = error.chars().take(MAX_ERROR_CHARS).collect();
    write(unix_millis, Some(store(&error)))
}

fn write(unix_millis: i64, error: Option<String>) -> String {
    format!("[{unix_millis},{}]\n", serde_json::Value::from(error))
}

fn read(stored: &str) -> impl Iterator<Item = (i64, Option<String>)> {
    stored.lines().filter_map(|line| serde_json::from_str(line).ok())
}

/// A line that was cut is left out.
pub(super) fn map_errors(stored: &str, map: impl Fn(&str) -> String) -> String {
    read(stored).map(|(millis, error)| write(millis, error.as_deref().map(&map))).collect()
}

/// The oldest comes first. A result has the start of the attempt that succeeded apart from the text.
pub(super) fn parse(stored: &str, succeeded_at: Option<i64>) -> Vec<Attempt> {
    let attempt = |(millis, error)| Attempt { started_at: Time(from_millis(millis)), error };
    let mut all: Vec<_> =
        read(stored).chain(succeeded_at.map(|time| (time, None))).map(attempt).collect();
    all.split_off(all.len().saturating_sub(MAX_ATTEMPTS))
}
