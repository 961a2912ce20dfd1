//! What a dashboard sees. The recorder is this thread's, which runs all of a test's tasks.

use hookproof::inbox::Filter;
use hookproof::{Delivery, HandlerError, Routes, senders};
use http_body_util::Full;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusRecorder};
use serde_json::{Value, json};

use crate::support::durable::{Runs, accept_all, of_tenant};
use crate::support::endpoint::builder;
use crate::support::places::Place;
use crate::support::*;

async fn shows(recorder: &PrometheusRecorder, lines: &[&str]) {
    let has = |line: &&str| recorder.handle().render().contains(line);
    eventually(&format!("{lines:#?}"), async || lines.iter().all(has)).await;
}

#[tokio::test]
async fn counters_start_at_0_so_that_the_first_dead_letter_is_an_increase() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _guard = metrics::set_default_local_recorder(&recorder);
    let place = Place::sqlite().await;
    let (inbox, _receiver) = (place.inbox().await, builder().verify_only());
    inbox
        .worker(async |delivery: Delivery| match &*delivery.event_id().unwrap() {
            "good" => Ok(()),
            _ => Err(HandlerError::permanent("no")),
        })
        .spawn();
    let at_the_start = [
        r#"hookproof_inbox_dead_letters_total{inbox="webhooks.db",consumer="default"} 0"#,
        r#"hookproof_requests_total{sender="dosya",scope="",outcome="store_unavailable"} 0"#,
    ];
    shows(&recorder, &at_the_start).await;
    accept_all(&inbox, ["good"]).await;
    shows(
        &recorder,
        &[r#"attempts_total{sender="dosya",scope="",consumer="default",outcome="dead"} 0"#],
    )
    .await;
    accept_all(&inbox, ["bad"]).await;
    shows(
        &recorder,
        &[r#"hookproof_inbox_dead_letters_total{inbox="webhooks.db",consumer="default"} 1"#],
    )
    .await;
}

#[tokio::test]
async fn gauges_show_the_events_that_are_not_due() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _guard = metrics::set_default_local_recorder(&recorder);
    let place = Place::sqlite().await;
    let inbox = place.inbox().await;
    for (id, kind) in ["fails", "fails", "fails", "dies", "dies", "unknown"].iter().enumerate() {
        inbox.accept(of_tenant("acme", json!({ "id": id, "type": kind })).await).await.unwrap();
    }
    let routes = Routes::new()
        .on(senders::dosya(), "fails", async |_: Value, _| Err("no".into()))
        .on(senders::dosya(), "dies", async |_: Value, _| Err(HandlerError::permanent("no")));
    inbox.worker(routes.handler()).backoff(secs(3600), secs(3600)).spawn();
    let gauges = [
        r#"hookproof_inbox_backlog_events{inbox="webhooks.db",consumer="default"} 0"#,
        r#"hookproof_inbox_retrying_events{inbox="webhooks.db",consumer="default"} 3"#,
        r#"hookproof_inbox_dead_events{inbox="webhooks.db",consumer="default"} 2"#,
        r#"hookproof_inbox_unrouted_events{inbox="webhooks.db",consumer="default"} 1"#,
    ];
    shows(&recorder, &gauges).await;
    let text = recorder.handle().render();
    let age = text.lines().find(|line| line.starts_with("hookproof_inbox_unfinished_age_seconds"));
    assert!(age.unwrap().rsplit(' ').next().unwrap().parse::<f64>().unwrap() > 0.0, "{text}");
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn a_gauge_says_whether_the_database_answers() {
    use crate::support::relay::Relay;

    let recorder = PrometheusBuilder::new().build_recorder();
    let _guard = metrics::set_default_local_recorder(&recorder);
    let place = Place::postgres().await;
    let relay = Relay::to(&place.url);
    place.via(&relay.url).inbox().await.worker(async |_| Ok(())).spawn();
    for (change, value) in
        [(Relay::restore as fn(&Relay), 1), (Relay::silence_all, 0), (Relay::restore, 1)]
    {
        change(&relay);
        shows(&recorder, &[&format!(r#"hookproof_inbox_up{{inbox="hookproof_inbox"}} {value}"#)])
            .await;
    }
}

#[tokio::test]
async fn metrics_have_no_label_that_a_stranger_or_a_tenant_chooses() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _guard = metrics::set_default_local_recorder(&recorder);
    let place = Place::sqlite().await;
    let (inbox, receiver) = (place.inbox().await, builder().scope("files").verify_only());
    for request in
        [event("e1"), event("e1"), event("e2"), with_header(event("e3"), "x-dosya-signature", "x")]
    {
        receiver.handle(request.map(Full::new), inbox.handler()).await;
    }
    inbox
        .accept(of_tenant("acme", json!({ "id": "e4", "type": "secret.type" })).await)
        .await
        .unwrap();
    let _worker = inbox.worker(async |_| Ok(())).only(Filter::new().scope("files")).spawn();
    let expected = [
        r#"hookproof_requests_total{sender="dosya",scope="files",outcome="handled"} 2"#,
        r#"hookproof_requests_total{sender="dosya",scope="files",outcome="duplicate"} 1"#,
        r#"hookproof_request_duration_seconds_count{sender="dosya",scope="files",outcome="unverified"} 1"#,
        r#"hookproof_inbox_attempts_total{sender="dosya",scope="files",consumer="default",outcome="handled"} 2"#,
        r#"hookproof_inbox_attempt_duration_seconds_count{sender="dosya",scope="files",consumer="default",outcome="handled"} 2"#,
        r#"hookproof_inbox_backlog_events{inbox="webhooks.db",consumer="default"} 1"#,
        r#"hookproof_inbox_backlog_age_seconds{inbox="webhooks.db",consumer="default"}"#,
    ];
    shows(&recorder, &expected).await;
    let text = || recorder.handle().render();
    Runs::of_all_due(&inbox).await;
    assert!(!text().contains("acme") && !text().contains("secret"), "{}", text());
}

#[tokio::test]
async fn a_consumer_with_no_worker_has_gauges_too() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _guard = metrics::set_default_local_recorder(&recorder);
    let place = Place::sqlite().await;
    let inbox = place.inbox().await;
    inbox.add_consumer("audit", &Filter::new()).await.unwrap();
    accept_all(&inbox, ["e1", "e2"]).await;
    inbox.worker(async |_| Ok(())).consumer("audit").spawn();
    let expected = [
        r#"hookproof_inbox_attempts_total{sender="dosya",scope="",consumer="audit",outcome="handled"} 2"#,
        r#"hookproof_inbox_backlog_events{inbox="webhooks.db",consumer="default"} 2"#,
    ];
    shows(&recorder, &expected).await;
}
