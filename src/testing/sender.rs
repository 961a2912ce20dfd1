use std::fmt::Debug;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Mutex;
use std::time::SystemTime;

use bytes::{BufMut, Bytes};
use http::{Request, Response};
use tower_service::Service;

use super::{Sample, TestClock};
use crate::adapter::service::Body;
use crate::base::{Clock, ConfigError, lock};
use crate::crypto::{Algorithm, KeyRule, PrivateKey, Secret};
use crate::delivery::Delivery;
use crate::scheme::Scheme;
use crate::verify::{Signer, Verifier, VerifierBuilder};

/// Valid as text, as hex and as base64, so that it suits every HMAC scheme.
const SECRET: &str = "7e577e577e577e577e577e577e577e57";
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
    /// A sender with a made-up secret or a generated key. Build your receiver on its
    /// [`verifier`](Self::verifier), which has the public key and so fetches nothing.
    ///
    /// A [setting](Scheme::with_setting) that the scheme needs and lacks is given its example.
    ///
    /// ```
    /// use hookproof::senders;
    /// use hookproof::testing::{TestSender, samples};
    ///
    /// let paypal = TestSender::new(senders::paypal());
    /// let event = samples::for_scheme(&senders::paypal()).event_type("PAYMENT.SALE.COMPLETED");
    /// assert_eq!(paypal.delivery(&event).event_type().as_deref(), Some("PAYMENT.SALE.COMPLETED"));
    /// ```
    ///
    /// # Panics
    /// The scheme is verified by your own check.
    pub fn new(scheme: Scheme) -> Self {
        let scheme = with_example_settings(scheme);
        if scheme.algorithm().is_public_key() {
            let key = generated_key(scheme.algorithm());
            return Self::with_private_key(scheme, key);
        }
        let needs_user = scheme.description().key_rule == KeyRule::UserAndPassword;
        Self::with_secret(
            scheme,
            if needs_user { format!("test:{SECRET}") } else { SECRET.to_owned() },
        )
    }

    /// A sender with the secret that your app is given. A signed URL starts with
    /// `https://example.com`.
    ///
    /// # Panics
    /// The scheme has no shared secret, or the secret is unusable.
    pub fn with_secret(scheme: Scheme, secret: impl Into<Secret>) -> Self {
        let (scheme, secret) = (with_example_settings(scheme), secret.into());
        Self::of(
            or_panic(Signer::new(scheme.clone(), &secret)),
            Verifier::builder(scheme).secret(secret),
        )
    }

    /// A sender with a private key of your own.
    ///
    /// # Panics
    /// The key is not of the scheme's algorithm.
    pub fn with_private_key(scheme: Scheme, key: PrivateKey) -> Self {
        let scheme = with_example_settings(scheme);
        let signer = or_panic(Signer::with_private_key(scheme.clone(), key));
        let verifier = Verifier::builder(scheme).named_keys(signer.public_keys_json());
        Self::of(signer, verifier)
    }

    fn of(signer: Signer, verifier: VerifierBuilder) -> Self {
        Self {
            signer,
            verifier: or_panic(verifier.public_base_url(BASE_URL).build()),
            clock: Clock::default(),
        }
    }

    /// The JSON for [`named_keys`](VerifierBuilder::named_keys), for an app that builds its own verifier.
    pub fn public_keys_json(&self) -> String {
        self.signer.public_keys_json()
    }

    /// Signs at a test clock's time instead of the real one.
    #[must_use]
    pub fn with_clock(self, clock: &TestClock) -> Self {
        Self { clock: clock.shared(), ..self }
    }

    /// The same sender with wrong signatures, whose requests must be refused.
    #[must_use]
    pub fn forger(&self) -> Self {
        Self { signer: self.signer.forger(), ..self.clone() }
    }

    /// A verifier that accepts this sender's requests.
    pub fn verifier(&self) -> Verifier {
        self.verifier.clone()
    }

    /// `sample` as a signed POST to `path`.
    pub fn request(&self, path: &str, sample: &Sample) -> Request<Bytes> {
        let (url, now) = (format!("{BASE_URL}{path}"), self.now());
        let request = or_panic(sample.unsigned_request(self.verifier.scheme(), &url, now));
        or_panic(self.signer.sign_request_rewriting_body(request, now))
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

fn with_example_settings(scheme: Scheme) -> Scheme {
    let lacking = scheme
        .settings()
        .iter()
        .filter(|setting| setting.is_required() && setting.value().is_none());
    lacking.fold(scheme.clone(), |scheme, setting| {
        or_panic(scheme.with_setting(setting.name(), setting.example()))
    })
}

/// One for each algorithm and process, since an RSA key takes a while to make.
fn generated_key(algorithm: Algorithm) -> PrivateKey {
    static KEYS: Mutex<Vec<(Algorithm, PrivateKey)>> = Mutex::new(Vec::new());
    let mut keys = lock(&KEYS);
    if let Some((_, key)) = keys.iter().find(|made| made.0 == algorithm) {
        return key.clone();
    }
    let key = or_panic(PrivateKey::generate(algorithm));
    keys.push((algorithm, key.clone()));
    key
}

#[track_caller]
fn or_panic<T>(result: Result<T, ConfigError>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}
