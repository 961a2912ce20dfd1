use std::fmt;

use serde::{Deserialize, Serialize};

/// How much of a request's body the signature covers.
///
/// An attacker who has captured one request can change any part that is not covered, and the
/// request still verifies. [`Scheme::not_covered`](super::Scheme::not_covered) names those parts.
/// Your own [`Check`](super::Check) states its coverage with
/// [`Proof::covering`](super::Proof::covering).
///
/// # Examples
///
/// ```
/// use hookproof::scheme::Coverage;
/// use hookproof::senders;
///
/// assert_eq!(senders::stripe().coverage(), Coverage::WholeBody);
///
/// // Mailgun signs only a time and a token.
/// assert_eq!(senders::mailgun().coverage(), Coverage::Unsigned);
/// assert_eq!(senders::mailgun().not_covered(), Some("all of `event-data`"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Coverage {
    /// Every byte of the body is signed.
    WholeBody,
    /// Only some fields of the body are signed.
    Partial,
    /// Only a checksum of the body is signed. An attacker can make another body with the same
    /// checksum.
    Checksum,
    /// No part of the body is signed.
    Unsigned,
}

impl Coverage {
    /// Returns `true` if the signature covers the whole body.
    pub fn is_whole(self) -> bool {
        self == Self::WholeBody
    }

    /// Returns a fixed `snake_case` name for the coverage, such as `whole_body`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::WholeBody => "whole_body",
            Self::Partial => "partial",
            Self::Checksum => "checksum",
            Self::Unsigned => "unsigned",
        }
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
