use std::time::{Duration, SystemTime};

use super::error::Fault;
use super::window;
use crate::crypto::{Secret, VerifyingKey};
use crate::scheme::{Location, Scheme};
use crate::wire::{json, timestamp};

/// The checked settings of a [`Verifier`](super::Verifier).
#[derive(Clone)]
pub(super) struct Config {
    pub(super) scheme: Scheme,
    /// Kept for a diagnosis, which derives other keys from them.
    pub(super) secrets: Vec<Secret>,
    pub(super) keys: Vec<VerifyingKey>,
    pub(super) tolerance: Option<Duration>,
    pub(super) base_url: String,
    #[cfg_attr(
        not(feature = "receiver"),
        expect(dead_code, reason = "only a receiver answers handshakes")
    )]
    pub(super) handshake_token: Option<Secret>,
}

impl Config {
    /// Without `signed_at`, the time is read from `body`.
    #[inline]
    pub(super) fn check_time(
        &self,
        signed_at: Option<i128>,
        body: &[u8],
        now: SystemTime,
    ) -> Result<(), Fault> {
        let Some(tolerance) = self.tolerance else { return Ok(()) };
        let scheme = self.scheme.description();
        let in_body = || {
            let pointer = scheme.timestamp.iter().find_map(Location::as_json)?;
            timestamp::parse(json::text(body, pointer.keys())?.as_bytes(), scheme.time_format)
        };
        let signed_at = signed_at.or_else(in_body).ok_or(Fault::NoTimestampInBody)?;
        window::check(signed_at, scheme.time_format, now, tolerance)
    }
}
