//! actix-web's extractors, which read what the middleware left, and its rendering of a handler's error.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::{FromRequest, HttpMessage, HttpRequest, HttpResponse, ResponseError};
use serde::de::DeserializeOwned;

use super::convert;
use crate::adapter::extract;
use crate::adapter::extract::Webhook;
use crate::delivery::Delivery;
use crate::handler::HandlerError;
use crate::receiver::Failure;

impl FromRequest for Delivery {
    type Error = HandlerError;
    type Future = Ready<Result<Self, HandlerError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(extract::require(request.extensions().get()).cloned())
    }
}

impl<T: DeserializeOwned> FromRequest for Webhook<T> {
    type Error = HandlerError;
    type Future = Ready<Result<Self, HandlerError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::parse(request.extensions().get()))
    }
}

impl ResponseError for HandlerError {
    fn status_code(&self) -> StatusCode {
        self.error_response().status()
    }

    fn error_response(&self) -> HttpResponse {
        convert::response(Failure::of(self).into_response())
    }
}
