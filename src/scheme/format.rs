//! The families of signature formats. `verify::format` has the code for each.

use http::HeaderName;

use super::{Dialect, Part, Template};
use crate::crypto::Encoding;

/// Where a request carries its signature, and which bytes that covers.
#[derive(Clone, Debug)]
pub(crate) enum Format {
    Header(HeaderFormat),
}

/// A header lists signatures, which cover a template of the request's parts.
#[derive(Clone, Debug)]
pub(crate) struct HeaderFormat {
    /// Never empty in a built scheme.
    pub(crate) signature_headers: Vec<HeaderName>,
    pub(crate) signature_prefix: String,
    pub(crate) list_separator: u8,
    pub(crate) template: Template,
    pub(crate) dialect: Option<&'static dyn Dialect>,
}

impl Default for HeaderFormat {
    fn default() -> Self {
        Self {
            signature_headers: Vec::new(),
            signature_prefix: String::new(),
            list_separator: b',',
            template: Template::default(),
            dialect: None,
        }
    }
}

/// What the shared code needs to know of any format.
impl Format {
    /// Whether the URL or the method is signed, so that verifying needs the whole request.
    #[inline]
    pub(crate) fn signs_url(&self) -> bool {
        match self {
            Self::Header(format) => format.template.signs_url,
        }
    }

    pub(crate) fn signs_query(&self) -> bool {
        match self {
            Self::Header(format) => format.template.parts.contains(&Part::Url),
        }
    }

    /// Whether the header with the event's id is signed.
    #[inline]
    pub(crate) fn signs_id_header(&self) -> bool {
        match self {
            Self::Header(format) => format.template.signs_id,
        }
    }

    /// Where the signature is, in words for an error message.
    pub(crate) fn signature_place(&self) -> String {
        match self {
            Self::Header(format) => format!("the `{}` header", format.signature_headers[0]),
        }
    }

    /// What a signature looks like, for an error message.
    pub(crate) fn signature_shape(&self, encoding: Encoding) -> String {
        match self {
            Self::Header(format) => format!("{}<{}>", format.signature_prefix, encoding.name()),
        }
    }
}
