use hookproof::dedup::{DedupStore, Key, KeyStatus, Owner, PostgresStore};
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

/// The store's own tasks end with the first runtime, as if the process were frozen whenever they could run.
fn expired_rows_go_during(call: impl AsyncFn(&Place, PostgresStore)) {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (place, store) = runtime().block_on(async {
        let place = Place::postgres().await;
        let store = connect(&place).await;
        (place, store)
    });
    runtime().block_on(async {
        for _ in 0..2 {
            let expired = "SELECT n, NULL, now() FROM generate_series(1, 900) n";
            place.sql(&format!("INSERT INTO hookproof_dedup {expired}")).await;
            tokio::time::pause();
            tokio::time::advance(secs(61)).await;
            tokio::time::resume();
            call(&place, store.clone()).await;
            let is_swept = async || place.count("hookproof_dedup WHERE length(key) < 4").await == 0;
            eventually("the sweep", is_swept).await;
        }
    });
}

#[test]
fn expired_rows_go_with_a_completion_if_no_background_task_runs() {
    expired_rows_go_during(async |_, store| {
        assert!(runs(store, &Owner::unique().to_string()).await);
    });
}

#[cfg(feature = "sqlx-0_9")]
#[test]
fn expired_rows_go_where_only_the_apps_transactions_write() {
    expired_rows_go_during(async |place, store| {
        let delivery = crate::support::durable::delivery("e1");
        let mut transaction = place.pool().begin().await.unwrap();
        assert!(store.first_time_in(&mut transaction, &delivery).await.unwrap());
    });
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
