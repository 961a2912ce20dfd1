use std::sync::{Arc, Mutex};
use std::time::Duration;

use hookproof::dedup::{Key, Once};
use hookproof::testing::{Sample, TestSender};
use hookproof::{Delivery, HandlerError, HandlerErrorKind, senders};
use http_body_util::Full;
use tokio::time::sleep;

use crate::support::endpoint::{assert_answer, builder};
use crate::support::fake_store::{FakeStore, Trouble};
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn the_retry_of_a_batch_runs_only_what_failed() {
    let store = FakeStore::default();
    let (receiver, once, ran) =
        (builder().build(store.clone()), Once::new(store), Arc::new(Mutex::new(String::new())));
    for status in [500, 200, 200] {
        let (once, ran) = (once.clone(), ran.clone());
        let handler = async move |delivery: Delivery| {
            let mut outcome = Ok(());
            for item in delivery.json::<Vec<String>>()? {
                let work = async {
                    let mut ran = ran.lock().unwrap();
                    ran.push_str(&item);
                    if *ran == "ab" { Err("b fails once".into()) } else { Ok(()) }
                };
                outcome = outcome.and(once.run_item(&delivery, &item, work).await.map(drop));
            }
            outcome
        };
        let request = signed(senders::dosya(), r#"["a","b","c"]"#).map(Full::new);
        assert_eq!(receiver.handle(request, handler).await.status(), status);
    }
    assert_eq!(*ran.lock().unwrap(), "abcb");
}

#[tokio::test(start_paused = true)]
async fn a_key_is_held_while_its_work_runs_and_kept_for_the_retention() {
    let (once, key) =
        (Once::new(FakeStore::default()).lease(secs(1)).retention(secs(60)), Key::custom("job"));
    assert_eq!(format!("{once:?}"), "Once { lease: 1s, retention: 60s, .. }");
    let long = once.run(&key, async {
        sleep(secs(10)).await;
        Ok(7)
    });
    let meanwhile = async {
        sleep(secs(9)).await;
        once.run(&key, async { Ok(8) }).await.unwrap_err()
    };
    let (value, busy) = tokio::join!(long, meanwhile);
    assert_eq!((value.unwrap(), busy.kind()), (Some(7), HandlerErrorKind::InProgress));
    let response =
        builder().verify_only().handle(event("e1").map(Full::new), async |_| Err::<(), _>(busy));
    assert_answer(&response.await, 503, "in_progress");

    assert_eq!(once.run(&key, async { Ok(9) }).await.unwrap(), None);
    sleep(secs(60)).await;
    assert_eq!(once.run(&key, async { Ok(9) }).await.unwrap(), Some(9));
}

#[tokio::test(start_paused = true)]
async fn an_item_is_kept_for_as_long_as_its_batch_may_be_resent() {
    let once = Once::new(FakeStore::default());
    let batch = TestSender::new(senders::stripe()).delivery(&Sample::bytes("[]"));
    let runs = async |id| once.run_item(&batch, id, async { Ok(()) }).await.unwrap().is_some();
    assert!(runs("a").await);
    sleep(batch.retention() - secs(1)).await;
    assert!(!runs("a").await);
    sleep(secs(2)).await;
    assert!(runs("a").await);
    assert!(runs("").await && runs("").await, "an empty id names nothing");
}

#[tokio::test(start_paused = true)]
async fn a_store_is_given_no_duration_that_overflows_its_clock() {
    let once = Once::new(FakeStore::default()).lease(Duration::MAX).retention(Duration::MAX);
    for value in [Some(1), None] {
        assert_eq!(once.run(&Key::custom("job"), async { Ok(1) }).await.unwrap(), value);
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_frees_the_key_and_goes_on() {
    let once = Once::new(FakeStore::default());
    let run = |panics: bool| {
        let once = once.clone();
        let work =
            async move { if panics { std::panic::resume_unwind(Box::new(())) } else { Ok(()) } };
        tokio::spawn(async move { once.run(&Key::custom("job"), work).await })
    };
    assert!(run(true).await.unwrap_err().is_panic());
    assert_eq!(run(false).await.unwrap().unwrap(), Some(()));
}

#[tokio::test(start_paused = true)]
async fn nothing_runs_without_the_store() {
    let once = Once::new(FakeStore::new(|_| Trouble { is_refused: true, ..Trouble::default() }));
    let error =
        once.run::<()>(&Key::custom("job"), async { panic!("ran unclaimed") }).await.unwrap_err();
    assert_eq!(error.kind(), HandlerErrorKind::StoreUnavailable);
}

#[test]
fn a_handler_error_tells_its_sources() {
    #[derive(Debug, thiserror::Error)]
    #[error("saving failed")]
    struct Outer(#[source] std::io::Error);
    let error = HandlerError::new(Outer(std::io::Error::other("disk full")));
    assert_eq!(
        (error.kind(), error.to_string().as_str()),
        (HandlerErrorKind::Failed, "saving failed: disk full")
    );
    assert!(format!("{error:?}").contains("disk full"));
    assert!(error.into_inner().is::<Outer>());
}
