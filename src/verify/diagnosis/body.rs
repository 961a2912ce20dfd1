//! What a body may have been before something on its way changed it.

use super::cause::CauseKind::{
    self, ByteOrderMarkAdded, FinalLineBreakAdded, FinalLineBreakLost, JsonReformatted,
    LineEndingsChanged,
};

type Undo = fn(&[u8]) -> Option<Vec<u8>>;

/// The likeliest change comes first, because only the first one that matches is reported.
pub(super) const CHANGES: [(CauseKind, &str, Undo); 9] = [
    (FinalLineBreakLost, "the body lost its final line break (LF)", |body| {
        Some([body, b"\n"].concat())
    }),
    (FinalLineBreakLost, "the body lost its final line break (CRLF)", |body| {
        Some([body, b"\r\n"].concat())
    }),
    (FinalLineBreakAdded, "a final line break (LF) was added to the body", |body| {
        body.strip_suffix(b"\n").map(Vec::from)
    }),
    (FinalLineBreakAdded, "a final line break (CRLF) was added to the body", |body| {
        body.strip_suffix(b"\r\n").map(Vec::from)
    }),
    (LineEndingsChanged, "the body's LF line breaks were turned to CRLF", |body| {
        Some(str::from_utf8(body).ok()?.replace("\r\n", "\n").into())
    }),
    (LineEndingsChanged, "the body's CRLF line breaks were turned to LF", |body| {
        Some(str::from_utf8(body).ok()?.replace('\n', "\r\n").into())
    }),
    (ByteOrderMarkAdded, "a byte order mark was put before the body", |body| {
        body.strip_prefix("\u{feff}".as_bytes()).map(Vec::from)
    }),
    (JsonReformatted, "the JSON was pretty-printed after signing", |body| Some(compact(body))),
    (JsonReformatted, "the JSON was pretty-printed after signing", |body| {
        Some([&compact(body)[..], b"\n"].concat())
    }),
];

/// Drops the white space outside strings. Parsing and printing would also reorder keys and respell
/// numbers and escapes.
fn compact(json: &[u8]) -> Vec<u8> {
    let (mut in_string, mut is_escaped) = (false, false);
    let keep = |byte: &u8| {
        in_string ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        in_string || !byte.is_ascii_whitespace()
    };
    json.iter().copied().filter(keep).collect()
}
