//! Stored data. The files beside this one are in the format of version 1: they never change, and every
//! later release must open them whole.

use hookproof::dedup::{SqliteStore, StoreErrorKind};
use hookproof::inbox::{EntryState, Inbox};

use crate::support::durable::{Runs, reach, runs};
use crate::support::places::Place;
use crate::support::*;

async fn load_version_1(place: &Place) {
    let (sqlite, postgres) = (include_str!("sqlite-1.sql"), include_str!("postgres-1.sql"));
    place.sql(if place.is_postgres() { postgres } else { sqlite }).await;
}

async fn store_runs(place: &Place, id: &str) -> bool {
    #[cfg(feature = "postgres")]
    if place.is_postgres() {
        return runs(hookproof::dedup::PostgresStore::connect(&place.url).await.unwrap(), id).await;
    }
    runs(SqliteStore::open(&place.url).await.unwrap(), id).await
}

async fn layout(place: &Place) -> Vec<String> {
    const POSTGRES: &str = "
        SELECT concat_ws(' ', table_name, ordinal_position, column_name, data_type, is_nullable,
            column_default, collation_name, identity_generation, obj_description(table_name::regclass))
        FROM information_schema.columns WHERE table_schema = 'public'
        UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
        UNION SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace
        UNION SELECT concat_ws(' ', relname, reloptions) FROM pg_class WHERE relnamespace = 'public'::regnamespace
        ORDER BY 1";
    const SQLITE: &str = "SELECT sql FROM sqlite_master WHERE sql NOT NULL
        UNION SELECT component || version FROM hookproof_schema ORDER BY 1";
    place.texts(if place.is_postgres() { POSTGRES } else { SQLITE }).await
}

pub(crate) async fn version_1_opens_whole(place: Place) {
    load_version_1(&place).await;
    assert_eq!(
        [store_runs(&place, "finished").await, store_runs(&place, "lapsed").await],
        [false, true]
    );

    let (inbox, ran) = (place.inbox().await, Runs::default());
    inbox.accept(crate::support::durable::delivery("done")).await.unwrap();
    let dead = reach(&inbox, EntryState::Dead, 1).await.remove(0);
    assert_eq!(
        (dead.event_id(), dead.attempts(), dead.last_error()),
        (Some("dead"), 20, Some("it broke"))
    );
    assert_eq!(dead.received_at(), at(T));

    let worker = ran.worker(&inbox, async |_| Ok(())).concurrency(1).spawn();
    reach(&inbox, EntryState::Done, 4).await;
    worker.shutdown().await;
    assert_eq!(ran.ids(), ["suspect", "pending", "running"]);
    let pending = &ran.all()[1];
    assert_eq!(
        (pending.sender(), pending.scope(), pending.body()),
        ("elido_v1", "links", &b"\xff\0"[..])
    );
    assert_eq!(pending.key().unwrap().as_str(), "v1:05:elido:05:links:id:07:pending@04:acme");
    assert_eq!(pending.item_key("a").as_str(), "v1:05:elido:05:links:item:01:a@04:acme");
    assert_eq!(pending.tenant(), Some("acme"));
    assert_eq!(
        (pending.event_type().as_deref(), pending.retention()),
        (Some("a.b"), secs(604_800))
    );
    assert_eq!((pending.signed_query(), pending.unsigned_header("x-a")), (Some("q=1"), Some("b")));
    assert_eq!(pending.secret_index(), 1);
}

pub(crate) async fn new_tables_have_the_layout_of_migrated_ones(place: Place) {
    assert!(store_runs(&place, "e1").await);
    drop(place.inbox().await);
    let created = layout(&place).await;

    let place = match place.is_postgres() {
        true => Place::postgres_on("POSTGRES").await,
        false => Place::sqlite().await,
    };
    load_version_1(&place).await;
    drop(place.inbox().await);
    assert_eq!(created, layout(&place).await);
}

pub(crate) async fn an_old_inbox_is_refused_untouched_where_it_must_not_be_migrated(place: Place) {
    load_version_1(&place).await;
    let before = layout(&place).await;
    let refusal = match place.is_postgres() {
        #[cfg(feature = "postgres")]
        true => {
            let refusal = Inbox::postgres_existing(place.options()).await.unwrap_err();
            assert!(refusal.to_string().contains("postgres_migration_sql"), "{refusal}");
            refusal
        }
        _ => Inbox::sqlite_existing(&place.url).await.unwrap_err(),
    };
    assert_eq!((refusal.kind(), layout(&place).await), (StoreErrorKind::OlderSchema, before));
}
