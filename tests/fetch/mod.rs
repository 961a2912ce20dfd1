//! Keys that are fetched. No request here leaves the machine.

mod by_hand;
#[cfg(feature = "fetch")]
mod https;
mod limits;
mod vendors;

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use hookproof::Scheme;
use hookproof::fetch::{FetchError, KeyFetcher};
use hookproof::scheme::{Algorithm, Jwt};
use http::{Request, Response};

use crate::support::ms;

/// Gives one answer to every request, after 100 ms, and keeps the requests.
#[derive(Clone, Default)]
struct Publisher(Arc<Mutex<Published>>);

/// The answer's status and body, and the requests so far.
type Published = (u16, String, Vec<Request<Bytes>>);

impl Publisher {
    fn answering(status: u16, body: impl ToString) -> Self {
        let publisher = Self::default();
        publisher.answer(status, body);
        publisher
    }

    fn answer(&self, status: u16, body: impl ToString) {
        let mut state = self.0.lock().unwrap();
        (state.0, state.1) = (status, body.to_string());
    }

    fn requests(&self) -> Vec<Request<Bytes>> {
        self.0.lock().unwrap().2.clone()
    }
}

impl KeyFetcher for Publisher {
    async fn fetch(&self, request: Request<Bytes>) -> Result<Response<Bytes>, FetchError> {
        self.0.lock().unwrap().2.push(request);
        tokio::time::sleep(ms(100)).await;
        let state = self.0.lock().unwrap();
        Ok(Response::builder().status(state.0).body(state.1.clone().into())?)
    }
}

fn acme(key_set_url: &str) -> Scheme {
    let token = Jwt::in_header("x-jwt").claim("aud", "us").body_hash_claim("hash");
    Scheme::builder("acme")
        .jwt(token)
        .algorithm(Algorithm::Ed25519)
        .key_set_url(key_set_url)
        .build()
        .unwrap()
}

/// A key of [`acme`]'s, under an id of its own.
struct Key {
    id: String,
    key: ed25519_dalek::SigningKey,
}

impl Key {
    fn new(number: u8) -> Self {
        Self { id: format!("key-{number}"), key: [number; 32].into() }
    }

    fn set(keys: &[&Self]) -> String {
        let jwk = |key: &&Self| serde_json::json!({ "kid": key.id, "kty": "OKP", "x": encode(key.key.verifying_key()) });
        serde_json::json!({ "keys": keys.iter().map(jwk).collect::<Vec<_>>() }).to_string()
    }

    /// A new event each time.
    fn request(&self) -> Request<Bytes> {
        use sha2::Digest;
        let body = hookproof::dedup::Owner::unique().to_string();
        let claims =
            serde_json::json!({ "aud": "us", "hash": hex::encode(sha2::Sha256::digest(&body)) });
        let signed = [serde_json::json!({ "alg": "EdDSA", "kid": self.id }), claims]
            .map(|part| encode(part.to_string()))
            .join(".");
        let signature =
            encode(ed25519_dalek::Signer::sign(&self.key, signed.as_bytes()).to_bytes());
        Request::post("/hook")
            .header("x-jwt", format!("{signed}.{signature}"))
            .body(body.into())
            .unwrap()
    }
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    base64::Engine::encode(&base64::prelude::BASE64_URL_SAFE_NO_PAD, bytes)
}
