//! Posts one request, bounded in time and in the size of the answer.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, StatusCode};
use ureq::Agent;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::input;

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
    pub(crate) fn new(timeout: Duration, ca_file: Option<&Path>) -> crate::Result<Self> {
        let roots = ca_file.map_or(Ok(RootCerts::WebPki), read_roots)?;
        let config = Agent::config_builder()
            // Either would take a signed request to an address that nobody checked.
            .proxy(None)
            .max_redirects(0)
            // A server that closes after a refusal must not fail the next request.
            .max_idle_connections(0)
            .http_status_as_error(false)
            .timeout_global(Some(timeout))
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .user_agent(concat!("hookproof/", env!("CARGO_PKG_VERSION")));
        Ok(Self { agent: config.build().into(), timeout })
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
            error if error.to_string().contains("UnknownIssuer") => {
                "no answer: the server's certificate has an unknown issuer; give its CA with --ca-file".into()
            }
            ureq::Error::Io(error) => format!("no answer: {error}"),
            error => format!("no answer: {error}"),
        }
    }
}

fn read_roots(path: &Path) -> crate::Result<RootCerts> {
    let (pem, mut roots) = (input::read_text(path)?, Vec::new());
    // An indented block, as copied out of YAML, would be passed over.
    let pem = Vec::from_iter(pem.lines().map(str::trim)).join("\n");
    for item in parse_pem(pem.as_bytes()) {
        let item =
            item.map_err(|_| format!("{path:?} has a PEM block that is damaged or cut short"))?;
        if let PemItem::Certificate(certificate) = item {
            roots.push(certificate);
        }
    }
    if roots.is_empty() {
        return Err(
            format!("{path:?} holds no certificate; it needs a `BEGIN CERTIFICATE` block").into()
        );
    }
    Ok(roots.into())
}
