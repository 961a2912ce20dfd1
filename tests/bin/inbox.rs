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

struct Database(TempDir);

impl Database {
    fn missing() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The dead letters 1 to 3, and one finished event.
    async fn filled() -> (Self, Inbox) {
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

    fn run(&self, arguments: &[&str]) -> Ran {
        finish(hookproof(&["inbox"]).args(arguments).args(["--database", &self.path()]))
    }
}

#[tokio::test]
async fn counts_are_the_default_and_the_database_may_come_from_a_variable() {
    let (database, inbox) = Database::filled().await;
    let counts = database.run(&["counts", "--json"]).json(0);
    assert_eq!(counts, json!({ "pending": 0, "running": 0, "done": 1, "dead": 3 }));
    drop(inbox);
    let url = format!("sqlite://{}", database.path());
    finish(hookproof(&["inbox"]).env("HOOKPROOF_DATABASE", url))
        .assert_says(0, "pending  0\nrunning  0\ndone     1\ndead     3\n");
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
        "attempts": 1, "last_error": format!("broke{ESCAPES}\nhere"),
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
    place.sql("UPDATE hookproof_inbox SET state = 'dead'").await;
    assert_eq!(run(&["inbox", "dead", "--json"]).json(0)["dead"][0]["event_id"], "e1");
    run(&["inbox", "requeue", "1"]).assert_says(0, "requeued 1");
    assert_eq!(run(&["inbox", "--json"]).json(0)["pending"], 1);
}
