use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;

use super::location::{header_name, json_pointer};
use super::{
    Algorithm, BodyName, Coverage, DEFAULT_TOLERANCE, Description, Dialect, Encoding, EventTime,
    Format, HandshakeRules, HeaderFormat, KeyForm, KeyFormat, KeyRule, KeySource, Location, Naming,
    OtherForm, OutcomeKind, ReplyRules, Retries, Scheme, Template, TimeFormat, naming, validation,
};
use crate::base::{ConfigError, ConfigErrorKind};

const DEFAULT_BODY_LIMIT: usize = 4 << 20;

/// A builder that describes how a sender signs its requests, and produces a [`Scheme`].
///
/// Start with [`Scheme::builder`], or with [`Scheme::to_builder`] to adjust a preset. If you set
/// only a [`signature_header`](Self::signature_header), the scheme expects the hex HMAC-SHA256 of
/// the raw body, with the secret's text as the key.
///
/// The setters never fail. [`build`](Self::build) reports any invalid value, and refuses a
/// description that is unsafe.
///
/// # Examples
///
/// ```
/// use hookproof::scheme::{Location, TimeFormat};
/// use hookproof::{Scheme, Verifier};
/// # let secret = "an example secret";
///
/// let acme = Scheme::builder("acme")
///     .signature_header("Acme-Signature")
///     .signature_prefix("sha256=")
///     .timestamp(Location::header("Acme-Timestamp"), TimeFormat::UnixSeconds);
///
/// // The timestamp must be signed, or an attacker could change it and replay the request.
/// assert!(acme.clone().build().is_err());
///
/// let verifier = Verifier::new(acme.signs("{timestamp}:{body}").build()?, secret)?;
/// # Ok::<(), hookproof::ConfigError>(())
/// ```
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
            is_preset: false,
            format: Format::Header(HeaderFormat::default()),
            coverage: Coverage::WholeBody,
            not_covered: None,
            allows_unsigned_body: false,
            settings: Vec::new(),
            account: None,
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
            batch: Default::default(),
            typed_batch: None,
            naming: Naming::default(),
            event_time: Vec::new(),
            copied_headers: Vec::new(),
            kept_headers: Vec::new(),
            retention: None,
            retries: Retries::default(),
            failure_limit: None,
            response_timeout: None,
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

    /// Adds a header that contains the signature, or a list of signatures.
    ///
    /// If you call this more than once, all the headers are read as one list.
    pub fn signature_header(self, name: &str) -> Self {
        self.with_format(header_name(name), |format, name| format.signature_headers.push(name))
    }

    /// Sets the text that comes before each signature in the header, such as `sha256=`.
    ///
    /// Items of the header that lack the prefix are skipped. By default there is no prefix.
    pub fn signature_prefix(self, prefix: &str) -> Self {
        self.with_format(Ok(prefix.to_owned()), |format, prefix| format.signature_prefix = prefix)
    }

    /// Sets the character that separates the items of the signature header.
    ///
    /// The separator must be a space, or ASCII punctuation other than `+`, `/` and `=`. The default
    /// is `,`.
    pub fn list_separator(self, separator: char) -> Self {
        let byte = u8::try_from(separator)
            .ok()
            .filter(|byte| *byte == b' ' || byte.is_ascii_punctuation() && !b"+/=".contains(byte))
            .ok_or_else(|| format!("{separator:?} cannot separate items; use one such as `,`"));
        self.with_format(byte, |format, byte| format.list_separator = byte)
    }

    /// Sets the text encoding of the signatures. The default is [`Encoding::Hex`].
    pub fn encoding(mut self, encoding: Encoding) -> Self {
        self.scheme.encoding = encoding;
        self
    }

    /// Sets the signature algorithm. The default is [`Algorithm::HmacSha256`].
    pub fn algorithm(mut self, algorithm: Algorithm) -> Self {
        self.scheme.algorithm = algorithm;
        self
    }

    /// Sets how the key is derived from the secret's text.
    ///
    /// The default is [`KeyFormat::Text`], which uses the text itself as the key.
    pub fn key_format(self, format: KeyFormat) -> Self {
        self.key_rule(KeyRule::Plain(format))
    }

    pub(crate) fn key_rule(mut self, rule: KeyRule) -> Self {
        self.scheme.key_rule = rule;
        self
    }

    /// Sets the prefix with which the sender's secrets start, such as `whsec_`.
    ///
    /// The prefix is removed before a base64 or hex key is decoded. With [`KeyFormat::Text`], the
    /// prefix stays part of the key.
    pub fn secret_prefix(mut self, prefix: &str) -> Self {
        prefix.clone_into(&mut self.scheme.secret_prefix);
        self
    }

    /// Sets which bytes the sender signs, as a template such as `{timestamp}.{body}`.
    ///
    /// The template is literal text with the placeholders below. It must contain `{body}`, and
    /// cannot contain a literal `{`. The default is `{body}`.
    ///
    /// | Placeholder | What it stands for |
    /// |---|---|
    /// | `{body}` | The raw body |
    /// | `{timestamp}` | The [`timestamp`](Self::timestamp), as the sender wrote it |
    /// | `{id}` | The value of the [`event_id`](Self::event_id) header |
    /// | `{url}` | The public URL that the sender called, with its query |
    /// | `{method}` | The HTTP method |
    ///
    /// `{id}` must come before `{body}`, and must be followed by a separator or by an RFC 3339
    /// timestamp. A request whose id contains that separator is refused, because the same signed
    /// bytes could be split into a different id and body.
    ///
    /// The rule is looser for the layout `{id}.{timestamp}.{body}`, with any separators and a Unix
    /// time. There, an id is refused only if a separator inside it is followed by a number that
    /// could be a time from 2001 to 2286.
    pub fn signs(self, template: &str) -> Self {
        self.with_format(Template::parse(template), |format, template| format.template = template)
    }

    /// Sets where the signed timestamp is, and how it is written.
    ///
    /// This turns on the timestamp check, which limits replay attacks. The default
    /// [`tolerance`](Self::tolerance) is 5 minutes. Unless the timestamp is in the body, you must
    /// also put `{timestamp}` in [`signs`](Self::signs).
    ///
    /// If the timestamp is in a header, you can call this again to add another name for that
    /// header.
    pub fn timestamp(mut self, location: Location, format: TimeFormat) -> Self {
        self.scheme.timestamp.push(location);
        self.scheme.time_format = format;
        self.scheme.tolerance.get_or_insert(DEFAULT_TOLERANCE);
        self
    }

    /// Sets the timestamp tolerance: how far the signed time may be from the current time, in
    /// either direction.
    ///
    /// The default is 5 minutes for a scheme that signs a time.
    pub fn tolerance(mut self, tolerance: Duration) -> Self {
        self.scheme.tolerance = Some(tolerance);
        self
    }

    /// Sets where the event's id is. The id is used to recognise duplicates.
    ///
    /// Call this again to add a fallback location, which is read when the earlier ones are empty.
    /// Signed locations are always read before unsigned ones, whatever the order of the calls.
    ///
    /// A delivery with no id has no dedup key and always runs, unless the
    /// [bodies are unique](Self::bodies_are_unique).
    pub fn event_id(mut self, location: Location) -> Self {
        self.scheme.event_id.push(location);
        self
    }

    /// Sets where the event's type is.
    ///
    /// Call this again to add a fallback location, as with [`event_id`](Self::event_id).
    pub fn event_type(mut self, location: Location) -> Self {
        self.scheme.event_type.push(location);
        self
    }

    /// Marks a delivery as a batch of events if its body has an array at this JSON pointer.
    ///
    /// The pointer `""` stands for a body that is an array. A receiver's `event_types` filter never
    /// drops a batch, and an inbox with `split_batches` stores each item as an event of its own.
    pub fn batch_at(self, pointer: &str) -> Self {
        self.with(json_pointer(pointer), |scheme, pointer| scheme.batch.arrays.push(pointer))
    }

    /// Sets where an item of a [batch](Self::batch_at) has its id, as a JSON pointer into the item.
    ///
    /// The id must be unique among all of the sender's items. Call this again to add a fallback.
    pub fn item_id_at(self, pointer: &str) -> Self {
        self.with(json_pointer(pointer), |scheme, pointer| scheme.batch.item_id.push(pointer))
    }

    /// Sets where an item of a [batch](Self::batch_at) has its type, as a JSON pointer into the item.
    ///
    /// If the batch itself has a type, its items have that one. Call this again to add a fallback.
    pub fn item_type_at(self, pointer: &str) -> Self {
        self.with(json_pointer(pointer), |scheme, pointer| scheme.batch.item_type.push(pointer))
    }

    /// Sets where the JSON body says when its event happened, for a sender that signs no
    /// [`timestamp`](Self::timestamp).
    ///
    /// A receiver with a store then refuses an event that is older than the
    /// [retention time](Self::retention), because it could be a replay of one that was forgotten.
    /// The time must be the event's own, and not that of the object in it. It may be RFC 3339, or
    /// Unix time in seconds or milliseconds. Call this again to add a fallback.
    pub fn event_time_at(self, pointer: &str) -> Self {
        self.with(json_pointer(pointer), |scheme, at| scheme.event_time.push(EventTime::At(at)))
    }

    /// Declares that no two events share a body, because each body has its own id or time, and that
    /// a retry has the same body as the first attempt.
    ///
    /// The body's digest is then the dedup key of a delivery that has no signed id.
    pub fn bodies_are_unique(mut self) -> Self {
        let (fingerprint, form) = (naming::whole_body as _, KeyForm::Retry);
        self.scheme.naming.body = Some(BodyName { fields: Vec::new(), fingerprint, form });
        self
    }

    /// Declares that two distinct events can have the same body, so that its digest is never a
    /// dedup key.
    ///
    /// This is the default for a new scheme. Use it on a preset whose body you have replaced with a
    /// template of your own.
    pub fn bodies_repeat(mut self) -> Self {
        self.scheme.naming.body = None;
        self
    }

    /// Adds a header into which the sender copies a value from the JSON body.
    ///
    /// A [`Signer`](crate::Signer) writes the header, so that test requests look like real ones.
    /// Verification does not trust it. `from` must be a [`Location::json`].
    pub fn copied_header(self, name: &str, from: Location) -> Self {
        let pointer = from.as_json().cloned().ok_or("a copied header needs `Location::json`");
        let pair = header_name(name).and_then(|name| Ok((name, pointer?)));
        self.with(pair, |scheme, pair| scheme.copied_headers.push(pair))
    }

    /// Adds a header that handlers can read with
    /// [`Delivery::unsigned_header`](crate::Delivery::unsigned_header).
    ///
    /// An inbox stores the header with the event, so [`build`](Self::build) refuses a header that
    /// contains credentials or the signature.
    pub fn keep_header(self, name: &str) -> Self {
        self.with(header_name(name), |scheme, name| scheme.kept_headers.push(name))
    }

    /// Sets the sender's name as it appears in dedup keys.
    ///
    /// Give two schemes the same family if they deliver the same events, so that an event finished
    /// under one scheme is a duplicate under the other. The default is the scheme's name.
    pub fn family(mut self, family: &str) -> Self {
        family.clone_into(&mut self.scheme.family);
        self
    }

    /// Sets how long a finished event is remembered, so that its duplicates are skipped.
    ///
    /// Choose a time that covers the sender's last retry or manual resend. The default is 7 days,
    /// or 90 days for a sender that signs no [`timestamp`](Self::timestamp).
    pub fn retention(mut self, retention: Duration) -> Self {
        self.scheme.retention = Some(retention);
        self
    }

    /// Sets which failures the sender retries. The default is [`Retries::AnyFailure`].
    pub fn retries(mut self, retries: Retries) -> Self {
        self.scheme.retries = retries;
        self
    }

    /// Sets after how many failures in a row the sender disables an endpoint. A receiver then
    /// [warns](crate::manual::recovery#endpoint-health) when it comes close to that count.
    pub fn disables_after(mut self, failures: u32) -> Self {
        self.scheme.failure_limit = Some(failures);
        self
    }

    /// Sets how long the sender waits for a response. A later one counts among the [failures in a
    /// row](Self::disables_after), whatever its status.
    pub fn response_timeout(mut self, timeout: Duration) -> Self {
        self.scheme.response_timeout = Some(timeout);
        self
    }

    /// Sets the size of the largest body that a receiver accepts, in bytes. The default is 4 MiB.
    pub fn body_limit(mut self, bytes: usize) -> Self {
        self.scheme.body_limit = bytes;
        self
    }

    /// Sets the HTTP status with which a receiver responds to this sender for `outcome`.
    ///
    /// A successful outcome needs a 2xx status, and a failure needs a 4xx or 5xx status. The status
    /// of [`OutcomeKind::Handshake`] cannot be changed. [`OutcomeKind`] lists the defaults.
    pub fn status(self, outcome: OutcomeKind, status: StatusCode) -> Self {
        let allowed = outcome.check_status(status).map_err(|error| error.to_string());
        self.with(allowed, |scheme, ()| scheme.statuses.insert(0, (outcome, status)))
    }

    /// Makes a receiver send its error responses with an empty body, for a sender that requires
    /// this.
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

    /// Validates the description and returns the [`Scheme`].
    ///
    /// # Errors
    ///
    /// Returns an error of the kind [`InvalidScheme`](ConfigErrorKind::InvalidScheme) if the
    /// description is incomplete or has an invalid value. Also returns that error if the
    /// description is unsafe, for example because it leaves the body unsigned or sets a tolerance
    /// for a timestamp that is not signed.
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
