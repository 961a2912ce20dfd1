use std::fmt::Debug;
use std::future::poll_fn;
use std::pin::pin;
use std::time::SystemTime;

use bytes::{BufMut, Bytes};
use http::{Request, Response};
use tower_service::Service;

use super::{Sample, TestClock};
use crate::adapter::service::Body;
use crate::base::{Clock, ConfigError};
use crate::crypto::Secret;
use crate::delivery::Delivery;
use crate::scheme::Scheme;
use crate::verify::{Signer, Verifier};

/// Valid as text, as hex and as base64, so that it suits every HMAC scheme.
const SECRET: &str = "7e577e577e577e577e577e577e577e57";
const OTHER_SECRET: &str = "0bad0bad0bad0bad0bad0bad0bad0bad";
const BASE_URL: &str = "https://example.com";

/// Plays a sender against your own router, with no socket.
///
/// Its methods panic on a mistake in the test, such as a path that is not valid.
#[derive(Clone, Debug)]
pub struct TestSender {
    signer: Signer,
    verifier: Verifier,
    clock: Clock,
}

impl TestSender {
    /// A sender with a made-up secret. Build your receiver on its [`verifier`](Self::verifier).
    ///
    /// # Panics
    /// The scheme is not an HMAC scheme.
    pub fn new(scheme: Scheme) -> Self {
        Self::with_secret(scheme, SECRET)
    }

    /// A sender with the secret that your app is given. A signed URL starts with
    /// `https://example.com`.
    ///
    /// # Panics
    /// The scheme is not an HMAC scheme, or the secret is unusable.
    pub fn with_secret(scheme: Scheme, secret: impl Into<Secret>) -> Self {
        let secret = secret.into();
        let signer = or_panic(Signer::new(scheme.clone(), &secret));
        let verifier = Verifier::builder(scheme).secret(secret).public_base_url(BASE_URL).build();
        Self { signer, verifier: or_panic(verifier), clock: Clock::default() }
    }

    /// Signs at a test clock's time instead of the real one.
    #[must_use]
    pub fn with_clock(self, clock: &TestClock) -> Self {
        Self { clock: clock.shared(), ..self }
    }

    /// The same sender with a wrong secret, whose requests must be refused.
    #[must_use]
    pub fn forger(&self) -> Self {
        let signer = or_panic(Signer::new(self.verifier.scheme().clone(), OTHER_SECRET));
        Self { signer, ..self.clone() }
    }

    /// A verifier that accepts this sender's requests.
    pub fn verifier(&self) -> Verifier {
        self.verifier.clone()
    }

    /// `sample` as a signed POST to `path`.
    pub fn request(&self, path: &str, sample: &Sample) -> Request<Bytes> {
        let (url, now) = (format!("{BASE_URL}{path}"), self.now());
        let request = or_panic(sample.unsigned_request(self.verifier.scheme(), &url, now));
        or_panic(self.signer.sign_request(request, now))
    }

    /// `sample` as a verified delivery with no scope, to pass straight to a handler or an inbox.
    pub fn delivery(&self, sample: &Sample) -> Delivery {
        let request = self.request("/", sample);
        let verified = self.verifier.verify_request(&request, self.now());
        verified.unwrap_or_else(|error| panic!("{error}")).to_delivery("")
    }

    /// Sends `sample` to `path` on an axum router or any tower service, and reads the whole answer.
    pub async fn send<S, B>(&self, service: &S, path: &str, sample: &Sample) -> Response<Bytes>
    where
        S: Service<Request<Body>, Response = Response<B>, Error: Debug> + Clone,
        B: http_body::Body<Error: Debug>,
    {
        let mut service = service.clone();
        poll_fn(|cx| service.poll_ready(cx)).await.expect("the service must become ready");
        let response = service.call(self.request(path, sample).map(Body::from)).await;
        let (head, body) = response.expect("the service must answer").into_parts();
        let (mut body, mut bytes) = (pin!(body), Vec::new());
        while let Some(frame) = poll_fn(|cx| body.as_mut().poll_frame(cx)).await {
            if let Ok(data) = frame.expect("the answer's body must be readable").into_data() {
                bytes.put(data);
            }
        }
        Response::from_parts(head, bytes.into())
    }

    /// `sample` as a signed request for `actix_web::test::call_service`. Feature `actix`.
    #[cfg(feature = "actix")]
    pub fn actix_request(&self, path: &str, sample: &Sample) -> actix_web::test::TestRequest {
        let (head, body) = self.request(path, sample).into_parts();
        let request = actix_web::test::TestRequest::post().uri(&head.uri.to_string());
        let headers = head.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        headers.fold(request, actix_web::test::TestRequest::append_header).set_payload(body)
    }

    fn now(&self) -> SystemTime {
        self.clock.test_time().unwrap_or_else(SystemTime::now)
    }
}

#[track_caller]
fn or_panic<T>(result: Result<T, ConfigError>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}
