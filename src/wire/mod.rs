//! Reads the parts of a request: its request line, headers, JSON, forms and timestamps.

pub(crate) mod form;
mod headers;
pub(crate) mod json;
mod json_error;
mod request;
pub(crate) mod timestamp;

pub use headers::Headers;
pub use json_error::{JsonError, JsonErrorKind};
pub(crate) use request::{RawRequest, RequestLine, origin};
pub use timestamp::TimeFormat;
