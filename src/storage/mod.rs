//! Connections, deadlines, errors and migrations. The dedup stores and the inbox stand on this.

#[cfg(feature = "receiver")]
mod deadline;
mod duration;
mod error;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod migration;
mod owner;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
#[cfg(feature = "redis")]
pub(crate) mod redis;
#[cfg(feature = "sqlite")]
pub(crate) mod sqlite;
#[cfg(all(test, any(feature = "sqlite", feature = "postgres")))]
mod test_support;

#[cfg(feature = "receiver")]
pub(crate) use deadline::{STORE_TIMEOUT, StoreFuture, deadline, within};
#[cfg(feature = "receiver")]
pub(crate) use duration::CENTURY;
pub(crate) use duration::millis;
pub use error::{StoreError, StoreErrorKind};
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub(crate) use migration::{Migration, Schema};
pub use owner::Owner;
