//! Checks that a signed time is close enough to now.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::error::Fault;
use crate::wire::TimeFormat;

/// `signed_at` is in milliseconds since 1970.
#[inline]
pub(super) fn check(
    signed_at: i128,
    format: TimeFormat,
    now: SystemTime,
    tolerance: Duration,
) -> Result<(), Fault> {
    // A sender that counts whole seconds is judged in whole seconds, as its own verifiers do.
    let millis = |since: Duration| match format {
        TimeFormat::UnixSeconds => i128::from(since.as_secs()) * 1000,
        _ => since.as_millis().cast_signed(),
    };
    let now = now.duration_since(UNIX_EPOCH).map_or_else(|early| -millis(early.duration()), millis);
    let distance = now.abs_diff(signed_at);
    if distance <= tolerance.as_millis() {
        return Ok(());
    }
    let offset = u64::try_from(distance).map_or(Duration::MAX, Duration::from_millis);
    Err(if signed_at < now {
        Fault::TooOld { offset, tolerance }
    } else {
        Fault::TooNew { offset, tolerance }
    })
}
