/// The error for a secret, a scheme or a setting that cannot be used.
///
/// The message says what is wrong and how to fix it. To handle one cause in code, match on
/// [`kind`](Self::kind).
///
/// # Examples
///
/// ```
/// use hookproof::{ConfigErrorKind, Verifier, senders};
///
/// // The deployment never replaced this variable with the real secret.
/// let result = Verifier::new(senders::stripe(), "${STRIPE_SECRET}");
/// assert!(result.is_err_and(|error| error.kind() == ConfigErrorKind::PlaceholderSecret));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ConfigError {
    kind: ConfigErrorKind,
    message: String,
}

/// The cause of a [`ConfigError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConfigErrorKind {
    /// No secret was given, or its environment variable or file could not be read.
    MissingSecret,
    /// The secret is empty, blank, or only a prefix such as `whsec_`.
    EmptySecret,
    /// The secret has quotes around it.
    QuotedSecret,
    /// The secret has white space around it, or contains a control character.
    WhitespaceInSecret,
    /// The secret is not in the encoding that the scheme expects.
    SecretEncoding,
    /// The key belongs to another algorithm, such as a public key given to an HMAC scheme.
    WrongKeyKind,
    /// The scheme signs the URL, but the verifier was given no [public base
    /// URL](crate::VerifierBuilder::public_base_url).
    MissingPublicUrl,
    /// A URL is malformed, or is not of the form that the method needs.
    InvalidUrl,
    /// The description of a scheme is incomplete or unsafe.
    InvalidScheme,
    /// A setting has an invalid value, does not apply to this sender, or would lose events.
    InvalidSetting,
    /// The secret is a placeholder, such as `${STRIPE_SECRET}`, that was never filled in.
    PlaceholderSecret,
    /// A [setting](crate::Scheme::with_setting) that the sender needs was not given.
    MissingSetting,
    /// The response to a request for the sender's public keys is a failure, or cannot be read.
    KeyFetch,
}

impl ConfigError {
    pub(crate) fn new(kind: ConfigErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    /// Returns the cause of the error, for your code to match on.
    pub fn kind(&self) -> ConfigErrorKind {
        self.kind
    }
}
