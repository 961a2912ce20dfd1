//! One connection to Redis, which is replaced when its server goes silent or becomes a replica.

mod options;

use std::sync::Mutex;
use std::time::Duration;

pub use options::RedisOptions;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{Client, ErrorKind, RedisError, RedisResult, ServerErrorKind};

use crate::base::lock;
use crate::storage::{StoreError, StoreErrorKind};

const LOG_TARGET: &str = "hookproof::database::redis";
/// Shorter than the receiver's deadline, so that a silent connection is noticed and replaced.
const RESPONSE_TIMEOUT: Duration = Duration::from_millis(1800);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Connection {
    client: Client,
    manager: Mutex<ConnectionManager>,
}

impl Connection {
    /// Checks the options. The first operation connects.
    pub(crate) fn new(options: &RedisOptions) -> Result<Self, StoreError> {
        let client = options.client()?;
        let manager = Mutex::new(lazy_manager(&client).map_err(describe)?);
        Ok(Self { client, manager })
    }

    /// If `operation` finds the connection closed, it is tried once more on a new one. So it must be
    /// safe to repeat.
    pub(crate) async fn send<T, F: Future<Output = RedisResult<T>>>(
        &self,
        operation: impl Fn(ConnectionManager) -> F,
    ) -> Result<T, StoreError> {
        let manager = || lock(&self.manager).clone();
        let result = match operation(manager()).await {
            Err(error) if error.is_unrecoverable_error() => operation(manager()).await,
            result => result,
        };
        // After a failover the old server is silent or a replica, and the driver would stay with it.
        if let Err(error) = &result
            && (error.is_timeout() || error.kind() == ErrorKind::Server(ServerErrorKind::ReadOnly))
        {
            self.reconnect();
        }
        result.map_err(describe)
    }

    fn reconnect(&self) {
        match lazy_manager(&self.client) {
            Ok(manager) => *lock(&self.manager) = manager,
            Err(error) => {
                let error = describe(error).to_string();
                tracing::warn!(target: LOG_TARGET, error, "replacing the connection failed");
            }
        }
    }
}

/// The driver's retries with backoff are off. A delivery cannot wait for them, and the next one
/// connects again anyway.
fn lazy_manager(client: &Client) -> RedisResult<ConnectionManager> {
    let config = ConnectionManagerConfig::new()
        .set_number_of_retries(0)
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT));
    ConnectionManager::new_lazy_with_config(client.clone(), config)
}

fn describe(error: RedisError) -> StoreError {
    let kind =
        if error.is_timeout() { StoreErrorKind::TimedOut } else { StoreErrorKind::Unavailable };
    StoreError::of(kind, format!("Redis: {error}"))
}
