use std::time::Duration;

use http::{HeaderName, StatusCode};

use super::{
    AccountRule, Batch, Coverage, Format, HandshakeRules, KeySource, Location, Naming, OutcomeKind,
    ReplyRules, Retries, Setting,
};
use crate::crypto::{Algorithm, Encoding, KeyRule, KeySpec};
use crate::wire::TimeFormat;
use crate::wire::json::Pointer;

pub(crate) type FormType = fn(&[u8]) -> Option<String>;

/// The data behind a [`Scheme`](super::Scheme). The builder's methods describe the fields.
#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub(crate) name: String,
    /// The name in dedup keys.
    pub(crate) family: String,
    pub(crate) alias_of: Option<&'static str>,
    /// Whether it is as the crate gives it, apart from its settings.
    pub(crate) is_preset: bool,
    pub(crate) format: Format,
    pub(crate) coverage: Coverage,
    pub(crate) not_covered: Option<&'static str>,
    pub(crate) allows_unsigned_body: bool,
    pub(crate) settings: Vec<Setting>,
    pub(crate) account: Option<AccountRule>,
    pub(crate) key_source: KeySource,
    pub(crate) algorithm: Algorithm,
    pub(crate) encoding: Encoding,
    pub(crate) key_rule: KeyRule,
    pub(crate) secret_prefix: String,
    /// What the sender may show before the secret, and which is no part of it.
    pub(crate) secret_label: &'static str,
    pub(crate) timestamp: Vec<Location>,
    pub(crate) time_format: TimeFormat,
    pub(crate) tolerance: Option<Duration>,
    pub(crate) event_id: Vec<Location>,
    pub(crate) event_type: Vec<Location>,
    /// Finds the type of a form, where `event_type` does not.
    pub(crate) form_type: Option<FormType>,
    /// The field of the body that narrows the type, as `opened` narrows `pull_request`. A `/` leads
    /// into an object.
    pub(crate) action_field: Option<&'static str>,
    pub(crate) batch: Batch,
    /// An array whose first item gives the delivery's type, so a batch of one can be filtered.
    pub(crate) typed_batch: Option<&'static str>,
    pub(crate) naming: Naming,
    pub(crate) event_time: Vec<EventTime>,
    pub(crate) copied_headers: Vec<(HeaderName, Pointer)>,
    pub(crate) kept_headers: Vec<HeaderName>,
    pub(crate) retention: Option<Duration>,
    pub(crate) retries: Retries,
    pub(crate) failure_limit: Option<u32>,
    pub(crate) response_timeout: Option<Duration>,
    pub(crate) body_limit: usize,
    pub(crate) handshake: HandshakeRules,
    pub(crate) statuses: Vec<(OutcomeKind, StatusCode)>,
    pub(crate) empty_error_bodies: bool,
    pub(crate) reply: ReplyRules,
    pub(crate) other_form: Option<OtherForm>,
}

/// Where a signed body says when its event happened.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "receiver"), expect(dead_code, reason = "only a receiver reads it"))]
pub(crate) enum EventTime {
    At(Pointer),
    /// For a time that only some bodies have, or that is not in JSON.
    FoundBy(fn(&[u8]) -> Option<String>),
}

/// Another preset for the same sender. An error names it when a request has its headers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OtherForm {
    pub(crate) preset: &'static str,
    /// Lowercase header names, each with the start of the value that gives the other form away.
    pub(crate) headers: &'static [(&'static str, &'static str)],
}

impl Description {
    /// Whether any event can have a type. A user's own check may give one with its proof.
    #[cfg(feature = "receiver")]
    pub(crate) fn has_types(&self) -> bool {
        !self.event_type.is_empty()
            || self.form_type.is_some()
            || matches!(self.format, Format::Custom)
    }

    /// Whether a request may hold a secret or a bearer token, with which any body would pass.
    #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
    pub(crate) fn sends_credentials(&self) -> bool {
        let is_bearer = self.format.signature_headers().contains(&http::header::AUTHORIZATION);
        self.algorithm == Algorithm::SharedToken
            || self.allows_unsigned_body && (is_bearer || matches!(self.format, Format::Custom))
    }

    /// Whether the description names this header.
    #[cfg(any(feature = "sqlite", feature = "postgres-no-provider"))]
    pub(crate) fn reads_header(&self, name: &HeaderName) -> bool {
        let places = [&self.timestamp, &self.event_id, &self.event_type].into_iter().flatten();
        let others = self.kept_headers.iter().chain(&self.naming.header);
        self.format.signature_headers().contains(name)
            || places.filter_map(Location::as_header).chain(others).any(|own| own == name)
    }

    pub(crate) fn key_spec(&self) -> KeySpec<'_> {
        let (algorithm, rule) = (self.algorithm, self.key_rule);
        KeySpec {
            sender: &self.name,
            algorithm,
            rule,
            prefix: &self.secret_prefix,
            label: self.secret_label,
        }
    }
}
