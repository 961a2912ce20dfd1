//! Changing an encrypted inbox's key while it serves.

use std::collections::BTreeSet;

use hookproof::Delivery;
use hookproof::inbox::{EntryState, Filter, Inbox, StoreErrorKind};

use crate::support::durable::*;
use crate::support::evidence::*;
use crate::support::places::Place;
use crate::support::*;

async fn key_ids(inbox: &Inbox) -> BTreeSet<String> {
    inbox.encryption().await.unwrap().unwrap().key_ids().iter().cloned().collect()
}

fn ids_of(digits: &str) -> BTreeSet<String> {
    digits.chars().map(|digit| keyring(&digit.to_string()).key_id().to_owned()).collect()
}

pub(crate) async fn three_replicas_serve_through_a_rotation_with_wrong_keys(place: Place) {
    // Each column is a replica. `f` is a wrong key beside the old one, and `e` a wrong key alone.
    let deploys = [
        ["a", "a", "a"],
        ["ba", "a", "a"],
        ["ba", "fa", "a"],
        ["ba", "e", "ba"],
        ["ba", "ba", "b"],
    ];
    let (runs, mut accepted) = (Runs::default(), Vec::new());
    for (step, keys) in deploys.into_iter().enumerate() {
        let mut replicas = Vec::new();
        for digits in keys {
            let inbox = by_prefix(place.encrypted(digits).await.keep_bodies(secs(3600)));
            let worker = runs.worker(&inbox, async |delivery: Delivery| match delivery.attempt() {
                Some(1) => Err("once".into()),
                _ => Ok(()),
            });
            replicas.push((digits, worker.max_attempts(2).backoff(ms(1), ms(1)).spawn(), inbox));
        }
        let deliveries = async {
            for (serial, (digits, _, inbox)) in replicas.iter().cycle().take(45).enumerate() {
                let id = format!("{}-{step}.{serial}", serial % 7);
                let mut result = inbox.accept(delivery(&id)).await;
                // A sender retries too, if the machine is busy.
                while result.as_ref().is_err_and(|error| error.kind() == StoreErrorKind::TimedOut) {
                    result = inbox.accept(delivery(&id)).await;
                }
                assert_eq!(result.is_ok(), *digits != "e", "{id}: {result:?}");
                accepted.extend((*digits != "e").then_some(id));
            }
        };
        let retiring = async {
            if step == deploys.len() - 1 {
                assert_eq!(key_ids(&replicas[0].2).await, ids_of("abf"));
                place.encrypted("b").await.retire_old_keys().await.unwrap();
            }
        };
        tokio::join!(deliveries, retiring);
        for (_, worker, _) in replicas {
            worker.shutdown().await;
        }
    }

    let inbox = place.encrypted("b").await;
    let worker = runs.worker(&inbox, async |_| Ok(())).spawn();
    let entries = reach(&inbox, EntryState::Done, accepted.len()).await;
    worker.shutdown().await;
    assert_eq!(key_ids(&inbox).await, ids_of("b"));
    assert!(!inbox.encryption().await.unwrap().unwrap().has_outdated_rows());
    assert_eq!(BTreeSet::from_iter(runs.ids()), BTreeSet::from_iter(accepted));
    for entry in &entries {
        assert!(
            entry.history().iter().all(|it| it.error().is_none_or(|error| error == "once")),
            "{entry:?}"
        );
        assert!(inbox.delivery(entry.id()).await.unwrap().is_some());
    }
    assert_eq!(place.count("hookproof_inbox_bodies WHERE data_key = 2").await, entries.len());
    assert_refused(
        place.encrypted("af").await.health().await,
        "no key that was given opens the inbox",
    );
}

pub(crate) async fn a_retired_key_neither_reads_nor_writes(place: Place) {
    let (old, runs) = (place.encrypted("a").await, Runs::default());
    accept_all(&old, ["before"]).await;
    old.retire_old_keys().await.unwrap();
    old.pause(&Filter::new()).await.unwrap();
    let worker = runs.worker(&old, async |_| Ok(())).spawn();
    place.sql("CREATE TABLE saved AS SELECT * FROM hookproof_inbox_bodies").await;

    let new = place.encrypted("ba").await;
    new.retire_old_keys().await.unwrap();
    accept_all(&new, ["after"]).await;
    new.resume(&Filter::new()).await.unwrap();
    assert_refused(old.accept(delivery("late")).await, "no key that was given");
    assert_refused(old.delivery(1).await, "no key that was given");
    worker.shutdown().await;
    assert!(runs.all().is_empty());
    assert!(reach(&new, EntryState::Pending, 2).await.iter().all(|entry| entry.attempts() == 0));

    // Whoever has the old key and an old backup can make such a row.
    let restore = "data_key = (SELECT data_key FROM saved), body = (SELECT body FROM saved)";
    place.sql(&format!("UPDATE hookproof_inbox_bodies SET {restore} WHERE event = 1")).await;
    assert_eq!(Runs::of_all_due(&new).await, ["after"]);
    assert_eq!(found(&new, dead_letters()).await, ["before"]);
}

pub(crate) async fn a_retired_data_key_cannot_be_brought_back(place: Place) {
    place.encrypted("a").await.health().await.unwrap();
    let inbox = place.encrypted("ba").await;
    inbox.health().await.unwrap();
    let stored = async || -> serde_json::Value {
        place.texts("SELECT wrapped_keys FROM hookproof_inbox_keyring").await[0].parse().unwrap()
    };
    let before = stored().await;
    inbox.retire_old_keys().await.unwrap();
    let mut both = stored().await;
    both["keys"]["1"] = before["keys"]["1"].clone();
    place.sql(&format!("UPDATE hookproof_inbox_keyring SET wrapped_keys = '{both}'")).await;
    assert_refused(place.encrypted("b").await.health().await, "was edited");
    place
        .sql(&format!("UPDATE hookproof_inbox_keyring SET data_key = 1, wrapped_keys = '{before}'"))
        .await;
    assert_refused(inbox.health().await, "an earlier state");
}

pub(crate) async fn an_event_that_is_taken_during_a_rotation_still_runs(place: Place) {
    let inbox = place.encrypted("ba").await;
    place.encrypted("a").await.retire_old_keys().await.unwrap();
    accept_all(&inbox, ["gathered"]).await;
    let worker =
        inbox.batch_worker(async |batch: Vec<Delivery>| batch.iter().map(|_| Ok(())).collect());
    let worker = worker.batch_size(2).max_wait(secs(60)).spawn();
    reach(&inbox, EntryState::Running, 1).await;
    inbox.retire_old_keys().await.unwrap();
    accept_all(&inbox, ["second"]).await;
    reach(&inbox, EntryState::Done, 2).await;
    worker.shutdown().await;
}

pub(crate) async fn replicas_that_start_together_agree_on_one_data_key(place: Place) {
    let mut replicas = Vec::new();
    for _ in 0..4 {
        replicas.push(place.encrypted("a").await);
    }
    let starts =
        replicas.iter().enumerate().map(|(at, inbox)| accept_all(inbox, [format!("e{at}")]));
    futures_util::future::join_all(starts).await;
    assert_eq!(Runs::of_all_due(&place.encrypted("a").await).await.len(), 4);
}
