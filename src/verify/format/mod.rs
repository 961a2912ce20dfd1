//! Passes each step of verifying and signing to the file of the scheme's family of formats.
//!
//! A family verifies in two steps. [`Evidence::read`] sees only the headers, so that a receiver can
//! refuse a request before it reads the body. [`Evidence::verify`] sees the whole request and the keys.

mod custom_check;
mod header;
mod header_list;
pub(super) mod recipe;

use std::time::SystemTime;

pub(super) use custom_check::CustomCheck;
use header_list::first_line;

use super::config::Config;
use super::error::Fault;
use super::event::EventHeaders;
use crate::base::ConfigError;
use crate::scheme::recipe::{Facts, Outgoing, Recipe};
use crate::scheme::{Description, Format};
use crate::wire::{Headers, RawRequest, form};

/// The most signatures that one request may carry, which bounds the work that a forgery causes.
pub(super) const MAX_SIGNATURES: usize = 16;
pub(super) const MAX_PUBLIC_KEY_SIGNATURES: usize = 4;
pub(super) const MAX_HEADER_BYTES: usize = 4096;

/// What a request's headers offer as proof, before any of it is checked.
pub(crate) enum Evidence<'scheme, 'a> {
    Header(header::Evidence<'scheme, 'a>),
    Recipe(&'scheme dyn Recipe),
    Custom,
}

/// What is known of a request that has passed.
#[derive(Clone)]
pub(super) struct Authenticated<'a> {
    pub(super) key_index: usize,
    pub(super) headers: EventHeaders<'a>,
    /// From a recipe or the user's own check.
    pub(super) facts: Option<Box<Facts>>,
}

impl<'a> Authenticated<'a> {
    fn of_facts(
        scheme: &Description,
        headers: &'a (impl Headers + ?Sized),
        key_index: usize,
        facts: Facts,
    ) -> Self {
        let headers = EventHeaders {
            id: first_line(headers, &scheme.event_id),
            event_type: first_line(headers, &scheme.event_type),
            ..EventHeaders::default()
        };
        Self { key_index, headers, facts: Some(Box::new(facts)) }
    }
}

impl<'scheme, 'a> Evidence<'scheme, 'a> {
    #[inline]
    pub(super) fn read(
        scheme: &'scheme Description,
        headers: &'a (impl Headers + ?Sized),
    ) -> Result<Self, Fault> {
        match &scheme.format {
            Format::Header(format) => {
                let mut evidence = header::Evidence::new(scheme, format);
                evidence.read(headers).map(|()| Self::Header(evidence))
            }
            Format::Recipe(recipe) => match recipe.header() {
                Some(name) if headers.values(&name).next().is_none() => {
                    Err(Fault::NoSignatureHeader)
                }
                _ => Ok(Self::Recipe(&**recipe)),
            },
            Format::Custom => Ok(Self::Custom),
        }
    }

    #[inline]
    pub(super) fn verify(
        &self,
        config: &Config,
        request: RawRequest<'a, impl Headers + ?Sized>,
        now: SystemTime,
    ) -> Result<Authenticated<'a>, Fault> {
        let Self::Header(evidence) = self else { return self.verify_other(config, request, now) };
        evidence.verify(config, request, now)
    }

    #[inline(never)]
    fn verify_other(
        &self,
        config: &Config,
        request: RawRequest<'a, impl Headers + ?Sized>,
        now: SystemTime,
    ) -> Result<Authenticated<'a>, Fault> {
        match self {
            Self::Recipe(own) => {
                recipe::verify(*own, config, request, now).map_err(|(_, fault)| fault)
            }
            _ => custom_check::verify(config, request, now),
        }
    }
}

/// Both steps at once.
#[inline]
pub(super) fn verify<'a>(
    config: &Config,
    request: RawRequest<'a, impl Headers + ?Sized>,
    now: SystemTime,
) -> Result<Authenticated<'a>, Fault> {
    let scheme = config.scheme.description();
    let Format::Header(format) = &scheme.format else {
        return Evidence::read(scheme, request.headers)?.verify_other(config, request, now);
    };
    let mut evidence = header::Evidence::new(scheme, format);
    evidence.read(request.headers)?;
    evidence.verify(config, request, now)
}

/// The content type that the sender gives to `body`.
pub(super) fn content_type(scheme: &Description, body: &[u8]) -> &'static str {
    let own = match &scheme.format {
        Format::Header(format) => format.dialect.and_then(|dialect| dialect.content_type(body)),
        Format::Recipe(recipe) => Some(recipe.content_type()),
        Format::Custom => None,
    };
    own.unwrap_or(if form::is_payload(body) { form::CONTENT_TYPE } else { "application/json" })
}

/// Adds the signature and the time to a request that has all of its other headers.
pub(super) fn sign(request: &mut Outgoing<'_>) -> Result<(), ConfigError> {
    match &request.scheme.format {
        Format::Header(format) => header::sign(format, request),
        Format::Recipe(recipe) => recipe.sign(request),
        Format::Custom => {
            Err(crate::scheme::recipe::unsignable("your own check cannot be signed for"))
        }
    }
}
