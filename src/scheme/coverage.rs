use std::fmt;

use serde::{Deserialize, Serialize};

/// How much of a body its signature covers.
///
/// Whoever has captured one request can change what is not covered, and the request still verifies.
/// [`Scheme::not_covered`](super::Scheme::not_covered) says which parts those are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Coverage {
    /// Every byte of the body.
    WholeBody,
    /// Some fields of the body.
    Partial,
    /// Only a checksum of the body, which another body can be made to fit.
    Checksum,
    /// None of the body.
    Unsigned,
}

impl Coverage {
    /// Whether all of the body is covered.
    pub fn is_whole(self) -> bool {
        self == Self::WholeBody
    }

    /// A fixed `snake_case` code.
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
