//! A PostgreSQL whose `synchronous_commit` is not `on`.

use hookproof::dedup::PostgresStore;
use hookproof::inbox::Filter;

use crate::support::durable::{Runs, accept_all, delivery, runs};
use crate::support::places::{Place, address};

async fn place_with(server: &str, synchronous_commit: &str) -> Place {
    let place = Place::postgres_on(server).await;
    let name = place.url.rsplit('/').next().unwrap();
    place
        .sql(&format!("ALTER DATABASE {name} SET synchronous_commit = {synchronous_commit}"))
        .await;
    place
}

/// No other test of this binary uses the spare server.
async fn crash() {
    for action in ["stop", "start"] {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/with-servers");
        let mut control = tokio::process::Command::new(script);
        control.args(["--control", "spare_postgres", action]);
        assert!(control.status().await.unwrap().success());
    }
}

/// Each kind of write has its own crash, since one synchronous commit saves all before it.
#[tokio::test]
async fn a_crash_of_the_server_loses_nothing_that_was_acknowledged() {
    let (ids, mut kept) = (["a", "b", "c", "d", "e"], Vec::new());
    for on_driver in [|place| place, Place::on_sqlx] {
        let place = on_driver(place_with("SPARE_POSTGRES", "off").await);
        let inbox = place.inbox().await;
        let store = PostgresStore::connect(place.options()).await.unwrap();
        place.sql("CHECKPOINT").await;

        accept_all(&inbox, ids).await;
        crash().await;
        kept.push(place.count("hookproof_inbox").await);

        for id in ids {
            assert!(runs(store.clone(), id).await);
        }
        crash().await;
        kept.push(place.count("hookproof_dedup WHERE owner IS NULL").await);

        place.sql("TRUNCATE hookproof_dedup").await;
        let pool = place.pool();
        for id in ids {
            let mut transaction = pool.begin().await.unwrap();
            assert!(store.first_time_in(&mut transaction, &delivery(id)).await.unwrap());
            transaction.commit().await.unwrap();
        }
        crash().await;
        kept.push(place.count("hookproof_dedup").await);
    }
    assert_eq!(kept, [5; 6]);
}

/// Notes the setting that each change of a row is committed with.
const WATCH_COMMITS: &str = "
    CREATE TABLE commits (setting text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO commits VALUES (current_setting('synchronous_commit')); RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON hookproof_inbox
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
    CREATE CONSTRAINT TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON hookproof_inbox_jobs
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
    CREATE CONSTRAINT TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON hookproof_dedup
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();";

#[tokio::test]
async fn through_a_pooler_only_our_commits_are_raised_and_none_is_lowered() {
    for (default, ours) in [("off", "on"), ("local", "on"), ("remote_apply", "remote_apply")] {
        for on_driver in [|place| place, Place::on_sqlx] {
            let direct = place_with("POSTGRES", default).await;
            let place = on_driver(direct.via(&direct.with_hosts([address("POOLER")])));
            let inbox = place.inbox().await;
            let store = PostgresStore::connect(place.options()).await.unwrap();
            direct.sql(WATCH_COMMITS).await;

            assert!(runs(store, "e1").await);
            futures_util::future::join_all(["a", "b", "c"].map(|id| accept_all(&inbox, [id])))
                .await;
            let failing = inbox.worker(async |_| Err("no".into())).max_attempts(1);
            failing.run_until_idle().await.unwrap();
            assert_eq!(inbox.replay(&crate::support::durable::dead_letters()).await.unwrap(), 3);
            assert_eq!(Runs::of_all_due(&inbox).await.len(), 3);
            assert_eq!(inbox.erase(&Filter::new().event_id("a")).await.unwrap(), 1);
            assert_eq!(direct.texts("SELECT DISTINCT setting FROM commits").await, [ours]);

            // The pooler lends the server connection that was used last.
            let show = sqlx::raw_sql("SHOW synchronous_commit").fetch_one(&place.pool()).await;
            assert_eq!(sqlx::Row::get::<String, _>(&show.unwrap(), 0), default);
        }
    }
}
