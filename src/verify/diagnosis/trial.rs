//! Verifies a refused request again, with one thing changed at a time.

use std::time::SystemTime;

use super::{Cause, CauseKind, body};
use crate::crypto::Encoding;
use crate::scheme::{Description, Scheme};
use crate::senders;
use crate::verify::{Config, Evidence, VerifyError, VerifyErrorKind};
use crate::wire::{Headers, RawRequest, RequestLine, TimeFormat};

pub(super) struct Trial<'a, H: ?Sized> {
    pub(super) config: &'a Config,
    pub(super) request: RawRequest<'a, H>,
    pub(super) now: SystemTime,
}

impl<H: Headers + ?Sized> Trial<'_, H> {
    pub(super) fn causes(&self, error: &VerifyError) -> Vec<Cause> {
        if error.offset().is_some() {
            return self.time_unit().or_else(|| clock_offset(error)).into_iter().collect();
        }
        let is_mismatch = error.kind() == VerifyErrorKind::Mismatch;
        let own = if is_mismatch {
            [self.changed_body(), self.other_key(), self.other_url()]
        } else {
            [self.other_encoding(), None, None]
        };
        let own: Vec<Cause> = own.into_iter().flatten().collect();
        if own.is_empty() { self.other_sender(is_mismatch).into_iter().collect() } else { own }
    }

    fn scheme(&self) -> &Description {
        self.config.scheme.description()
    }

    fn is_signed_with(&self, change: impl FnOnce(&mut Config)) -> bool {
        let mut config = self.config.clone();
        change(&mut config);
        is_signed(&config, self.request)
    }

    fn changed_body(&self) -> Option<Cause> {
        let (kind, what, _) = body::CHANGES.into_iter().find(|(_, _, undo)| {
            undo(self.request.body).is_some_and(|body| {
                is_signed(self.config, RawRequest { body: &body, ..self.request })
            })
        })?;
        Some(Cause::new(kind, format!("{what}; verify the bytes exactly as they arrived")))
    }

    fn other_key(&self) -> Option<Cause> {
        let spec = self.scheme().key_spec();
        let mut guesses = self.config.secrets.iter().flat_map(|secret| spec.guesses(secret));
        let guess = guesses
            .find(|guess| self.is_signed_with(|config| config.keys = vec![guess.key.clone()]))?;
        let kind =
            if guess.differs_by_prefix { CauseKind::KeyPrefix } else { CauseKind::KeyEncoding };
        let message = format!(
            "the sender signed with the secret {}; check the secret, and that the preset is this \
             sender's",
            guess.derivation
        );
        Some(Cause::new(kind, message))
    }

    fn other_url(&self) -> Option<Cause> {
        let base = &self.config.base_url;
        let (url_scheme, rest) = base.split_once(':').filter(|_| self.config.scheme.signs_url())?;
        let other = if url_scheme == "http" { "https" } else { "http" };
        if self.is_signed_with(|config| config.base_url = format!("{other}:{rest}")) {
            let message = format!("the sender signed an `{other}` URL; change `public_base_url`");
            return Some(Cause::new(CauseKind::UrlScheme, message));
        }
        let target = self.request.line.target;
        let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
        let (target, how) = match path.strip_suffix('/') {
            Some(path) => (format!("{path}{query}"), "without"),
            None => (format!("{path}/{query}"), "with"),
        };
        let message = format!(
            "the sender signed the URL {how} a trailing slash; register the path that reaches \
             this server"
        );
        let line = RequestLine { target: &target, ..self.request.line };
        is_signed(self.config, RawRequest { line, ..self.request })
            .then(|| Cause::new(CauseKind::TrailingSlash, message))
    }

    fn other_encoding(&self) -> Option<Cause> {
        let expected = self.scheme().encoding;
        let other = if expected == Encoding::Hex { Encoding::Base64 } else { Encoding::Hex };
        let scheme = self.config.scheme.with_change(|scheme| scheme.encoding = other);
        let message = format!(
            "the signature is right but is {}, where the scheme has {}; change its `encoding`",
            other.name(),
            expected.name()
        );
        self.is_signed_with(|config| config.scheme = scheme)
            .then(|| Cause::new(CauseKind::SignatureEncoding, message))
    }

    fn time_unit(&self) -> Option<Cause> {
        let (other, found, expected) = match self.scheme().time_format {
            TimeFormat::UnixSeconds => (TimeFormat::UnixMillis, "milliseconds", "seconds"),
            TimeFormat::UnixMillis => (TimeFormat::UnixSeconds, "seconds", "milliseconds"),
            TimeFormat::Rfc3339 => return None,
        };
        let config = Config {
            scheme: self.config.scheme.with_change(|scheme| scheme.time_format = other),
            // A wrong unit is off by decades, so this wide window also works for an old saved request.
            tolerance: Some(std::time::Duration::from_secs(10 * 365 * 24 * 3600)),
            ..self.config.clone()
        };
        let evidence = Evidence::read(config.scheme.description(), self.request.headers).ok()?;
        let (_, signed_at) = evidence.check_signatures(&config, self.request).ok()?;
        config.check_time(signed_at, self.request.body, self.now).ok()?;
        let message = format!("the timestamp looks like {found}, where the scheme has {expected}");
        Some(Cause::new(CauseKind::TimestampUnit, message))
    }

    /// After a mismatch the request did have this scheme's headers. Another preset is then named only
    /// if its signature matches, which is what `needs_match` asks for.
    fn other_sender(&self, needs_match: bool) -> Option<Cause> {
        let mut presets = senders::all();
        presets.retain(|preset| {
            preset.name() != self.scheme().name
                && Evidence::read(preset.description(), self.request.headers).is_ok()
        });
        let message = match presets.iter().find(|preset| self.is_signed_by(preset)) {
            Some(preset) => {
                format!(
                    "the secret verifies under another preset; use `senders::{}()`",
                    preset.name()
                )
            }
            None if needs_match || presets.is_empty() => return None,
            None => {
                let names: Vec<_> = presets.iter().map(Scheme::name).collect();
                format!("the headers are those of `{}`; use that preset", names.join("` or `"))
            }
        };
        Some(Cause::new(CauseKind::OtherSender, message))
    }

    fn is_signed_by(&self, preset: &Scheme) -> bool {
        self.is_signed_with(|config| {
            let derive = |secret| preset.description().key_spec().derive(secret).ok();
            config.keys = self.config.secrets.iter().filter_map(derive).collect();
            config.scheme = preset.clone();
        })
    }
}

fn is_signed(config: &Config, request: RawRequest<'_, impl Headers + ?Sized>) -> bool {
    Evidence::read(config.scheme.description(), request.headers)
        .is_ok_and(|evidence| evidence.check_signatures(config, request).is_ok())
}

fn clock_offset(error: &VerifyError) -> Option<Cause> {
    let seconds = error.offset()?.as_secs();
    let message = if error.kind() == VerifyErrorKind::TooOld {
        format!("this clock is {seconds} s ahead of the sender's, or the request is that old")
    } else {
        format!("this clock is {seconds} s behind the sender's")
    };
    Some(Cause::new(CauseKind::ClockOffset, message))
}
