//! What a verified request says of its event: its id, its type and the digest of its signed bytes.
//!
//! Finding these can take a pass over the body. They need no secret, so a delivery can put that off until it is asked.

use std::borrow::Cow;

use super::message::Message;
use crate::crypto::sha256;
use crate::scheme::recipe::Facts;
use crate::scheme::{Algorithm, Coverage, Description, Format, Location, Scheme};
use crate::wire::{RequestLine, first_of_joined, form, json};

/// The values of the headers that describe an event. Each is empty if there is none.
#[derive(Clone, Copy, Default)]
pub(crate) struct EventHeaders<'a> {
    /// The time as a header format sent it.
    pub(super) timestamp: &'a [u8],
    /// Signed or not.
    pub(crate) id: &'a [u8],
    pub(super) event_type: &'a [u8],
    /// The header that the scheme's retry rule names.
    pub(super) retry: &'a [u8],
}

#[derive(Clone, Copy)]
pub(crate) struct Event<'scheme, 'a> {
    pub(crate) scheme: &'scheme Description,
    pub(super) facts: Option<&'scheme Facts>,
    pub(crate) headers: EventHeaders<'a>,
    pub(crate) body: &'a [u8],
}

/// An [`Event`] that owns all but its body.
#[derive(Clone)]
pub(crate) struct OwnedEvent {
    scheme: Scheme,
    facts: Option<Box<Facts>>,
    /// The [`EventHeaders`], one after another.
    headers: Vec<u8>,
    /// Of all but the last.
    lengths: [usize; 3],
}

impl OwnedEvent {
    /// If the scheme signs the URL, `facts` must have any digest that is asked for.
    #[inline]
    pub(super) fn new(scheme: Scheme, facts: Option<Box<Facts>>, sent: EventHeaders<'_>) -> Self {
        let EventHeaders { timestamp, id, event_type, retry } = sent;
        let lengths = [timestamp.len(), id.len(), event_type.len()];
        let mut headers = Vec::with_capacity(lengths.iter().sum::<usize>() + retry.len());
        for value in [timestamp, id, event_type, retry] {
            if !value.is_empty() {
                headers.extend_from_slice(value);
            }
        }
        Self { scheme, facts, headers, lengths }
    }

    pub(crate) fn scheme(&self) -> &Description {
        self.scheme.description()
    }

    #[inline]
    pub(crate) fn with_body<'a>(&'a self, body: &'a [u8]) -> Event<'a, 'a> {
        let (timestamp, rest) = self.headers.split_at(self.lengths[0]);
        let (id, rest) = rest.split_at(self.lengths[1]);
        let (event_type, retry) = rest.split_at(self.lengths[2]);
        let headers = EventHeaders { timestamp, id, event_type, retry };
        Event { scheme: self.scheme(), facts: self.facts.as_deref(), headers, body }
    }
}

impl<'a> Event<'_, 'a> {
    pub(crate) fn coverage(&self) -> Coverage {
        self.facts.and_then(|facts| facts.coverage).unwrap_or(self.scheme.coverage)
    }

    /// The header that all attempts at one event share. Empty if there is none.
    pub(crate) fn retry_header(&self) -> &'a [u8] {
        first_of_joined(self.headers.retry)
    }

    /// The SHA-256 of the signed bytes. `None` if those can serve for other deliveries too.
    pub(crate) fn signed_digest(&self) -> Option<[u8; 32]> {
        match self.facts {
            Some(facts) => facts.digest,
            None => self.digest_with_url("", RequestLine { method: "", target: "" }),
        }
    }

    pub(super) fn digest_with_url(
        &self,
        base_url: &str,
        line: RequestLine<'_>,
    ) -> Option<[u8; 32]> {
        let Format::Header(format) = &self.scheme.format else { return None };
        let (template, dialect, body) = (&format.template, format.dialect, self.body);
        let EventHeaders { id, timestamp, .. } = self.headers;
        Some(sha256(&Message { template, dialect, id, timestamp, base_url, line, body }))
    }

    /// An id that only the sender can have chosen.
    pub(crate) fn signed_id(&self) -> Option<Cow<'a, str>> {
        let scheme = self.scheme;
        if let Some(id) = self.facts.and_then(|facts| facts.event_id.as_ref()) {
            return Some(id.clone().into());
        }
        let in_header =
            || scheme.format.signs_id_header().then(|| header_text(self.headers.id)).flatten();
        // Whoever has seen a shared token has the secret, and so is as good as the sender.
        let trusts_body = self.coverage().is_whole() || scheme.algorithm == Algorithm::SharedToken;
        in_header().or_else(|| trusts_body.then(|| in_json(self.body, &scheme.event_id)).flatten())
    }

    /// For a request with no [signed id](Self::signed_id).
    pub(crate) fn unsigned_id(&self) -> Option<Cow<'a, str>> {
        let in_body =
            (!self.coverage().is_whole()).then(|| in_json(self.body, &self.scheme.event_id));
        in_body.flatten().or_else(|| header_text(self.headers.id))
    }

    /// The type, where it is not inside a form.
    pub(crate) fn plain_type(&self) -> Option<Cow<'a, str>> {
        let proved = self.facts.and_then(|facts| facts.event_type.clone()).map(Cow::Owned);
        proved
            .or_else(|| in_json(self.body, &self.scheme.event_type))
            .or_else(|| header_text(first_of_joined(self.headers.event_type)))
    }

    pub(crate) fn form_type(&self) -> Option<Cow<'a, str>> {
        let in_payload =
            || Some(in_json(&form::payload(self.body)?, &self.scheme.event_type)?.into_owned());
        self.scheme.form_type.and_then(|find| find(self.body)).or_else(in_payload).map(Cow::Owned)
    }
}

fn in_json<'a>(body: &'a [u8], places: &[Location]) -> Option<Cow<'a, str>> {
    places.iter().filter_map(Location::as_json).find_map(|pointer| json::text(body, pointer.keys()))
}

fn header_text(value: &[u8]) -> Option<Cow<'_, str>> {
    (!value.is_empty()).then(|| String::from_utf8_lossy(value))
}
