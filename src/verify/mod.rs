//! Verifies a request in three steps: read the headers, check the signature, check the time.
//! Signing and diagnosis are here too, because they use the same formats.

mod account;
mod builder;
mod check;
mod config;
pub mod diagnosis;
mod error;
mod event;
mod format;
#[cfg(feature = "receiver")]
mod handshake;
mod limits;
mod message;
mod missing_key;
mod named_keys;
mod public_url;
mod signer;
mod verified;
mod verifier;
mod window;

pub use builder::VerifierBuilder;
pub use error::VerifyError;
pub(crate) use event::{Event, OwnedEvent};
#[cfg(feature = "receiver")]
pub(crate) use handshake::MAX_PING_BYTES;
#[cfg(feature = "fetch-no-provider")]
pub(crate) use missing_key::MAX_ANSWER_BYTES;
pub use missing_key::MissingKey;
#[cfg(feature = "receiver")]
pub(crate) use named_keys::NamedKeys;
pub use signer::Signer;
pub use verified::Verified;
pub use verifier::Verifier;

pub use crate::scheme::refusal::VerifyErrorKind;
