use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::Response;

use super::config::Config;
use super::missing_key::MissingKey;
use super::named_keys::NamedKeys;
use crate::base::{ConfigError, ConfigErrorKind};
use crate::scheme::Scheme;

/// A checker of one sender's webhook signatures and timestamps.
///
/// A verifier combines a [`Scheme`] with your secrets. Build it once at start-up, and then pass it
/// to a `Receiver` or call [`verify`](Self::verify) yourself. A verifier alone does not recognise
/// duplicates.
///
/// A verifier does no I/O and reads no clock, so you pass in the current time. It is cheap to
/// clone.
///
/// # Examples
///
/// ```
/// use std::time::SystemTime;
/// use hookproof::{Verifier, senders};
/// # let secret = "whsec_example";
/// # let signer = hookproof::Signer::new(senders::stripe(), secret)?;
/// # let request = signer.sign("/hook", r#"{"id":"evt_1"}"#, SystemTime::now())?;
/// # let (headers, raw_body) = (request.headers(), request.body());
///
/// let verifier = Verifier::new(senders::stripe(), secret)?;
///
/// let verified = verifier.verify(headers, raw_body, SystemTime::now())?;
/// assert_eq!(verified.event_id().as_deref(), Some("evt_1"));
///
/// // The same signature does not fit another body.
/// assert!(verifier.verify(headers, r#"{"id":"evt_2"}"#, SystemTime::now()).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Verifier(pub(super) Arc<Config>);

impl Verifier {
    /// Returns the scheme that this verifier checks.
    pub fn scheme(&self) -> &Scheme {
        &self.0.scheme
    }

    /// Returns a copy of this verifier that has the keys from `answer`, the response to
    /// [`MissingKey::request`].
    ///
    /// The new keys replace any that were fetched before. If the response says that the sender has
    /// no such key, the new verifier has no fetched keys. See [`MissingKey`] for an example.
    ///
    /// # Errors
    ///
    /// Returns an error if the response is a failure or a redirect, is larger than 256 KiB, or
    /// contains no usable key. Respond to the webhook with 503 in that case, so that the sender
    /// retries.
    ///
    /// Also returns an error if this verifier does not fetch keys, or if `missing` came from the
    /// verifier of another scheme.
    pub fn with_fetched_keys(
        &self,
        missing: &MissingKey,
        answer: &Response<impl AsRef<[u8]>>,
    ) -> Result<Self, ConfigError> {
        if !self.0.fetches_keys
            || missing.scheme.name() != self.scheme().name()
            || missing.scheme.algorithm() != self.scheme().algorithm()
        {
            let message = "this verifier did not ask for that key; use the one that gave the error";
            return Err(ConfigError::new(ConfigErrorKind::InvalidSetting, message));
        }
        Ok(self.with_keys(missing.read_answer(answer.status(), answer.body().as_ref())?))
    }

    pub(crate) fn with_keys(&self, named_keys: NamedKeys) -> Self {
        Self(Arc::new(Config { named_keys, ..Config::clone(&self.0) }))
    }

    /// How long to remember a finished event: `chosen` or the scheme's default, but at least as long
    /// as a captured request would still verify.
    pub(crate) fn retention(&self, chosen: Option<Duration>) -> Duration {
        chosen.unwrap_or(self.0.scheme.retention()).max(self.replay_window())
    }

    /// For how long a signature with a time can go on passing. Zero if it has no time.
    pub(crate) fn replay_window(&self) -> Duration {
        self.0.tolerance.unwrap_or_default().saturating_mul(2)
    }

    #[cfg(feature = "receiver")]
    pub(crate) fn fetches_keys(&self) -> bool {
        self.0.fetches_keys
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier")
            .field("sender", &self.0.scheme.name())
            .field("secrets", &self.0.keys.len())
            .field("tolerance", &self.0.tolerance)
            .finish_non_exhaustive()
    }
}
