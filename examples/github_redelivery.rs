//! Asks GitHub to send again the deliveries that an inbox never accepted. Run it after an outage, or daily.
//!
//! `cargo run --example github_redelivery --features cli`, with `HOOKPROOF_DATABASE`, `GITHUB_TOKEN` and
//! `GITHUB_HOOK`, such as `https://api.github.com/repos/OWNER/REPO/hooks/ID`. That feature brings in `ureq`.

use std::collections::HashMap;
use std::env;
use std::error::Error;

use hookproof::inbox::{Filter, Inbox};
use serde::Deserialize;

/// One row of GitHub's list. All attempts at one event share a `guid`.
#[derive(Deserialize)]
struct Attempt {
    id: u64,
    guid: String,
    event: String,
}

/// Returns how many events it has asked for.
async fn redeliver_missing(
    inbox: &Inbox,
    hook: &str,
    token: &str,
) -> Result<usize, Box<dyn Error>> {
    let bearer = format!("Bearer {token}");
    let (mut attempts, mut next) =
        (HashMap::new(), Some(format!("{hook}/deliveries?per_page=100")));
    while let Some(url) = next {
        let mut page = ureq::get(url).header("Authorization", &bearer).call()?;
        next = page.headers().get("Link").and_then(|links| next_page(links.to_str().ok()?));
        let listed: Vec<Attempt> = serde_json::from_reader(page.body_mut().as_reader())?;
        // A receiver answers a ping itself, so no inbox has one.
        attempts
            .extend(listed.into_iter().filter(|it| it.event != "ping").map(|it| (it.guid, it.id)));
    }

    let guids: Vec<&String> = attempts.keys().collect();
    let missing = inbox.missing(&Filter::new().sender("github").scope("repo"), &guids).await?;
    for guid in &missing {
        let url = format!("{hook}/deliveries/{}/attempts", attempts[guid]);
        ureq::post(url).header("Authorization", &bearer).send_empty()?;
    }
    Ok(missing.len())
}

fn next_page(links: &str) -> Option<String> {
    let url = links.split(',').find_map(|link| link.trim().strip_suffix(r#">; rel="next""#))?;
    url.strip_prefix('<').map(String::from)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let inbox = Inbox::connect(&env::var("HOOKPROOF_DATABASE")?).await?;
    let (hook, token) = (env::var("GITHUB_HOOK")?, env::var("GITHUB_TOKEN")?);
    println!("asked for {} events", redeliver_missing(&inbox, &hook, &token).await?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use axum::extract::{Path, RawQuery};
    use axum::http::{HeaderMap, StatusCode};
    use axum::routing::{get, post};
    use axum::{Router, response::AppendHeaders};
    use hookproof::testing::{Sample, TestSender};
    use hookproof::{Receiver, senders};
    use serde_json::{Value, json};

    use super::*;

    /// A mock of GitHub has made 250 attempts: two at each event, the first of which is a ping.
    #[tokio::test(flavor = "multi_thread")]
    async fn it_asks_once_for_each_event_that_was_missed() {
        let (inbox, github) =
            (Inbox::sqlite(":memory:").await.unwrap(), TestSender::new(senders::github()));
        let receiver = Receiver::builder(github.verifier()).scope("repo").verify_only();
        let endpoint = receiver.service(inbox.handler());
        let deliver = async move |event: u64| {
            let push = Sample::json(json!({ "after": event }))
                .id(format!("guid-{event}"))
                .event_type("push");
            assert_eq!(github.send(&endpoint, "/hook", &push).await.status(), 200);
        };
        for event in (1..125).filter(|event| !(40..70).contains(event)) {
            deliver(event).await;
        }

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let hook = format!("http://{}/hooks/1", listener.local_addr().unwrap());
        let own_url = hook.clone();
        let list = async move |RawQuery(query): RawQuery, headers: HeaderMap| {
            assert_eq!(headers["authorization"], "Bearer token");
            let start =
                query.unwrap().split_once("cursor=").map_or(0, |(_, at)| at.parse().unwrap());
            let row = |id: u64| {
                let event = if id < 2 { "ping" } else { "push" };
                json!({ "id": id, "guid": format!("guid-{}", id / 2), "event": event })
            };
            let link = |at, rel| {
                format!(r#"<{own_url}/deliveries?per_page=100&cursor={at}>; rel="{rel}""#)
            };
            let links = [link(0, "prev"), link(start + 100, "next")];
            let links = links[..if start < 200 { 2 } else { 1 }].join(", ");
            (
                AppendHeaders([("link", links)]),
                Value::from_iter((start..250).take(100).map(row)).to_string(),
            )
        };
        let attempt = move |Path(id): Path<u64>| async move {
            deliver(id / 2).await;
            StatusCode::ACCEPTED
        };
        let mock = Router::new()
            .route("/hooks/1/deliveries", get(list))
            .route("/hooks/1/deliveries/{id}/attempts", post(attempt));
        tokio::spawn(axum::serve(listener, mock).into_future());

        assert_eq!(redeliver_missing(&inbox, &hook, "token").await.unwrap(), 30);
        assert_eq!(inbox.counts().await.unwrap().pending(), 124);
        assert_eq!(redeliver_missing(&inbox, &hook, "token").await.unwrap(), 0);
    }
}
