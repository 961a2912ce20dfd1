//! The receiver on the `http` crate's types, with a plain function as its handler.

use std::pin::pin;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Request, Response};
use http_body::Body;

use super::detached::Detached;
use crate::delivery::Delivery;
use crate::handler::HandlerError;
use crate::receiver::{Failure, Head, Receiver};
use crate::wire::RequestLine;

/// A value that a handler given to [`Receiver::handle`] or `Receiver::service` may return in its
/// `Ok`.
///
/// Return `()` if the sender needs only a status. Return an [`http::Response`] if the sender
/// expects content, as Slack commands, Discord interactions and Twilio do. This trait is sealed, so
/// you cannot implement it for other types.
///
/// # Examples
///
/// ```
/// use hookproof::http::Response;
/// use hookproof::{Delivery, HandlerError};
///
/// async fn on_command(_: Delivery) -> Result<Response<&'static str>, HandlerError> {
///     Ok(Response::new("The deployment has started."))
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
/// # let slack = hookproof::testing::TestSender::new(hookproof::senders::slack());
/// # let receiver = hookproof::Receiver::builder(slack.verifier()).verify_only();
/// # let command = hookproof::testing::Sample::bytes("command=%2Fdeploy");
/// # let request = slack.request("/", &command).map(hookproof::service::Body::from);
/// let response = receiver.handle(request, on_command).await;
/// assert_eq!(response.body(), "The deployment has started.");
/// # Ok(()) }
/// ```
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
    /// Verifies and deduplicates one request, runs `handler`, and returns the response to send.
    ///
    /// Use this method in a server for which hookproof has no adapter. Once the returned future has
    /// been polled, the work runs to its end even if the future is dropped. [`Reply`] has an
    /// example.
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

    pub(super) async fn respond<F: Future<Output = Result<impl Reply, HandlerError>>>(
        self,
        request: Request<impl Body>,
        handler: impl FnOnce(Delivery) -> F,
    ) -> Response<Bytes> {
        let (parts, body) = request.into_parts();
        let request = Request::from_parts(parts, ());
        let (context, delivery) = match self.admit(&head(&request), pin!(body)).await {
            Ok(admitted) => admitted,
            Err(response) => return response,
        };
        let response = context.run(|| async {
            let mut response = match handler(delivery).await {
                Ok(reply) => reply.into_bytes(),
                Err(error) => Failure::of(&error).into_response(),
            };
            let label =
                context.labeller(response.status().as_u16(), || content_type(response.headers()));
            if let Some(name) = label.and_then(|label| label.for_body(response.body())) {
                response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(name));
            }
            response
        });
        response.await.unwrap_or_else(|response| response)
    }
}

pub(super) fn content_type(headers: &HeaderMap) -> Option<&[u8]> {
    headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes)
}

pub(super) fn head<B>(request: &Request<B>) -> Head<'_, HeaderMap> {
    #[cfg(feature = "axum")]
    let uri = super::axum::original_uri(request);
    #[cfg(not(feature = "axum"))]
    let uri = request.uri();
    Head { line: RequestLine::new(request.method(), uri), headers: request.headers() }
}
