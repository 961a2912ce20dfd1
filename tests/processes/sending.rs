//! Plays dosya.

use std::time::{Instant, SystemTime};

use bytes::Bytes;
use hookproof::{Signer, senders};
use http_body_util::Full;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;

use crate::support::{OTHER_SECRET, ms, secs, signer};

pub(crate) struct Sender {
    client: Client<HttpConnector, Full<Bytes>>,
    signer: Signer,
}

impl Sender {
    pub(crate) fn new() -> Self {
        let client = Client::builder(TokioExecutor::new()).build_http();
        Self { client, signer: signer(senders::dosya()) }
    }

    /// The status, or `None` if the connection broke.
    pub(crate) async fn send(&self, url: &str, id: &str) -> Option<u16> {
        self.send_signed_by(&self.signer, url, id).await
    }

    pub(crate) async fn forge(&self, url: &str, id: &str) -> Option<u16> {
        self.send_signed_by(&Signer::new(senders::dosya(), OTHER_SECRET).unwrap(), url, id).await
    }

    pub(crate) async fn ask_for_health(&self, url: &str) -> Option<u16> {
        let request = http::Request::put(url).body(Full::default()).unwrap();
        Some(self.client.request(request).await.ok()?.status().as_u16())
    }

    async fn send_signed_by(&self, signer: &Signer, url: &str, id: &str) -> Option<u16> {
        let body = format!(r#"{{"id":"{id}","data":"{}"}}"#, "x".repeat(500));
        let request = signer.sign(url, body, SystemTime::now()).unwrap().map(Full::new);
        Some(self.client.request(request).await.ok()?.status().as_u16())
    }

    /// Retries until it gets a 200, and never after.
    pub(crate) async fn deliver(&self, url: impl Fn() -> String, id: &str) {
        let deadline = Instant::now() + secs(60);
        loop {
            match self.send(&url(), id).await {
                Some(200) => return,
                Some(503) | None if Instant::now() < deadline => tokio::time::sleep(ms(20)).await,
                other => panic!("{id} got {other:?}"),
            }
        }
    }
}
