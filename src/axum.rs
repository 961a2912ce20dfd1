//! axum's extractors, which read what the layer left, and its rendering of a handler's error.

use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use serde::de::DeserializeOwned;

use crate::delivery::Delivery;
use crate::handler::HandlerError;
use crate::receiver::Failure;
use crate::{Webhook, extract};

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
