//! Fields of a query or a form body.

use percent_encoding::percent_decode;

/// Decoded names and values. They stay bytes: a lossy decoding would let two bodies share a signature.
pub(crate) fn fields(encoded: &[u8]) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
    encoded.split(|&byte| byte == b'&').map(|field| {
        let mut halves = field.splitn(2, |&byte| byte == b'=').map(decode);
        (halves.next().unwrap_or_default(), halves.next().unwrap_or_default())
    })
}

/// The values of the parameter `name` in a URL, or in a path and query.
pub(crate) fn query_values(url: &str, name: &str) -> impl Iterator<Item = Vec<u8>> {
    let query = url.split_once('?').map_or("", |(_, query)| query);
    fields(query.as_bytes()).filter(|field| field.0 == name.as_bytes()).map(|field| field.1)
}

fn decode(text: &[u8]) -> Vec<u8> {
    let spaced: Vec<u8> = text.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    percent_decode(&spaced).collect()
}
