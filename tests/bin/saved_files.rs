//! `hookproof verify`, on files as people save them.

use hookproof::senders;

use crate::process::{File, Ran, run};
use crate::support::signed;
use crate::verify::header_lines;

const BODY: &str = "{\"id\":\"e1\",\n\n\"name\":\"Größe\"}";
const START: &str = "POST /hook HTTP/1.1\r\n";

/// Elido signs no time, so these are the same on every call.
fn headers() -> String {
    header_lines(&signed(senders::elido(), BODY))
}

fn sized_headers() -> String {
    format!("{}Content-Length: {}\r\n", headers(), BODY.len())
}

fn request(body: &str) -> String {
    format!("{START}{}\r\n{body}", sized_headers())
}

fn chunked(body: &str) -> String {
    format!("{START}{}Transfer-Encoding: Chunked\r\n\r\n{body}", headers())
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

fn verify(request: impl AsRef<[u8]>) -> Ran {
    run(&["verify", "--sender", "elido", File::new(request).path()])
}

fn verify_apart(headers: impl AsRef<[u8]>, body: impl AsRef<[u8]>) -> Ran {
    let (headers, body) = (File::new(headers), File::new(body));
    run(&["verify", "--sender", "elido", "--headers", headers.path(), "--body", body.path()])
}

#[test]
fn the_ways_to_save_a_request_give_one_result() {
    let (clean, (first, second)) = (request(BODY), BODY.split_at(11));
    let chunks = format!("B;a=b\r\n{first}\r\n{:x}\r\n{second}\r\n0\r\nA: b\r\n\r\n", second.len());
    for form in [
        clean.clone(),
        format!("\u{feff}{clean}"),
        format!("\r\n\n{clean}"),
        format!("{clean}\n"),
        format!("{clean}\r\n\r\n"),
        clean.replace("\r\n", "\n"),
        clean.replace("\r\n", " \t\r\n"),
        clean.replace("HTTP/1.1", "HTTP/2"),
        clean.replace(" HTTP/1.1", ""),
        clean.replace("/hook", "https://example.com/hook?a=b"),
        clean.replace(START, ""),
        clean.replace(START, ":authority: example.com\n:method: POST\n:path: /hook\n"),
        format!("{START}{}\r\n{BODY}", headers()),
        chunked(&chunks),
        chunked(&chunks).replace("\r\n", "\n"),
        chunked(BODY),
    ] {
        let ran = verify(&form);
        assert_eq!((ran.code, &*ran.stdout), (0, "verified: elido\nevent id: e1\n"), "{form:?}");
    }
}

#[test]
fn the_ways_to_save_headers_give_one_result() {
    let marked = format!("\u{feff}{}", headers());
    for form in [
        headers().trim_end().into(),
        format!("{START}{}\r\n\r\n", headers()).into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&headers(), u16::to_le_bytes),
        marked.into_bytes(),
    ] {
        verify_apart(form, BODY).assert_says(0, "event id: e1");
    }
    verify_apart(sized_headers(), format!("{BODY}\n")).assert_says(0, "event id: e1");
}

#[test]
fn a_changed_body_is_refused_with_the_cause() {
    let unsized_with_newline = format!("{START}{}\r\n{BODY}\n", headers());
    verify(unsized_with_newline).assert_says(1, "line break");
    verify(request(&BODY.replace('\n', "\r\n"))).assert_says(1, "CRLF");
    verify(request(&BODY[..5])).assert_says(1, "the saved body has 5 bytes");
    verify(request(&format!("{BODY}\nHTTP/1.1 200 OK"))).assert_says(1, "other text follows");
    verify_apart(headers(), format!("\u{feff}{BODY}")).assert_says(1, "byte order mark");
    verify_apart(headers(), utf16(BODY, u16::to_le_bytes)).assert_says(1, "UTF-16");
    verify_apart(headers() + "Content-Encoding: gzip", "x").assert_says(1, "Content-Encoding");
}

#[test]
fn a_file_that_is_no_request_is_an_error_that_names_the_cause() {
    let clean = request(BODY);
    verify(utf16(&format!("\u{feff}{clean}"), u16::to_le_bytes)).assert_error("UTF-16");
    verify("").assert_error("no headers");
    verify(BODY).assert_error("line 1 looks like JSON");
    verify(clean.replace("\r\n\r\n", "\r\n").replace("{\"id\":", "a=")).assert_error("line 5");
    verify(clean.replace("\r\n", "\r")).assert_error("carriage return");
    verify("HTTP/1.1 200 OK\r\n\r\n").assert_error("starts a response");
    verify([0xff; 100]).assert_error("line 1 is neither");
    verify(chunked("ffffffffffffffff\r\nab")).assert_error("chunk 1 is too short");
    verify(chunked("1\r\nab\r\n0\r\n")).assert_error("chunk 1 does not have its stated size");
    verify(chunked("2\r\nab\r\n")).assert_error("chunk 2 has no size");
    verify_apart(&clean, BODY).assert_error("text follows an empty line");
}

#[test]
fn oversized_input_is_refused_by_a_stated_limit() {
    verify(format!("{START}{}", "A: b\r\n".repeat(20_000))).assert_error("64 KiB");
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(65 << 20).unwrap();
    run(&["verify", "--sender", "elido", huge.path().to_str().unwrap()]).assert_error("64 MiB");
}
