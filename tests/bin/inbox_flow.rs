//! `hookproof inbox consumers`, `pause`, `resume` and `limit`.

use hookproof::HandlerError;
use serde_json::json;

use crate::inbox::Database;
use crate::process::ESCAPES;
use crate::support::durable::{Runs, accept_all};

#[tokio::test]
async fn consumers_are_added_given_the_past_and_removed() {
    let (database, inbox) = Database::filled().await;
    database
        .run(&["consumers", "add", "audit", "--type", "a.*"])
        .assert_says(0, r#"event_type "a.*""#);
    database.run(&["consumers", "add", "audit"]).assert_error("use the same filter");
    database.run(&["replay", "--consumer", "audit"]).assert_says(1, "would replay 3 events");
    database.run(&["replay", "--consumer", "audit", "--yes"]).assert_says(0, "replayed 3");
    let listed = database.run(&["consumers", "--json"]).json(0);
    assert_eq!(listed["consumers"][1]["filter"], json!({ "event_type": "a.*" }));
    assert_eq!(listed["consumers"][1]["counts"]["pending"], 3);

    inbox
        .worker(async |_| Err(HandlerError::permanent("no")))
        .consumer("audit")
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(database.run(&["dead", "--limit", "3", "--json"]).json(0)["next_after"], 2);
    assert_eq!(database.run(&["show", "1", "--json"]).json(0)["entries"][1]["consumer"], "audit");
    database.run(&["requeue", "1", "--consumer", "audit"]).assert_says(0, "requeued 1");
    assert_eq!(database.run(&["counts", "--consumer", "default", "--json"]).json(0)["dead"], 3);
    assert_eq!(database.run(&["backlog", "--consumer", "audit", "--json"]).json(0)["due"], 1);

    database.run(&["erase", "--consumer", "audit"]).assert_error("takes no --consumer");
    database
        .run(&["find", "--consumer", "audti"])
        .assert_error(r#"choose one of ["default", "audit"]"#);
    database.run(&["consumers", "remove", "audit"]).assert_error("--abandon-jobs");
    database.run(&["consumers", "remove", "audit", "--abandon-jobs"]).assert_says(0, "abandoned 3");
    assert_eq!(inbox.consumers().await.unwrap().len(), 1);
}

#[tokio::test]
async fn counts_show_what_is_paused_or_limited() {
    let (database, inbox) = Database::filled().await;
    accept_all(&inbox, ["e1", "e2"]).await;
    database.run(&["pause", "--sender", "dosya"]).assert_says(0, "paused");
    let odd = database.run(&["limit", "--tenant", ESCAPES, "--concurrency", "2", "--each-tenant"]);
    odd.assert_says(0, "limited to 2 at a time for each tenant");
    assert!(!odd.stdout.contains('\u{1b}'), "{odd:?}");
    database.run(&[]).assert_says(0, r#"paused: sender "dosya" (2 pending)"#);
    let counts = database.run(&["--json"]).json(0);
    assert_eq!(counts["paused"], json!([{ "filter": { "sender": "dosya" }, "pending": 2 }]));
    assert_eq!(counts["limited"][0]["limit"]["concurrency"], 2);
    assert!(Runs::of_all_due(&inbox).await.is_empty());

    database.run(&["resume"]).assert_error(r#"but one of sender "dosya""#);
    database.run(&["resume", "--sender", "stripe"]).assert_says(1, "there is no pause");
    database.run(&["resume", "--sender", "dosya"]).assert_says(0, "resumed");
    assert_eq!(Runs::of_all_due(&inbox).await, ["e1", "e2"]);

    database.run(&["limit", "--per-second", "0"]).assert_error("a limit of 0");
    database.run(&["limit", "--sender", "dosya"]).assert_error("--per-second");
    database.run(&["pause", "--type", "a.*"]).assert_error("--type");
    database.run(&["limit", "--clear"]).assert_says(1, "there is no limit");
    database.run(&["limit", "--clear", "--tenant", ESCAPES]).assert_says(0, "cleared");
    assert!(inbox.limits().await.unwrap().is_empty());
}
