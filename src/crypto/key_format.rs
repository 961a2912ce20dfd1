//! Derives a key from a secret's text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use zeroize::Zeroizing;

use super::secret::{KNOWN_PREFIXES, Material};
use super::{Algorithm, Secret, VerifyingKey};
use crate::base::{ConfigError, ConfigErrorKind};

/// How the key is derived from a text [`Secret`](crate::Secret).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KeyFormat {
    /// The UTF-8 bytes of the whole text, with any prefix.
    Text,
    /// The text, less the [prefix](crate::scheme::SchemeBuilder::secret_prefix), decoded from base64.
    Base64,
    /// The text, less the [prefix](crate::scheme::SchemeBuilder::secret_prefix), decoded from hex.
    Hex,
}

/// How one sender's secrets become keys.
#[derive(Clone, Copy)]
pub(crate) struct KeySpec<'a> {
    /// The sender's name, for error messages.
    pub(crate) sender: &'a str,
    pub(crate) algorithm: Algorithm,
    pub(crate) format: KeyFormat,
    pub(crate) prefix: &'a str,
}

/// A key that a sender might have derived from the same text in another way.
pub(crate) struct KeyGuess {
    pub(crate) key: VerifyingKey,
    /// Whether it differs from the right key by the prefix alone, and not by the encoding.
    pub(crate) differs_by_prefix: bool,
    /// How it was derived, in words.
    pub(crate) derivation: &'static str,
}

impl KeySpec<'_> {
    pub(crate) fn derive(self, secret: &Secret) -> Result<VerifyingKey, ConfigError> {
        secret.check(self.prefix)?;
        let bytes = match &secret.0 {
            Material::Bytes(bytes) => bytes.clone(),
            Material::Text(text) => {
                self.check_kind(text)?;
                self.decode(text)?
            }
        };
        VerifyingKey::from_bytes(self.algorithm, &bytes).ok_or_else(|| {
            let message = format!(
                "the key is not a valid {:?} public key; copy the public key from {}'s settings",
                self.algorithm, self.sender
            );
            ConfigError::new(ConfigErrorKind::WrongKeyKind, message)
        })
    }

    /// The other keys that a diagnosis tries. A secret that was given as bytes has none.
    pub(crate) fn guesses(self, secret: &Secret) -> Vec<KeyGuess> {
        let Material::Text(text) = &secret.0 else { return Vec::new() };
        let own_prefix = Some(self.prefix).filter(|prefix| !prefix.is_empty());
        let mut prefixes = own_prefix.into_iter().chain(KNOWN_PREFIXES);
        let bare = prefixes.find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
        let prefixed = [own_prefix.unwrap_or(KNOWN_PREFIXES[0]), bare].concat();
        let is_text = self.format == KeyFormat::Text;
        let guess = |differs_by_prefix, derivation, bytes: Option<Vec<u8>>| {
            let key = VerifyingKey::from_bytes(self.algorithm, &Zeroizing::new(bytes?))?;
            Some(KeyGuess { key, differs_by_prefix, derivation })
        };
        let guesses = [
            guess(is_text, "as text, without its prefix", Some(bare.into())),
            guess(is_text, "as text, with its prefix", Some(prefixed.into())),
            guess(false, "as text", Some(text.as_str().into())),
            guess(false, "decoded from base64", STANDARD_PAD_INDIFFERENT.decode(bare).ok()),
            guess(false, "decoded from hex", hex::decode(bare).ok()),
        ];
        guesses.into_iter().flatten().collect()
    }

    /// A public key that is used as an HMAC secret would let anyone sign.
    fn check_kind(self, text: &str) -> Result<(), ConfigError> {
        let is_hmac = self.algorithm.is_hmac();
        let found = match text.split_inclusive('_').next() {
            Some("whsk_") => "the sender's private key (`whsk_`)",
            Some("whpk_") if is_hmac => "a public key (`whpk_`)",
            Some("whsec_") if !is_hmac => "a shared secret (`whsec_`)",
            _ => return Ok(()),
        };
        let needed = if is_hmac { "a shared secret" } else { "a public key" };
        let message = format!("the secret is {found}, but {} needs {needed}", self.sender);
        Err(ConfigError::new(ConfigErrorKind::WrongKeyKind, message))
    }

    fn decode(self, text: &str) -> Result<Zeroizing<Vec<u8>>, ConfigError> {
        let Self { sender, prefix, .. } = self;
        let encoded = text.strip_prefix(prefix).unwrap_or(text);
        let (key, format) = match self.format {
            KeyFormat::Text => return Ok(Zeroizing::new(text.into())),
            KeyFormat::Base64 => (STANDARD_PAD_INDIFFERENT.decode(encoded).ok(), "base64"),
            KeyFormat::Hex => (hex::decode(encoded).ok(), "hex"),
        };
        key.filter(|key| !key.is_empty()).map(Zeroizing::new).ok_or_else(|| {
            let cause = if text.starts_with("v1,") {
                "starts with `v1,`, which is not part of the key; remove that".to_owned()
            } else {
                format!("is not valid {format}; {sender} needs it in the form `{prefix}<{format}>`")
            };
            ConfigError::new(ConfigErrorKind::SecretEncoding, format!("the secret {cause}"))
        })
    }
}
