use std::fmt;

use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::base::{ConfigError, ConfigErrorKind};

/// Prefixes that senders put before a key. A secret that is only one of these was copied in part.
pub(super) const KNOWN_PREFIXES: [&str; 4] = ["whsec_", "whpk_", "whsk_", "pdl_ntfset_"];

/// A signing secret or a public key. It is wiped when dropped, and never printed.
///
/// Text, from a `&str` or a `String`, is given as the sender shows it; the scheme says how the key
/// is derived from it. It is checked when a [`Verifier`](crate::Verifier) or a
/// [`Signer`](crate::Signer) is built.
#[derive(Clone)]
pub struct Secret(pub(super) Material);

#[derive(Clone)]
pub(super) enum Material {
    Text(Zeroizing<String>),
    Bytes(Zeroizing<Vec<u8>>),
}

impl Secret {
    /// The key itself: any non-empty bytes, with no prefix removed and nothing decoded.
    pub fn from_bytes(key: impl Into<Vec<u8>>) -> Self {
        Self(Material::Bytes(Zeroizing::new(key.into())))
    }

    /// Compares in constant time.
    pub(crate) fn matches(&self, given: &[u8]) -> bool {
        let bytes = match &self.0 {
            Material::Text(text) => text.as_bytes(),
            Material::Bytes(bytes) => bytes,
        };
        bytes.ct_eq(given).into()
    }

    /// Refuses a secret that was copied wrongly. Repairing it instead would be a guess at the key.
    pub(crate) fn check(&self, scheme_prefix: &str) -> Result<(), ConfigError> {
        use ConfigErrorKind::{EmptySecret, QuotedSecret, WhitespaceInSecret};
        const COPY: &str = "copy the whole secret from the sender's settings";
        let refuse = |kind, cause: &str, cure: &str| {
            Err(ConfigError::new(kind, format!("the secret {cause}; {cure}")))
        };
        let text = match &self.0 {
            Material::Bytes(bytes) if !bytes.is_empty() => return Ok(()),
            Material::Bytes(_) => "",
            Material::Text(text) => text.as_str(),
        };
        let quotes = ['"', '\'', '`', '“', '”', '‘', '’'];
        let invisible = |c: char| c.is_control() || matches!(c, '\u{feff}' | '\u{200b}');
        if text.trim().is_empty() {
            refuse(EmptySecret, "is empty", COPY)
        } else if text.trim() != text {
            refuse(WhitespaceInSecret, "has white space or a line break around it", "remove that")
        } else if text.contains(invisible) {
            let cure = "remove it, or use `Secret::from_bytes` for a binary key";
            refuse(WhitespaceInSecret, "holds a line break or an invisible character", cure)
        } else if text.starts_with(quotes) && text.ends_with(quotes) {
            refuse(QuotedSecret, "has quotes around it", "remove them")
        } else if text == scheme_prefix || KNOWN_PREFIXES.contains(&text) {
            refuse(EmptySecret, "is only a prefix", COPY)
        } else {
            Ok(())
        }
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(Material::Text(Zeroizing::new(text)))
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Secret {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&Secret> for Secret {
    fn from(secret: &Secret) -> Self {
        secret.clone()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
