//! What the extractors of axum and actix-web share.

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::de::DeserializeOwned;

use crate::delivery::Delivery;
use crate::handler::HandlerError;

/// Extracts a verified body as JSON. Feature `axum` or `actix`.
///
/// The route must be behind a receiver's layer or middleware. Without one, or if the body does not
/// fit `T`, the answer is 500, so that the sender retries once that is mended.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Webhook<T>(pub T);

impl<T: DeserializeOwned> Webhook<T> {
    pub(super) fn parse(found: Option<&Delivery>) -> Result<Self, HandlerError> {
        Ok(Self(require(found)?.json()?))
    }
}

pub(super) fn require(found: Option<&Delivery>) -> Result<&Delivery, HandlerError> {
    const UNMOUNTED: &str = "a webhook extractor is on a route that has no receiver; \
                             add `.layer(receiver.layer())` or `.wrap(receiver.middleware())`";
    found.ok_or_else(|| {
        // On this route there is no receiver that would log the error.
        tracing::error!(target: "hookproof::extract", "{UNMOUNTED}");
        UNMOUNTED.into()
    })
}

impl<T> Deref for Webhook<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Webhook<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Leaves the body out, since `#[instrument]` logs a handler's arguments.
impl<T> fmt::Debug for Webhook<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Webhook(..)")
    }
}
