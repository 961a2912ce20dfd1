//! Reads and writes timestamps. A parsed time is milliseconds since 1970 in an `i128`, so that no
//! input can overflow it.

use std::time::{SystemTime, UNIX_EPOCH};

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::decimal;

/// How a signed time is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TimeFormat {
    /// Seconds since 1970, in digits alone.
    UnixSeconds,
    /// Milliseconds since 1970, in digits alone.
    UnixMillis,
    /// RFC 3339, such as `2026-01-31T12:00:00.5Z`.
    Rfc3339,
}

impl TimeFormat {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::UnixSeconds => "Unix time in seconds",
            Self::UnixMillis => "Unix time in milliseconds",
            Self::Rfc3339 => "an RFC 3339 time",
        }
    }
}

#[inline]
pub(crate) fn parse(text: &[u8], format: TimeFormat) -> Option<i128> {
    match format {
        TimeFormat::UnixSeconds => Some(i128::from(decimal(text)?) * 1000),
        TimeFormat::UnixMillis => decimal(text).map(i128::from),
        TimeFormat::Rfc3339 => rfc_3339(text),
    }
}

fn rfc_3339(text: &[u8]) -> Option<i128> {
    let time = OffsetDateTime::parse(str::from_utf8(text).ok()?, &Rfc3339).ok()?;
    Some(i128::from(time.unix_timestamp()) * 1000 + i128::from(time.millisecond()))
}

/// `None` when the format cannot express `time`.
pub(crate) fn format(time: SystemTime, format: TimeFormat) -> Option<String> {
    let since_epoch = time.duration_since(UNIX_EPOCH).ok()?;
    match format {
        TimeFormat::UnixSeconds => Some(since_epoch.as_secs().to_string()),
        TimeFormat::UnixMillis => Some(since_epoch.as_millis().to_string()),
        TimeFormat::Rfc3339 => {
            let time = OffsetDateTime::UNIX_EPOCH.checked_add(since_epoch.try_into().ok()?)?;
            time.format(&Rfc3339).ok()
        }
    }
}
