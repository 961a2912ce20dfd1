//! Describe a sender's signature format as data.
//!
//! The presets in [`senders`](crate::senders) use the same [`SchemeBuilder`], so a sender of your
//! own works wherever they do. It describes a signature in a header, a [`Jwt`], a shared token or
//! basic auth. For any other format, write a [`Check`].
//!
//! ```
//! use hookproof::Scheme;
//! use hookproof::scheme::{Location, TimeFormat};
//!
//! // Acme-Signature: t=1700000000,v1=<hex of HMAC-SHA256>
//! let acme = Scheme::builder("acme")
//!     .signature_header("Acme-Signature")
//!     .signature_prefix("v1=")
//!     .timestamp(Location::signature_item("t="), TimeFormat::UnixSeconds)
//!     .signs("{timestamp}.{body}")
//!     .event_id(Location::json("/id"))
//!     .event_type(Location::json("/type"))
//!     .build()?;
//! # Ok::<(), hookproof::ConfigError>(())
//! ```

mod builder;
mod coverage;
mod custom_check;
mod description;
mod dialect;
mod family_builder;
pub(crate) mod fingerprint;
mod format;
mod handshake;
pub(crate) mod key_source;
mod location;
pub(crate) mod outcome_kind;
pub(crate) mod recipe;
pub(crate) mod refusal;
mod reply;
mod setting;
mod template;
mod validation;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use builder::SchemeBuilder;
pub use coverage::Coverage;
pub use custom_check::{Check, Proof, UnverifiedRequest};
pub(crate) use description::{Description, OtherForm};
pub(crate) use dialect::Dialect;
pub(crate) use fingerprint::{Fingerprint, RetryRule};
pub(crate) use format::{Format, HeaderFormat};
pub(crate) use handshake::{HandshakeReply, HandshakeResult, HandshakeRules, check_challenge};
pub(crate) use key_source::KeySource;
pub use location::Location;
pub(crate) use outcome_kind::OutcomeKind;
pub use recipe::Jwt;
pub use refusal::Refusal;
pub(crate) use refusal::VerifyErrorKind;
#[cfg(feature = "receiver")]
pub(crate) use reply::Labeller;
pub(crate) use reply::ReplyRules;
pub use setting::Setting;
pub(crate) use template::{Part, Template};

pub(crate) use crate::crypto::KeyRule;
pub use crate::crypto::{Algorithm, Encoding, KeyFormat};
pub use crate::senders::handshake::Handshake;
pub use crate::wire::TimeFormat;

pub(crate) const DEFAULT_TOLERANCE: Duration = Duration::from_secs(300);
pub(crate) const DEFAULT_RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);

/// One sender's signature format, and what else a receiver must know of it. Cheap to clone.
#[derive(Clone)]
pub struct Scheme(Arc<Description>);

impl Scheme {
    /// Starts a description. `name` is 1 to 40 lowercase ASCII letters, digits, `_` or `-`.
    ///
    /// The name is part of every dedup key, so a new name forgets what was finished.
    pub fn builder(name: &str) -> SchemeBuilder {
        SchemeBuilder::new(name)
    }

    /// A builder that starts from this scheme, to adjust a preset.
    ///
    /// Headers and locations are added after the preset's own. To know events by another id, give
    /// the receiver a `key` function.
    pub fn to_builder(&self) -> SchemeBuilder {
        SchemeBuilder::from_description(Description::clone(&self.0))
    }

    /// The sender's name. For a preset, the one that [`by_name`](crate::senders::by_name) takes.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The signature's algorithm.
    pub fn algorithm(&self) -> Algorithm {
        self.0.algorithm
    }

    /// The default window on each side of `now`. `None` if the sender signs no time.
    pub fn tolerance(&self) -> Option<Duration> {
        self.0.tolerance
    }

    /// Whether the URL is signed, so that a verifier needs a public base URL.
    pub fn signs_url(&self) -> bool {
        self.0.format.signs_url()
    }

    /// How much of the body is signed.
    pub fn coverage(&self) -> Coverage {
        self.0.coverage
    }

    /// What a signature leaves open to change, in words. `None` if it covers the whole body.
    pub fn not_covered(&self) -> Option<&str> {
        (!self.0.coverage.is_whole()).then(|| self.0.not_covered.unwrap_or("the whole body"))
    }

    /// Whether the sender publishes its keys, so that a verifier needs no secret.
    pub fn publishes_keys(&self) -> bool {
        !matches!(self.0.key_source, KeySource::Given)
    }

    /// The preset whose format this one uses under its own name, as `clerk` uses `svix`.
    pub fn alias_of(&self) -> Option<&str> {
        self.0.alias_of
    }

    /// How long a finished event is remembered by default.
    pub fn retention(&self) -> Duration {
        self.0.retention
    }

    /// The largest body that a receiver takes by default, in bytes.
    pub fn body_limit(&self) -> usize {
        self.0.body_limit
    }

    pub(crate) fn description(&self) -> &Description {
        &self.0
    }

    /// A copy with a changed description, which is not checked.
    pub(crate) fn with_change(&self, change: impl FnOnce(&mut Description)) -> Self {
        let mut description = Description::clone(&self.0);
        change(&mut description);
        Self(Arc::new(description))
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scheme").field(&self.0.name).finish()
    }
}
