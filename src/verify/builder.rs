use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Config, Verifier, named_keys, public_url};
use crate::base::{ConfigError, ConfigErrorKind};
use crate::crypto::Secret;
use crate::scheme::{Format, KeySource, Scheme};

/// Builds a [`Verifier`] with several secrets or other settings.
#[derive(Clone)]
#[must_use]
pub struct VerifierBuilder {
    scheme: Scheme,
    secrets: Vec<Secret>,
    tolerance: Option<Duration>,
    /// Each key's name and text, or the reason why they could not be listed.
    named_keys: Option<Result<Vec<(String, String)>, ConfigError>>,
    api_secret: Option<Secret>,
    /// The base, and the path and query if the whole URL was given.
    public_url: Option<Result<(String, Option<String>), ConfigError>>,
    handshake_token: Option<Secret>,
}

impl VerifierBuilder {
    pub(super) fn new(scheme: Scheme) -> Self {
        Self {
            scheme,
            secrets: Vec::new(),
            tolerance: None,
            named_keys: None,
            api_secret: None,
            public_url: None,
            handshake_token: None,
        }
    }

    /// Adds a secret or a public key. They are tried in this order, so put the newest first.
    pub fn secret(mut self, secret: impl Into<Secret>) -> Self {
        self.secrets.push(secret.into());
        self
    }

    /// Adds a public key under the name that requests give it: a key id, or a certificate's URL.
    ///
    /// `key` is PEM, a certificate or a JWK. A verifier that is given any key fetches none.
    pub fn named_key(self, name: impl Into<String>, key: impl Into<String>) -> Self {
        self.add_named_keys(Ok(vec![(name.into(), key.into())]))
    }

    /// Adds [named keys](Self::named_key) from JSON: a JWK set, or an object of names and keys.
    /// Even an empty one turns fetching off.
    ///
    /// ```
    /// use hookproof::{Verifier, senders};
    ///
    /// let keys = r#"{"keys":[{"kty":"OKP","crv":"Ed25519","x":"ipCXQ6GPxq-hvemaE-6mjzA2JPgMJOPbu-khlv8ZX1o"}]}"#;
    /// let fal = senders::fal().with_setting("user_id", "github|1234567")?;
    /// let verifier = Verifier::builder(fal).named_keys(keys).build()?;
    /// # Ok::<(), hookproof::ConfigError>(())
    /// ```
    pub fn named_keys(self, json: impl AsRef<[u8]>) -> Self {
        let message = "the keys are not a JSON object; give a JWK set, or an object of names and keys, in UTF-8";
        self.add_named_keys(
            named_keys::list(json.as_ref())
                .ok_or(ConfigError::new(ConfigErrorKind::SecretEncoding, message)),
        )
    }

    fn add_named_keys(mut self, keys: Result<Vec<(String, String)>, ConfigError>) -> Self {
        let earlier = self.named_keys.take().unwrap_or(Ok(Vec::new()));
        self.named_keys = Some(earlier.and_then(|earlier| Ok([earlier, keys?].concat())));
        self
    }

    /// Sets the API secret with which keys are fetched. Only Plaid needs one.
    pub fn api_secret(mut self, secret: impl Into<Secret>) -> Self {
        self.api_secret = Some(secret.into());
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
        self.public_url = Some(public_url::parse_base(&url.into()).map(|base| (base, None)));
        self
    }

    /// The whole URL that you gave the sender, with its path and query, in place of a base URL.
    ///
    /// Use it where a gateway changes the path or reorders the query. The request's own path is then
    /// not checked, so use this verifier for one route. This query's fields are put back in
    /// their order, and any that the sender adds are taken to follow them.
    pub fn public_url(mut self, url: impl Into<String>) -> Self {
        self.public_url = Some(public_url::parse_whole(&url.into()));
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
    /// There is no secret, or a secret or a key is unusable; a [setting](Scheme::with_setting) is
    /// missing; the scheme signs the URL and no public URL was given; or a tolerance was set for a
    /// sender that signs no time.
    pub fn build(self) -> Result<Verifier, ConfigError> {
        let scheme = self.scheme.description();
        scheme.check_settings()?;
        let fetches_keys = self.check_key_source()?;
        let derive = |secret| scheme.key_spec().derive(secret);
        let mut keys: Vec<_> = self.secrets.iter().map(derive).collect::<Result<_, _>>()?;
        let named_keys = named_keys::read_given(
            scheme.algorithm,
            &self.named_keys.clone().transpose()?.unwrap_or_default(),
        )?;
        if let Format::Header(_) = scheme.format {
            keys.extend(named_keys.iter().map(|named| named.public.key.clone()));
        }
        if keys.is_empty()
            && named_keys.is_empty()
            && !matches!(scheme.format, Format::Recipe(_) if scheme.algorithm.is_public_key())
        {
            return Err(self
                .refusal(ConfigErrorKind::MissingSecret, "has no secret; add one with `secret`"));
        }
        if self.scheme.signs_url() && self.public_url.is_none() {
            let why = "signs the URL; give the address that it calls with `public_base_url`";
            return Err(self.refusal(ConfigErrorKind::MissingPublicUrl, why));
        }
        if self.tolerance.is_some() && scheme.tolerance.is_none() {
            let why = "signs no time, so a tolerance would stop no replay; remove `tolerance`";
            return Err(self.refusal(ConfigErrorKind::InvalidSetting, why));
        }
        for (name, secret) in
            [("handshake token", &self.handshake_token), ("API secret", &self.api_secret)]
        {
            if let Some(Err(error)) = secret.as_ref().map(|secret| secret.check("")) {
                return Err(ConfigError::new(error.kind(), format!("in the {name}, {error}")));
            }
        }
        let Self { scheme, secrets, tolerance, api_secret, public_url, handshake_token, .. } = self;
        let (base_url, public_target) = public_url.transpose()?.unwrap_or_default();
        Ok(Verifier(Arc::new(Config {
            tolerance: tolerance.or(scheme.tolerance()),
            public_target: public_target.filter(|_| scheme.signs_url()),
            custom_check: None,
            scheme,
            secrets,
            keys,
            named_keys,
            fetches_keys,
            api_secret,
            base_url,
            handshake_token,
        })))
    }

    /// Returns whether the keys are to be fetched.
    fn check_key_source(&self) -> Result<bool, ConfigError> {
        let scheme = self.scheme.description();
        let has_keys = !self.secrets.is_empty() || self.named_keys.is_some();
        let (kind, why) = match &scheme.key_source {
            _ if matches!(scheme.format, Format::Custom) => (
                ConfigErrorKind::InvalidScheme,
                "is verified by your own check; use `Verifier::with_check`".into(),
            ),
            _ if self.named_keys.is_some() && !scheme.algorithm.is_public_key() => (
                ConfigErrorKind::WrongKeyKind,
                "has a shared secret, not named keys; give it with `secret`".into(),
            ),
            KeySource::Lookup(lookup)
                if !has_keys
                    && (self.api_secret.is_none()
                        || scheme.setting(lookup.account_setting).is_empty()) =>
            {
                let setting = lookup.account_setting;
                (
                    ConfigErrorKind::MissingSetting,
                    format!(
                        "gives out its keys only with the setting `{setting}` and a `api_secret`; give both, or `named_keys`"
                    ),
                )
            }
            KeySource::Given | KeySource::Certificate | KeySource::KeySet(_)
                if self.api_secret.is_some() =>
            {
                (
                    ConfigErrorKind::InvalidSetting,
                    "fetches no keys with a secret; remove `api_secret`".into(),
                )
            }
            KeySource::Given if !has_keys => {
                (ConfigErrorKind::MissingSecret, "has no secret; add one with `secret`".into())
            }
            _ => return Ok(!has_keys),
        };
        Err(self.refusal(kind, &why))
    }

    fn refusal(&self, kind: ConfigErrorKind, why: &str) -> ConfigError {
        ConfigError::new(kind, format!("{} {why}", self.scheme.name()))
    }
}

/// A whole URL can hold a token, and a key can be a private one by mistake.
impl fmt::Debug for VerifierBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VerifierBuilder")
            .field("scheme", &self.scheme)
            .field("secrets", &self.secrets)
            .field("tolerance", &self.tolerance)
            .finish_non_exhaustive()
    }
}
