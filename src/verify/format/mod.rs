//! Passes each step of verifying and signing to the file of the scheme's family of formats.
//!
//! A family verifies in two steps. [`Evidence::read`] sees only the headers, so that a receiver can
//! refuse a request before it reads the body. [`Evidence::check_signatures`] sees the whole request
//! and the keys. A family whose signature is in the body does all of its work in the second step.

mod header;

use http::request::Parts;

use super::config::Config;
use super::error::Fault;
use crate::base::ConfigError;
use crate::crypto::MacKey;
use crate::scheme::{Description, Format};
use crate::wire::{Headers, RawRequest, RequestLine};

/// The most signatures that one request may carry, which bounds the work that a forgery causes.
pub(super) const MAX_SIGNATURES: usize = 16;
pub(super) const MAX_PUBLIC_KEY_SIGNATURES: usize = 4;
pub(super) const MAX_HEADER_BYTES: usize = 4096;

/// What a request's headers offer as proof, before any of it is checked.
pub(crate) enum Evidence<'scheme, 'a> {
    Header(header::Evidence<'scheme, 'a>),
}

/// What is known of a request whose signature is genuine. Its time is not checked yet.
#[derive(Clone, Copy)]
pub(super) struct Authenticated<'a> {
    pub(super) key_index: usize,
    /// The time as it was sent. Empty if the headers carry none.
    pub(super) timestamp: &'a [u8],
    /// The event's id from a header, signed or not. Empty if there is none.
    pub(super) header_id: &'a [u8],
    pub(super) header_type: &'a [u8],
}

impl<'scheme, 'a> Evidence<'scheme, 'a> {
    #[inline]
    pub(super) fn read(
        scheme: &'scheme Description,
        headers: &'a (impl Headers + ?Sized),
    ) -> Result<Self, Fault> {
        match &scheme.format {
            Format::Header(format) => {
                header::Evidence::read(scheme, format, headers).map(Self::Header)
            }
        }
    }

    /// Finds the key that signed `request`. It also returns the signed time, in milliseconds since
    /// 1970, unless the scheme has none or names a place in the body for it.
    #[inline]
    pub(super) fn check_signatures(
        &self,
        config: &Config,
        request: RawRequest<'a, impl Headers + ?Sized>,
    ) -> Result<(Authenticated<'a>, Option<i128>), Fault> {
        match self {
            Self::Header(evidence) => evidence.check_signatures(config, request),
        }
    }
}

/// The SHA-256 of the signed bytes, which is the dedup key of an event that has no id.
pub(super) fn signed_digest(
    config: &Config,
    authenticated: &Authenticated<'_>,
    line: RequestLine<'_>,
    body: &[u8],
) -> [u8; 32] {
    match &config.scheme.description().format {
        Format::Header(format) => header::signed_digest(format, config, authenticated, line, body),
    }
}

/// The content type that the sender gives to `body`.
pub(super) fn content_type(scheme: &Description, body: &[u8]) -> &'static str {
    let own = match &scheme.format {
        Format::Header(format) => format.dialect.and_then(|dialect| dialect.content_type(body)),
    };
    own.unwrap_or("application/json")
}

/// Adds the signature and `timestamp` to a request that has all of its other headers.
pub(super) fn sign(
    scheme: &Description,
    key: &MacKey,
    timestamp: &str,
    head: &mut Parts,
    body: &[u8],
) -> Result<(), ConfigError> {
    match &scheme.format {
        Format::Header(format) => header::sign(scheme, format, key, timestamp, head, body),
    }
}
