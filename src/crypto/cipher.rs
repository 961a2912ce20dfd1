//! Authenticated encryption with AES-256-GCM-SIV (RFC 8452), which stays safe with random nonces.

use aes::Aes256;
use aes_gcm_siv::{AeadInOut, AesGcmSiv, KeyInit};
use zeroize::Zeroizing;

use super::secret::{Material, Secret};
use super::sha256;
use crate::base::{ConfigError, ConfigErrorKind};

const KEY_BYTES: usize = 32;
const NONCE_BYTES: usize = 12;
const TAG_BYTES: usize = 16;

/// It is boxed, so that moving it leaves no copy behind.
type KeyBytes = Box<Zeroizing<[u8; KEY_BYTES]>>;

/// Both parts wipe themselves.
pub(crate) struct CipherKey {
    bytes: KeyBytes,
    cipher: Box<AesGcmSiv<Aes256>>,
}

impl CipherKey {
    /// `noun` says which key it is.
    pub(crate) fn parse(secret: &Secret, noun: &str) -> Result<Self, ConfigError> {
        let (mut key, length) = (KeyBytes::default(), secret.as_bytes().len());
        let problem = match &secret.0 {
            Material::Bytes(bytes) if length == KEY_BYTES => {
                key.copy_from_slice(bytes);
                None
            }
            Material::Bytes(_) => Some(format!("has {length} bytes, and must have {KEY_BYTES}")),
            Material::Text(text) if text.trim() != text.as_str() => {
                Some("has white space or a line break around it".to_owned())
            }
            Material::Text(text) if text.chars().count() != 2 * KEY_BYTES => Some(format!(
                "has the wrong length: {} characters in place of 64 hex digits",
                text.chars().count()
            )),
            Material::Text(text) => hex::decode_to_slice(&**text, &mut key[..])
                .map_or(Some("has a character that is no hex digit".to_owned()), |()| None),
        };
        let Some(problem) = problem else {
            return Ok(Self { cipher: Box::new(AesGcmSiv::new((&**key).into())), bytes: key });
        };
        let message = format!("{noun} {problem}; `openssl rand -hex 32` makes a key");
        Err(ConfigError::new(ConfigErrorKind::SecretEncoding, message))
    }

    /// A name that tells nothing of the key. This is stored data.
    pub(crate) fn id(&self) -> String {
        hex::encode(&sha256(&vec![b"hookproof key id", &self.bytes[..]])[..8])
    }

    /// The ciphertext of the joined `parts`, its tag and its nonce. This is stored data.
    pub(crate) fn encrypt(&self, context: &[u8], parts: &[&[u8]]) -> Vec<u8> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let mut buffer = Vec::with_capacity(length + TAG_BYTES + NONCE_BYTES);
        parts.iter().for_each(|part| buffer.extend_from_slice(part));
        let mut nonce = [0; NONCE_BYTES];
        fill_randomly(&mut nonce);
        let tag = self
            .cipher
            .encrypt_inout_detached(&nonce.into(), context, buffer.as_mut_slice().into())
            .expect("no message in memory is as long as the cipher's limit");
        buffer.extend(tag.into_iter().chain(nonce));
        buffer
    }

    /// `None` unless this key has encrypted exactly these bytes, in this `context`.
    pub(crate) fn decrypt(&self, context: &[u8], mut buffer: Vec<u8>) -> Option<Vec<u8>> {
        let (rest, nonce) = buffer.split_last_chunk_mut::<NONCE_BYTES>()?;
        let (text, tag) = rest.split_last_chunk_mut::<TAG_BYTES>()?;
        let length = text.len();
        let (nonce, tag) = ((*nonce).into(), (*tag).into());
        self.cipher.decrypt_inout_detached(&nonce, context, text.into(), &tag).ok()?;
        buffer.truncate(length);
        Some(buffer)
    }

    /// Encrypts `other`, or else a new random key.
    pub(crate) fn wrap(&self, context: &[u8], other: Option<&Self>) -> Vec<u8> {
        let mut new = KeyBytes::default();
        fill_randomly(&mut new[..]);
        self.encrypt(context, &[&other.map_or(&new, |other| &other.bytes)[..]])
    }

    pub(crate) fn unwrap(&self, context: &[u8], wrapped: Vec<u8>) -> Option<Self> {
        Self::parse(&Secret::from_bytes(self.decrypt(context, wrapped)?), "").ok()
    }
}

fn fill_randomly(bytes: &mut [u8]) {
    getrandom::fill(bytes).expect("the operating system must supply randomness");
}
