//! Encryption. Rows are encrypted with a random *data key*, which the tables hold wrapped under the
//! user's keys. So all replicas write what all can read, whichever of those keys each one has.

mod data_keys;
mod keyring;
mod rewrite;
mod vault;
mod wrapped;

pub(super) use data_keys::DataKeys;
#[cfg(feature = "encryption")]
pub use keyring::Keyring;
pub(super) use rewrite::{rewrite_in_background, rewrite_outdated};
pub(super) use vault::{Access, Vault};
#[cfg(feature = "encryption")]
pub(super) use wrapped::WrappedKeys;
