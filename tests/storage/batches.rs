//! Statements that serve many calls, on poolers and on databases with unusual settings.

use std::collections::BTreeSet;

use futures_util::future::{join_all, try_join_all};
use hookproof::dedup::{Claim, DedupStore, Key, Owner, PostgresOptions, PostgresStore};
use hookproof::inbox::{EntryState, Filter, Inbox};
use hookproof::testing::{Sample, TestSender, check_store};
use hookproof::{HandlerError, senders};

use super::postgres::connect;
use crate::support::durable::{Runs, delivery, reach};
use crate::support::endpoint::{Endpoint, builder};
use crate::support::places::{OTHER_SESSIONS, Place, address, fresh_name, server};
use crate::support::*;

async fn claim(store: &PostgresStore, id: usize) -> Result<Claim, hookproof::dedup::StoreError> {
    store.claim(&Key::custom(id.to_string()), Owner::unique(), secs(60)).await
}

#[tokio::test]
async fn calls_that_wait_together_share_a_commit_and_few_connections() {
    let place = Place::postgres().await;
    let (store, inbox) = (connect(&place).await, place.inbox().await);
    let claims = try_join_all((0..400).map(|serial| claim(&store, serial % 200))).await.unwrap();
    assert_eq!(claims.iter().filter(|claim| **claim == Claim::Acquired).count(), 200);
    try_join_all((0..200).map(|id| inbox.accept(delivery(&id.to_string())))).await.unwrap();
    for table in ["hookproof_dedup", "hookproof_inbox"] {
        assert_eq!(place.count(table).await, 200);
        assert!(
            place.count(&format!("(SELECT DISTINCT xmin::text FROM {table}) AS commits")).await
                < 10
        );
    }
    let _worker = inbox.worker(async |_| Ok(())).concurrency(64).spawn();
    reach(&inbox, EntryState::Done, 200).await;
    assert!(place.count(OTHER_SESSIONS).await <= 10);
}

#[tokio::test]
async fn a_refused_or_locked_row_fails_alone() {
    let place = Place::postgres().await;
    let (store, other) = (connect(&place).await, place.client().await);
    claim(&store, 11).await.unwrap();
    place.sql("ALTER TABLE hookproof_dedup ADD CHECK (key NOT LIKE '%:02:23')").await;
    other.batch_execute("BEGIN; SELECT FROM hookproof_dedup FOR UPDATE").await.unwrap();
    let results = join_all((0..40).map(|id| claim(&store, id))).await;
    let failed =
        results.iter().enumerate().filter(|(_, result)| !matches!(result, Ok(Claim::Acquired)));
    assert_eq!(failed.map(|(id, _)| id).collect::<Vec<_>>(), [11, 23]);
}

#[tokio::test]
async fn batches_of_the_same_keys_do_not_deadlock() {
    let place = Place::postgres().await;
    let name = &place.texts("SELECT current_database()::text").await[0];
    // The server would otherwise look for a deadlock only after a batch had given up its wait.
    place.sql(&format!("ALTER DATABASE {name} SET deadlock_timeout = '5ms'")).await;
    let replica = async |seed| {
        let (store, inbox) = (connect(&place).await, place.inbox().await);
        let worker = inbox.worker(async |_| Err("again".into())).backoff(ms(1), ms(1));
        let (worker, mut rng) =
            (worker.max_attempts(1000).concurrency(32).spawn(), fastrand::Rng::with_seed(seed));
        for _ in 0..15 {
            let mut ids: Vec<_> = (0..100).collect();
            rng.shuffle(&mut ids);
            let accepts = join_all(ids.iter().map(|id| inbox.accept(delivery(&id.to_string()))));
            tokio::join!(join_all(ids.iter().map(|id| claim(&store, *id))), accepts);
        }
        worker.shutdown().await;
    };
    join_all((0..3).map(replica)).await;
    place.wait_for_statistics().await;
    let deadlocks =
        "SELECT deadlocks::text FROM pg_stat_database WHERE datname = current_database()";
    assert_eq!(
        (place.texts(deadlocks).await, place.count("hookproof_inbox").await),
        (vec!["0".into()], 100)
    );
}

#[tokio::test]
async fn a_pooler_in_transaction_mode_needs_no_setting() {
    all_run_once_through_a_pooler(Place::postgres().await).await;
}

#[cfg(feature = "sqlx-0_9")]
#[tokio::test]
async fn a_pooler_works_on_an_sqlx_pool() {
    all_run_once_through_a_pooler(Place::postgres().await.on_sqlx()).await;
}

async fn all_run_once_through_a_pooler(place: Place) {
    let pooled = place.via(&place.with_hosts([address("POOLER")]));
    let replicas =
        join_all((0..4).map(async |_| (connect(&pooled).await, pooled.inbox().await))).await;
    check_store(replicas[0].0.clone()).await;
    let runs = Runs::default();
    let replica = async |(store, inbox): &(PostgresStore, Inbox)| {
        let endpoint = Endpoint::of(builder().build(store.clone()));
        runs.worker(inbox, async |_| Ok(())).spawn();
        let deliver = async |id: String| {
            inbox.accept(delivery(&id)).await.unwrap();
            assert_eq!(endpoint.status(event(&id)).await, 200);
            assert_eq!(endpoint.status(event(&id)).await, 200);
        };
        join_all((0..25).map(|_| deliver(fresh_name()))).await;
        assert_eq!(endpoint.runs(), 25);
    };
    join_all(replicas.iter().map(replica)).await;
    reach(&replicas[0].1, EntryState::Done, 100).await;
    assert_eq!((runs.ids().len(), BTreeSet::from_iter(runs.ids()).len()), (100, 100));
}

#[tokio::test]
async fn replicas_start_together_under_any_default_isolation() {
    for level in ["repeatable read", "serializable"] {
        let place = Place::postgres().await;
        let name = &place.texts("SELECT current_database()::text").await[0];
        place
            .sql(&format!("ALTER DATABASE {name} SET default_transaction_isolation = '{level}'"))
            .await;
        let replicas =
            join_all((0..6).map(async |_| tokio::join!(connect(&place), place.inbox()))).await;
        try_join_all(replicas.iter().map(|(_, inbox)| inbox.accept(delivery("e1")))).await.unwrap();
        assert_eq!(place.count("hookproof_inbox").await, 1);
    }
}

#[tokio::test]
async fn a_latin1_database_stores_any_id_and_any_error() {
    let (shared, name) = (Place::at(server("POSTGRES")), fresh_name());
    shared.sql(&format!("CREATE DATABASE {name} ENCODING 'LATIN1' TEMPLATE template0")).await;
    let place = Place::at(format!("{}{name}", shared.url.strip_suffix("postgres").unwrap()));
    let (inbox, runs, ids) = (place.inbox().await, Runs::default(), ["plain", "ü", "日本😀"]);
    try_join_all(ids.map(|id| inbox.accept(delivery(id)))).await.unwrap();
    runs.worker(&inbox, async |_| Err(HandlerError::permanent("5 €"))).spawn();
    for entry in reach(&inbox, EntryState::Dead, 3).await {
        assert_eq!(entry.last_error(), Some(r"5 \u20ac"));
    }
    assert_eq!(BTreeSet::from_iter(runs.ids()), ids.map(String::from).into());
    for id in ids {
        assert_eq!(inbox.count(&Filter::new().event_id(id)).await.unwrap(), 1, "{id}");
    }
}

#[tokio::test]
async fn slow_queries_hold_up_no_delivery() {
    let place = Place::postgres().await;
    drop(place.inbox().await);
    // Reading a dead letter takes a minute, for a role that policies apply to.
    let role = fresh_name();
    place
        .sql(&format!(
            "CREATE ROLE {role}; GRANT ALL ON ALL TABLES IN SCHEMA public TO {role};
            ALTER TABLE hookproof_inbox_jobs ENABLE ROW LEVEL SECURITY;
            CREATE POLICY slow ON hookproof_inbox_jobs USING (state <> 'dead' OR pg_sleep(60) IS NULL)"
        ))
        .await;
    place.seed_inbox("dead", 1).await;
    for (connections, body_len) in [(2, 10), (4, 2 << 20)] {
        let options = PostgresOptions::new(format!("{}?options[role]={role}", place.url));
        let inbox = Inbox::postgres(options.pool_size(connections)).await.unwrap();
        let sample = Sample::json(
            serde_json::json!({ "id": fresh_name(), "padding": "x".repeat(body_len) }),
        );
        let accept = async {
            tokio::time::sleep(ms(300)).await;
            inbox.accept(TestSender::new(senders::dosya()).delivery(&sample)).await
        };
        tokio::select! {
            _ = join_all((0..4).map(|_| inbox.counts())) => panic!("the queries were not slow"),
            accepted = accept => accepted.unwrap(),
        }
    }
}
