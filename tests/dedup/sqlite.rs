use futures_util::future::join_all;
use hookproof::dedup::{DedupStore, Key, KeyStatus, Owner};
use hookproof::senders;
use hookproof::testing::check_store;

use crate::storage::sqlite::{open, used_place};
use crate::support::durable::runs;
use crate::support::places::Place;
use crate::support::*;

#[tokio::test]
async fn it_conforms() {
    check_store(open(&Place::sqlite().await).await).await;
}

#[tokio::test]
async fn a_finished_event_is_remembered_after_a_restart() {
    let place = used_place().await;
    assert!(!runs(open(&place).await, "e1").await);
    assert!(runs(open(&place).await, "e2").await);
    assert_eq!(place.texts("PRAGMA journal_mode").await, ["wal"]);
}

#[tokio::test]
async fn an_operator_can_look_an_event_up() {
    let place = used_place().await;
    let (store, key) = (open(&place).await, |id| Key::for_event(&senders::dosya(), "", id));
    store.claim(&key("e2"), Owner::unique(), secs(60)).await.unwrap();
    assert!(
        matches!(store.lookup(&key("e1")).await, Ok(Some(KeyStatus::Done(left))) if left > secs(86_400))
    );
    assert!(
        matches!(store.lookup(&key("e2")).await, Ok(Some(KeyStatus::Running(left))) if left <= secs(60))
    );
    assert_eq!(store.lookup(&key("e3")).await.unwrap(), None);
}

#[tokio::test]
async fn expired_rows_go_by_themselves() {
    let place = used_place().await;
    let (store, keys) =
        (open(&place).await, (0..5000).map(|n| Key::custom(n.to_string())).collect::<Vec<_>>());
    join_all(keys.iter().map(async |key| store.complete(key, ms(1)).await.unwrap())).await;
    eventually("the sweep", async || place.count("hookproof_dedup").await == 1).await;
    assert!(!runs(store, "e1").await);
}
