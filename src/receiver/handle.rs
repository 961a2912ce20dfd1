//! The receiver with a plain function as its handler, and no framework.

use std::pin::pin;

use bytes::Bytes;
use http::request::Parts;
use http::{Request, Response, StatusCode};
use http_body::Body;

use super::detach::Detached;
use super::response::{Answer, Failure};
use super::{Head, Receiver};
use crate::delivery::Delivery;
use crate::handler::HandlerError;
use crate::wire::RequestLine;

/// What a plain handler may return in its `Ok`: `()`, or an [`http::Response`] for senders that
/// want content, such as Slack commands, Discord interactions and Twilio.
pub trait Reply: sealed::IntoBytes {}

impl Reply for () {}
impl<B: Into<Bytes>> Reply for Response<B> {}

mod sealed {
    use super::{Bytes, Response};

    pub trait IntoBytes {
        fn into_bytes(self) -> Response<Bytes>;
    }

    impl IntoBytes for () {
        fn into_bytes(self) -> Response<Bytes> {
            Response::default()
        }
    }

    impl<B: Into<Bytes>> IntoBytes for Response<B> {
        fn into_bytes(self) -> Response<Bytes> {
            self.map(Into::into)
        }
    }
}

impl Receiver {
    /// Takes one request through the whole pipeline, for a server that has no adapter here.
    ///
    /// Once polled, the work goes on to its end even if this future is dropped.
    pub fn handle<B, H, F, R>(
        &self,
        request: Request<B>,
        handler: H,
    ) -> impl Future<Output = Response<Bytes>> + Send + use<B, H, F, R>
    where
        B: Body + Send + 'static,
        H: FnOnce(Delivery) -> F + Send + 'static,
        F: Future<Output = Result<R, HandlerError>> + Send + 'static,
        R: Reply + 'static,
    {
        Detached::new(self.clone().respond(request, handler))
    }

    pub(crate) async fn respond<F: Future<Output = Result<impl Reply, HandlerError>>>(
        self,
        request: Request<impl Body>,
        handler: impl FnOnce(Delivery) -> F,
    ) -> Response<Bytes> {
        let (parts, body) = request.into_parts();
        let (visit, delivery) = match self.admit(Head::of(&parts), pin!(body)).await {
            Ok(admitted) => admitted,
            Err(response) => return response,
        };
        let answer = visit.run(|| async move {
            match handler(delivery).await {
                Ok(reply) => reply.into_bytes(),
                Err(error) => Failure::of(&error).into_response(),
            }
        });
        answer.await.unwrap_or_else(|response| response)
    }
}

impl<'a> Head<'a> {
    pub(crate) fn of(parts: &'a Parts) -> Self {
        // A nested axum router strips its prefix from the URI, and the sender signed all of it.
        #[cfg(feature = "axum")]
        let uri = parts.extensions.get().map_or(&parts.uri, |axum::extract::OriginalUri(uri)| uri);
        #[cfg(not(feature = "axum"))]
        let uri = &parts.uri;
        Self { line: RequestLine::new(&parts.method, uri), headers: &parts.headers }
    }
}

impl Answer for Response<Bytes> {
    fn status(&self) -> StatusCode {
        self.status()
    }

    fn set_status(&mut self, status: StatusCode) {
        *self.status_mut() = status;
    }

    fn is_empty(&self) -> bool {
        self.body().is_empty()
    }

    fn failure(&self) -> Option<Failure> {
        self.extensions().get().cloned()
    }

    fn replace(&mut self, response: Response<Bytes>) {
        *self = response;
    }
}
