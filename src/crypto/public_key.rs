//! Reads a public key from PEM, from a certificate or from a JWK.
#![cfg_attr(
    not(feature = "all-senders"),
    allow(unused, reason = "each algorithm reads its own fields")
)]

use serde::Deserialize;

use super::{Algorithm, Encoding, VerifyingKey};
use crate::wire::json;

/// A public key, and what its document says of it. Times are Unix seconds.
#[derive(Clone)]
pub(crate) struct PublicKey {
    pub(crate) key: VerifyingKey,
    /// A JWK's `expired_at`.
    pub(crate) expires_at: Option<u64>,
    pub(crate) certificate_ends_at: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum KeyProblem {
    #[error("is neither PEM nor a JWK, or is cut short")]
    Unreadable,
    #[error("is a private key; give the public one")]
    Private,
    #[error("is not a public key for {0:?}; an RSA key needs 2,048 to 8,192 bits")]
    OtherKind(Algorithm),
    #[cfg(all(
        any(feature = "ed25519", feature = "ecdsa-p256", feature = "rsa"),
        not(feature = "x509")
    ))]
    #[error("is a certificate; turn on the feature `x509`")]
    Certificate,
}

/// Whether `text` is meant as PEM or as a JWK, in which white space has no meaning.
pub(super) fn is_key_document(text: &str) -> bool {
    is_pem(text) || text.trim_start().starts_with('{') && text.contains(r#""kty""#)
}

fn is_pem(text: &str) -> bool {
    text.contains("-----BEGIN ")
}

/// An environment variable often has `\n` for each line break. Base64 has no backslash.
#[cfg(any(feature = "ed25519", feature = "ecdsa-p256", feature = "rsa"))]
pub(super) fn pem_blocks(text: &str) -> Vec<pem::Pem> {
    pem::parse_many(text.replace("\\r", "").replace("\\n", "\n")).unwrap_or_default()
}

impl PublicKey {
    /// Of a chain of certificates, this reads the first.
    pub(crate) fn read(algorithm: Algorithm, text: &str) -> Result<Self, KeyProblem> {
        #[cfg(any(feature = "ed25519", feature = "ecdsa-p256", feature = "rsa"))]
        if is_pem(text) {
            let blocks = pem_blocks(text);
            if blocks.iter().any(|block| block.tag().ends_with("PRIVATE KEY")) {
                return Err(KeyProblem::Private);
            }
            return Self::from_pem(algorithm, blocks.first().ok_or(KeyProblem::Unreadable)?);
        }
        let jwk: Jwk = json::parse(text.as_bytes()).map_err(|_| KeyProblem::Unreadable)?;
        if jwk.d.is_some() {
            return Err(KeyProblem::Private);
        }
        let key = jwk.key(algorithm).ok_or(KeyProblem::OtherKind(algorithm))?;
        Ok(Self { key, expires_at: jwk.expired_at, certificate_ends_at: None })
    }

    #[cfg(any(feature = "ed25519", feature = "ecdsa-p256", feature = "rsa"))]
    fn from_pem(algorithm: Algorithm, block: &pem::Pem) -> Result<Self, KeyProblem> {
        let (der, certificate_ends_at) = match block.tag() {
            #[cfg(feature = "x509")]
            "CERTIFICATE" => read_certificate(block.contents()).ok_or(KeyProblem::Unreadable)?,
            #[cfg(not(feature = "x509"))]
            "CERTIFICATE" => return Err(KeyProblem::Certificate),
            _ => (block.contents().to_vec(), None),
        };
        let key = VerifyingKey::from_bytes(algorithm, &der).filter(|_| algorithm.is_public_key());
        let key = key.ok_or(KeyProblem::OtherKind(algorithm))?;
        Ok(Self { key, expires_at: None, certificate_ends_at })
    }
}

#[cfg(feature = "x509")]
fn read_certificate(der: &[u8]) -> Option<(Vec<u8>, Option<u64>)> {
    use x509_cert::der::{Decode, Encode};

    let certificate = x509_cert::Certificate::from_der(der).ok()?;
    let content = certificate.tbs_certificate();
    let ends_at = content.validity().not_after.to_unix_duration().as_secs();
    Some((content.subject_public_key_info().to_der().ok()?, Some(ends_at)))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Jwk {
    kty: Option<String>,
    crv: Option<String>,
    alg: Option<String>,
    r#use: Option<String>,
    expired_at: Option<u64>,
    d: Option<serde::de::IgnoredAny>,
    n: String,
    e: String,
    x: String,
    y: String,
}

impl Jwk {
    /// The scheme chooses the algorithm. What the JWK says of itself can only rule it out.
    fn key(&self, algorithm: Algorithm) -> Option<VerifyingKey> {
        let allows = |said: &Option<String>, fitting: &[&str]| {
            fitting.is_empty() || said.as_deref().is_none_or(|said| fitting.contains(&said))
        };
        if !allows(&self.alg, algorithm.jwt_names()) || !allows(&self.r#use, &["sig"]) {
            return None;
        }
        let is = |kty, crv| allows(&self.kty, &[kty]) && allows(&self.crv, &[crv]);
        let bytes = |text: &str| Encoding::Base64Url.decode(text.as_bytes());
        match algorithm {
            #[cfg(feature = "ed25519")]
            Algorithm::Ed25519 if is("OKP", "Ed25519") => {
                VerifyingKey::from_bytes(algorithm, &bytes(&self.x)?)
            }
            #[cfg(feature = "ecdsa-p256")]
            Algorithm::EcdsaP256 | Algorithm::EcdsaP256Fixed if is("EC", "P-256") => {
                let point = [vec![4], bytes(&self.x)?, bytes(&self.y)?].concat();
                p256::ecdsa::VerifyingKey::from_sec1_bytes(&point).ok().map(VerifyingKey::P256)
            }
            #[cfg(feature = "rsa")]
            Algorithm::RsaSha256 | Algorithm::RsaSha1 | Algorithm::RsaPssSha512
                if is("RSA", "") =>
            {
                super::rsa_key::RsaKey::from_numbers(&bytes(&self.n)?, &bytes(&self.e)?)
                    .map(VerifyingKey::Rsa)
            }
            _ => None,
        }
    }
}
