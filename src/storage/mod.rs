//! Connections, deadlines, errors and migrations. The dedup stores and the inbox stand on this.

#[cfg(feature = "receiver")]
mod deadline;
mod duration;
mod error;
#[cfg(feature = "receiver")]
mod gate;
#[cfg(any(feature = "postgres-no-provider", feature = "redis-no-provider"))]
mod host;
#[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
mod migration;
mod owner;
#[cfg(any(feature = "postgres-no-provider", feature = "redis-no-provider"))]
mod password;
#[cfg(feature = "postgres-no-provider")]
pub(crate) mod postgres;
#[cfg(feature = "redis-no-provider")]
pub(crate) mod redis;
#[cfg(feature = "sqlite")]
pub(crate) mod sqlite;
#[cfg(all(test, any(feature = "sqlite", feature = "postgres-no-provider")))]
mod test_support;
#[cfg(any(
    feature = "fetch-no-provider",
    feature = "postgres-no-provider",
    feature = "redis-no-provider"
))]
pub(crate) mod tls;

#[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
pub(crate) use deadline::transfer_time;
#[cfg(feature = "receiver")]
pub(crate) use deadline::{STORE_TIMEOUT, StoreFuture, deadline, within};
#[cfg(feature = "receiver")]
pub(crate) use duration::CENTURY;
pub(crate) use duration::millis;
pub use error::{StoreError, StoreErrorKind};
#[cfg(feature = "receiver")]
pub(crate) use gate::Gate;
#[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
pub(crate) use migration::Schema;
pub use owner::Owner;
