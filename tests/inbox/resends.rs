//! Events that come again in another form.

use std::time::SystemTime;

use bytes::Bytes;
use futures_util::future::join_all;
use hookproof::dedup::StoreErrorKind::SignatureReused;
use hookproof::events::adyen::Notification;
use hookproof::scheme::Coverage;
use hookproof::testing::{Sample, TestClock, TestSender};
use hookproof::{HandlerError, senders};
use http::Request;
use serde_json::json;

use crate::support::durable::Runs;
use crate::support::endpoint::builder_for;
use crate::support::places::Place;
use crate::support::resent::{Resent, resent_events, verified};
use crate::support::{edited, secs};

pub(crate) async fn a_retry_that_is_signed_afresh_is_a_duplicate_or_revives(place: Place) {
    let inbox = place.inbox().await;
    for Resent { verifier, first, retry, other } in resent_events() {
        let [first, retry, other] = [first, retry, other].map(|sent| verified(&verifier, &sent));
        let raced = join_all([inbox.accept(first.clone()), inbox.accept(retry.clone())]).await;
        assert!(raced.iter().all(Result::is_ok), "{verifier:?}");
        let runs = Runs::default();
        let failing = runs.worker(&inbox, async |_| Err(HandlerError::permanent("no")));
        failing.run_until_idle().await.unwrap();
        assert_eq!(runs.all().len(), 1, "{verifier:?}");
        assert!(inbox.lookup(retry.key().unwrap()).await.unwrap().is_some(), "{verifier:?}");

        for (delivery, due) in [(&retry, 1), (&first, 0), (&retry, 0), (&other, 1)] {
            inbox.accept(delivery.clone()).await.unwrap();
            assert_eq!(Runs::of_all_due(&inbox).await.len(), due, "{verifier:?}");
        }
        assert_eq!(inbox.counts().await.unwrap().dead(), 0, "{verifier:?}");
    }
}

pub(crate) async fn a_replay_cannot_change_a_body_that_is_not_signed(place: Place) {
    let (inbox, clock) = (place.inbox().await.order_by(|_| Some("line".into())), TestClock::new());
    let sender = TestSender::new(senders::mailgun()).with_clock(&clock);
    let attempt = |age| {
        clock.set(SystemTime::now() - secs(age));
        sender.request("/hook", &Sample::json(json!({ "event-data": { "id": "real" } })))
    };
    let (first, retry) = (attempt(10), attempt(5));
    let accept = async |request: &Request<Bytes>| {
        inbox.accept(verified(&sender.verifier(), request)).await.map_err(|error| error.kind())
    };
    let runs = Runs::default();
    let fail = async || {
        runs.worker(&inbox, async |_| Err(HandlerError::permanent("no")))
            .run_until_idle()
            .await
            .unwrap()
    };

    for reviving in [&first, &first, &retry, &retry] {
        assert_eq!(accept(reviving).await, Ok(()));
        assert_eq!(accept(&edited(reviving, "real", "fake")).await, Err(SignatureReused));
        fail().await;
    }
    assert_eq!(runs.ids(), ["real"; 4]);
    assert_eq!(
        inbox.count(&hookproof::inbox::Filter::new()).await.unwrap(),
        1,
        "a binding is no entry"
    );
    assert!(
        runs.all()
            .iter()
            .all(|run| run.body() == first.body() && run.coverage() == Coverage::Unsigned)
    );

    // The binding outlives the event, and holds in another scope.
    inbox.erase(&hookproof::inbox::Filter::new().event_id("real")).await.unwrap();
    let receiver = builder_for(sender.verifier()).scope("other").verify_only();
    let altered = edited(&first, "real", "fake").map(http_body_util::Full::new);
    assert_eq!(receiver.handle(altered, inbox.handler()).await.status(), 401);
    assert!(Runs::of_all_due(&inbox).await.is_empty());
}

pub(crate) async fn each_signed_item_is_stored_once(place: Place) {
    let (inbox, adyen) = (place.inbox().await, TestSender::new(senders::adyen()));
    for codes in [&["A"][..], &["A", "B"], &["C", "B"]] {
        let item = |code| json!({ "NotificationRequestItem": { "eventCode": code } });
        let batch = json!({ "notificationItems": Vec::from_iter(codes.iter().map(item)) });
        inbox.accept(adyen.delivery(&Sample::json(batch))).await.unwrap();
    }
    let runs = Runs::default();
    runs.worker(&inbox, async |_| Ok(())).concurrency(1).run_until_idle().await.unwrap();
    let items = runs.all().into_iter().map(|run| run.json::<Notification>().unwrap().items);
    let codes = items.map(|items| Vec::from_iter(items.into_iter().map(|item| item.event_code)));
    assert_eq!(Vec::from_iter(codes), [["A"], ["B"], ["C"]]);
}

pub(crate) async fn an_event_too_old_to_be_recognised_is_a_dead_letter(place: Place) {
    let inbox = place.inbox().await;
    let old = Sample::bytes(r#"{"event_id":"e1","created_at":"2020-01-01T00:00:00Z"}"#);
    let old = TestSender::new(senders::square()).delivery(&old);
    for _ in 0..2 {
        inbox.accept(old.clone()).await.unwrap();
        assert_eq!(Runs::of_all_due(&inbox).await, [""; 0]);
    }
    let dead = inbox.lookup(old.key().unwrap()).await.unwrap().unwrap();
    assert!(dead.last_error().unwrap().contains("days old"), "{dead:?}");
    assert!(inbox.requeue(dead.id()).await.unwrap());
    assert_eq!(Runs::of_all_due(&inbox).await, ["e1"]);
    inbox.accept(old).await.unwrap();
    assert_eq!(inbox.counts().await.unwrap().done(), 1);
}
