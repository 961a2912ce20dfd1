//! Retries that are signed afresh.

use std::time::SystemTime;

use bytes::Bytes;
use futures_util::future::join_all;
use hookproof::scheme::Coverage;
use hookproof::testing::{Sample, TestClock, TestSender};
use hookproof::{HandlerError, senders};
use http::Request;
use serde_json::json;

use crate::support::durable::Runs;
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
        inbox.accept(verified(&sender.verifier(), request)).await.unwrap()
    };
    let runs = Runs::default();
    let fail = async || {
        runs.worker(&inbox, async |_| Err(HandlerError::permanent("no")))
            .run_until_idle()
            .await
            .unwrap()
    };

    accept(&first).await;
    accept(&edited(&first, "real", "fake")).await;
    fail().await;
    for reviving in [edited(&first, "real", "fake"), retry.clone(), retry.clone()] {
        accept(&reviving).await;
        fail().await;
    }
    assert_eq!(runs.ids(), ["real"; 4]);
    assert_eq!(inbox.count(&hookproof::inbox::Filter::new().event_id("real")).await.unwrap(), 1);
    assert!(
        runs.all()
            .iter()
            .all(|run| run.body() == first.body() && run.coverage() == Coverage::Unsigned)
    );

    // The retry's token is used up, though it stored no body.
    accept(&edited(&retry, "real", "fake")).await;
    assert!(Runs::of_all_due(&inbox).await.is_empty());
}
