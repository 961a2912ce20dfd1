//! Saves a kept request in the form that `verify` reads.

use std::path::Path;
use std::time::UNIX_EPOCH;

use hookproof::inbox::KeptRequest;

use crate::Result;
use crate::output::create_private_file;

/// A header of our own, with the request's time of arrival in Unix seconds.
pub(crate) const RECEIVED_AT: &str = "hookproof-received-at";

pub(crate) fn write(path: &Path, kept: &KeptRequest) -> Result<()> {
    let (request, seconds) =
        (kept.request(), kept.received_at().duration_since(UNIX_EPOCH)?.as_secs());
    let mut file = format!("{} {} HTTP/1.1\r\n", request.method(), request.uri()).into_bytes();
    for (name, value) in request.headers().iter().filter(|(name, _)| *name != RECEIVED_AT) {
        file.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    let length = request.body().len();
    file.extend(format!("content-length: {length}\r\n{RECEIVED_AT}: {seconds}\r\n\r\n").bytes());
    file.extend_from_slice(request.body());
    create_private_file(path, &file)
}
