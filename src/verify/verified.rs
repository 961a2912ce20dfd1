use std::borrow::Cow;
use std::fmt;
use std::time::SystemTime;

use serde::Deserialize;

use super::Verifier;
use super::event::{Event, OwnedEvent};
use super::format::Authenticated;
use super::public_url::called_target;
use crate::scheme::recipe::Facts;
use crate::scheme::{Coverage, Description};
use crate::wire::{JsonError, RequestLine, form, json};

/// A request whose signature and time were checked. Only a [`Verifier`] makes one.
///
/// It borrows the request; [`to_delivery`](Self::to_delivery) gives the owned form.
#[derive(Clone)]
pub struct Verified<'a> {
    verifier: Verifier,
    authenticated: Authenticated<'a>,
    line: RequestLine<'a>,
    body: &'a [u8],
    checked_at: SystemTime,
}

impl<'a> Verified<'a> {
    #[inline]
    pub(super) fn new(
        verifier: Verifier,
        authenticated: Authenticated<'a>,
        line: RequestLine<'a>,
        body: &'a [u8],
        checked_at: SystemTime,
    ) -> Self {
        Self { verifier, authenticated, line, body, checked_at }
    }

    /// The scheme's name.
    pub fn sender(&self) -> &str {
        self.verifier.scheme().name()
    }

    /// The event's id, if it has one that is not empty. A number is given as its digits.
    ///
    /// A signed id is preferred. Some senders, such as GitHub, have only an unsigned one.
    pub fn event_id(&self) -> Option<Cow<'a, str>> {
        let event = self.event();
        event.signed_id().or_else(|| event.unsigned_id())
    }

    /// The event's type, from the body where the sender puts it there, else from an unsigned header.
    pub fn event_type(&self) -> Option<Cow<'a, str>> {
        let event = self.event();
        event.plain_type().or_else(|| event.form_type())
    }

    /// How much of the body the signature covers.
    pub fn coverage(&self) -> Coverage {
        self.event().coverage()
    }

    /// The URL that confirms an SNS subscription, if this request asks for that. It is signed, is for
    /// your topic, and is at SNS. A GET of it subscribes this endpoint.
    pub fn confirmation_url(&self) -> Option<&str> {
        self.facts()?.confirmation_url.as_deref()
    }

    /// The body, exactly as it arrived.
    pub fn body(&self) -> &'a [u8] {
        self.body
    }

    /// Parses the body as JSON. If it is the form `payload=…`, this parses the JSON inside, from
    /// which `T` cannot borrow.
    ///
    /// # Errors
    /// The body is not JSON, or does not fit `T`.
    pub fn json<T: Deserialize<'a>>(&self) -> Result<T, JsonError> {
        match form::payload(self.body) {
            Some(payload) => json::parse_owned(&payload),
            None => json::parse(self.body),
        }
    }

    /// Parses a form body, or the [signed query](Self::signed_query) of a request with no body. Feature `form`.
    ///
    /// # Errors
    /// The fields do not fit `T`.
    #[cfg(feature = "form")]
    pub fn form<T: Deserialize<'a>>(&self) -> Result<T, crate::wire::FormError> {
        form::parse(self.body, self.signed_query())
    }

    /// The URL's query, or as much of it as the scheme signs. Twilio's GET requests carry their fields there.
    pub fn signed_query(&self) -> Option<&'a str> {
        if let Some(facts) = self.facts() {
            return self.line.target.get(facts.signed_query.clone()?);
        }
        self.scheme().format.signs_query().then_some(self.line)?.query()
    }

    /// Which secret matched, counted from 0 in the order given. It shows when an old one can go.
    pub fn secret_index(&self) -> usize {
        self.authenticated.key_index
    }

    pub(crate) fn checked_at(&self) -> SystemTime {
        self.checked_at
    }

    pub(crate) fn verifier(&self) -> &Verifier {
        &self.verifier
    }

    /// All that a delivery keeps of this, apart from the body.
    #[inline]
    pub(crate) fn to_owned_event(&self) -> OwnedEvent {
        let Authenticated { headers, facts, .. } = &self.authenticated;
        let facts = facts.clone().or_else(|| self.digest_of_signed_url());
        OwnedEvent::new(self.verifier.scheme().clone(), facts, *headers)
    }

    /// This cannot be put off, because only the verifier knows the public URL.
    fn digest_of_signed_url(&self) -> Option<Box<Facts>> {
        if !self.scheme().format.signs_url() || self.event().signed_id().is_some() {
            return None;
        }
        let config = &*self.verifier.0;
        let target = &called_target(config.public_target.as_deref(), self.line);
        let line = RequestLine { target, ..self.line };
        let digest = self.event().digest_with_url(&config.base_url, line);
        Some(Box::new(Facts { digest, ..Facts::default() }))
    }

    fn event(&self) -> Event<'_, 'a> {
        let (headers, body) = (self.authenticated.headers, self.body);
        Event { scheme: self.scheme(), facts: self.facts(), headers, body }
    }

    fn facts(&self) -> Option<&Facts> {
        self.authenticated.facts.as_deref()
    }

    fn scheme(&self) -> &Description {
        self.verifier.scheme().description()
    }
}

impl fmt::Debug for Verified<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verified")
            .field("sender", &self.sender())
            .field("event_id", &self.event_id())
            .field("event_type", &self.event_type())
            .field("body_len", &self.body.len())
            .finish_non_exhaustive()
    }
}
