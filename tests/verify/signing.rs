use std::time::UNIX_EPOCH;

use hookproof::ConfigErrorKind::{InvalidSetting, InvalidUrl};
use hookproof::senders;
use http::Request;

use crate::support::signatures::dosya_header;
use crate::support::*;

#[test]
fn a_dosya_request_is_complete_and_in_the_strict_form() {
    let body = r#"{"id":"e1","type":"file.deleted"}"#;
    let request = signer(senders::dosya()).sign(URL, body, at(T)).unwrap();
    assert_eq!((request.method().as_str(), request.uri().to_string()), ("POST", URL.to_owned()));
    let headers = request.headers();
    assert_eq!(headers["x-dosya-signature"], dosya_header(T, body)[0].1);
    assert_eq!(headers["x-dosya-event-id"], "e1");
    assert_eq!(headers["x-dosya-event-type"], "file.deleted");
    assert_eq!(headers["content-type"], "application/json");
}

#[test]
fn headers_that_the_caller_set_are_kept() {
    let request =
        Request::put(URL).header("x-dosya-event-id", "mine").header("content-type", "text/plain");
    let request =
        signer(senders::dosya()).sign_request(request.body(BODY).unwrap(), at(T)).unwrap();
    assert_eq!(request.headers()["x-dosya-event-id"], "mine");
    assert_eq!(request.headers()["content-type"], "text/plain");
}

#[test]
fn a_missing_id_header_follows_the_body() {
    let id = |body, time| {
        signer(senders::svix()).sign(URL, body, at(time)).unwrap().headers()["svix-id"].clone()
    };
    assert_eq!(id("a", T), id("a", T + 1));
    assert_ne!(id("a", T), id("b", T));
}

#[test]
fn twilio_json_gets_its_digest_in_the_url_once() {
    let signer = signer(senders::twilio());
    let request = signer.sign(&format!("{URL}?a=1"), BODY, at(T)).unwrap();
    assert!(request.uri().query().unwrap().starts_with("a=1&bodySHA256="));
    assert_eq!(signer.sign_request(request.clone(), at(T)).unwrap().uri(), request.uri());
    assert_eq!(signer.sign(URL, "a=b", at(T)).unwrap().uri(), URL);
    let empty = Request::post(URL).header("content-type", "text/plain").body("").unwrap();
    assert_eq!(signer.sign_request(empty, at(T)).unwrap().uri(), URL);
}

#[test]
fn what_cannot_be_signed_is_an_error() {
    let kind = |scheme, url, body, time| signer(scheme).sign(url, body, time).unwrap_err().kind();
    assert_eq!(kind(senders::square(), "/hook", BODY, at(T)), InvalidUrl);
    assert_eq!(kind(senders::dosya(), "not a url", BODY, at(T)), InvalidUrl);
    assert_eq!(kind(senders::dosya(), URL, BODY, UNIX_EPOCH - secs(1)), InvalidSetting);
    assert_eq!(kind(senders::twitch(), URL, BODY, at(1 << 60)), InvalidSetting);
    assert_eq!(kind(senders::twilio(), URL, "&&", at(T)), InvalidSetting);
}

#[test]
fn a_signed_request_has_its_senders_content_type() {
    use hookproof::testing::{TestSender, samples};

    for (scheme, expected) in [
        (senders::aws_sns(), "text/plain; charset=UTF-8"),
        (senders::braintree(), "application/x-www-form-urlencoded"),
        (senders::mailgun(), "application/json"),
    ] {
        let request =
            TestSender::new(scheme.clone()).request("/hook", &samples::for_scheme(&scheme));
        assert_eq!(request.headers()["content-type"], expected);
    }
}

#[test]
fn a_payload_form_is_labelled_as_a_form() {
    for (body, expected) in
        [("payload=%7B%7D", "application/x-www-form-urlencoded"), ("{}", "application/json")]
    {
        assert_eq!(signed(senders::github(), body).headers()["content-type"], expected);
    }
}
