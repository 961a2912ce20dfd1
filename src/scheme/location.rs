use std::fmt;

use http::HeaderName;

use crate::wire::json::Pointer;

/// The place in a request where a scheme finds the timestamp, the event's id or the event's type.
///
/// The constructors never fail. [`SchemeBuilder::build`](super::SchemeBuilder::build) reports an
/// invalid header name or JSON pointer.
///
/// # Examples
///
/// ```
/// use hookproof::scheme::Location;
/// use hookproof::{Scheme, Verifier};
///
/// let acme = Scheme::builder("acme")
///     .signature_header("Acme-Signature")
///     .event_id(Location::json("/event/id"))
///     .event_type(Location::header("Acme-Topic"))
///     .build()?;
/// # let (secret, now) = ("an example secret", std::time::SystemTime::now());
/// # let request = http::Request::post("/hook").header("Acme-Topic", "order.paid");
/// # let request = request.body(r#"{"event":{"id":42}}"#)?;
/// # let request = hookproof::Signer::new(acme.clone(), secret)?.sign_request(request, now)?;
///
/// // The request has the header `Acme-Topic: order.paid` and the body `{"event":{"id":42}}`.
/// let verified = Verifier::new(acme, secret)?.verify_request(&request, now)?;
/// assert_eq!(verified.event_id().as_deref(), Some("42"));
/// assert_eq!(verified.event_type().as_deref(), Some("order.paid"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location(Place);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    Header(HeaderName),
    Json(Pointer),
    SignatureItem(String),
    Invalid(String),
}

impl Location {
    /// Creates a location for the value of the header `name`.
    pub fn header(name: &str) -> Self {
        Self(header_name(name).map_or_else(Place::Invalid, Place::Header))
    }

    /// Creates a location for a string or a number in a JSON body, from a JSON pointer such as
    /// `/event/id`.
    ///
    /// The pointer leads through objects only. It cannot index an array, because the id of one item
    /// must not stand for a whole batch.
    pub fn json(pointer: &str) -> Self {
        Self(json_pointer(pointer).map_or_else(Place::Invalid, Place::Json))
    }

    /// Creates a location for the item of the signature header that starts with `prefix`.
    ///
    /// For a header such as `t=1700000000,v1=…`, the prefix of the timestamp is `t=`. Only a
    /// timestamp can have this kind of location.
    pub fn signature_item(prefix: &str) -> Self {
        Self(Place::SignatureItem(prefix.to_owned()))
    }

    #[inline]
    pub(crate) fn as_header(&self) -> Option<&HeaderName> {
        match &self.0 {
            Place::Header(name) => Some(name),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn as_json(&self) -> Option<&Pointer> {
        match &self.0 {
            Place::Json(pointer) => Some(pointer),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn as_signature_item(&self) -> Option<&str> {
        match &self.0 {
            Place::SignatureItem(prefix) => Some(prefix),
            _ => None,
        }
    }

    pub(super) fn problem(&self) -> Option<&str> {
        match &self.0 {
            Place::Invalid(problem) => Some(problem),
            _ => None,
        }
    }
}

pub(super) fn header_name(name: &str) -> Result<HeaderName, String> {
    name.parse().map_err(|_| format!("{name:?} is not a header name"))
}

pub(super) fn json_pointer(pointer: &str) -> Result<Pointer, String> {
    Pointer::parse(pointer)
        .ok_or_else(|| format!("{pointer:?} is not a JSON pointer; start it with `/`"))
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Header(name) => write!(f, "the `{name}` header"),
            Place::Json(pointer) => write!(f, "`/{}` in the body", pointer.keys().join("/")),
            Place::SignatureItem(prefix) => write!(f, "`{prefix}` in the signature header"),
            Place::Invalid(problem) => f.write_str(problem),
        }
    }
}
