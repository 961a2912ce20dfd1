use std::fmt;
use std::time::SystemTime;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Request};

use super::format;
use crate::base::{ConfigError, ConfigErrorKind};
use crate::crypto::{MacKey, Secret, VerifyingKey, sha256};
use crate::scheme::{Description, Location, Scheme};
use crate::wire::{json, origin, timestamp};

/// Signs requests as a sender would, so that tests need not turn verification off.
///
/// It works for every HMAC scheme. See [`Verifier`](crate::Verifier) for an example.
#[derive(Clone)]
pub struct Signer {
    scheme: Scheme,
    key: MacKey,
}

impl Signer {
    /// A signer with the secret that a [`Verifier`](crate::Verifier) would be given.
    ///
    /// # Errors
    /// The secret is unusable, or the scheme's sender signs with a private key.
    pub fn new(scheme: Scheme, secret: impl Into<Secret>) -> Result<Self, ConfigError> {
        let derive = || scheme.description().key_spec().derive(&secret.into());
        let key = scheme.algorithm().is_hmac().then(derive).transpose()?;
        match key.as_ref().and_then(VerifyingKey::as_mac) {
            Some(key) => Ok(Self { key: key.clone(), scheme }),
            None => Err(ConfigError::new(
                ConfigErrorKind::WrongKeyKind,
                format!("{} signs with a private key; only HMAC can be signed", scheme.name()),
            )),
        }
    }

    /// A signed POST of `body` to `url`.
    ///
    /// # Errors
    /// `url` is not a URL, or as [`sign_request`](Self::sign_request).
    pub fn sign(
        &self,
        url: &str,
        body: impl AsRef<[u8]>,
        now: SystemTime,
    ) -> Result<Request<Bytes>, ConfigError> {
        let request = Request::post(url).body(Bytes::copy_from_slice(body.as_ref()));
        self.sign_request(request.map_err(|_| bad_url("the URL to sign for is not valid"))?, now)
    }

    /// Adds the signature and the sender's other headers to a request of your own.
    ///
    /// A content type or an id header that the request has is kept. A missing id header is made
    /// from the body, so that signing the same body again is a retry. The body is never changed:
    /// where the time is in it, as with Linear, put it there yourself.
    ///
    /// # Errors
    /// The scheme signs the URL and the request's is not absolute, `now` is before 1970, or the
    /// scheme cannot cover this body.
    pub fn sign_request<B: AsRef<[u8]>>(
        &self,
        request: Request<B>,
        now: SystemTime,
    ) -> Result<Request<B>, ConfigError> {
        let scheme = self.scheme.description();
        let (mut head, body) = request.into_parts();
        add_unsigned_headers(scheme, &mut head.headers, body.as_ref());
        let time = timestamp::format(now, scheme.time_format).ok_or_else(|| {
            let message = "the time to sign is before 1970 or too far ahead";
            ConfigError::new(ConfigErrorKind::InvalidSetting, message)
        })?;
        if self.scheme.signs_url() && origin(&head.uri).is_none() {
            return Err(bad_url("this scheme signs the URL; give it whole, from `https://` on"));
        }
        format::sign(scheme, &self.key, &time, &mut head, body.as_ref())?;
        Ok(Request::from_parts(head, body))
    }
}

fn add_unsigned_headers(scheme: &Description, headers: &mut HeaderMap, body: &[u8]) {
    let content_type = HeaderValue::from_static(format::content_type(scheme, body));
    headers.entry(CONTENT_TYPE).or_insert(content_type);

    let id_headers = || scheme.event_id.iter().filter_map(Location::as_header);
    if let Some(name) = id_headers().next()
        && !id_headers().any(|name| headers.contains_key(name))
    {
        insert_if_valid(headers, name, &format!("msg_{}", hex::encode(&sha256(body)[..12])));
    }
    for (name, pointer) in &scheme.copied_headers {
        if let Some(value) = json::text(body, pointer.keys())
            && !headers.contains_key(name)
        {
            insert_if_valid(headers, name, &value);
        }
    }
}

/// A value from the body may not be valid in a header. Nothing relies on the copy, so it is left out.
fn insert_if_valid(headers: &mut HeaderMap, name: &HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        headers.insert(name, value);
    }
}

fn bad_url(message: &str) -> ConfigError {
    ConfigError::new(ConfigErrorKind::InvalidUrl, message)
}

impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signer").field("sender", &self.scheme.name()).finish_non_exhaustive()
    }
}
