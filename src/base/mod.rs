//! The few pieces that every layer may use. They know nothing of webhooks.

mod clock;
mod config_error;
mod lock;
mod token;

pub(crate) use clock::Clock;
pub use config_error::{ConfigError, ConfigErrorKind};
pub(crate) use lock::lock;
pub(crate) use token::Token;
