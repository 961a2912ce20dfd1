use hookproof::dedup::{DedupStore, Key, KeyStatus, Owner, RedisStore};
use hookproof::senders;
use hookproof::testing::check_store;

use crate::storage::redis::{command, connect};
use crate::support::durable::runs;
use crate::support::places::{fresh_name, server};
use crate::support::*;

#[tokio::test]
async fn it_conforms() {
    check_store(RedisStore::connect(server("REDIS")).await.unwrap()).await;
}

#[tokio::test]
async fn it_conforms_on_a_cluster_node() {
    check_store(RedisStore::connect(server("CLUSTER_REDIS")).await.unwrap()).await;
}

/// The names and values are stored data.
#[tokio::test]
async fn keys_have_their_prefix_and_the_values_of_version_1() {
    let (url, id, owner) = (server("REDIS"), fresh_name(), Owner::unique());
    let key = Key::for_event(&senders::dosya(), "", &id);
    let (store, name) =
        (RedisStore::connect(&url).await.unwrap(), format!("hookproof:v1:05:dosya:00::id:33:{id}"));
    assert_eq!(store.lookup(&key).await.unwrap(), None);

    store.claim(&key, owner, secs(60)).await.unwrap();
    assert_eq!(command::<String>(&["GET", &name]).await, owner.to_string());
    assert!(
        matches!(store.lookup(&key).await, Ok(Some(KeyStatus::Running(left))) if left <= secs(60))
    );

    store.complete(&key, secs(600)).await.unwrap();
    assert_eq!(command::<String>(&["GET", &name]).await, "done");
    assert!(matches!(store.lookup(&key).await, Ok(Some(KeyStatus::Done(left))) if left > secs(60)));
    assert!(!runs(store, &id).await);
    assert!(runs(connect(&url, "other:").await, &id).await);
}
