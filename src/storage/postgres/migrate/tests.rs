//! Migrations of a component that exists only here. They need `tests/with-servers`.

use futures_util::future::join_all;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use crate::storage::postgres::{Component, Database, PostgresOptions, Table};
use crate::storage::test_support::{eventually, start_victim, victims_database};
use crate::storage::{Owner, Schema, StoreError, StoreErrorKind};

const CREATE: &str = "CREATE TABLE hookproof_notes (key text PRIMARY KEY);";
const ADD_COLUMN: &str = "ALTER TABLE hookproof_notes ADD COLUMN runs bigint NOT NULL DEFAULT 0;
    UPDATE hookproof_notes SET runs = runs + 1;";
/// Stops a migration halfway, for as long as `gate` has a row.
const WAIT: &str = "WHILE EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.02); END LOOP;";
const ADD_INDEX: &str = r#"CREATE INDEX "hookproof_notes_runs" ON hookproof_notes (runs);"#;

const fn schema(creation: &'static [&str], migrations: &'static [&[&str]]) -> Schema {
    Schema { component: "notes", tables: &["hookproof_notes"], creation, migrations }
}

static OLD: Schema = schema(&[CREATE], &[]);
static MIDDLE: Schema = schema(&[CREATE, ADD_COLUMN], &[&[ADD_COLUMN]]);
static NEW: Schema = schema(&[CREATE, ADD_COLUMN, ADD_INDEX], &[&[ADD_COLUMN], &[WAIT, ADD_INDEX]]);
static BROKEN: Schema = schema(&[], &[&[ADD_COLUMN], &["DROP TABLE absent;"]]);

/// In a schema of its own, and a word that SQL reserves.
const TABLE: &str = "app.order";
const AT_THE_GATE: &str =
    "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";

fn options(url: &str) -> PostgresOptions {
    PostgresOptions::new(url).table(TABLE).pool_size(1)
}

async fn connect(options: PostgresOptions, schema: &Schema) -> Result<(), StoreError> {
    let component = Component {
        schema,
        migration_sql_function: "notes_sql",
        sweeps: &[],
        default_pool_size: 1,
    };
    Database::connect(options, component).await.map(drop)
}

/// A database of its own.
struct TestDatabase {
    url: String,
    client: Client,
}

impl TestDatabase {
    async fn empty() -> Self {
        let server =
            std::env::var("HOOKPROOF_TEST_POSTGRES").expect("run this under tests/with-servers");
        let name = format!("t{}", Owner::unique());
        Self::at(&server).await.execute(&format!("CREATE DATABASE {name}")).await;
        let database =
            Self::at(&format!("{}{name}", server.strip_suffix("postgres").unwrap())).await;
        database.execute("CREATE SCHEMA app; CREATE TABLE gate ()").await;
        database
    }

    /// The table is at `schema`'s version, and has had one note since version 1.
    async fn with(schema: &Schema) -> Self {
        let database = Self::empty().await;
        database.start(&OLD).await;
        database.execute("INSERT INTO app.order VALUES ('kept')").await;
        database.start(schema).await;
        database
    }

    async fn at(url: &str) -> Self {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
        tokio::spawn(connection);
        Self { url: url.to_owned(), client }
    }

    /// Starts a replica of the release that has `schema`.
    async fn start(&self, schema: &Schema) {
        connect(options(&self.url), schema).await.unwrap();
    }

    /// Another connection, whose transaction has run `sql` and stays open.
    async fn open_transaction(&self, sql: &str) -> Self {
        let other = Self::at(&self.url).await;
        other.execute(&format!("BEGIN; {sql}")).await;
        other
    }

    /// Returns the first column of each row.
    async fn execute(&self, sql: &str) -> Vec<String> {
        let messages = self.client.simple_query(sql).await.unwrap().into_iter();
        let first_column = |message| match message {
            SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
            _ => None,
        };
        messages.filter_map(first_column).collect()
    }

    async fn set_default_isolation(&self, level: &str) {
        let name = &self.execute("SELECT current_database()").await[0];
        self.execute(&format!(
            "ALTER DATABASE {name} SET default_transaction_isolation = '{level}'"
        ))
        .await;
    }

    async fn wait_for(&self, rows: &str) {
        let query = format!("SELECT 1 FROM {rows}");
        eventually(rows, async || !self.execute(&query).await.is_empty()).await;
    }

    async fn layout(&self) -> Vec<String> {
        const LAYOUT: &str = "
            SELECT concat_ws(' ', attname, atttypid::regtype, col_description(attrelid, attnum))
                FROM pg_attribute WHERE attrelid = 'app.order'::regclass AND attnum > 0
            UNION SELECT pg_get_indexdef(indexrelid) || ' ' || indisvalid
                FROM pg_index WHERE indrelid = 'app.order'::regclass
            UNION SELECT obj_description('app.order'::regclass) ORDER BY 1";
        self.execute(LAYOUT).await
    }

    async fn assert_migrated_once(&self) {
        assert_eq!(self.execute("SELECT runs FROM app.order WHERE key = 'kept'").await, ["1"]);
        let expected = [
            r#"CREATE INDEX order_runs ON app."order" USING btree (runs) true"#,
            r#"CREATE UNIQUE INDEX order_pkey ON app."order" USING btree (key) true"#,
            "hookproof notes 3",
            "key text",
            "runs bigint",
        ];
        assert_eq!(self.layout().await, expected);
    }
}

#[tokio::test]
async fn replicas_that_start_together_migrate_once() {
    for isolation in ["read committed", "serializable"] {
        let database = TestDatabase::with(&OLD).await;
        database.set_default_isolation(isolation).await;
        join_all((0..8).map(|_| database.start(&NEW))).await;
        database.assert_migrated_once().await;
    }
}

#[tokio::test]
async fn replicas_that_start_together_create_a_table_that_equals_a_migrated_one() {
    let migrated = TestDatabase::with(&NEW).await.layout().await;
    for isolation in ["read committed", "repeatable read", "serializable"] {
        let database = TestDatabase::empty().await;
        database.set_default_isolation(isolation).await;
        join_all((0..8).map(|_| database.start(&NEW))).await;
        assert_eq!(database.layout().await, migrated);
    }
}

#[tokio::test]
async fn a_kill_in_a_transaction_leaves_the_old_version() {
    if let Some(url) = victims_database() {
        return connect(options(&url), &NEW).await.unwrap();
    }
    let database = TestDatabase::with(&OLD).await;
    let before = database.layout().await;
    database.execute("INSERT INTO gate DEFAULT VALUES").await;

    let name = "a_kill_in_a_transaction_leaves_the_old_version";
    let mut victim = start_victim(module_path!(), name, &database.url);
    database.wait_for(AT_THE_GATE).await;
    victim.kill().await.unwrap();
    database.execute("DELETE FROM gate").await;

    // This waits for the victim's transaction, which holds the table's lock until it ends.
    assert_eq!(database.execute("SELECT * FROM app.order").await, ["kept"]);
    assert_eq!(database.layout().await, before);
    database.start(&NEW).await;
    database.assert_migrated_once().await;
}

#[tokio::test]
async fn a_table_that_a_later_release_has_migrated_is_refused() {
    let database = TestDatabase::with(&NEW).await;
    let error = connect(options(&database.url), &MIDDLE).await.unwrap_err();
    assert_eq!(error.kind(), StoreErrorKind::NewerSchema);
}

#[tokio::test]
async fn writes_go_on_while_a_migration_waits_for_a_long_transaction() {
    let database = TestDatabase::with(&OLD).await;
    let reader = database.open_transaction("SELECT key FROM app.order").await;
    let meanwhile = async {
        // A write that stayed behind the migration's lock would fail on this, and not hang.
        database.execute("SET lock_timeout = '30s'").await;
        for key in 0..3 {
            database
                .wait_for("pg_locks WHERE relation = 'app.order'::regclass AND NOT granted")
                .await;
            database.execute(&format!("INSERT INTO app.order VALUES ('{key}')")).await;
        }
        reader.execute("COMMIT").await;
    };
    tokio::join!(database.start(&NEW), meanwhile);
    database.assert_migrated_once().await;
}

#[tokio::test]
async fn without_create_table_an_old_table_is_refused_and_its_sql_migrates_it() {
    let database = TestDatabase::with(&OLD).await;
    let (before, by_hand) = (database.layout().await, options(&database.url).create_table(false));
    let error = connect(by_hand.clone(), &NEW).await.unwrap_err();
    assert_eq!(error.kind(), StoreErrorKind::OlderSchema);
    assert!(error.to_string().contains(r#"`notes_sql("app.order", 1)`"#), "{error}");
    assert_eq!(database.layout().await, before);

    let table = Table::new(TABLE, &NEW).unwrap();
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, NEW.migration_sql(&table, 1).unwrap()).unwrap();
    let mut psql = tokio::process::Command::new("psql");
    psql.args([&database.url, "--quiet", "--set=ON_ERROR_STOP=1", "--file"]).arg(script.path());
    assert!(psql.status().await.unwrap().success());

    connect(by_hand, &NEW).await.unwrap();
    database.assert_migrated_once().await;
    assert_eq!(NEW.migration_sql(&table, 3).unwrap(), "");
}

#[tokio::test]
async fn a_migration_that_fails_is_named_and_leaves_the_old_version() {
    let database = TestDatabase::with(&OLD).await;
    let error = connect(options(&database.url), &BROKEN).await.unwrap_err().to_string();
    assert!(error.contains("app.order to version 3") && error.contains("absent"), "{error}");
    assert_eq!(database.layout().await, TestDatabase::with(&OLD).await.layout().await);
}

#[tokio::test]
async fn a_replica_that_freezes_in_a_migration_does_not_keep_the_table_locked() {
    if let Some(url) = victims_database() {
        return connect(options(&url), &NEW).await.unwrap();
    }
    let database = TestDatabase::with(&OLD).await;
    database.execute("INSERT INTO gate DEFAULT VALUES").await;
    let name = "a_replica_that_freezes_in_a_migration_does_not_keep_the_table_locked";
    let victim = start_victim(module_path!(), name, &database.url);
    database.wait_for(AT_THE_GATE).await;
    let mut freeze = tokio::process::Command::new("kill");
    assert!(
        freeze.args(["-STOP", &victim.id().unwrap().to_string()]).status().await.unwrap().success()
    );
    database.execute("DELETE FROM gate").await;

    database.execute("SET lock_timeout = '30s'; INSERT INTO app.order VALUES ('later')").await;
    database.start(&NEW).await;
    database.assert_migrated_once().await;
}

#[tokio::test]
async fn a_role_that_does_not_own_the_table_is_told_how_to_migrate_it() {
    let (database, role) = (TestDatabase::with(&OLD).await, format!("r{}", Owner::unique()));
    let grants = format!("GRANT USAGE ON SCHEMA app TO {role}; GRANT ALL ON app.order TO {role}");
    database.execute(&format!("CREATE ROLE {role}; {grants}")).await;
    let as_role = options(&format!("{}?options=-c%20role%3D{role}", database.url));
    let error = connect(as_role.clone(), &NEW).await.unwrap_err();
    assert_eq!(error.kind(), StoreErrorKind::OlderSchema);
    assert!(error.to_string().contains(r#"`notes_sql("app.order", 1)`"#), "{error}");

    database.start(&NEW).await;
    connect(as_role, &NEW).await.unwrap();
}
