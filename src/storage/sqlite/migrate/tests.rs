//! Migrations of a component that exists only here.

use std::fs;
use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::storage::sqlite::{Component, Database, OpenMode};
use crate::storage::test_support::{eventually, start_victim, victims_database};
use crate::storage::{Schema, StoreError, StoreErrorKind};

const CREATE: &str = "CREATE TABLE notes (key TEXT PRIMARY KEY); CREATE TABLE gate (is_closed)";
const ADD_COLUMN: &str = "ALTER TABLE notes ADD COLUMN runs INTEGER NOT NULL DEFAULT 0;
    UPDATE notes SET runs = runs + 1";
/// While `gate` has a row, this writes more than the cache holds, and then never ends.
const ADD_TABLE: &str = "CREATE TABLE extras AS SELECT randomblob(20000000) AS bytes FROM gate;
    CREATE TEMP TABLE wait AS
        WITH RECURSIVE endless AS (SELECT 1 FROM gate UNION ALL SELECT 1 FROM endless)
        SELECT count(*) FROM endless";

static OLD: Schema =
    Schema { component: "notes", tables: &["notes"], creation: &[CREATE], migrations: &[] };
static NEW: Schema = Schema {
    tables: &["notes", "extras"],
    creation: &[CREATE, ADD_COLUMN, ADD_TABLE],
    migrations: &[&[ADD_COLUMN], &[ADD_TABLE]],
    ..OLD
};
static BROKEN: Schema = Schema { migrations: &[&[ADD_COLUMN], &["DROP TABLE absent"]], ..OLD };
static NEIGHBOUR: Schema = Schema {
    component: "neighbour",
    tables: &["other"],
    creation: &["CREATE TABLE other (a)"],
    ..OLD
};

async fn open_as(path: &Path, schema: &'static Schema, mode: OpenMode) -> Result<(), StoreError> {
    let component =
        Component { schema, page_size: 4096, prepare: |_| Ok(()), sweep: Box::new(|_, _| Ok(())) };
    Database::open(path, component, mode).await.map(drop)
}

async fn open(path: &Path, schema: &'static Schema) -> Result<(), StoreError> {
    open_as(path, schema, OpenMode::CreateOrMigrate).await
}

/// A file at version 1, with one note.
async fn old_file() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("notes.db");
    open(&path, &OLD).await.unwrap();
    execute(&path, "INSERT INTO notes VALUES ('kept')");
    (folder, path)
}

fn execute(path: &Path, sql: &str) {
    Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

fn texts(path: &Path, query: &str) -> Vec<String> {
    let connection = Connection::open(path).unwrap();
    let mut statement = connection.prepare(query).unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn layout(path: &Path) -> Vec<String> {
    const LAYOUT: &str = "SELECT sql FROM sqlite_master WHERE sql NOT NULL
        UNION SELECT component || ' ' || version FROM hookproof_schema ORDER BY 1";
    texts(path, LAYOUT)
}

async fn assert_migrated_once(path: &Path) {
    assert_eq!(texts(path, "SELECT key || runs FROM notes"), ["kept1"]);
    let fresh = path.with_file_name("fresh.db");
    open(&fresh, &NEW).await.unwrap();
    assert_eq!(layout(path), layout(&fresh));
    assert!(layout(path).contains(&"notes 3".into()));
}

#[tokio::test]
async fn replicas_that_start_together_migrate_once() {
    let (_folder, path) = old_file().await;
    // The lock is held for long enough that every replica first sees the old version.
    let writer = Connection::open(&path).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let release = async {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        writer.execute_batch("COMMIT").unwrap();
    };
    let (opened, ()) = tokio::join!(join_all((0..8).map(|_| open(&path, &NEW))), release);
    opened.into_iter().for_each(Result::unwrap);
    assert_migrated_once(&path).await;
}

#[tokio::test]
async fn a_kill_halfway_leaves_the_old_version() {
    if let Some(path) = victims_database() {
        return open(path.as_ref(), &NEW).await.unwrap();
    }
    let (_folder, path) = old_file().await;
    execute(&path, "INSERT INTO gate VALUES (true)");
    let before = layout(&path);

    let name = "a_kill_halfway_leaves_the_old_version";
    let mut victim = start_victim(module_path!(), name, path.to_str().unwrap());
    let log_bytes = || fs::metadata(path.with_extension("db-wal")).map_or(0, |log| log.len());
    eventually("the migration writes to disk", async || log_bytes() > 1 << 20).await;
    victim.kill().await.unwrap();

    open(&path, &OLD).await.unwrap();
    assert_eq!(layout(&path), before);
    execute(&path, "DELETE FROM gate");
    open(&path, &NEW).await.unwrap();
    assert_migrated_once(&path).await;
}

#[tokio::test]
async fn a_migration_that_fails_undoes_those_before_it() {
    let (_folder, path) = old_file().await;
    let before = layout(&path);
    let error = open(&path, &BROKEN).await.unwrap_err();
    assert!(error.to_string().contains("no such table: absent"), "{error}");
    assert_eq!(layout(&path), before);
}

#[tokio::test]
async fn opening_only_what_exists_refuses_an_old_file_untouched() {
    let (_folder, path) = old_file().await;
    let before = fs::read(&path).unwrap();
    let error = open_as(&path, &NEW, OpenMode::Existing).await.unwrap_err();
    assert_eq!(error.kind(), StoreErrorKind::OlderSchema);
    assert!(error.to_string().contains("version 1, and this release needs 3"), "{error}");
    assert!(fs::read(&path).unwrap() == before);

    open(&path, &NEW).await.unwrap();
    open_as(&path, &NEW, OpenMode::Existing).await.unwrap();
}

#[tokio::test]
async fn each_component_has_its_own_version_and_there_is_no_way_back() {
    let (_folder, path) = old_file().await;
    open(&path, &NEIGHBOUR).await.unwrap();
    open(&path, &NEW).await.unwrap();
    open(&path, &NEIGHBOUR).await.unwrap();
    let versions = texts(&path, "SELECT component || version FROM hookproof_schema ORDER BY 1");
    assert_eq!(versions, ["neighbour1", "notes3"]);
    assert_eq!(open(&path, &OLD).await.unwrap_err().kind(), StoreErrorKind::NewerSchema);
}

#[tokio::test]
async fn a_table_that_a_migration_added_is_checked_too() {
    let (_folder, path) = old_file().await;
    open(&path, &NEW).await.unwrap();
    execute(&path, "DROP TABLE extras");
    assert_eq!(open(&path, &NEW).await.unwrap_err().kind(), StoreErrorKind::Corrupt);
}
