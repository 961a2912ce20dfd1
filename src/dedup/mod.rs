//! Remembers which events are finished, so that they do not run again.
//!
//! A delivery *claims* its [`Key`] for a short lease, runs, and then *completes* the key or
//! *releases* it. If the process dies, the lease lapses and the sender's retry runs: an event runs
//! at least once. [Choosing a store](crate::manual::stores) compares the back ends.
//!
//! # Scopes
//!
//! A key is made of the sender, a scope and the event's id. **Endpoints that share a sender and a
//! store need different scopes**, or an event that one has finished is skipped by the other.

mod error;
mod memory;
#[cfg(feature = "receiver")]
mod once;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;

#[cfg(feature = "receiver")]
pub(crate) mod claimed;

pub use crate::delivery::Key;
pub use error::{StoreError, StoreErrorKind};
pub use memory::MemoryStore;
#[cfg(feature = "receiver")]
pub use once::Once;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
#[cfg(feature = "receiver")]
pub(crate) use store::CENTURY;
#[cfg(any(feature = "sqlite", feature = "redis", feature = "postgres"))]
pub use store::KeyStatus;
pub(crate) use store::millis;
pub use store::{Claim, DedupStore, Owner};

#[cfg(feature = "redis")]
pub use self::redis::{RedisOptions, RedisStore};
#[cfg(feature = "postgres")]
pub use {crate::database::postgres::PostgresOptions, postgres::PostgresStore};
