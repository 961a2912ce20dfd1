//! A request as it arrived, kept so that it can be verified later.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use http::{HeaderValue, Request};
use serde::{Deserialize, Serialize};

use super::Delivery;

/// This is stored data: fields may be added, and never renamed.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct KeptHead {
    /// In Unix milliseconds, by the receiver's clock.
    received_at: u64,
    method: String,
    target: String,
    /// Each character of a value stands for one byte.
    headers: Vec<(String, String)>,
}

/// What a receiver that keeps signatures adds to a delivery.
pub(crate) struct SignedHead {
    pub(crate) head: KeptHead,
    pub(crate) keep_for: Duration,
}

impl KeptHead {
    pub(crate) fn new<'a>(
        received_at: SystemTime,
        method: &str,
        target: &str,
        headers: impl Iterator<Item = (&'a http::HeaderName, &'a HeaderValue)>,
    ) -> Self {
        let text = |value: &HeaderValue| value.as_bytes().iter().copied().map(char::from).collect();
        Self {
            received_at: received_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
                as u64,
            method: method.to_owned(),
            target: target.to_owned(),
            headers: headers.map(|(name, value)| (name.as_str().to_owned(), text(value))).collect(),
        }
    }

    /// `None` if the stored head is damaged.
    pub(crate) fn with_body(&self, body: Bytes) -> Option<KeptRequest> {
        let mut request = Request::builder().method(&*self.method).uri(&self.target);
        for (name, value) in &self.headers {
            let bytes: Result<Vec<u8>, _> = value.chars().map(u8::try_from).collect();
            let mut value = HeaderValue::from_bytes(&bytes.ok()?).ok()?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        let received_at = UNIX_EPOCH.checked_add(Duration::from_millis(self.received_at))?;
        Some(KeptRequest { request: request.body(body).ok()?, received_at })
    }
}

/// A request as it arrived, with its signature.
///
/// To verify it again, pass the [request](Self::request) and [its time](Self::received_at) to
/// [`Verifier::verify_request`](crate::Verifier::verify_request).
/// [`keep_signatures`](crate::ReceiverBuilder::keep_signatures) has an example.
#[derive(Clone)]
pub struct KeptRequest {
    request: Request<Bytes>,
    received_at: SystemTime,
}

impl KeptRequest {
    /// Returns the request's method, path, headers and exact body.
    ///
    /// [Some headers and the query can be left out](crate::manual::recovery#what-is-kept).
    pub fn request(&self) -> &Request<Bytes> {
        &self.request
    }

    /// Returns when the request reached the receiver.
    pub fn received_at(&self) -> SystemTime {
        self.received_at
    }
}

impl fmt::Debug for KeptRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeptRequest")
            .field("received_at", &self.received_at)
            .field("body_len", &self.request.body().len())
            .finish_non_exhaustive()
    }
}

impl Delivery {
    /// Returns the request that this delivery came in, if its receiver [keeps
    /// signatures](crate::ReceiverBuilder::keep_signatures).
    ///
    /// Returns `None` for an item of a [split batch](crate::inbox::Inbox::split_batches), since the
    /// signature covers the whole batch. Requires an inbox's feature.
    pub fn signed_request(&self) -> Option<KeptRequest> {
        self.0.signed_head.as_ref()?.head.with_body(self.0.body.clone())
    }
}
