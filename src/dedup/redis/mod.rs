mod options;

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

pub use options::RedisOptions;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{Client, ErrorKind, RedisError, RedisResult, Script, ServerErrorKind};

use super::{Claim, DedupStore, Key, KeyStatus, Owner, StoreError, StoreErrorKind, millis};
use crate::base::lock;

/// Shorter than the receiver's deadline, so that a silent connection is noticed and replaced.
const RESPONSE_TIMEOUT: Duration = Duration::from_millis(1800);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A key's value is this, or the owner of its lease.
const DONE: &str = "done";

static CLAIM: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("claim.lua")));

static RELEASE: LazyLock<Script> = LazyLock::new(|| {
    Script::new("if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end")
});

static LOOKUP: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local holder = redis.call('GET', KEYS[1])
        return holder and {holder, redis.call('PTTL', KEYS[1])}",
    )
});

/// A store in Redis or Valkey, which replicas share. Clones share the connection. Feature `redis`.
///
/// It is only as durable as the server: see [the settings that it needs](crate::manual::stores#redis).
#[derive(Clone)]
pub struct RedisStore(Arc<Shared>);

struct Shared {
    client: Client,
    connection: Mutex<ConnectionManager>,
    prefix: String,
}

impl RedisStore {
    /// Connects, given a URL or [`RedisOptions`]. Later it reconnects by itself.
    ///
    /// Endpoints that share a sender and this server need different [scopes](crate::dedup#scopes).
    ///
    /// # Errors
    /// The URL is invalid, or the server cannot be reached or trusted, or refuses the password.
    pub async fn connect(options: impl Into<RedisOptions>) -> Result<Self, StoreError> {
        let options = options.into();
        let client = options.client()?;
        let connection = Mutex::new(lazy_connection(&client).map_err(describe)?);
        let store = Self(Arc::new(Shared { client, connection, prefix: options.prefix }));
        store.lookup(&Key::custom("connect")).await?;
        Ok(store)
    }

    /// What is known of `key`, without changing it. [`Key::for_event`] makes a key from an id.
    ///
    /// # Errors
    /// The server cannot be reached.
    pub async fn lookup(&self, key: &Key) -> Result<Option<KeyStatus>, StoreError> {
        let script = &LOOKUP.key(self.name(key));
        self.send(|mut redis| async move { script.invoke_async(&mut redis).await })
            .await
            .map(status)
    }

    fn name(&self, key: &Key) -> String {
        [self.0.prefix.as_str(), key.as_str()].concat()
    }

    /// Every operation can be repeated, so one that finds its connection dropped tries the new one.
    async fn send<T, F: Future<Output = RedisResult<T>>>(
        &self,
        operation: impl Fn(ConnectionManager) -> F,
    ) -> Result<T, StoreError> {
        let connection = || lock(&self.0.connection).clone();
        let result = match operation(connection()).await {
            Err(error) if error.is_unrecoverable_error() => operation(connection()).await,
            result => result,
        };
        // After a failover the old server is silent or a replica, and the driver would stay with it.
        if let Err(error) = &result
            && (error.is_timeout() || error.kind() == ErrorKind::Server(ServerErrorKind::ReadOnly))
            && let Ok(fresh) = lazy_connection(&self.0.client)
        {
            *lock(&self.0.connection) = fresh;
        }
        result.map_err(describe)
    }
}

impl DedupStore for RedisStore {
    async fn claim(&self, key: &Key, owner: Owner, lease: Duration) -> Result<Claim, StoreError> {
        let mut script = CLAIM.key(self.name(key));
        let script = &*script.arg(owner.to_string()).arg(millis(lease));
        let held = self.send(|mut redis| async move { script.invoke_async(&mut redis).await });
        Ok(status(held.await?).map_or(Claim::Acquired, KeyStatus::refusal))
    }

    async fn complete(&self, key: &Key, retention: Duration) -> Result<(), StoreError> {
        let mut set = redis::cmd("SET");
        let set = &*set.arg(self.name(key)).arg(DONE).arg("PX").arg(millis(retention));
        self.send(|mut redis| async move { set.exec_async(&mut redis).await }).await
    }

    async fn release(&self, key: &Key, owner: Owner) -> Result<(), StoreError> {
        let mut script = RELEASE.key(self.name(key));
        let script = &*script.arg(owner.to_string());
        self.send(|mut redis| async move { script.invoke_async(&mut redis).await }).await
    }
}

/// No retries with backoff: a delivery cannot wait for them, and the next one tries again.
fn lazy_connection(client: &Client) -> RedisResult<ConnectionManager> {
    let config = ConnectionManagerConfig::new()
        .set_number_of_retries(0)
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT));
    ConnectionManager::new_lazy_with_config(client.clone(), config)
}

fn status(held: Option<(String, i64)>) -> Option<KeyStatus> {
    held.map(|(holder, millis_left)| KeyStatus::new(holder == DONE, millis_left))
}

fn describe(error: RedisError) -> StoreError {
    let kind =
        if error.is_timeout() { StoreErrorKind::TimedOut } else { StoreErrorKind::Unavailable };
    StoreError::of(kind, format!("Redis: {error}"))
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore").field("prefix", &self.0.prefix).finish_non_exhaustive()
    }
}
