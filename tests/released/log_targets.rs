//! Users filter their logs by target. By default that is the module's path, which changes when code
//! moves, so every event names its target.

use std::collections::BTreeSet;

use crate::support::sources::{self, Source};

const TARGETS_OF_0_1_0: [&str; 11] = [
    "hookproof::database::postgres",
    "hookproof::database::postgres::listen",
    "hookproof::database::sqlite::writer",
    "hookproof::dedup::claimed",
    "hookproof::dedup::memory",
    "hookproof::extract",
    "hookproof::inbox::attempt",
    "hookproof::inbox::worker",
    "hookproof::lease",
    "hookproof::receiver::explain",
    "hookproof::receiver::outcome",
];

/// Each target in `source`, whether it is written at its event or as the constant `LOG_TARGET`.
fn targets(source: &Source) -> impl Iterator<Item = &str> {
    let is_target = |at: &usize| {
        source.has_at(at.saturating_sub(2), "target :")
            || source.has_at(at.saturating_sub(5), "LOG_TARGET : & str =")
    };
    (0..source.tokens.len())
        .filter(is_target)
        .filter_map(|at| source.tokens[at].strip_prefix('"')?.strip_suffix('"'))
        .filter(|target| target.starts_with("hookproof"))
}

#[test]
fn every_event_names_its_target() {
    const MACROS: [&str; 8] = ["error", "warn", "info", "debug", "trace", "event", "span", "level"];
    let mut events = 0;
    for source in sources::all() {
        for (at, name) in source.tokens.iter().enumerate() {
            let is_macro = MACROS.contains(&name.as_str()) || name.ends_with("_span");
            if is_macro && source.has_at(at + 1, "! (") {
                assert!(source.has_at(at + 3, "target :"), "{name}! in {}", source.path);
                events += 1;
            }
        }
    }
    assert!(events > 20, "only {events} events were found");
}

#[test]
fn the_released_targets_remain_and_the_manual_lists_them_all() {
    let sources = sources::all();
    let current: BTreeSet<_> = sources.iter().flat_map(targets).collect();
    for target in TARGETS_OF_0_1_0 {
        assert!(current.contains(target), "{target} is gone");
    }
    for target in current {
        let manual = include_str!("../../docs/troubleshooting.md");
        assert!(manual.contains(&format!("`{target}`")), "the manual lacks {target}");
    }
}
