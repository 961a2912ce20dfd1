//! Stores and inboxes that earlier releases wrote must open whole.

use std::collections::BTreeSet;

use hookproof::dedup::{Claim, DedupStore, Key, Owner, SqliteStore};
use hookproof::inbox::{EntryState, Filter, Inbox};
use http_body_util::Full;
use serde_json::Value;

use super::{resend, samples, snapshot};
use crate::support::durable::Runs;
use crate::support::places::Place;
use crate::support::secs;
use crate::support::vectors::File;

const RELEASES: [&str; 2] = ["0.1.0", "0.2.0"];

pub(super) fn fixture(release: &str, name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/released/{release}/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

pub(super) fn text(release: &str, name: &str) -> String {
    String::from_utf8(fixture(release, name)).unwrap()
}

pub(super) async fn sqlite_copy(release: &str, name: &str) -> Place {
    let place = Place::sqlite().await;
    std::fs::write(place.path(), fixture(release, name)).unwrap();
    place
}

#[tokio::test]
async fn a_sqlite_store_opens_whole() {
    for release in RELEASES {
        let place = sqlite_copy(release, "store.sqlite").await;
        assert_store_is_whole(release, SqliteStore::open(&place.url).await.unwrap()).await;
    }
}

#[tokio::test]
async fn a_sqlite_inbox_opens_whole() {
    for release in RELEASES {
        let place = sqlite_copy(release, "inbox.sqlite").await;
        let second_keys = second_keys(release, &place).await;
        assert_inbox_is_whole(release, place.inbox().await, &second_keys, "sqlite-entries.jsonl")
            .await;
    }
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn a_postgres_dump_opens_whole() {
    for release in RELEASES {
        let place = Place::postgres().await;
        place.sql(&text(release, "postgres.sql")).await;
        let store = hookproof::dedup::PostgresStore::connect(&place.url).await.unwrap();
        assert_store_is_whole(release, store).await;
        // The inbox would find its finished events there too.
        place.sql("DROP TABLE hookproof_dedup").await;
        let second_keys = second_keys(release, &place).await;
        assert_inbox_is_whole(release, place.inbox().await, &second_keys, "postgres-entries.jsonl")
            .await;
    }
}

#[cfg(feature = "redis")]
#[tokio::test]
async fn redis_keys_open_whole() {
    // A database of its own, since the default prefix is part of the format.
    let url = format!("{}/1", crate::support::places::server("REDIS"));
    for release in RELEASES {
        let mut load = redis::pipe();
        load.cmd("FLUSHDB");
        for line in text(release, "redis.tsv").lines() {
            let fields: Vec<_> = line.split('\t').collect();
            load.cmd("SET").arg(&fields[..2]).arg("PX").arg(fields[2]);
        }
        load.exec(&mut redis::Client::open(&*url).unwrap()).unwrap();
        let store = hookproof::dedup::RedisStore::connect(&url).await.unwrap();
        assert_store_is_whole(release, store).await;
    }
}

/// The presets whose finished event runs again, because nothing in it tells a resend from a new event.
const WITHOUT_A_KEY: [&str; 8] =
    ["buildkite", "dropbox", "huggingface", "netlify", "plaid", "rfc9421", "sentry", "woocommerce"];

/// Two attempts at one event from each preset, which the release finished.
fn finished_events(release: &str) -> Vec<File> {
    let events = if release == "0.1.0" { String::new() } else { text(release, "events.jsonl") };
    events.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn assert_only_those_without_a_key_ran(release: &str, ran: BTreeSet<String>) {
    let expected = if release == "0.1.0" { &[][..] } else { &WITHOUT_A_KEY };
    assert_eq!(Vec::from_iter(ran), expected);
}

async fn assert_store_is_whole(release: &str, store: impl DedupStore + Clone) {
    let mut ran = BTreeSet::new();
    for File { sender, cases } in finished_events(release) {
        for case in cases {
            let receiver = resend::receiver(&sender, &case).build(store.clone());
            let handler = async |_| Ok(http::Response::new("ran"));
            let response = receiver.handle(case.request().map(Full::new), handler).await;
            assert!(response.status().is_success(), "{sender}: {response:?}");
            ran.extend((response.body() == "ran").then(|| sender.clone()));
        }
    }
    assert_only_those_without_a_key_ran(release, ran);

    let claim = async |key: &Key| store.claim(key, Owner::unique(), secs(60)).await.unwrap();
    for (name, delivery) in samples::deliveries().await {
        // GitHub's key has changed, and the events above show that its old one is found.
        let Some(key) = delivery.key().filter(|_| delivery.sender() != "github") else { continue };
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

/// Release 0.2.0 listed an event that could be signed afresh under the key of one attempt, and had a
/// second key for the event. Each line has both.
async fn second_keys(release: &str, place: &Place) -> Vec<String> {
    const KEYS: &str =
        "SELECT key || ' ' || retry_key FROM hookproof_inbox WHERE retry_key IS NOT NULL";
    if release == "0.1.0" { Vec::new() } else { place.texts(KEYS).await }
}

/// The file `entries` has what the release itself read from this inbox.
async fn assert_inbox_is_whole(release: &str, inbox: Inbox, second_keys: &[String], entries: &str) {
    let pairs = second_keys.iter().map(|pair| pair.split_once(' ').unwrap());
    let entries = pairs.fold(text(release, entries), |text, (old, new)| text.replace(old, new));
    let mut entries: Vec<Value> = entries.lines().map(|line| line.parse().unwrap()).collect();
    // Such a row recorded a used signature, and is no entry any more.
    entries.retain(|entry| entry["state"] != "Done" || entry["attempts"] != 0);
    let read = async || {
        let mut read = snapshot::of_inbox(&inbox).await;
        for fields in read.iter_mut().filter_map(Value::as_object_mut) {
            fields.retain(|name, _| entries[0].get(name).is_some());
        }
        read
    };
    for (read, entry) in read().await.iter().zip(&entries) {
        assert_eq!(read, entry);
    }

    for (name, delivery) in samples::deliveries().await {
        if delivery.key().is_some() && !name.starts_with("dead") {
            inbox.accept(delivery).await.unwrap();
        }
    }
    assert_eq!(read().await, entries, "a duplicate changed the inbox");

    // What is stored for the events whose ids start with one of `states`. Twilio's have no id.
    let stored = |states: &[&str]| {
        let deliveries = entries.iter().map(|entry| &entry["delivery"]);
        let in_state = |delivery: &&Value| {
            let name = delivery["event_id"].as_str().or(delivery["query"].as_str());
            let name = name.unwrap_or_default().trim_start_matches("state=");
            states.iter().any(|state| name.starts_with(state))
        };
        sorted(deliveries.filter(in_state).cloned().collect())
    };
    let ran = work(&inbox).await;
    assert_eq!(ran[..1], stored(&["suspect"]), "the suspect must run first, and alone");
    let line = ran.iter().filter(|run| stored(&["line"]).contains(run));
    assert!(line.is_sorted_by_key(|run| run["event_id"].as_str()), "a line must keep its order");
    assert_eq!(sorted(ran), stored(&["suspect", "lapsed", "pending", "line"]));

    assert_eq!(inbox.replay(&Filter::new().state(EntryState::Dead)).await.unwrap(), 8);
    inbox.replay(&Filter::new().event_id("kept")).await.unwrap();
    assert_eq!(sorted(work(&inbox).await), stored(&["dead", "kept"]));

    let mut ran = BTreeSet::new();
    for File { sender, cases } in finished_events(release) {
        for case in cases {
            let receiver = resend::receiver(&sender, &case).verify_only();
            let response = receiver.handle(case.request().map(Full::new), inbox.handler()).await;
            assert!(response.status().is_success(), "{sender}: {response:?}");
        }
    }
    ran.extend(work(&inbox).await.iter().map(|run| run["event"][0].as_str().unwrap().to_owned()));
    assert_only_those_without_a_key_ran(release, ran);

    inbox.accept(samples::with_id("new", None).await).await.unwrap();
    let find = async |state| inbox.find(&Filter::new().state(state), 0, 1000).await.unwrap();
    let (running, mut pending) = (find(EntryState::Running).await, find(EntryState::Pending).await);
    assert_eq!(Vec::from_iter(running.iter().map(|entry| entry.event_id())), [Some("held")]);
    let new = pending.pop().unwrap();
    assert!(entries.iter().all(|entry| entry["id"].as_u64() < Some(new.id())), "ids go on");
    assert_eq!(pending.len(), stored(&["failed", "blocked", "postponed"]).len(), "these wait");
}

/// The deliveries that a worker runs until nothing is due, in order.
async fn work(inbox: &Inbox) -> Vec<Value> {
    let runs = Runs::default();
    runs.worker(inbox, async |_| Ok(())).run_until_idle().await.unwrap();
    runs.all().iter().map(snapshot::of_delivery).collect()
}

fn sorted(mut deliveries: Vec<Value>) -> Vec<Value> {
    deliveries.sort_by_key(Value::to_string);
    deliveries
}
