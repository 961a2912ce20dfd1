//! axum's extractors, which read what the layer left, and its rendering of a handler's error.

use axum::extract::{FromRequestParts, OriginalUri};
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{Request, Uri};
use serde::de::DeserializeOwned;

use super::extract::{self, Webhook};
use crate::delivery::Delivery;
use crate::handler::HandlerError;
use crate::receiver::Failure;

/// A nested router strips its prefix from the request's URI, but the sender signed all of it.
pub(super) fn original_uri<B>(request: &Request<B>) -> &Uri {
    request.extensions().get().map_or(request.uri(), |OriginalUri(uri)| uri)
}

impl<S: Sync> FromRequestParts<S> for Delivery {
    type Rejection = HandlerError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HandlerError> {
        extract::require(parts.extensions.get()).cloned()
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Webhook<T> {
    type Rejection = HandlerError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HandlerError> {
        Self::parse(parts.extensions.get())
    }
}

impl IntoResponse for HandlerError {
    fn into_response(self) -> Response {
        Failure::of(&self).into_response().map(Into::into)
    }
}
