//! Signatures that are made without the crate, and the verdicts on them.

use hmac::{Hmac, KeyInit, Mac};
use hookproof::{Headers, Scheme, VerifyError, VerifyErrorKind};

use super::{SECRET, T, at, verifier};

/// Made without the crate, so that it cannot share a mistake with it.
pub(crate) fn mac(key: impl AsRef<[u8]>, message: impl AsRef<[u8]>) -> Vec<u8> {
    let mut mac = Hmac::<sha2::Sha256>::new_from_slice(key.as_ref()).unwrap();
    mac.update(message.as_ref());
    mac.finalize().into_bytes().to_vec()
}

/// dosya's hex signature.
pub(crate) fn v1(time: impl std::fmt::Display, body: impl AsRef<[u8]>) -> String {
    hex::encode(mac(SECRET, [format!("{time}.").as_bytes(), body.as_ref()].concat()))
}

pub(crate) fn dosya_header(
    time: impl std::fmt::Display,
    body: impl AsRef<[u8]>,
) -> [(&'static str, String); 1] {
    [("X-Dosya-Signature", format!("t={time},v1={}", v1(&time, body)))]
}

/// The error at the time `T`.
pub(crate) fn refusal(
    scheme: Scheme,
    headers: &impl Headers,
    body: impl AsRef<[u8]>,
) -> Option<VerifyError> {
    verifier(scheme).verify(headers, &body, at(T)).err()
}

pub(crate) fn verdict(
    scheme: Scheme,
    headers: &impl Headers,
    body: impl AsRef<[u8]>,
) -> Option<VerifyErrorKind> {
    refusal(scheme, headers, body).map(|error| error.kind())
}
