//! Posts one request, bounded in time and in the size of the answer.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, StatusCode};
use ureq::Agent;

const MAX_ANSWER_BYTES: usize = 64 * 1024;

pub(crate) struct Client {
    agent: Agent,
    timeout: Duration,
}

pub(crate) struct Response {
    pub(crate) status: StatusCode,
    pub(crate) body: Vec<u8>,
    /// The body was over the limit, broke off or was too slow.
    pub(crate) is_truncated: bool,
}

impl Client {
    pub(crate) fn new(timeout: Duration) -> Self {
        let config = Agent::config_builder()
            // Either would take a signed request to an address that nobody checked.
            .proxy(None)
            .max_redirects(0)
            // A server that closes after a refusal must not fail the next request.
            .max_idle_connections(0)
            .http_status_as_error(false)
            .timeout_global(Some(timeout))
            .user_agent(concat!("hookproof/", env!("CARGO_PKG_VERSION")));
        Self { agent: config.build().into(), timeout }
    }

    /// The error says why no answer came.
    pub(crate) fn post(&self, request: &Request<Bytes>) -> Result<Response, String> {
        let response = self.agent.run(request.clone().map(Vec::from));
        let (head, content) = response.map_err(|error| self.describe(error))?.into_parts();
        let mut body = Vec::new();
        let read = content.into_reader().take(MAX_ANSWER_BYTES as u64 + 1).read_to_end(&mut body);
        let is_truncated = read.is_err() || body.len() > MAX_ANSWER_BYTES;
        body.truncate(MAX_ANSWER_BYTES);
        Ok(Response { status: head.status, body, is_truncated })
    }

    fn describe(&self, error: ureq::Error) -> String {
        match error {
            ureq::Error::Timeout(_) => format!("no answer within {} s", self.timeout.as_secs()),
            ureq::Error::Io(error) => format!("no answer: {error}"),
            error => format!("no answer: {error}"),
        }
    }
}
