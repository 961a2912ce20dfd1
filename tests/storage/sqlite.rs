use std::fs;

use futures_util::future::join_all;
use hookproof::dedup::{DedupStore, Key, Owner, SqliteStore, StoreErrorKind};
use hookproof::inbox::Inbox;

use crate::support::durable::{delivery, runs};
use crate::support::places::Place;
use crate::support::*;

pub(crate) async fn open(place: &Place) -> SqliteStore {
    SqliteStore::open(&place.url).await.unwrap()
}

/// Neither a store nor an inbox opens it, and no byte of it changes.
async fn assert_refused(place: &Place, kind: StoreErrorKind, words: &str) {
    let before = fs::read(place.path()).unwrap();
    for error in
        [SqliteStore::open(&place.url).await.unwrap_err(), place.try_inbox().await.unwrap_err()]
    {
        assert_eq!(error.kind(), kind, "{error}");
        assert!(
            error.to_string().contains(words) && error.to_string().contains("webhooks.db"),
            "{error}"
        );
    }
    assert!(fs::read(place.path()).unwrap() == before);
}

pub(crate) async fn used_place() -> Place {
    let place = Place::sqlite().await;
    place.inbox().await.accept(delivery("e1")).await.unwrap();
    assert!(runs(open(&place).await, "e1").await);
    place
}

#[tokio::test]
async fn many_can_create_one_file_together() {
    let place = Place::sqlite().await;
    let both = async |_| tokio::join!(open(&place), place.inbox());
    let ran = join_all(join_all((0..6).map(both)).await.into_iter().map(|both| both.0).map(
        async |store| store.claim(&Key::custom("a"), Owner::unique(), secs(60)).await.unwrap(),
    ))
    .await;
    assert_eq!(ran.iter().filter(|claim| **claim == hookproof::dedup::Claim::Acquired).count(), 1);
}

#[tokio::test]
async fn the_users_own_tables_can_share_the_file() {
    let place = Place::sqlite().await;
    place
        .sql("CREATE TABLE mine (a); INSERT INTO mine VALUES ('kept'); PRAGMA user_version = 9")
        .await;
    assert!(runs(open(&place).await, "e1").await);
    assert_eq!(
        place.texts("SELECT a || user_version FROM mine, pragma_user_version").await,
        ["kept9"]
    );
}

#[tokio::test]
async fn a_file_that_is_no_database_is_left_untouched() {
    let place = Place::sqlite().await;
    fs::write(place.path(), "some notes\n".repeat(100)).unwrap();
    assert_refused(&place, StoreErrorKind::Corrupt, "corrupt").await;
}

#[tokio::test]
async fn a_damaged_or_cut_file_is_left_untouched() {
    let place = used_place().await;
    let mut bytes = fs::read(place.path()).unwrap();
    fs::write(place.path(), &bytes[..1024 * 3]).unwrap();
    assert_refused(&place, StoreErrorKind::Corrupt, "corrupt").await;
    bytes[1024 * 3..].fill(0xff);
    fs::write(place.path(), bytes).unwrap();
    assert_refused(&place, StoreErrorKind::Corrupt, "corrupt").await;
}

#[tokio::test]
async fn a_newer_file_is_left_untouched() {
    let place = used_place().await;
    place.sql("UPDATE hookproof_schema SET version = version + 1").await;
    assert_refused(&place, StoreErrorKind::NewerSchema, "upgrade").await;
}

/// A write version that SQLite does not know makes a file read-only, for root too.
#[tokio::test]
async fn a_read_only_file_is_refused_at_the_start() {
    let place = used_place().await;
    let mut bytes = fs::read(place.path()).unwrap();
    bytes[18] = 3;
    fs::write(place.path(), bytes).unwrap();
    assert_refused(&place, StoreErrorKind::Unavailable, "writable").await;
}

#[tokio::test]
async fn a_path_that_cannot_be_a_file_is_named() {
    let missing = Place::sqlite().await.path().join("a.db");
    for (path, words) in [(missing.to_str().unwrap(), "folder must exist"), ("", "empty")] {
        let error = SqliteStore::open(path).await.unwrap_err();
        assert_eq!(error.kind(), StoreErrorKind::InvalidConfig);
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn opening_an_existing_inbox_creates_nothing() {
    let place = Place::sqlite().await;
    let refusal = async || Inbox::sqlite_existing(&place.url).await.unwrap_err();
    assert_eq!(refusal().await.kind(), StoreErrorKind::InvalidConfig);
    assert!(!place.path().exists());

    drop(open(&place).await);
    assert!(refusal().await.to_string().contains("holds no inbox"));

    place.inbox().await.accept(delivery("e1")).await.unwrap();
    let inbox = Inbox::sqlite_existing(&place.url).await.unwrap();
    assert_eq!(inbox.counts().await.unwrap().pending(), 1);
}

#[tokio::test]
async fn queries_take_no_write_lock() {
    let place = used_place().await;
    let (store, inbox) = (open(&place).await, place.inbox().await);
    let key = Key::for_event(&hookproof::senders::dosya(), "", "e1");
    let queries = async {
        assert!(store.lookup(&key).await.unwrap().is_some());
        let entry = inbox.lookup(&key).await.unwrap().unwrap();
        assert!(inbox.delivery(entry.id()).await.unwrap().is_some());
        assert_eq!(inbox.counts().await.unwrap().pending(), 1);
    };
    place.while_locked(queries).await;
}

#[tokio::test]
async fn a_database_in_memory_can_be_queried() {
    let inbox = Inbox::sqlite(":memory:").await.unwrap();
    inbox.accept(delivery("e1")).await.unwrap();
    assert_eq!(inbox.counts().await.unwrap().pending(), 1);
}

#[tokio::test]
async fn of_a_large_file_only_the_first_pages_are_read_at_the_start() {
    let place = Place::sqlite().await;
    let inbox = place.inbox().await;
    place.seed_inbox("dead", 20_000).await;
    drop(inbox);
    let sound = fs::read(place.path()).unwrap();
    let with_damage_at = async |page: usize| {
        let mut bytes = sound.clone();
        bytes[page * 4096..][..4096].fill(0xff);
        fs::write(place.path(), bytes).unwrap();
        place.try_inbox().await.map(drop).map_err(|error| error.kind())
    };
    let root_pages = "SELECT CAST(rootpage - 1 AS text) FROM sqlite_master WHERE tbl_name GLOB 'hookproof_inbox*'";
    for page in place.texts(root_pages).await.iter().map(|page| page.parse().unwrap()).chain(16..24)
    {
        assert_eq!(with_damage_at(page).await, Err(StoreErrorKind::Corrupt), "page {page}");
    }
    assert_eq!(with_damage_at(sound.len() / 4096 - 1).await, Ok(()));
}

#[cfg(unix)]
#[tokio::test]
async fn new_files_are_their_owners_alone_and_an_old_file_keeps_its_mode() {
    use std::os::unix::fs::PermissionsExt;
    let place = Place::sqlite().await;
    let mode = |suffix| {
        format!("{:o}", fs::metadata(place.url.clone() + suffix).unwrap().permissions().mode())
    };
    let store = open(&place).await;
    assert_eq!(["", "-wal", "-shm"].map(mode), ["100600"; 3]);
    drop(store);
    fs::set_permissions(place.path(), fs::Permissions::from_mode(0o660)).unwrap();
    open(&place).await;
    assert_eq!(mode(""), "100660");
}
