//! What the migration of an inbox does besides keeping its events.

use hookproof::inbox::{EntryState, Filter};

use super::data::{sqlite_copy, text};
use crate::support::durable::{Runs, found};
use crate::support::places::Place;

/// The inbox of release 0.2.0, in each database.
async fn released_inboxes() -> Vec<Place> {
    let mut places = Vec::from([sqlite_copy("0.2.0", "inbox.sqlite").await]);
    if cfg!(feature = "postgres") {
        places.push(Place::postgres_on("POSTGRES").await);
        places[1].sql(&text("0.2.0", "postgres.sql")).await;
    }
    places
}

#[tokio::test]
async fn a_done_event_whose_body_was_kept_unasked_becomes_unrouted() {
    for place in released_inboxes().await {
        place.sql("UPDATE hookproof_inbox SET keep_ms = 0 WHERE key LIKE '%:kept@%'").await;
        let inbox = place.inbox().await;
        assert_eq!(
            found(&inbox, Filter::new().state(EntryState::Unrouted).replayable()).await,
            ["kept"]
        );
    }
}

#[tokio::test]
async fn used_signatures_are_kept_and_are_no_entries() {
    const MARKERS: &str =
        "hookproof_inbox WHERE retry_key IS NOT NULL OR state = 'done' AND attempts = 0";
    for place in released_inboxes().await {
        let (markers, events) =
            (place.count(MARKERS).await, place.count("hookproof_inbox").await - 3);
        assert_eq!(place.inbox().await.count(&Filter::new()).await.unwrap(), events as u64);
        assert_eq!(place.count("hookproof_inbox WHERE forget_at IS NOT NULL").await, markers);
    }
}

#[tokio::test]
async fn a_damaged_row_dies_alone() {
    for place in released_inboxes().await {
        place.sql("UPDATE hookproof_inbox SET event = '{' WHERE key LIKE '%line%201'").await;
        let inbox = place.inbox().await;
        let ran = Runs::of_all_due(&inbox).await;
        assert_eq!(
            Vec::from_iter(ran.iter().filter(|id| id.starts_with("line"))),
            ["line 2", "line 3"]
        );
        assert_eq!(
            inbox.count(&Filter::new().sender("").state(EntryState::Dead)).await.unwrap(),
            1
        );
    }
}

#[tokio::test]
async fn bodies_that_an_earlier_release_deleted_are_overwritten() {
    let place = sqlite_copy("0.2.0", "inbox.sqlite").await;
    let body = "deleted-long-ago".repeat(200_000);
    place
        .sql(&format!(
            "PRAGMA secure_delete = 0; INSERT INTO hookproof_inbox_body VALUES (0, '', '{body}');
        DELETE FROM hookproof_inbox_body WHERE id = 0"
        ))
        .await;
    let has_it = || {
        String::from_utf8_lossy(&std::fs::read(place.path()).unwrap()).contains("deleted-long-ago")
    };
    assert!(has_it());
    drop(place.inbox().await);
    assert!(!has_it());
}

#[cfg(feature = "postgres")]
mod postgres {
    use hookproof::dedup::PostgresOptions;
    use hookproof::inbox::{Filter, Inbox};

    use super::text;
    use crate::support::durable::{Runs, accept_all, found};
    use crate::support::eventually;
    use crate::support::places::{PASSWORD, Place, fresh_name, server};

    const VERSION_1: &str = include_str!("../storage/formats/postgres-1.sql");

    #[tokio::test]
    async fn the_sql_migrates_a_table_by_hand_and_keeps_its_owner_and_its_grants() {
        let (place, [owner, app, visitor]) =
            (Place::postgres().await, [(); 3].map(|()| fresh_name()));
        place
            .sql(&format!(
                "CREATE SCHEMA app; {}",
                VERSION_1.replace("hookproof_inbox", "app.order")
            ))
            .await;
        place.sql(&format!(
            "CREATE ROLE {owner}; CREATE ROLE {visitor}; CREATE ROLE {app} LOGIN PASSWORD '{PASSWORD}';
            ALTER TABLE app.order OWNER TO {owner}; GRANT USAGE ON SCHEMA app TO {app};
            GRANT SELECT, INSERT, UPDATE, DELETE ON app.order TO {app};
            ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {visitor};
            ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC"
        )).await;
        place.sql(&Inbox::postgres_migration_sql("app.order", 1).unwrap()).await;
        let tables = format!("pg_tables WHERE schemaname = 'app' AND tableowner = '{owner}'
            AND NOT has_table_privilege('{visitor}', format('%I.%I', schemaname, tablename), 'SELECT')");
        assert_eq!(place.count(&tables).await, 12);

        let as_app = PostgresOptions::new(place.url.replace("//tests:", &format!("//{app}:")));
        let inbox = Inbox::postgres(as_app.table("app.order").create_table(false)).await.unwrap();
        accept_all(&inbox, ["done", "dead", "new"]).await;
        let mut ran = Runs::of_all_due(&inbox).await;
        ran.sort();
        assert_eq!(ran, ["dead", "new", "pending", "running", "suspect"]);
    }

    /// Such a database holds the characters that it lacks as escapes, and then the others of that text too.
    #[tokio::test]
    async fn text_survives_in_a_database_that_is_not_in_utf_8() {
        for encoding in ["LATIN1", "SQL_ASCII"] {
            let (shared, name) = (Place::at(server("POSTGRES")), fresh_name());
            shared
                .sql(&format!("CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0"))
                .await;
            let place =
                Place::at(format!("{}{name}", shared.url.strip_suffix("postgres").unwrap()));
            let rows = VERSION_1.replace(r#""id":"dead""#, r#""id":"ü 5%""#).replace(
                r#""id":"done""#,
                r#""id":"\u00fc\u65e5\ud83d\ude00\u0000\\u0041\u0001\"""#,
            );
            place.sql(&rows).await;
            let inbox = place.inbox().await;
            for id in ["ü 5%", "ü日😀\0\\u0041\u{1}\""] {
                assert_eq!(found(&inbox, Filter::new().event_id(id)).await, [id], "{encoding}");
            }
        }
    }

    #[tokio::test]
    async fn a_migration_that_is_cut_off_after_its_copying_leaves_the_old_table() {
        let place = Place::postgres().await;
        place.sql(&text("0.2.0", "postgres.sql")).await;
        const ROWS: &str = "SELECT old::text FROM hookproof_inbox AS old ORDER BY id";
        let before = place.texts(ROWS).await;
        place.sql(
            "CREATE FUNCTION hang() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(60); END $$;
            CREATE EVENT TRIGGER hang ON ddl_command_start WHEN TAG IN ('COMMENT') EXECUTE FUNCTION hang()",
        ).await;
        let kill = async {
            const HANGING: &str =
                "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
            eventually("the last step", async || place.count(HANGING).await == 1).await;
            place.sql(&format!("SELECT pg_terminate_backend(pid) FROM {HANGING}")).await;
        };
        assert!(tokio::join!(place.try_inbox(), kill).0.is_err());
        assert_eq!(place.texts(ROWS).await, before);

        place.sql("DROP EVENT TRIGGER hang").await;
        assert_eq!(
            place.inbox().await.count(&Filter::new()).await.unwrap(),
            before.len() as u64 - 3
        );
    }
}
