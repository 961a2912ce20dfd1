//! How close an endpoint is to being disabled by its sender.

use hookproof::{Receiver, Tenant, senders};
use http_body_util::Full;

use crate::support::endpoint::Endpoint;
use crate::support::evidence::forged;
use crate::support::*;

async fn fail(receiver: &Receiver, request: http::Request<bytes::Bytes>) {
    receiver.handle(request.map(Full::new), async |_| Err::<(), _>("a bug".into())).await;
}

fn warnings(scope: &str) -> Vec<String> {
    let lines = logs::lines_with(scope).into_iter().filter(|line| line.contains("keeps failing"));
    lines.map(|line| line.split_once("verified=").unwrap().1.to_owned()).collect()
}

#[tokio::test]
async fn the_log_says_how_close_the_limit_is_until_a_delivery_succeeds() {
    logs::capture();
    let scope = "scope-that-keeps-failing";
    let endpoint =
        Endpoint::of(Receiver::builder(verifier(senders::dosya())).scope(scope).verify_only());
    for _ in 0..10 {
        fail(&endpoint.receiver, event("e1")).await;
    }
    let expected: Vec<_> = (5..=10).map(|count| format!("{count} unverified=0 limit=15")).collect();
    assert_eq!(warnings(scope), expected);

    for _ in 0..40 {
        endpoint.status(forged(BODY)).await;
    }
    assert_eq!(warnings(scope).len(), 6 + 15);
    assert_eq!(warnings(scope).last().unwrap(), "10 unverified=15 limit=15");
    assert_eq!(endpoint.status(event("e1")).await, 200);
    fail(&endpoint.receiver, event("e1")).await;
    assert_eq!(warnings(scope).len(), 6 + 15);
}

#[tokio::test]
async fn a_success_that_comes_too_late_is_a_failure_of_its_tenant() {
    logs::capture();
    let hasty =
        senders::dosya().to_builder().disables_after(3).response_timeout(ms(1)).build().unwrap();
    let tenant = Tenant::new("tenant-that-is-slow", verifier(hasty));
    let builder = Receiver::per_tenant(move |_| std::future::ready(Ok(Some(tenant.clone()))));
    let endpoint = Endpoint::of(builder.scope("").verify_only());
    assert_eq!(endpoint.start(event("e1").map(Full::new), ms(5)).await.unwrap().status(), 200);
    assert_eq!(warnings("tenant-that-is-slow"), ["1 unverified=0 limit=3"]);
}

#[tokio::test]
async fn a_failed_lookup_counts_until_any_tenant_succeeds() {
    logs::capture();
    let builder = Receiver::per_tenant(async |head| match head.headers().contains_key("x-down") {
        true => Err("no database".into()),
        false => Ok(Some(Tenant::new("acme", verifier(senders::dosya())))),
    });
    let endpoint = Endpoint::of(builder.scope("scope-with-no-lookup").verify_only());
    for failures in [5, 4] {
        assert_eq!(endpoint.status(event("e1")).await, 200);
        for _ in 0..failures {
            assert_eq!(endpoint.status(with_header(event("e1"), "x-down", "1")).await, 503);
        }
    }
    assert_eq!(warnings("scope-with-no-lookup"), ["0 unverified=5 limit=15"]);
}

#[tokio::test(start_paused = true)]
async fn a_streak_that_nobody_continues_is_forgotten() {
    logs::capture();
    let scope = "scope-that-is-abandoned";
    let endpoint =
        Endpoint::of(Receiver::builder(verifier(senders::dosya())).scope(scope).verify_only());
    for (failures, idle_days) in [(4, 2), (1, 4), (4, 0)] {
        for _ in 0..failures {
            fail(&endpoint.receiver, event("e1")).await;
        }
        tokio::time::advance(secs(idle_days * 86_400)).await;
    }
    assert_eq!(warnings(scope), ["5 unverified=0 limit=15"]);
}

#[cfg(feature = "metrics")]
#[tokio::test]
async fn the_gauges_follow_the_tenant_that_is_worst_off() {
    let recorder = metrics_exporter_prometheus::PrometheusBuilder::new().build_recorder();
    let _guard = metrics::set_default_local_recorder(&recorder);
    let assert_gauges = |verified: u32, unverified: u32| {
        let (shown, labels) = (recorder.handle().render(), r#"sender="elido",scope="links""#);
        for line in [
            format!(
                "hookproof_endpoint_failures_in_a_row{{{labels},requests=\"verified\"}} {verified}\n"
            ),
            format!(
                "hookproof_endpoint_failures_in_a_row{{{labels},requests=\"unverified\"}} {unverified}\n"
            ),
            format!("hookproof_endpoint_failure_limit{{{labels}}} 30\n"),
        ] {
            assert!(shown.contains(&line), "{line} in {shown}");
        }
    };
    Receiver::builder(verifier(senders::elido())).scope("links").verify_only();
    assert_gauges(0, 0);

    let builder = Receiver::per_tenant(|head| {
        let id = head.headers()["x-account"].to_str().unwrap();
        std::future::ready(Ok(Some(Tenant::new(id, verifier(senders::elido())))))
    });
    let endpoint = Endpoint::of(builder.scope("links").verify_only());
    let request = |tenant| with_header(signed(senders::elido(), BODY), "x-account", tenant);
    for tenant in ["a", "b", "a", "c", "a", "b", "b"] {
        fail(&endpoint.receiver, request(tenant)).await;
    }
    endpoint.status(edited(&request("c"), "e1", "e2")).await;
    for (tenant, verified, unverified) in [("d", 3, 1), ("a", 3, 1), ("b", 1, 1), ("c", 0, 0)] {
        assert_eq!(endpoint.status(request(tenant)).await, 200);
        assert_gauges(verified, unverified);
    }
}
