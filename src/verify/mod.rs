//! Verifies a request in three steps: read the headers, check the signature, check the time.
//! Signing and diagnosis are here too, because they use the same formats.

mod builder;
mod config;
pub mod diagnosis;
mod error;
mod event;
mod format;
#[cfg(feature = "receiver")]
mod handshake;
mod message;
mod missing_key;
mod named_keys;
mod public_url;
mod signer;
mod verified;
mod window;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use builder::VerifierBuilder;
use config::Config;
use error::Fault;
pub use error::VerifyError;
pub(crate) use event::{Event, OwnedEvent};
use format::Evidence;
#[cfg(feature = "receiver")]
pub(crate) use handshake::MAX_PING_BYTES;
#[cfg(feature = "fetch-no-provider")]
pub(crate) use missing_key::MAX_ANSWER_BYTES;
pub use missing_key::MissingKey;
#[cfg(feature = "receiver")]
pub(crate) use named_keys::NamedKeys;
pub use signer::Signer;
pub use verified::Verified;

use crate::base::ConfigError;
use crate::crypto::Secret;
use crate::scheme::Scheme;
pub use crate::scheme::refusal::VerifyErrorKind;
use crate::wire::{Headers, RawRequest};

/// Checks that requests come from one sender. It does no I/O and reads no clock. Cheap to clone.
///
/// ```
/// use std::time::SystemTime;
/// use hookproof::{Signer, Verifier, senders};
///
/// let now = SystemTime::now();
/// let request = Signer::new(senders::dosya(), "whsec_example")?
///     .sign("https://example.com/hook", r#"{"id":"evt_1"}"#, now)?;
///
/// let verifier = Verifier::new(senders::dosya(), "whsec_example")?;
/// let verified = verifier.verify(request.headers(), request.body(), now)?;
/// assert_eq!(verified.event_id().as_deref(), Some("evt_1"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Verifier(Arc<Config>);

impl Verifier {
    /// A verifier with one secret and the scheme's defaults.
    ///
    /// # Errors
    /// The secret is empty, only a prefix, quoted, padded with white space, or not in the scheme's
    /// encoding; or the scheme needs a [public base URL](VerifierBuilder::public_base_url).
    pub fn new(scheme: Scheme, secret: impl Into<Secret>) -> Result<Self, ConfigError> {
        Self::builder(scheme).secret(secret).build()
    }

    /// Starts a verifier with several secrets, another tolerance, a public URL, or keys that are fetched.
    pub fn builder(scheme: Scheme) -> VerifierBuilder {
        VerifierBuilder::new(scheme)
    }

    /// The scheme that this verifier checks.
    pub fn scheme(&self) -> &Scheme {
        &self.0.scheme
    }

    /// Verifies `body`, which must be the bytes exactly as they arrived.
    ///
    /// With an HMAC in a header it allocates nothing, and hashes the body once for each secret tried.
    ///
    /// # Errors
    /// See [`VerifyErrorKind`](crate::VerifyErrorKind).
    pub fn verify<'a>(
        &self,
        headers: &'a (impl Headers + ?Sized),
        body: &'a (impl AsRef<[u8]> + ?Sized),
        now: SystemTime,
    ) -> Result<Verified<'a>, VerifyError> {
        if self.0.scheme.description().format.needs_whole_request() {
            return Err(VerifyError::new(&self.0.scheme, Fault::UrlRequired));
        }
        self.verify_raw(RawRequest::without_line(headers, body.as_ref()), now)
    }

    /// Verifies a whole request. This works for every scheme, also those that sign the URL.
    ///
    /// # Errors
    /// See [`VerifyErrorKind`](crate::VerifyErrorKind).
    pub fn verify_request<'a>(
        &self,
        request: &'a http::Request<impl AsRef<[u8]>>,
        now: SystemTime,
    ) -> Result<Verified<'a>, VerifyError> {
        self.verify_raw(RawRequest::of(request), now)
    }

    #[inline]
    fn verify_raw<'a>(
        &self,
        request: RawRequest<'a, impl Headers + ?Sized>,
        now: SystemTime,
    ) -> Result<Verified<'a>, VerifyError> {
        match format::verify(&self.0, request, now) {
            Ok(authenticated) => {
                Ok(Verified::new(self.clone(), authenticated, request.line, request.body, now))
            }
            Err(fault) => Err(VerifyError::in_headers(&self.0.scheme, fault, request.headers)),
        }
    }

    #[cfg(feature = "receiver")]
    #[inline]
    pub(crate) fn has_custom_check(&self) -> bool {
        self.0.custom_check.is_some()
    }

    /// The first half of verifying, which needs no body.
    #[cfg(feature = "receiver")]
    #[inline]
    pub(crate) fn read_evidence<'a>(
        &self,
        headers: &'a (impl Headers + ?Sized),
    ) -> Result<Evidence<'_, 'a>, VerifyError> {
        let scheme = &self.0.scheme;
        Evidence::read(scheme.description(), headers)
            .map_err(|fault| VerifyError::in_headers(scheme, fault, headers))
    }

    /// The second half.
    #[cfg(feature = "receiver")]
    #[inline]
    pub(crate) fn verify_evidence<'a>(
        &self,
        evidence: &Evidence<'_, 'a>,
        request: RawRequest<'a, impl Headers + ?Sized>,
        now: SystemTime,
    ) -> Result<Verified<'a>, VerifyError> {
        let authenticated = evidence
            .verify(&self.0, request, now)
            .map_err(|fault| VerifyError::new(&self.0.scheme, fault))?;
        Ok(Verified::new(self.clone(), authenticated, request.line, request.body, now))
    }

    /// How long to remember a finished event: `chosen` or the scheme's default, but at least as long
    /// as a captured request would still verify.
    pub(crate) fn retention(&self, chosen: Option<Duration>) -> Duration {
        let replayable = self.0.tolerance.unwrap_or_default().saturating_mul(2);
        chosen.unwrap_or(self.0.scheme.retention()).max(replayable)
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
