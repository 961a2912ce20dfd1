//! `hookproof inbox`. Its test on PostgreSQL needs `tests/with-servers`.

use std::fs;

use hookproof::dedup::SqliteStore;
use hookproof::inbox::Inbox;
use hookproof::testing::{Sample, TestSender};
use hookproof::{Delivery, HandlerError, senders};
use serde_json::json;
use tempfile::TempDir;

use crate::process::{ESCAPES, File, Ran, finish, hookproof, run};
use crate::support::eventually;
use crate::support::places::{PASSWORD, Place};

pub(crate) struct Database(TempDir);

impl Database {
    fn missing() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The dead letters 1 to 3, and one finished event.
    pub(crate) async fn filled() -> (Self, Inbox) {
        let database = Self::missing();
        let inbox = Inbox::sqlite(database.path()).await.unwrap();
        for id in ["bad_1", "bad_2", "bad_3", "good"] {
            let sample = Sample::json(json!({ "id": id, "type": "a.b", "card": "private" }));
            inbox.accept(TestSender::new(senders::dosya()).delivery(&sample)).await.unwrap();
        }
        let work = async |delivery: Delivery| match delivery.event_id().as_deref() {
            Some("good") => Ok(()),
            _ => Err(HandlerError::permanent(format!("broke{ESCAPES}\nhere"))),
        };
        let worker = inbox.worker(work).spawn();
        let settled = async || inbox.counts().await.is_ok_and(|c| (c.dead(), c.done()) == (3, 1));
        eventually("all four are settled", settled).await;
        worker.shutdown().await;
        (database, inbox)
    }

    fn path(&self) -> String {
        self.0.path().join("inbox.db").to_str().unwrap().into()
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        finish(hookproof(&["inbox"]).args(arguments).args(["--database", &self.path()]))
    }
}

#[tokio::test]
async fn counts_are_the_default_and_the_database_may_come_from_a_variable() {
    let (database, inbox) = Database::filled().await;
    let counts = database.run(&["counts", "--json"]).json(0);
    assert_eq!(
        counts,
        json!({ "pending": 0, "retrying": 0, "running": 0, "done": 1, "unrouted": 0, "superseded": 0, "dead": 3, "paused": [], "limited": [] })
    );
    drop(inbox);
    let url = format!("sqlite://{}", database.path());
    finish(hookproof(&["inbox"]).env("HOOKPROOF_DATABASE", url)).assert_says(
        0,
        "pending     0\nretrying    0\nrunning     0\ndone        1\nunrouted    0\nsuperseded  0\ndead        3\n",
    );
}

#[tokio::test]
async fn unrouted_events_are_counted_found_and_replayed() {
    let database = Database::missing();
    let (inbox, dosya) =
        (Inbox::sqlite(database.path()).await.unwrap(), TestSender::new(senders::dosya()));
    inbox
        .accept(dosya.delivery(&Sample::json(json!({ "id": "e1", "type": "new" }))))
        .await
        .unwrap();
    let routes = hookproof::Routes::new().on(senders::dosya(), "old", async |_: u8, _| Ok(()));
    inbox.worker(routes.handler()).run_until_idle().await.unwrap();
    assert_eq!(database.run(&["--json"]).json(0)["unrouted"], 1);
    database.run(&["find", "--state", "unrouted"]).assert_says(0, "unrouted  dosya");
    database.run(&["replay", "--yes", "--state", "unrouted"]).assert_says(0, "replayed 1");
}

#[tokio::test]
async fn dead_letters_are_listed_in_pages_without_their_bodies() {
    let (database, _inbox) = Database::filled().await;
    let table = database.run(&["dead"]);
    table.assert_says(0, "bad_3");
    assert!(table.stdout.lines().count() == 4 && !table.stdout.contains("private"), "{table:?}");
    database.run(&["dead", "--limit", "2"]).assert_says(0, "--after 2");

    let page = database.run(&["dead", "--json", "--after", "2", "--limit", "1"]).json(0);
    let entry = json!({
        "id": 3, "sender": "dosya", "scope": "", "tenant": null, "event_id": "bad_3", "event_type": "a.b",
        "consumer": "default", "attempts": 1, "last_error": format!("broke{ESCAPES}\nhere"),
        "received_at": page["dead"][0]["received_at"].as_str().unwrap(),
    });
    assert_eq!(page, json!({ "dead": [entry], "next_after": null }));
}

#[tokio::test]
async fn requeued_letters_are_pending_again() {
    let (database, inbox) = Database::filled().await;
    database.run(&["requeue"]).assert_error("<ID>");
    let some = database.run(&["requeue", "--json", "2", "2", "4", "99"]).json(1);
    assert_eq!(some, json!({ "requeued": 1, "not_dead": [4, 99] }));
    assert_eq!(inbox.counts().await.unwrap().pending(), 1);

    database.run(&["requeue", "--all"]).assert_says(0, "requeued 2\n");
    database.run(&["dead"]).assert_says(0, "no dead letters");
    assert_eq!(inbox.counts().await.unwrap().pending(), 3);
}

#[tokio::test]
async fn no_file_or_table_is_created() {
    let database = Database::missing();
    database.run(&[]).assert_error("neither a file that exists");
    assert_eq!(fs::read_dir(&database.0).unwrap().count(), 0);

    drop(SqliteStore::open(database.path()).await.unwrap());
    let before = fs::read(database.path()).unwrap();
    database.run(&[]).assert_error("holds no inbox");
    assert_eq!(fs::read(database.path()).unwrap(), before);

    let text = File::new("some notes, and no database");
    run(&["inbox", "--database", text.path()]).assert_error("not a database");
}

#[test]
fn a_wrong_location_is_an_error_that_shows_no_password() {
    run(&["inbox"]).assert_error("HOOKPROOF_DATABASE");
    Database::missing().run(&["--table", "other"]).assert_error("--table is for PostgreSQL");
    for url in ["mysql://u:hunter2@/d", "password=hunter2", "postgres://u:hunter2@/d?no=such"] {
        let ran = run(&["inbox", "--database", url]);
        ran.assert_error("postgres://");
        assert!(!ran.stderr.contains("hunter2"), "{ran:?}");
    }
}

#[tokio::test]
async fn it_requeues_on_postgres_and_creates_no_table() {
    let place = Place::postgres().await;
    let run = |arguments: &[&str]| {
        let ran = finish(hookproof(arguments).env("HOOKPROOF_DATABASE", &place.url));
        assert!(!ran.stderr.contains(PASSWORD));
        ran
    };
    run(&["inbox"]).assert_error("does not exist");

    let (inbox, sample) = (place.inbox().await, Sample::json(json!({ "id": "e1" })));
    inbox.accept(TestSender::new(senders::dosya()).delivery(&sample)).await.unwrap();
    place.set_jobs("%", "state = 'dead'").await;
    assert_eq!(run(&["inbox", "dead", "--json"]).json(0)["dead"][0]["event_id"], "e1");
    run(&["inbox", "requeue", "1"]).assert_says(0, "requeued 1");
    assert_eq!(run(&["inbox", "--json"]).json(0)["pending"], 1);
}

#[tokio::test]
async fn events_are_found_and_shown_and_a_body_only_on_request() {
    let (database, _inbox) = Database::filled().await;
    let ids = |arguments: &[&str]| {
        let found = database.run(&[&["find", "--json"], arguments].concat()).json(0);
        found["entries"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["id"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        ids(&["--sender", "dosya", "--scope", "", "--event-type", "a.*", "--since", "2h"]),
        [1, 2, 3, 4]
    );
    assert_eq!(
        ids(&["--state", "dead", "--since", "2020-02-29", "--after", "1", "--limit", "1"]),
        [2]
    );
    assert_eq!(ids(&["--event-id", "good", "--until", "2999-01-01T00:00:00+02:00"]), [4]);
    assert_eq!(ids(&["--until", "1h 30m"]), [0; 0]);

    for arguments in [&["find"][..], &["find", "--json"], &["show", "1"], &["show", "1", "--json"]]
    {
        let ran = database.run(arguments);
        assert!(ran.stdout.contains("bad_1") && !ran.stdout.contains("private"), "{ran:?}");
    }
    database.run(&["show", "1", "--body"]).assert_says(0, r#""card":"private""#);
    let shown = database.run(&["show", "4", "--body", "--json"]).json(0);
    assert_eq!(
        (&shown["entry"]["state"], &shown["entry"]["history"][0]["error"], &shown["body"]),
        (&json!("done"), &json!(null), &json!(null))
    );
    database.run(&["show", "9"]).assert_says(1, "no event has the id 9");
    assert_eq!(
        database.run(&["backlog", "--json"]).json(0),
        json!({ "due": 0, "oldest_age_seconds": null, "oldest_unfinished_age_seconds": null })
    );
}

#[tokio::test]
async fn a_change_is_counted_first_and_needs_a_yes_and_a_sound_filter() {
    let (database, inbox) = Database::filled().await;
    let before = inbox.counts().await.unwrap();
    for (command, words) in
        [("replay", "replay 3 events"), ("purge", "purge 3 events"), ("erase", "erase 4 events")]
    {
        database.run(&[command, "--sender", "dosya"]).assert_says(1, words);
        for [flag, value] in [
            ["--since", "yesterday"],
            ["--since", "2026-02-30"],
            ["--until", "2026-03-01T12:00:00"],
            ["--until", "5"],
            ["--state", "gone"],
            ["--tenant", ""],
        ] {
            database.run(&[command, "--yes", flag, value]).assert_error(flag);
        }
        database.run(&[command, "--yes", "--since", "1h", "--until", "2h"]).assert_error("--since");
    }
    database.run(&["erase", "--yes"]).assert_error("needs a filter");
    database.run(&["replay", "--yes"]).assert_error("needs a filter");
    database.run(&["replay", "--yes", "--state", "done"]).assert_error("no body is kept");
    database.run(&["purge", "--yes", "--state", "done"]).assert_error("only dead letters");
    assert_eq!(inbox.counts().await.unwrap(), before);

    let replayed = database.run(&["replay", "--yes", "--json", "--id", "1"]).json(0);
    assert_eq!(replayed, json!({ "matched": 1, "confirmed": true, "replayed": 1 }));
    database.run(&["purge", "--yes"]).assert_says(0, "purged 2");
    database.run(&["erase", "--yes", "--event-type", "*"]).assert_says(0, "erased 2");
}

#[tokio::test]
async fn a_terminal_is_shown_the_progress() {
    let place = Place::sqlite().await;
    drop(place.inbox().await);
    place.seed_inbox("dead", 2500).await;
    let command = format!(
        "'{}' inbox purge --yes --database '{}'",
        env!("CARGO_BIN_EXE_hookproof"),
        place.url
    );
    let output = std::process::Command::new("script")
        .args(["-qec", &command, "/dev/null"])
        .output()
        .unwrap();
    let shown = String::from_utf8_lossy(&output.stdout);
    for words in ["about to purge 2500 events", "purged 2000 of 2500", "purged 2500\r\n"] {
        assert!(shown.contains(words), "{shown:?}");
    }
}

#[tokio::test]
async fn released_tables_are_refused_until_they_are_migrated() {
    let (sqlite, postgres) = (Place::sqlite().await, Place::postgres().await);
    fs::write(sqlite.path(), include_bytes!("../released/0.1.0/inbox.sqlite")).unwrap();
    postgres.sql(include_str!("../released/0.1.0/postgres.sql")).await;
    for place in [sqlite, postgres] {
        let run = |arguments: &[&str]| {
            finish(hookproof(&["inbox"]).args(arguments).env("HOOKPROOF_DATABASE", &place.url))
        };
        let counts = run(&["counts"]);
        counts.assert_error("schema version 1");
        counts.assert_error("run `hookproof inbox migrate`");
        assert_eq!(run(&["migrate", "--json"]).json(0), json!({ "migrated": true }));
        run(&["migrate"]).assert_says(0, "needs no migration");
        run(&["requeue", "--all"]).assert_says(0, "requeued 8");
    }
}
