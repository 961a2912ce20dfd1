//! Stores and inboxes that release 0.1.0 wrote must open whole.

use hookproof::dedup::{Claim, DedupStore, Key, Owner, SqliteStore};
use hookproof::inbox::{EntryState, Inbox};
use serde_json::Value;

use super::{samples, snapshot};
use crate::support::durable::Runs;
use crate::support::places::Place;
use crate::support::{eventually, secs};

async fn sqlite_copy(file: &[u8]) -> Place {
    let place = Place::sqlite().await;
    std::fs::write(place.path(), file).unwrap();
    place
}

#[tokio::test]
async fn a_sqlite_store_opens_whole() {
    let place = sqlite_copy(include_bytes!("0.1.0/store.sqlite")).await;
    assert_store_is_whole(SqliteStore::open(&place.url).await.unwrap()).await;
}

#[tokio::test]
async fn a_sqlite_inbox_opens_whole() {
    let place = sqlite_copy(include_bytes!("0.1.0/inbox.sqlite")).await;
    assert_inbox_is_whole(place.inbox().await, include_str!("0.1.0/sqlite-entries.jsonl")).await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn a_postgres_dump_opens_whole() {
    let place = Place::postgres().await;
    place.sql(include_str!("0.1.0/postgres.sql")).await;
    let store = hookproof::dedup::PostgresStore::connect(&place.url).await.unwrap();
    assert_store_is_whole(store).await;
    assert_inbox_is_whole(place.inbox().await, include_str!("0.1.0/postgres-entries.jsonl")).await;
}

#[cfg(feature = "redis")]
#[tokio::test]
async fn redis_keys_open_whole() {
    // A database of its own, since the default prefix is part of the format.
    let url = format!("{}/1", crate::support::places::server("REDIS"));
    let mut load = redis::pipe();
    load.cmd("FLUSHDB");
    for line in include_str!("0.1.0/redis.tsv").lines() {
        let fields: Vec<_> = line.split('\t').collect();
        load.cmd("SET").arg(&fields[..2]).arg("PX").arg(fields[2]);
    }
    load.exec(&mut redis::Client::open(&*url).unwrap()).unwrap();
    assert_store_is_whole(hookproof::dedup::RedisStore::connect(url).await.unwrap()).await;
}

async fn assert_store_is_whole(store: impl DedupStore) {
    let claim = async |key: &Key| store.claim(key, Owner::unique(), secs(60)).await.unwrap();
    for (name, delivery) in samples::deliveries().await {
        let Some(key) = delivery.key() else { continue };
        match (name.split(' ').next().unwrap(), claim(key).await) {
            ("done", Claim::Done) => {
                assert_eq!(claim(&delivery.item_key(&name)).await, Claim::Done, "{name}");
            }
            ("held", Claim::Busy(left)) => assert!(left > samples::CENTURY / 2),
            (state @ ("done" | "held"), claim) => panic!("{name} is {claim:?}, and not {state}"),
            (_, claim) => assert_eq!(claim, Claim::Acquired, "{name}"),
        }
    }
}

/// `entries` is what the release itself read from this inbox.
async fn assert_inbox_is_whole(inbox: Inbox, entries: &str) {
    let entries: Vec<Value> = entries.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(snapshot::of_inbox(&inbox).await, entries);

    let deliveries = samples::deliveries().await;
    for (name, delivery) in &deliveries {
        if delivery.key().is_some() && !name.starts_with("dead") {
            inbox.accept(delivery.clone()).await.unwrap();
        }
    }
    assert_eq!(snapshot::of_inbox(&inbox).await, entries, "a duplicate changed the inbox");

    let expected = |states: &[&str]| -> Vec<Value> {
        let in_state = |state| deliveries.iter().filter(move |(name, _)| name.starts_with(state));
        let deliveries = states.iter().copied().flat_map(in_state);
        sorted(deliveries.map(|(_, delivery)| snapshot::of_delivery(delivery)).collect())
    };
    let ran = work_until(&inbox, 18).await;
    assert_eq!(ran[..1], expected(&["suspect"]), "the suspect must run first, and alone");
    assert_eq!(sorted(ran), expected(&["suspect", "lapsed", "pending"]));

    assert_eq!(inbox.requeue_all_dead().await.unwrap(), 8);
    assert_eq!(sorted(work_until(&inbox, 26).await), expected(&["dead"]));

    inbox.accept(deliveries["pending with no key"].clone()).await.unwrap();
    let ids = async |state| -> Vec<u64> {
        inbox.list(state, 0, 1000).await.unwrap().iter().map(|entry| entry.id()).collect()
    };
    assert_eq!(ids(EntryState::Running).await, [18], "a lease that still runs must be honoured");
    let pending = ids(EntryState::Pending).await;
    assert!(
        matches!(pending[..], [17, new] if new > 28),
        "a retry must wait, and ids go on: {pending:?}"
    );
}

/// The deliveries that a worker runs until `done` events are finished, in order.
async fn work_until(inbox: &Inbox, done: u64) -> Vec<Value> {
    let runs = Runs::default();
    let worker = runs.worker(inbox, async |_| Ok(())).spawn();
    eventually("the work", async || inbox.counts().await.unwrap().done() >= done).await;
    worker.shutdown().await;
    runs.all().iter().map(snapshot::of_delivery).collect()
}

fn sorted(mut deliveries: Vec<Value>) -> Vec<Value> {
    deliveries.sort_by_key(Value::to_string);
    deliveries
}
