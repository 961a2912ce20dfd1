//! Filters, and what an operator sees.

use std::time::SystemTime;

use hookproof::dedup::StoreErrorKind;
use hookproof::inbox::{EntryState, Filter, Inbox};
use hookproof::testing::{Sample, TestSender};
use hookproof::{HandlerError, senders};
use serde_json::json;
use tokio::time::sleep;

use crate::support::durable::*;
use crate::support::places::Place;
use crate::support::*;

pub(crate) async fn each_text_finds_itself_and_no_other(place: Place) {
    let (inbox, long) = (place.inbox().await, "x".repeat(5000));
    let texts = [
        "a",
        "A",
        "ab",
        "a%",
        "a_",
        "a?",
        "[a]",
        "a!",
        r"a\",
        r"a\\",
        "a\"",
        "a\"b",
        "a\0",
        "a\0b",
        "a\n",
        "é",
        "日本",
        "a' OR ''='",
        r#"","tenant":"a"#,
        "{table}",
        "a@b:c",
        &long,
        &format!("{long}y"),
    ];
    for text in texts {
        inbox.accept(of_tenant(text, json!({ "id": text, "type": text })).await).await.unwrap();
    }
    for text in texts {
        for filter in
            [Filter::tenant, Filter::event_id, Filter::event_type].map(|by| by(Filter::new(), text))
        {
            assert_eq!(found(&inbox, filter.clone()).await, [text], "{filter:?}");
        }
    }
    assert_eq!(found(&inbox, Filter::new().event_type("a*b")).await, ["ab", "a\"b", "a\0b"]);
    assert_eq!(found(&inbox, Filter::new().event_type("*A9")).await, [""; 0], "the code of é");
    assert_eq!(found(&inbox, Filter::new().tenant("a*")).await, [""; 0]);
    assert_eq!(Runs::of_all_due(&inbox).await.len(), texts.len());
}

pub(crate) async fn the_parts_of_a_filter_combine(place: Place) {
    let inbox = place.inbox().await;
    let pull_request =
        Sample::json(json!({ "action": "opened" })).id("unsigned").event_type("pull_request");
    inbox.accept(TestSender::new(senders::github()).delivery(&pull_request)).await.unwrap();
    let request = signed(senders::stripe(), r#"{"id":"e1","type":"invoice.item.paid"}"#);
    let verified = verifier(senders::stripe()).verify_request(&request, SystemTime::now()).unwrap();
    inbox.accept(verified.to_delivery("billing")).await.unwrap();
    sleep(ms(5)).await;
    let between = SystemTime::now();
    sleep(ms(5)).await;
    inbox.accept(of_tenant("acme", json!({ "id": "e1", "type": "invoice" })).await).await.unwrap();

    let (all, last) =
        (Filter::new, inbox.find(&Filter::new(), 2, 1).await.unwrap()[0].received_at());
    for (filter, expected) in [
        (all(), &[1, 2, 3][..]),
        (all().event_id("unsigned"), &[1]),
        (all().event_id("e1"), &[2, 3]),
        (all().event_id("e1").sender("stripe"), &[2]),
        (all().scope(""), &[1, 3]),
        (all().scope("billing").tenant("acme"), &[]),
        (all().event_type("invoice.*"), &[2]),
        (all().event_type("*.opened"), &[1]),
        (all().event_type("pull_request"), &[1]),
        (all().until(between), &[1, 2]),
        (all().since(between).state(EntryState::Pending), &[3]),
        (all().since(last), &[3]),
        (all().until(last), &[1, 2]),
        (all().state(EntryState::Done), &[]),
        (all().entry_ids(2..=u64::MAX).until(at(1 << 40)), &[2, 3]),
    ] {
        let entries = inbox.find(&filter, 0, 10).await.unwrap();
        assert_eq!(
            entries.iter().map(|entry| entry.id()).collect::<Vec<_>>(),
            expected,
            "{filter:?}"
        );
        assert_eq!(inbox.count(&filter).await.unwrap(), expected.len() as u64);
    }
    let _worker = inbox.worker(|_| std::future::pending()).spawn();
    reach(&inbox, EntryState::Running, 3).await;
    for filter in [all().tenant("acme"), all().since(between), all().event_id("unsigned")] {
        assert_eq!(
            inbox.count(&filter).await.unwrap(),
            1,
            "a running event is found by {filter:?}"
        );
    }
}

pub(crate) async fn pages_cross_a_gap_of_other_events(place: Place) {
    let inbox = place.inbox().await;
    for state in ["dead", "pending", "dead"] {
        place.seed_inbox(state, 2500).await;
    }
    let (dead, mut ids) =
        (Filter::new().state(EntryState::Dead).until(SystemTime::now() + secs(60)), Vec::new());
    while let page @ [_, ..] =
        &inbox.find(&dead, ids.last().copied().unwrap_or(0), 700).await.unwrap()[..]
    {
        ids.extend(page.iter().map(|entry| entry.id()));
    }
    assert_eq!(ids, (1..=2500).chain(5001..=7500).collect::<Vec<_>>());
}

pub(crate) async fn an_entry_shows_its_recent_attempts(place: Place) {
    let (inbox, began) = (place.inbox().await, SystemTime::now() - ms(1));
    accept_all(&inbox, ["e1"]).await;
    let work = async |delivery: hookproof::Delivery| match delivery.attempt().unwrap() {
        30 => Ok(()),
        attempt => Err(HandlerError::new(format!("{attempt}\n\"{}", "é".repeat(300)))),
    };
    let worker = inbox.worker(work).max_attempts(30).backoff(ms(1), ms(1)).spawn();
    let entry = reach(&inbox, EntryState::Done, 1).await.remove(0);
    worker.shutdown().await;
    let errors: Vec<_> =
        entry.history().iter().map(|attempt| attempt.error().map(|error| &error[..2])).collect();
    assert_eq!(errors[..2], [Some("21"), Some("22")]);
    assert_eq!(errors[8..], [Some("29"), None]);
    assert!(entry.history().iter().map(|attempt| attempt.started_at()).is_sorted());
    assert!((began..SystemTime::now()).contains(&entry.history()[0].started_at()));
}

pub(crate) async fn the_backlog_is_what_is_due(place: Place) {
    let inbox = place.inbox().await;
    let read = async || {
        inbox.backlog().await.map(|backlog| (backlog.due(), backlog.oldest_age())).unwrap()
    };
    accept_all(&inbox, ["later"]).await;
    inbox
        .worker(async |_| Err(HandlerError::retry_after(secs(3600))))
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(read().await, (0, None));
    let started = std::time::Instant::now();
    accept_all(&inbox, ["a", "b"]).await;
    sleep(ms(50)).await;
    let (due, age) = read().await;
    assert!(
        due == 2 && (ms(49)..started.elapsed() + ms(2)).contains(&age.unwrap()),
        "{due} {age:?}"
    );
}

pub(crate) async fn health_fails_while_no_delivery_can_be_stored(place: Place) {
    let inbox = place.inbox().await;
    inbox.health().await.unwrap();
    assert!(place.while_locked(inbox.health()).await.is_err());
    eventually("health", async || inbox.health().await.is_ok()).await;
}

pub(crate) async fn a_url_opens_either_database(place: Place) {
    accept_all(&place.inbox().await, ["e1"]).await;
    let forms = if place.is_postgres() {
        &["{}", " {}\r\n"][..]
    } else {
        &["sqlite:{}", "sqlite://{}?mode=rwc\n"]
    };
    for url in forms.iter().map(|form| form.replace("{}", &place.url)) {
        assert_eq!(found(&Inbox::connect(&url).await.unwrap(), Filter::new()).await, ["e1"]);
    }
    for url in ["", "inbox.db", "sqlite:", "sqlite:a?key=hunter2", "mysql://u:hunter2@host/db"] {
        let error = Inbox::connect(url).await.unwrap_err();
        assert!(
            error.kind() == StoreErrorKind::InvalidConfig && !error.to_string().contains("hunter2")
        );
    }
}

pub(crate) async fn counts_tell_retrying_events_from_new_ones(place: Place) {
    let inbox = place.inbox().await;
    accept_all(&inbox, ["failed"]).await;
    inbox
        .worker(async |_| Err("no".into()))
        .backoff(secs(3600), secs(3600))
        .run_until_idle()
        .await
        .unwrap();
    let backlog = inbox.backlog().await.unwrap();
    assert!(backlog.due() == 0 && backlog.oldest_unfinished_age().is_some(), "{backlog:?}");
    accept_all(&inbox, ["new"]).await;
    assert_eq!(
        json!(inbox.counts().await.unwrap()),
        json!({ "pending": 2, "retrying": 1, "running": 0, "done": 0, "unrouted": 0, "superseded": 0, "dead": 0 })
    );
}

#[tokio::test]
async fn a_filter_is_read_and_an_entry_is_written_with_serde() {
    let inbox = Inbox::sqlite(":memory:").await.unwrap();
    accept_all(&inbox, ["a", "b"]).await;
    let query = json!({ "state": "pending", "first_id": 2, "since": "2023-11-14T23:13:20+01:00" });
    let filter: Filter = serde_json::from_value(query).unwrap();
    assert_eq!(serde_json::from_value::<Filter>(json!(filter)).unwrap(), filter);
    assert_eq!(json!(filter)["since"], "2023-11-14T22:13:20Z");

    let entries = json!(inbox.find(&filter, 0, 10).await.unwrap());
    let expected = json!(["b", "v1:05:dosya:00::id:01:b", "pending", null]);
    assert_eq!(
        json!([entries[0]["event_id"], entries[0]["key"], entries[0]["state"], entries[1]]),
        expected
    );
    let read: Vec<hookproof::inbox::Entry> = serde_json::from_value(entries.clone()).unwrap();
    assert_eq!(json!(read), entries);

    // A filter that lost a misspelt condition would erase more than was meant.
    for (mistake, cause) in
        [(json!({ "tennant": "a" }), "tennant"), (json!({ "until": "today" }), "such as")]
    {
        assert!(serde_json::from_value::<Filter>(mistake).unwrap_err().to_string().contains(cause));
    }
}

/// Without statistics, and with a small limit, the planner is drawn to the primary key.
#[cfg(feature = "postgres")]
#[tokio::test]
async fn postgres_reads_few_rows_to_find_an_event_by_its_id() {
    const FORGET_STATISTICS: &str = "DELETE FROM pg_statistic WHERE starelid::regclass::text LIKE 'hookproof%';
        UPDATE pg_class SET reltuples = -1, relpages = 0 WHERE relname LIKE 'hookproof%' AND relkind = 'r'";
    const ROWS_READ: &str = "SELECT (seq_tup_read + sum(idx_tup_read))::text
        FROM pg_stat_user_tables AS events JOIN pg_stat_user_indexes USING (relid)
        WHERE events.relname = 'hookproof_inbox' GROUP BY seq_tup_read";
    let place = Place::postgres().await;
    drop(place.inbox().await);
    place.seed_inbox("pending", 50_000).await;
    accept_all(&place.inbox().await, ["wanted"]).await;
    let rows_read = async || {
        place.wait_for_statistics().await;
        place.texts(ROWS_READ).await[0].parse::<u64>().unwrap()
    };
    for preparation in ["ANALYZE", FORGET_STATISTICS] {
        place.sql(preparation).await;
        let (before, inbox) = (rows_read().await, place.inbox().await);
        for limit in [1, 1000] {
            let entries = inbox.find(&Filter::new().event_id("wanted"), 0, limit).await.unwrap();
            assert_eq!(entries.len(), 1);
        }
        drop(inbox);
        let rows = rows_read().await - before;
        assert!(rows < 100, "{rows} rows after {preparation}");
    }
}

pub(crate) async fn missing_gives_the_ids_that_were_never_accepted(place: Place) {
    use hookproof::testing::{Sample, TestSender};

    let (inbox, github) = (place.inbox().await, TestSender::new(hookproof::senders::github()));
    accept_all(&inbox, ["done", "erased"]).await;
    Runs::of_all_due(&inbox).await;
    inbox.erase(&Filter::new().event_id("erased")).await.unwrap();
    accept_for(&inbox, "acme", ["ü\0%"]).await;
    inbox
        .accept(github.delivery(&Sample::json(json!({})).id("guid").event_type("push")))
        .await
        .unwrap();
    let asked = ["new", "done", "erased", "ü\0%", "guid", "", "new", "DONE"];
    let missing = async |filter| inbox.missing(&filter, &asked).await.unwrap();
    assert_eq!(missing(Filter::new()).await, ["new", "", "DONE"]);
    assert_eq!(missing(Filter::new().sender("dosya")).await, ["new", "guid", "", "DONE"]);
    assert_eq!(
        missing(Filter::new().tenant("acme")).await,
        ["new", "done", "erased", "guid", "", "DONE"]
    );
    assert_eq!(missing(Filter::new().scope("other")).await.len(), 7);
    let many = [serial_ids("e", 2500), vec!["done".into()]].concat();
    assert_eq!(inbox.missing(&Filter::new(), &many).await.unwrap(), many[..2500]);
    assert_refused(inbox.missing(&dead_letters(), &asked).await, "cannot select by `state`");
}
