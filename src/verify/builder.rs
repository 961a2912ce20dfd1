use std::sync::Arc;
use std::time::Duration;

use super::{Config, Verifier, base_url};
use crate::base::{ConfigError, ConfigErrorKind};
use crate::crypto::Secret;
use crate::scheme::Scheme;

/// Builds a [`Verifier`] with several secrets or other settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct VerifierBuilder {
    scheme: Scheme,
    secrets: Vec<Secret>,
    tolerance: Option<Duration>,
    public_base_url: Option<String>,
    handshake_token: Option<Secret>,
}

impl VerifierBuilder {
    pub(super) fn new(scheme: Scheme) -> Self {
        Self {
            scheme,
            secrets: Vec::new(),
            tolerance: None,
            public_base_url: None,
            handshake_token: None,
        }
    }

    /// Adds a secret or a public key. They are tried in this order, so put the newest first.
    pub fn secret(mut self, secret: impl Into<Secret>) -> Self {
        self.secrets.push(secret.into());
        self
    }

    /// How far the signed time may be from `now`, in either direction. Default: the scheme's.
    pub fn tolerance(mut self, tolerance: Duration) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// The address that the sender calls, less the path and query that reach this server.
    ///
    /// A scheme that [signs the URL](Scheme::signs_url) needs it, because behind a proxy the
    /// request cannot tell. Where the proxy strips a path prefix, end this URL with that prefix.
    pub fn public_base_url(mut self, url: impl Into<String>) -> Self {
        self.public_base_url = Some(url.into());
        self
    }

    /// The "verify token" that you gave Meta. Without it, Meta's handshake is refused.
    pub fn handshake_token(mut self, token: impl Into<Secret>) -> Self {
        self.handshake_token = Some(token.into());
        self
    }

    /// Checks the settings and derives the keys.
    ///
    /// # Errors
    /// There is no secret, or one is unusable; the scheme signs the URL and no public base URL was
    /// given; or a tolerance was set for a sender that signs no time.
    pub fn build(self) -> Result<Verifier, ConfigError> {
        let Self { scheme, secrets, tolerance, public_base_url, handshake_token } = self;
        let refuse = |kind, why| Err(ConfigError::new(kind, format!("{} {why}", scheme.name())));
        if secrets.is_empty() {
            return refuse(ConfigErrorKind::MissingSecret, "has no secret; add one with `secret`");
        }
        let derive = |secret| scheme.description().key_spec().derive(secret);
        let keys = secrets.iter().map(derive).collect::<Result<_, _>>()?;
        if scheme.signs_url() && public_base_url.is_none() {
            let why = "signs the URL; give the address that it calls with `public_base_url`";
            return refuse(ConfigErrorKind::MissingPublicUrl, why);
        }
        if tolerance.is_some() && scheme.tolerance().is_none() {
            let why = "signs no time, so a tolerance would stop no replay; remove `tolerance`";
            return refuse(ConfigErrorKind::InvalidSetting, why);
        }
        if let Some(Err(error)) = handshake_token.as_ref().map(|token| token.check("")) {
            return Err(ConfigError::new(error.kind(), format!("in the handshake token, {error}")));
        }
        Ok(Verifier(Arc::new(Config {
            base_url: public_base_url
                .as_deref()
                .map(base_url::parse)
                .transpose()?
                .unwrap_or_default(),
            tolerance: tolerance.or(scheme.tolerance()),
            scheme,
            secrets,
            keys,
            handshake_token,
        })))
    }
}
