//! An inbox's consumers, as the tables hold them.

use super::filter::Filter;
pub(super) use crate::delivery::DEFAULT_CONSUMER as DEFAULT;
use crate::handler::shorten;
use crate::storage::{StoreError, StoreErrorKind};

/// Has the result of an event that no consumer wants. No consumer can have this name.
pub(super) const NOBODY: &str = "-";
/// Short, since most rows have it.
const STORED_DEFAULT: &str = ".";
const MAX_NAME: usize = 64;

/// One that has been removed stays known, since its results do.
#[derive(Clone, PartialEq)]
pub(super) struct Consumer {
    pub(super) name: String,
    pub(super) filter: Filter,
    pub(super) is_removed: bool,
}

pub(super) struct Consumers {
    /// Rises with each change to a consumer, a pause or a limit.
    pub(super) revision: i64,
    pub(super) all: Vec<Consumer>,
}

impl Consumers {
    /// From the table's rows, each with its revision.
    pub(super) fn of(rows: Vec<(i64, Consumer)>) -> Self {
        let revision = rows.iter().map(|row| row.0).max().unwrap_or(0);
        let mut all: Vec<_> = rows.into_iter().map(|row| row.1).collect();
        if all.is_empty() {
            all.push(Consumer { name: DEFAULT.into(), filter: Filter::new(), is_removed: false });
        }
        Self { revision, all }
    }

    pub(super) fn active(&self) -> impl Iterator<Item = &Consumer> {
        self.all.iter().filter(|consumer| !consumer.is_removed)
    }

    /// The names of those that want `event`.
    #[cfg(feature = "sqlite")]
    pub(super) fn takers(&self, event: &super::event::Event) -> Vec<&str> {
        let takers = self.active().filter(|consumer| consumer.filter.selects(event));
        takers.map(|consumer| &*consumer.name).collect()
    }

    /// Also finds one that has been removed.
    pub(super) fn find(&self, name: &str) -> Result<&Consumer, StoreError> {
        self.all.iter().find(|consumer| consumer.name == name).ok_or_else(|| self.unknown(name))
    }

    pub(super) fn find_active(&self, name: &str) -> Result<&Consumer, StoreError> {
        self.active().find(|consumer| consumer.name == name).ok_or_else(|| self.unknown(name))
    }

    fn unknown(&self, name: &str) -> StoreError {
        let known: Vec<_> = self.active().map(|consumer| &consumer.name).collect();
        let name = shorten(name);
        let message =
            format!("the inbox has no consumer {name:?}; add it, or choose one of {known:?}");
        StoreError::of(StoreErrorKind::UnknownConsumer, message)
    }
}

/// A name becomes a metric's label and a word on the command line.
pub(super) fn check_name(name: &str) -> Result<(), StoreError> {
    let is_plain = |char: char| char.is_ascii_alphanumeric() || matches!(char, '-' | '_' | '.');
    let starts_well = name.starts_with(|char: char| char.is_ascii_alphanumeric());
    if starts_well && name.len() <= MAX_NAME && name.chars().all(is_plain) {
        return Ok(());
    }
    Err(StoreError::invalid_config(format!(
        "a consumer's name must start with a letter or a digit, and have at most {MAX_NAME} ASCII \
         letters, digits, `-`, `_` and `.`, which {:?} does not",
        shorten(name)
    )))
}

pub(super) fn stored(name: &str) -> &str {
    if name == DEFAULT { STORED_DEFAULT } else { name }
}

pub(super) fn from_stored(name: String) -> String {
    if name == STORED_DEFAULT { DEFAULT.into() } else { name }
}
