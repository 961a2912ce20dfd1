use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;

use super::location::{header_name, json_pointer};
use super::{
    Algorithm, Coverage, DEFAULT_RETENTION, DEFAULT_TOLERANCE, Description, Dialect, Encoding,
    Fingerprint, Format, HandshakeRules, HeaderFormat, KeyFormat, KeyRule, KeySource, Location,
    OtherForm, OutcomeKind, ReplyRules, RetryRule, Scheme, Template, TimeFormat, fingerprint,
    validation,
};
use crate::base::{ConfigError, ConfigErrorKind};

const DEFAULT_BODY_LIMIT: usize = 4 << 20;

/// Builds a [`Scheme`], and refuses an unsafe one.
///
/// With only a [`signature_header`](Self::signature_header), it describes the hex HMAC-SHA256 of
/// the body under the secret's text.
#[derive(Clone, Debug)]
#[must_use]
pub struct SchemeBuilder {
    scheme: Description,
    first_problem: Option<String>,
}

impl SchemeBuilder {
    pub(super) fn new(name: &str) -> Self {
        Self::from_description(Description {
            name: name.to_owned(),
            family: name.to_owned(),
            alias_of: None,
            format: Format::Header(HeaderFormat::default()),
            coverage: Coverage::WholeBody,
            not_covered: None,
            allows_unsigned_body: false,
            settings: Vec::new(),
            key_source: KeySource::Given,
            algorithm: Algorithm::HmacSha256,
            key_rule: KeyRule::Plain(KeyFormat::Text),
            secret_prefix: String::new(),
            secret_label: "",
            encoding: Encoding::Hex,
            timestamp: Vec::new(),
            time_format: TimeFormat::UnixSeconds,
            tolerance: None,
            event_id: Vec::new(),
            event_type: Vec::new(),
            form_type: None,
            action_field: None,
            batches: Vec::new(),
            typed_batch: None,
            bodies_repeat: false,
            fingerprint: None,
            retry_rule: None,
            copied_headers: Vec::new(),
            kept_headers: Vec::new(),
            retention: DEFAULT_RETENTION,
            body_limit: DEFAULT_BODY_LIMIT,
            handshake: HandshakeRules::NONE,
            statuses: Vec::new(),
            empty_error_bodies: false,
            reply: ReplyRules::default(),
            other_form: None,
        })
    }

    pub(super) fn from_description(scheme: Description) -> Self {
        Self { scheme, first_problem: None }
    }

    /// A header that holds signatures. Given again, all the headers are read as one list.
    pub fn signature_header(self, name: &str) -> Self {
        self.with_format(header_name(name), |format, name| format.signature_headers.push(name))
    }

    /// What stands before each signature, such as `sha256=`. Items without it are skipped.
    pub fn signature_prefix(self, prefix: &str) -> Self {
        self.with_format(Ok(prefix.to_owned()), |format, prefix| format.signature_prefix = prefix)
    }

    /// What stands between the items of the signature header. Default `,`.
    pub fn list_separator(self, separator: char) -> Self {
        let byte = u8::try_from(separator)
            .ok()
            .filter(|byte| *byte == b' ' || byte.is_ascii_punctuation() && !b"+/=".contains(byte))
            .ok_or_else(|| format!("{separator:?} cannot separate items; use one such as `,`"));
        self.with_format(byte, |format, byte| format.list_separator = byte)
    }

    /// How signatures are written. Default hex.
    pub fn encoding(mut self, encoding: Encoding) -> Self {
        self.scheme.encoding = encoding;
        self
    }

    /// How signatures are made. Default HMAC-SHA256.
    pub fn algorithm(mut self, algorithm: Algorithm) -> Self {
        self.scheme.algorithm = algorithm;
        self
    }

    /// How the key is derived from the secret's text. Default: it is the text.
    pub fn key_format(self, format: KeyFormat) -> Self {
        self.key_rule(KeyRule::Plain(format))
    }

    pub(crate) fn key_rule(mut self, rule: KeyRule) -> Self {
        self.scheme.key_rule = rule;
        self
    }

    /// What the sender puts before its secrets, such as `whsec_`. It is dropped before a base64 or
    /// hex key is decoded, and stays part of a text key.
    pub fn secret_prefix(mut self, prefix: &str) -> Self {
        prefix.clone_into(&mut self.scheme.secret_prefix);
        self
    }

    /// The signed bytes, as text with the placeholders `{body}`, `{timestamp}`, `{id}`, `{url}` and
    /// `{method}`. Default `{body}`.
    ///
    /// `{id}` is the [`event_id`](Self::event_id) header. It must come before the body, and be
    /// followed by a separator or an RFC 3339 time. A request whose id holds that separator is
    /// refused, since its signed bytes could be cut a second way. In the layout
    /// `{id}.{timestamp}.{body}`, with any separators and a Unix time, that is so only if a number
    /// follows it that could be a time from 2001 to 2286.
    ///
    /// A literal `{` cannot be signed.
    pub fn signs(self, template: &str) -> Self {
        self.with_format(Template::parse(template), |format, template| format.template = template)
    }

    /// Where the signed time is. This turns on a window of 300 s. Given again with a header, it
    /// adds another name for that header.
    pub fn timestamp(mut self, location: Location, format: TimeFormat) -> Self {
        self.scheme.timestamp.push(location);
        self.scheme.time_format = format;
        self.scheme.tolerance.get_or_insert(DEFAULT_TOLERANCE);
        self
    }

    /// How far the signed time may be from `now`, in either direction.
    pub fn tolerance(mut self, tolerance: Duration) -> Self {
        self.scheme.tolerance = Some(tolerance);
        self
    }

    /// Where the event's id is. Given again, it adds a place to look when the earlier ones are
    /// empty. Signed places come before unsigned ones, whatever the order of the calls.
    pub fn event_id(mut self, location: Location) -> Self {
        self.scheme.event_id.push(location);
        self
    }

    /// Where the event's type is. It can be given again, as [`event_id`](Self::event_id) can.
    pub fn event_type(mut self, location: Location) -> Self {
        self.scheme.event_type.push(location);
        self
    }

    /// A delivery with an array at this JSON pointer is a batch, which the type filter never drops.
    pub fn batch_at(self, pointer: &str) -> Self {
        self.with(json_pointer(pointer), |scheme, pointer| scheme.batches.push(pointer))
    }

    /// Says that distinct events can have the same bytes, so a delivery without an id always runs.
    pub fn bodies_repeat(mut self) -> Self {
        self.scheme.bodies_repeat = true;
        self
    }

    /// Says that a retry is signed afresh but has the same body, and that no two events share a body.
    ///
    /// A delivery with no signed id then gets a [retry key](crate::Delivery::retry_key), so that it runs once.
    pub fn bodies_are_unique(self) -> Self {
        self.retries_keep(fingerprint::whole_body)
    }

    pub(crate) fn retries_keep(self, fingerprint: Fingerprint) -> Self {
        self.change(|scheme| {
            scheme.retry_rule = Some(RetryRule { header: None, fingerprint: Some(fingerprint) })
        })
    }

    pub(crate) fn retries_keep_header(self, name: &str, fingerprint: Option<Fingerprint>) -> Self {
        self.with(header_name(name), |scheme, name| {
            scheme.retry_rule = Some(RetryRule { header: Some(name), fingerprint })
        })
    }

    /// A header into which the sender copies a value of the body. A [`Signer`](crate::Signer)
    /// writes it; nothing trusts it.
    pub fn copied_header(self, name: &str, from: Location) -> Self {
        let pointer = from.as_json().cloned().ok_or("a copied header needs `Location::json`");
        let pair = header_name(name).and_then(|name| Ok((name, pointer?)));
        self.with(pair, |scheme, pair| scheme.copied_headers.push(pair))
    }

    /// A header that handlers can read through
    /// [`Delivery::unsigned_header`](crate::Delivery::unsigned_header), and that an inbox stores.
    /// Credentials and signatures are refused.
    pub fn keep_header(self, name: &str) -> Self {
        self.with(header_name(name), |scheme, name| scheme.kept_headers.push(name))
    }

    /// The name that dedup keys carry, for two schemes that deliver the same events. Default: the
    /// scheme's name.
    pub fn family(mut self, family: &str) -> Self {
        family.clone_into(&mut self.scheme.family);
        self
    }

    /// How long a finished event is remembered. Cover the sender's last resend. Default 7 days.
    pub fn retention(mut self, retention: Duration) -> Self {
        self.scheme.retention = retention;
        self
    }

    /// The largest body, in bytes. Default 4 MiB.
    pub fn body_limit(mut self, bytes: usize) -> Self {
        self.scheme.body_limit = bytes;
        self
    }

    /// The status that this sender needs for an outcome. A success must stay a 2xx, and a failure
    /// a 4xx or 5xx.
    pub fn status(self, outcome: OutcomeKind, status: StatusCode) -> Self {
        let allowed = outcome.check_status(status).map_err(|error| error.to_string());
        self.with(allowed, |scheme, ()| scheme.statuses.insert(0, (outcome, status)))
    }

    /// Says that the sender wants no body in an error response.
    pub fn empty_error_bodies(mut self) -> Self {
        self.scheme.empty_error_bodies = true;
        self
    }

    pub(crate) fn dialect(self, dialect: &'static dyn Dialect) -> Self {
        self.with_format(Ok(dialect), |format, dialect| format.dialect = Some(dialect))
    }

    pub(crate) fn action_field(mut self, field: &'static str) -> Self {
        self.scheme.action_field = Some(field);
        self
    }

    pub(crate) fn handshake_rules(mut self, rules: HandshakeRules) -> Self {
        self.scheme.handshake = rules;
        self
    }

    pub(crate) fn other_form(mut self, other_form: OtherForm) -> Self {
        self.scheme.other_form = Some(other_form);
        self
    }

    /// Checks the description.
    ///
    /// # Errors
    /// [`InvalidScheme`](ConfigErrorKind::InvalidScheme), when it leaves the body unsigned, puts a
    /// window on an unsigned time, or is incomplete.
    pub fn build(self) -> Result<Scheme, ConfigError> {
        match self.first_problem.or_else(|| validation::first_problem(&self.scheme)) {
            None => Ok(Scheme(Arc::new(self.scheme))),
            Some(problem) => Err(ConfigError::new(
                ConfigErrorKind::InvalidScheme,
                format!("scheme {:?}: {problem}", self.scheme.name),
            )),
        }
    }

    /// For the facts that only presets have.
    pub(crate) fn change(mut self, change: impl FnOnce(&mut Description)) -> Self {
        change(&mut self.scheme);
        self
    }

    pub(super) fn description(&self) -> &Description {
        &self.scheme
    }

    pub(super) fn refuse(mut self, problem: impl Into<String>) -> Self {
        self.first_problem.get_or_insert(problem.into());
        self
    }

    /// Applies a setting of the header format.
    pub(crate) fn with_format<T>(
        mut self,
        parsed: Result<T, String>,
        set: impl FnOnce(&mut HeaderFormat, T),
    ) -> Self {
        match (&mut self.scheme.format, parsed) {
            (Format::Header(format), Ok(value)) => set(format, value),
            (_, Err(problem)) => return self.refuse(problem),
            _ => return self.refuse("only a signature in a header takes `signature_header`, `signature_prefix`, `list_separator` and `signs`"),
        }
        self
    }

    /// Applies a setting, or keeps its problem for `build` to report.
    pub(super) fn with<T>(
        mut self,
        parsed: Result<T, String>,
        set: impl FnOnce(&mut Description, T),
    ) -> Self {
        match parsed {
            Ok(value) => set(&mut self.scheme, value),
            Err(problem) => _ = self.first_problem.get_or_insert(problem),
        }
        self
    }
}
