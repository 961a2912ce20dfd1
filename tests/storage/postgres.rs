use futures_util::future::join_all;
use hookproof::dedup::{PostgresOptions, PostgresStore, StoreErrorKind};
use hookproof::inbox::Inbox;
use hookproof::testing::check_store;

use crate::support::durable::{delivery, runs};
use crate::support::places::{OTHER_SESSIONS, PASSWORD, Place, server};

pub(crate) async fn connect(place: &Place) -> PostgresStore {
    PostgresStore::connect(place.options()).await.unwrap()
}

#[tokio::test]
async fn it_conforms_over_tls() {
    let place = Place::postgres().await;
    let url = place.url.replace("127.0.0.1", "localhost");
    let url =
        format!("{url}?sslmode=verify-full&application_name=ours&sslrootcert={}", server("CA"));
    let store = PostgresStore::connect(url).await.unwrap();
    check_store(store.clone()).await;
    let ours = "pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'ours'";
    assert_eq!(place.texts(&format!("SELECT DISTINCT ssl::text FROM {ours}")).await, ["true"]);
}

#[tokio::test]
async fn tls_is_checked_and_never_downgraded() {
    let url = server("POSTGRES");
    for url in [
        format!("{}?sslmode=require", url.replace("127.0.0.1", "localhost")),
        format!("{url}?sslmode=require&sslrootcert={}", server("CA")),
    ] {
        let error = PostgresStore::connect(url).await.unwrap_err().to_string();
        assert!(error.contains("certificate") && !error.contains(PASSWORD), "{error}");
    }

    let without_tls = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("postgres://a:b@{}/c?sslmode=require", without_tls.local_addr().unwrap());
    let decline = async {
        use tokio::io::{AsyncReadExt, AsyncWriteExt};
        let (mut stream, mut rest) = (without_tls.accept().await.unwrap().0, Vec::new());
        stream.read_u64().await.unwrap();
        stream.write_all(b"N").await.unwrap();
        stream.read_to_end(&mut rest).await.unwrap()
    };
    let (result, bytes_in_the_clear) = tokio::join!(PostgresStore::connect(url), decline);
    assert!(result.unwrap_err().to_string().contains("TLS"));
    assert_eq!(bytes_in_the_clear, 0);
}

#[tokio::test]
async fn passwords_stay_out_of_errors() {
    let url = server("POSTGRES").replace(PASSWORD, "hunter2");
    for (url, kind) in [
        (url.clone(), StoreErrorKind::Unavailable),
        (format!("{url}?hunter2=1"), StoreErrorKind::InvalidConfig),
        (format!("{url}?sslmode=hunter2"), StoreErrorKind::InvalidConfig),
        (url.replace("postgres:", "mysql:"), StoreErrorKind::InvalidConfig),
    ] {
        let error = PostgresStore::connect(&url).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(!format!("{error} {error:?} {:?}", PostgresOptions::new(url)).contains("hunter2"));
    }
}

#[tokio::test]
async fn replicas_can_start_together() {
    let place = Place::postgres().await;
    let replicas =
        join_all((0..8).map(async |_| tokio::join!(connect(&place), place.inbox()))).await;
    for (index, (store, _)) in replicas.into_iter().enumerate() {
        assert_eq!(runs(store, "e1").await, index == 0);
    }
}

#[tokio::test]
async fn a_migration_tool_can_own_the_schema() {
    let place = Place::postgres().await;
    let options = |table| PostgresOptions::new(&place.url).table(table).create_table(false);
    let error = PostgresStore::connect(options("app.user")).await.unwrap_err();
    assert!(error.to_string().contains("does not exist"), "{error}");

    place.sql("CREATE SCHEMA app").await;
    place.sql(&PostgresStore::schema_sql("app.user").unwrap()).await;
    place.sql(&Inbox::postgres_schema_sql("app.order").unwrap()).await;
    assert!(runs(PostgresStore::connect(options("app.user")).await.unwrap(), "e1").await);
    Inbox::postgres(options("app.order")).await.unwrap().accept(delivery("e1")).await.unwrap();
    assert_eq!(place.count("app.user, app.order").await, 1);
    assert!(runs(connect(&place).await, "e1").await);
}

#[test]
fn a_table_name_is_never_sql() {
    for name in ["", "a; DROP TABLE b", "a\"b", "A", "a.b.c", ".a", &"a".repeat(49)] {
        assert_eq!(
            PostgresStore::schema_sql(name).unwrap_err().kind(),
            StoreErrorKind::InvalidConfig
        );
    }
}

#[tokio::test]
async fn a_newer_or_foreign_table_is_refused() {
    let place = Place::postgres().await;
    assert!(runs(connect(&place).await, "e1").await);
    for (comment, kind) in [
        ("hookproof dedup 2", StoreErrorKind::NewerSchema),
        ("hookproof inbox 1", StoreErrorKind::Corrupt),
        ("", StoreErrorKind::Corrupt),
    ] {
        place.sql(&format!("COMMENT ON TABLE hookproof_dedup IS '{comment}'")).await;
        assert_eq!(PostgresStore::connect(&place.url).await.unwrap_err().kind(), kind);
    }
    assert_eq!(place.count("hookproof_dedup").await, 1);
}

#[tokio::test]
async fn a_dropped_connection_costs_no_delivery() {
    let place = Place::postgres().await;
    let store = connect(&place).await;
    assert!(runs(store.clone(), "e1").await);
    place.sql(&format!("SELECT pg_terminate_backend(pid, 10000) FROM {OTHER_SESSIONS}")).await;
    assert!(!runs(store, "e1").await);
}

#[test]
fn a_table_of_this_release_needs_no_migration() {
    for (migration_sql, version) in
        [PostgresStore::migration_sql, Inbox::postgres_migration_sql].into_iter().zip([1, 3])
    {
        assert_eq!(migration_sql("app.hooks", version).unwrap(), "");
        for (table, version) in [("a; DROP TABLE b", 1), ("app.hooks", 0)] {
            let error = migration_sql(table, version).unwrap_err();
            assert_eq!(error.kind(), StoreErrorKind::InvalidConfig, "{error}");
        }
    }
}
