//! The family of formats in which a header lists signatures over a template of the request's parts.

use http::HeaderValue;
use http::header::CONTENT_TYPE;
use http::request::Parts;

use super::{Authenticated, MAX_HEADER_BYTES, MAX_PUBLIC_KEY_SIGNATURES, MAX_SIGNATURES};
use crate::base::{ConfigError, ConfigErrorKind};
use crate::crypto::{MacKey, Signature, sha256};
use crate::scheme::{Description, Dialect, HeaderFormat, Location};
use crate::verify::config::Config;
use crate::verify::error::Fault;
use crate::verify::message::Message;
use crate::wire::{Headers, RawRequest, RequestLine, TimeFormat, origin, timestamp};

pub(crate) struct Evidence<'scheme, 'a> {
    scheme: &'scheme Description,
    format: &'scheme HeaderFormat,
    /// The first well-formed signature. Further ones are rare, so they are read again when needed.
    first: Option<Signature>,
    signature_count: usize,
    /// The time as it was sent, which is what is signed. Empty if the headers carry none.
    timestamp: &'a [u8],
    signed_at: Option<i128>,
    id: &'a [u8],
}

impl<'scheme, 'a> Evidence<'scheme, 'a> {
    #[inline]
    pub(super) fn read(
        scheme: &'scheme Description,
        format: &'scheme HeaderFormat,
        headers: &'a (impl Headers + ?Sized),
    ) -> Result<Self, Fault> {
        let mut evidence = Self {
            scheme,
            format,
            first: None,
            signature_count: 0,
            timestamp: b"",
            signed_at: None,
            id: b"",
        };
        let listed_time = evidence.read_signature_list(headers)?;
        evidence.read_time(headers, listed_time)?;
        evidence.read_id(headers)?;
        if evidence.first.is_none() {
            return Err(Fault::NoUsableSignature);
        }
        Ok(evidence)
    }

    /// Returns the list's timestamp item.
    #[inline]
    fn read_signature_list(
        &mut self,
        headers: &'a (impl Headers + ?Sized),
    ) -> Result<Option<&'a [u8]>, Fault> {
        let (scheme, format) = (self.scheme, self.format);
        let limit =
            if scheme.algorithm.is_hmac() { MAX_SIGNATURES } else { MAX_PUBLIC_KEY_SIGNATURES };
        let (mut header_bytes, mut time) = (None, None);
        for name in &format.signature_headers {
            for line in headers.values(name) {
                let so_far = header_bytes.get_or_insert(0);
                *so_far += line.len();
                if *so_far > MAX_HEADER_BYTES {
                    return Err(Fault::HeaderTooLong);
                }
                for item in items(line, format.list_separator) {
                    if let Some(text) = time_in(scheme, item) {
                        set_timestamp(&mut time, text)?;
                    } else if let Some(text) = strip_prefix(&format.signature_prefix, item) {
                        self.signature_count += 1;
                        if self.signature_count > limit {
                            return Err(Fault::TooManySignatures);
                        }
                        if self.first.is_none() {
                            self.first = decode(scheme, text);
                        }
                    }
                }
            }
        }
        header_bytes.ok_or(Fault::NoSignatureHeader)?;
        if time.is_none() && time_prefix(scheme).is_some() {
            return Err(Fault::UnreadableTimestamp);
        }
        Ok(time)
    }

    #[inline]
    fn read_time(
        &mut self,
        headers: &'a (impl Headers + ?Sized),
        mut time: Option<&'a [u8]>,
    ) -> Result<(), Fault> {
        let scheme = self.scheme;
        if scheme.timestamp.first().and_then(Location::as_header).is_some() {
            for line in lines(headers, &scheme.timestamp) {
                set_timestamp(&mut time, line)?;
            }
            time.ok_or(Fault::NoTimestampHeader)?;
        }
        let Some(text) = time else { return Ok(()) };
        // With no separator before the time, a leading zero may have been cut off the end of the body.
        let has_borrowed_zero = self.format.template.time_follows_value
            && scheme.time_format != TimeFormat::Rfc3339
            && matches!(text, [b'0', _, ..]);
        let signed_at = timestamp::parse(text, scheme.time_format).filter(|_| !has_borrowed_zero);
        self.signed_at = Some(signed_at.ok_or(Fault::UnreadableTimestamp)?);
        self.timestamp = text;
        Ok(())
    }

    #[inline]
    fn read_id(&mut self, headers: &'a (impl Headers + ?Sized)) -> Result<(), Fault> {
        let (scheme, template) = (self.scheme, &self.format.template);
        if !template.signs_id {
            self.id = first_line(headers, &scheme.event_id);
            return Ok(());
        }
        let mut ids = lines(headers, &scheme.event_id);
        self.id = ids.next().ok_or(Fault::NoIdHeader)?;
        if ids.any(|other| other != self.id)
            || template.id_is_ambiguous(self.id, scheme.time_format)
        {
            return Err(Fault::AmbiguousId);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_signatures(
        &self,
        config: &Config,
        request: RawRequest<'a, impl Headers + ?Sized>,
    ) -> Result<(Authenticated<'a>, Option<i128>), Fault> {
        let RawRequest { line, headers, body } = request;
        let HeaderFormat { template, dialect, .. } = self.format;
        let (id, timestamp, base_url) = (self.id, self.timestamp, &*config.base_url);
        let message = Message { template, dialect: *dialect, id, timestamp, base_url, line, body };
        let key_index = match dialect {
            None => self.find_key(config, &message, headers),
            Some(dialect) => self.find_key_in_dialect(*dialect, config, message, headers),
        };
        let key_index = key_index.ok_or(Fault::Mismatch)?;
        let header_type = first_line(headers, &self.scheme.event_type);
        Ok((Authenticated { key_index, timestamp, header_id: id, header_type }, self.signed_at))
    }

    #[inline]
    fn find_key(
        &self,
        config: &Config,
        message: &Message<'_>,
        headers: &(impl Headers + ?Sized),
    ) -> Option<usize> {
        config.keys.iter().position(|key| {
            let check = key.check_for(message);
            let is_genuine = |signature: &Signature| check.accepts(signature.as_bytes());
            self.first.as_ref().is_some_and(is_genuine)
                || (self.signature_count > 1 && self.any_later_signature(headers, is_genuine))
        })
    }

    fn find_key_in_dialect(
        &self,
        dialect: &dyn Dialect,
        config: &Config,
        message: Message<'_>,
        headers: &(impl Headers + ?Sized),
    ) -> Option<usize> {
        let content_type = headers.values(&CONTENT_TYPE).next();
        let body = dialect.signed_body(message.line, content_type, message.body)?;
        let message = Message { body: &body, ..message };
        self.find_key(config, &message, headers).or_else(|| {
            let base_url = dialect.other_base_url(message.base_url)?;
            self.find_key(config, &Message { base_url: &base_url, ..message }, headers)
        })
    }

    #[cold]
    fn any_later_signature(
        &self,
        headers: &(impl Headers + ?Sized),
        is_genuine: impl Fn(&Signature) -> bool,
    ) -> bool {
        let (scheme, format) = (self.scheme, self.format);
        let lines = format.signature_headers.iter().flat_map(|name| headers.values(name));
        lines
            .flat_map(|line| items(line, format.list_separator))
            .filter(|item| time_in(scheme, item).is_none())
            .filter_map(|item| decode(scheme, strip_prefix(&format.signature_prefix, item)?))
            .skip(1)
            .any(|signature| is_genuine(&signature))
    }
}

pub(super) fn signed_digest(
    format: &HeaderFormat,
    config: &Config,
    authenticated: &Authenticated<'_>,
    line: RequestLine<'_>,
    body: &[u8],
) -> [u8; 32] {
    let (template, dialect, base_url) = (&format.template, format.dialect, &*config.base_url);
    let Authenticated { header_id: id, timestamp, .. } = *authenticated;
    sha256(&Message { template, dialect, id, timestamp, base_url, line, body })
}

pub(super) fn sign(
    scheme: &Description,
    format: &HeaderFormat,
    key: &MacKey,
    timestamp: &str,
    head: &mut Parts,
    body: &[u8],
) -> Result<(), ConfigError> {
    let base_url = origin(&head.uri).unwrap_or_default();
    let body = match format.dialect {
        Some(dialect) => dialect.prepare_to_sign(head, body)?,
        None => body.into(),
    };
    let message = Message {
        template: &format.template,
        dialect: format.dialect,
        id: first_line(&head.headers, &scheme.event_id),
        timestamp: timestamp.as_bytes(),
        base_url: &base_url,
        line: RequestLine::new(&head.method, &head.uri),
        body: &body,
    };
    let signature = key.sign(&message).encode(scheme.encoding);

    let value = |text: &str| {
        HeaderValue::from_str(text).map_err(|_| {
            let message = "the scheme's prefixes cannot be written in a header";
            ConfigError::new(ConfigErrorKind::InvalidScheme, message)
        })
    };
    let mut list = format!("{}{signature}", format.signature_prefix);
    if let Some(prefix) = time_prefix(scheme) {
        list = format!("{prefix}{timestamp}{}{list}", char::from(format.list_separator));
    } else if let Some(name) = scheme.timestamp.first().and_then(Location::as_header) {
        head.headers.insert(name, value(timestamp)?);
    }
    head.headers.insert(&format.signature_headers[0], value(&list)?);
    Ok(())
}

#[inline]
fn time_prefix(scheme: &Description) -> Option<&str> {
    scheme.timestamp.first()?.as_signature_item()
}

#[inline]
fn time_in<'a>(scheme: &Description, item: &'a [u8]) -> Option<&'a [u8]> {
    strip_prefix(time_prefix(scheme)?, item)
}

#[inline]
fn decode(scheme: &Description, text: &[u8]) -> Option<Signature> {
    Signature::decode(text, scheme.encoding, scheme.algorithm.signature_lengths())
}

#[inline]
fn first_line<'a>(headers: &'a (impl Headers + ?Sized), places: &[Location]) -> &'a [u8] {
    let line = places.iter().find_map(|place| headers.values(place.as_header()?).next());
    line.map_or(b"", <[u8]>::trim_ascii)
}

#[inline]
fn lines<'a>(
    headers: &'a (impl Headers + ?Sized),
    places: &[Location],
) -> impl Iterator<Item = &'a [u8]> {
    let names = places.iter().filter_map(Location::as_header);
    names.flat_map(|name| headers.values(name)).map(<[u8]>::trim_ascii)
}

#[inline]
fn items(mut line: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        line.first()?;
        let (item, rest) = line.split_at(memchr::memchr(separator, line).unwrap_or(line.len()));
        line = rest.get(1..).unwrap_or_default();
        // A proxy that folds repeated lines into one leaves a comma, whatever the separator is.
        Some(item.strip_suffix(b",").unwrap_or(item).trim_ascii())
    })
    .filter(|item| !item.is_empty())
}

/// Like `slice::strip_prefix`, which calls `memcmp`. That call costs more than comparing these few bytes.
#[inline]
fn strip_prefix<'a>(prefix: &str, item: &'a [u8]) -> Option<&'a [u8]> {
    let (start, rest) = item.split_at_checked(prefix.len())?;
    prefix.bytes().zip(start).all(|(expected, &byte)| expected == byte).then_some(rest)
}

/// Fills `slot`, unless it already holds a different timestamp.
#[inline]
fn set_timestamp<'a>(slot: &mut Option<&'a [u8]>, value: &'a [u8]) -> Result<(), Fault> {
    match slot.replace(value) {
        Some(earlier) if earlier != value => Err(Fault::ConflictingTimestamps),
        _ => Ok(()),
    }
}
