//! Reads a request as people save it. The head is read leniently, and the body is never changed.

mod body;
mod head;
mod write;

use std::path::Path;

use head::Head;
use http::Request;
pub(crate) use write::{RECEIVED_AT, write};

use crate::{Result, input};

pub(crate) struct Saved {
    pub(crate) request: Request<Vec<u8>>,
    /// Without a request line the path is unknown, which matters if the sender signs it.
    pub(crate) has_target: bool,
    pub(crate) doubts: Vec<Doubt>,
}

/// A sign that the saved body is not the one that was sent. It is shown if the signature fails.
pub(crate) struct Doubt {
    pub(crate) kind: &'static str,
    pub(crate) message: String,
}

impl Saved {
    pub(crate) fn from_request(path: &Path) -> Result<Self> {
        let bytes = input::read(path)?;
        let parse = || {
            if input::is_utf16(&bytes) {
                let why = "it is UTF-16, as `>` writes in Windows PowerShell, so the signed bytes \
                           were changed; save the request as it arrived, or else as UTF-8";
                return Err(why.into());
            }
            let (head, rest) = Head::parse(&bytes)?;
            let mut doubts = Vec::new();
            let body = body::after_head(&head.headers, rest, &mut doubts)?;
            Ok(Self::new(head, body, doubts))
        };
        naming(path, parse())
    }

    pub(crate) fn from_parts(headers_path: &Path, body_path: &Path) -> Result<Self> {
        if input::is_stdin(headers_path) && input::is_stdin(body_path) {
            return Err("only one of --headers and --body can be standard input".into());
        }
        let (headers, body) = (input::read(headers_path)?, input::read(body_path)?);
        let head = naming(headers_path, Head::parse_alone(&headers))?;
        let mut doubts = Vec::new();
        let body = body::within_length(&head.headers, &body, &mut doubts).to_vec();
        Ok(Self::new(head, body, doubts))
    }

    fn new(head: Head, body: Vec<u8>, mut doubts: Vec<Doubt>) -> Self {
        doubts.extend(body::encoding_doubt(&head.headers, &body));
        let has_target = head.target.is_some();
        let mut request = Request::new(body);
        *request.method_mut() = head.method;
        *request.uri_mut() = head.target.unwrap_or_default();
        *request.headers_mut() = head.headers;
        Self { request, has_target, doubts }
    }
}

fn naming<T>(path: &Path, parsed: Result<T>) -> Result<T> {
    parsed.map_err(|error| format!("{path:?}: {error}").into())
}

/// The first line less the white space around it, and all that follows its line feed.
fn split_line(bytes: &[u8]) -> (&[u8], &[u8]) {
    let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |index| index + 1);
    (bytes[..end].trim_ascii(), &bytes[end..])
}
