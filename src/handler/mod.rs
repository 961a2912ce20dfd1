//! Runs a user's function, for the receiver, the inbox and [`Once`].
//!
//! [`call`] contains a panic and applies a timeout. [`run_leased`] renews a lease while the function
//! runs, and then records its result in a store.

mod call;
mod claim;
mod error;
mod lease;
mod leftover;
mod log;
#[cfg(all(test, feature = "postgres-no-provider"))]
mod model;
mod once;
mod retry;
mod routes;
mod watchdog;

pub(crate) use call::{Interruption, Timeout, call};
pub(crate) use claim::{ClaimError, Claims, Settlement, Subject};
pub use error::{HandlerError, HandlerErrorKind};
pub(crate) use lease::{DEFAULT_LEASE, Lease, clamp_lease, run_leased};
pub(crate) use leftover::LeftoverWork;
pub(crate) use log::shorten;
pub use once::Once;
pub(crate) use retry::shutdown_patience;
#[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
pub(crate) use routes::HandlerFuture;
pub use routes::Routes;
#[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
pub(crate) use watchdog::spawn_renewals;
