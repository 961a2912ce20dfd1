//! The part of the soak that waits out PostgreSQL connections' long timers.

use hookproof::dedup::PostgresStore;
use hookproof::inbox::Inbox;
use hookproof::senders;
use hookproof::testing::{Sample, TestSender};
use tokio::time::sleep;

use crate::support::durable::runs;
use crate::support::places::{OTHER_SESSIONS, Place};
use crate::support::relay::Relay;
use crate::support::{eventually, ms, secs};

/// The server then shows the statement as running, and waits for the rest of it without end.
pub(crate) async fn a_link_that_dies_during_an_upload_is_given_up() {
    let relay = Relay::to(&Place::postgres().await.url);
    let inbox = Inbox::postgres(&relay.url).await.unwrap();
    relay.set_bytes_per_second(2e6);
    let sample = Sample::json(serde_json::json!({ "id": "e1", "padding": "x".repeat(3 << 20) }));
    let delivery = TestSender::new(senders::dosya()).delivery(&sample);
    let cut = async {
        sleep(ms(700)).await;
        relay.silence_open();
    };
    assert!(tokio::join!(inbox.accept(delivery.clone()), cut).0.is_err());
    eventually("the redelivery", async || inbox.accept(delivery.clone()).await.is_ok()).await;
}

pub(crate) async fn an_idle_store_lets_the_database_sleep() {
    let place = Place::postgres().await;
    let relay = Relay::to(&place.url);
    let store = PostgresStore::connect(&relay.url).await.unwrap();
    assert!(runs(store.clone(), "e1").await);
    let logins = relay.connections();
    sleep(secs(125)).await;
    let others = format!("{OTHER_SESSIONS} AND backend_type = 'client backend'");
    assert_eq!((place.count(&others).await, relay.connections()), (0, logins));
    assert!(!runs(store, "e1").await);
}
