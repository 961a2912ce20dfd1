//! The few pieces that every layer may use. They know nothing of webhooks.

mod clock;
mod config_error;
mod lock;
mod shown_path;
mod token;
#[cfg(any(feature = "actix", feature = "sqlite", feature = "postgres-no-provider"))]
mod yielding;

pub(crate) use clock::Clock;
pub use config_error::{ConfigError, ConfigErrorKind};
pub(crate) use lock::lock;
pub(crate) use shown_path::shown_path;
pub(crate) use token::Token;
#[cfg(any(feature = "actix", feature = "sqlite", feature = "postgres-no-provider"))]
pub(crate) use yielding::yield_once;
