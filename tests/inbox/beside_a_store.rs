//! An inbox and a dedup store in one app.

use hookproof::dedup::{DedupStore, MemoryStore, SqliteStore};
use hookproof::inbox::{EntryState, Filter, Inbox};
use hookproof::testing::{Sample, TestSender};
use hookproof::{HandlerError, senders};
use http_body_util::Full;
use serde_json::json;

use crate::support::durable::{Runs, accept_all, reach, runs};
use crate::support::endpoint::{Endpoint, builder, builder_for};
use crate::support::places::Place;
use crate::support::*;

pub(crate) async fn what_a_store_has_finished_stays_finished(place: Place) {
    #[cfg(feature = "postgres")]
    if place.is_postgres() {
        let store = hookproof::dedup::PostgresStore::connect(place.options()).await.unwrap();
        return move_over(store, place.inbox().await).await;
    }
    move_over(SqliteStore::open(&place.url).await.unwrap(), place.inbox().await).await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn a_store_with_another_name_or_schema_counts_only_if_it_is_named() {
    let place = Place::postgres().await;
    place.sql("CREATE SCHEMA app").await;
    let store = hookproof::dedup::PostgresStore::connect(place.options().table("app.ids"));
    let store = store.await.unwrap();
    let inbox = Inbox::postgres(place.options().table("app.hooks").former_store("app.ids"));
    move_over(store, inbox.await.unwrap()).await;

    let other = place.inbox().await;
    accept_all(&other, ["finished"]).await;
    assert_eq!(Runs::of_all_due(&other).await, ["finished"]);
}

/// The store goes on after the inbox has started, as it does during a deploy.
async fn move_over(store: impl DedupStore + Clone, inbox: Inbox) {
    assert!(runs(store.clone(), "finished").await);
    accept_all(&inbox, ["finished", "new"]).await;
    assert_eq!(Runs::of_all_due(&inbox).await, ["new"]);

    let mailgun = TestSender::new(senders::mailgun());
    let signed = mailgun.request("/", &Sample::json(json!({ "event-data": { "id": "real" } })));
    let before = Endpoint::of(builder_for(mailgun.verifier()).build(store));
    assert_eq!(before.status(signed.clone()).await, 200);
    for (request, status) in [(edited(&signed, "real", "fake"), 401), (signed, 200)] {
        let fresh = builder_for(mailgun.verifier()).verify_only();
        assert_eq!(fresh.handle(request.map(Full::new), inbox.handler()).await.status(), status);
    }
    assert_eq!(inbox.count(&Filter::new()).await.unwrap(), 1);
}

pub(crate) async fn a_store_before_the_inbox_does_not_keep_a_dead_letter_dead(place: Place) {
    let (inbox, receiver) = (place.inbox().await, builder().build(MemoryStore::new()));
    let deliver = async || receiver.handle(event("e1").map(Full::new), inbox.handler()).await;
    assert_eq!(deliver().await.status(), 200);
    inbox.worker(async |_| Err(HandlerError::permanent("no"))).run_until_idle().await.unwrap();
    reach(&inbox, EntryState::Dead, 1).await;
    for due in [1, 0] {
        assert_eq!(deliver().await.status(), 200);
        assert_eq!(Runs::of_all_due(&inbox).await.len(), due);
    }
}
