use hookproof::dedup::{RedisOptions, RedisStore, StoreErrorKind};
use hookproof::testing::check_store;

use crate::support::durable::runs;
use crate::support::places::{PASSWORD, fresh_name, server};

pub(crate) async fn connect(url: &str, prefix: &str) -> RedisStore {
    RedisStore::connect(RedisOptions::new(url).prefix(prefix)).await.unwrap()
}

pub(crate) async fn command<T: redis::FromRedisValue>(words: &[&str]) -> T {
    let client = redis::Client::open(server("REDIS")).unwrap();
    let mut connection = client.get_multiplexed_async_connection().await.unwrap();
    redis::cmd(words[0]).arg(&words[1..]).query_async(&mut connection).await.unwrap()
}

#[tokio::test]
async fn it_conforms_over_tls() {
    let options = RedisOptions::new(server("REDIS_TLS")).root_certificate(server("CA"));
    check_store(RedisStore::connect(options).await.unwrap()).await;
}

#[tokio::test]
async fn tls_is_checked_and_never_downgraded() {
    let (tls, plain) = (server("REDIS_TLS"), server("REDIS"));
    let trusting = |url: String| RedisOptions::new(url).root_certificate(server("CA"));
    for options in [
        RedisOptions::new(&tls),
        RedisOptions::new(format!("{tls}/#insecure")),
        trusting(tls.replace("localhost", "127.0.0.1")),
        trusting(plain.replace("redis:", "rediss:")),
        trusting(plain),
    ] {
        assert!(!RedisStore::connect(options).await.unwrap_err().to_string().contains(PASSWORD));
    }
}

#[tokio::test]
async fn passwords_stay_out_of_errors() {
    let url = server("REDIS").replace(PASSWORD, "hunter2");
    for (url, kind) in [
        (url.clone(), StoreErrorKind::Unavailable),
        (format!("{url}/no-number"), StoreErrorKind::InvalidConfig),
        (url.replace("redis:", "http:"), StoreErrorKind::InvalidConfig),
    ] {
        let error = RedisStore::connect(&url).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(!format!("{error} {error:?} {:?}", RedisOptions::new(url)).contains("hunter2"));
    }
}

#[tokio::test]
async fn a_dropped_connection_and_forgotten_scripts_cost_no_delivery() {
    let user = fresh_name();
    command::<()>(&["ACL", "SETUSER", &user, "on", ">a", "~*", "+@all"]).await;
    let store =
        connect(&server("REDIS").replace(&format!(":{PASSWORD}"), &format!("{user}:a")), &user)
            .await;
    assert!(runs(store.clone(), "e1").await);
    assert_eq!(command::<u32>(&["CLIENT", "KILL", "USER", &user]).await, 1);
    command::<()>(&["SCRIPT", "FLUSH"]).await;
    assert!(!runs(store, "e1").await);
}
