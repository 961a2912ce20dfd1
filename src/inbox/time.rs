//! Times as the tables hold them, in Unix milliseconds, and as `serde` writes them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

/// The end of the year 9999, which both databases and RFC 3339 can hold.
pub(super) const MAX_MILLIS: i64 = 253_402_300_799_000;

pub(super) fn from_millis(unix_millis: i64) -> SystemTime {
    UNIX_EPOCH + duration(unix_millis.min(MAX_MILLIS))
}

/// A negative number of milliseconds counts as none.
pub(super) fn duration(millis: i64) -> Duration {
    Duration::from_millis(millis.max(0).cast_unsigned())
}

/// No event is older than 1970, so an earlier time counts as that.
pub(super) fn to_millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis().min(MAX_MILLIS as u128) as i64
}

pub(super) fn to_millis_rounded_up(time: SystemTime) -> i64 {
    let millis = to_millis(time);
    millis + i64::from(from_millis(millis) < time)
}

/// A time that `serde` writes and reads in the form of RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Time(pub(super) SystemTime);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let time = OffsetDateTime::from(self.0.clamp(UNIX_EPOCH, from_millis(MAX_MILLIS)));
        time.format(&Rfc3339).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time = OffsetDateTime::parse(&String::deserialize(deserializer)?, &Rfc3339);
        let expected = |_| de::Error::custom("expected a time such as 2026-03-01T12:00:00Z");
        Ok(Self(time.map_err(expected)?.into()))
    }
}
