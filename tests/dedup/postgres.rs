use hookproof::dedup::{DedupStore, Key, KeyStatus, Owner};
use hookproof::senders;
use hookproof::testing::check_store;

use crate::storage::postgres::connect;
use crate::support::durable::runs;
use crate::support::places::Place;
use crate::support::*;

#[tokio::test]
async fn it_conforms() {
    check_store(connect(&Place::postgres().await).await).await;
}

#[tokio::test]
async fn expired_rows_go_by_themselves() {
    let place = Place::postgres().await;
    assert!(runs(connect(&place).await, "e1").await);
    place
        .sql("INSERT INTO hookproof_dedup SELECT n, NULL, now() FROM generate_series(1, 3500) n")
        .await;
    let store = connect(&place).await;
    eventually("the sweep", async || place.count("hookproof_dedup").await == 1).await;
    assert!(!runs(store, "e1").await);
}

#[tokio::test]
async fn an_operator_can_look_an_event_up() {
    let store = connect(&Place::postgres().await).await;
    let key = |id| Key::for_event(&senders::dosya(), "", id);
    assert!(runs(store.clone(), "e1").await);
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
async fn it_conforms_where_serializable_is_the_default() {
    let place = Place::postgres().await;
    let name = &place.texts("SELECT current_database()::text").await[0];
    place
        .sql(&format!("ALTER DATABASE {name} SET default_transaction_isolation = serializable"))
        .await;
    check_store(connect(&place).await).await;
}
