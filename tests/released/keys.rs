//! Users keep dedup keys in their own tables, so a preset must go on giving the ones that it gave.

use std::collections::BTreeSet;

use hookproof::senders;

use super::preset_keys;

#[test]
fn every_preset_gives_the_keys_of_0_1_0() {
    let pinned: Vec<_> = include_str!("0.1.0/keys.tsv").lines().collect();
    let presets: BTreeSet<_> = pinned.iter().filter_map(|line| line.split('\t').next()).collect();
    assert_eq!(presets.len(), 39);

    let schemes = presets.iter().map(|name| senders::by_name(name).expect(name));
    let current: BTreeSet<_> = schemes.flat_map(|scheme| preset_keys::lines(&scheme)).collect();
    let changed: Vec<_> = pinned.iter().filter(|line| !current.contains(**line)).collect();
    assert!(changed.is_empty(), "these keys have changed: {changed:#?}");
}
