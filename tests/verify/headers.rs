//! Signature lists, their limits, and the bytes that they cover.

use std::collections::{BTreeMap, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use hookproof::VerifyErrorKind::*;
use hookproof::senders::{self, dosya};
use hookproof::{Signer, Verifier, VerifyErrorKind};

use crate::support::signatures::{dosya_header, mac, refusal, v1, verdict};
use crate::support::*;

fn list_verdict(list: &str) -> Option<VerifyErrorKind> {
    verdict(dosya(), &[("x-dosya-signature", list)], BODY)
}

fn wrong(count: usize) -> String {
    format!("v1={},", "0".repeat(64)).repeat(count)
}

#[test]
fn any_container_and_letter_case_will_do() {
    let [(_, value)] = dosya_header(T, BODY);
    let pairs = [("Other", "x".to_owned()), ("X-DOSYA-signature", value)];
    assert_eq!(verdict(dosya(), &pairs, BODY), None);
    assert_eq!(verdict(dosya(), &&pairs[..], BODY), None);
    assert_eq!(verdict(dosya(), &HashMap::from(pairs.clone()), BODY), None);
    assert_eq!(verdict(dosya(), &BTreeMap::from(pairs), BODY), None);
}

#[test]
fn order_spaces_case_and_unknown_items_do_not_matter() {
    let good = v1(T, BODY);
    for list in [
        format!("v1={good},t={T}"),
        format!(" t={T} ,\tv1={good} ,"),
        format!("t={T},v1={}", good.to_uppercase()),
        format!("t={T},x,v0=ab,,v1=zz,v1={good},t={T}"),
    ] {
        assert_eq!(list_verdict(&list), None, "{list}");
    }
}

#[test]
fn the_right_signature_may_be_first_in_the_middle_or_last() {
    for before in [0, 7, 15] {
        let list = format!("t={T},{}v1={},{}", wrong(before), v1(T, BODY), wrong(15 - before));
        assert_eq!(list_verdict(&list), None);
    }
    assert_eq!(list_verdict(&format!("t={T},{}", wrong(16))), Some(Mismatch));
}

#[test]
fn repeated_lines_read_as_one_list() {
    let name = "x-dosya-signature";
    let lines = |last: String| [(name, format!("t={T}")), (name, wrong(1)), (name, last)];
    assert_eq!(verdict(dosya(), &lines(format!("v1={}", v1(T, BODY))), BODY), None);
    assert_eq!(verdict(dosya(), &lines(wrong(16)), BODY), Some(MalformedHeader));
    assert_eq!(verdict(dosya(), &lines("x".repeat(4040)), BODY), Some(MalformedHeader));
}

#[test]
fn lines_that_a_proxy_folded_with_a_comma_still_verify() {
    let request = signer(senders::svix()).sign(URL, BODY, at(T)).unwrap();
    let folded = format!("{}, v1,AAAA", request.headers()["svix-signature"].to_str().unwrap());
    let request = with_header(request, "svix-signature", &folded);
    assert_eq!(verdict(senders::svix(), request.headers(), BODY), None);
}

#[test]
fn no_signature_is_no_pass() {
    assert_eq!(verdict(dosya(), &[("other", "")], BODY), Some(MissingHeader));
    for list in ["", "t=1700000000,v1=", "t=1700000000"] {
        assert_eq!(list_verdict(list), Some(MalformedHeader));
    }
}

#[test]
fn limits_are_enforced_on_the_headers_alone() {
    let good = format!("t={T},v1={},", v1(T, BODY));
    let padded = |len: usize| format!("{good}{}", "x".repeat(len - good.len()));
    assert_eq!(list_verdict(&padded(4096)), None);
    assert_eq!(list_verdict(&padded(4097)), Some(MalformedHeader));
    assert_eq!(list_verdict(&format!("{good}{}", wrong(16))), Some(MalformedHeader));
    let flood = [("x-dosya-signature", format!("{good}{}", wrong(5000)))];
    let error = refusal(dosya(), &flood, vec![0; 1 << 20]).unwrap();
    assert_eq!(error.kind(), MalformedHeader);
    assert!(error.to_string().contains("4096 bytes"), "{error}");
}

#[test]
fn a_public_key_checks_at_most_four_signatures() {
    let case = &vectors::load("standard_webhooks_v1a").cases[0];
    let good = case.request().headers()["webhook-signature"].to_str().unwrap().to_owned();
    let verdict = |others| {
        let list = format!("v1a,{} ", BASE64_STANDARD.encode([1; 64])).repeat(others) + &good;
        let request = with_header(case.request(), "webhook-signature", &list);
        let verifier = case.verifier("standard_webhooks_v1a");
        verifier.verify_request(&request, at(case.now)).err().map(|error| error.kind())
    };
    assert_eq!((verdict(3), verdict(4)), (None, Some(MalformedHeader)));
}

#[test]
fn two_different_timestamps_are_malformed() {
    assert_eq!(list_verdict(&format!("t={T},t=1,v1={}", v1(T, BODY))), Some(MalformedHeader));
    let mut request = signer(senders::slack()).sign(URL, BODY, at(T)).unwrap();
    request.headers_mut().append("x-slack-request-timestamp", T.into());
    assert_eq!(verdict(senders::slack(), request.headers(), BODY), None);
    request.headers_mut().append("x-slack-request-timestamp", 1.into());
    assert_eq!(verdict(senders::slack(), request.headers(), BODY), Some(MalformedHeader));
}

#[test]
fn a_signed_id_must_not_allow_a_second_cut() {
    let verdict = |scheme: hookproof::Scheme, header, ids: &[&str]| {
        let request = ids.iter().fold(http::Request::post(URL), |r, id| r.header(header, *id));
        let request =
            signer(scheme.clone()).sign_request(request.body(BODY).unwrap(), at(T)).unwrap();
        verdict(scheme, request.headers(), BODY)
    };
    let standard = |ids: &[&str]| verdict(senders::standard_webhooks(), "webhook-id", ids);
    for id in ["a.1700000000.b", "a.1700000000", "a.b.01700000000", ".1700000000"] {
        assert_eq!(standard(&[id]), Some(MalformedHeader), "{id}");
    }
    for id in ["msg.abc", "1700000000.b", "a.1700000000x", "a.1", "a..b", "a.", ""] {
        assert_eq!(standard(&[id]), None, "{id}");
    }
    assert_eq!((standard(&["a", "a"]), standard(&["a", "b"])), (None, Some(MalformedHeader)));
    let twitch = |id| verdict(senders::twitch(), "twitch-eventsub-message-id", &[id]);
    assert_eq!(twitch("a2023-11-14T22:13:20Z{"), Some(MalformedHeader));
    assert_eq!(twitch("urn:1:a"), None);
}

#[test]
fn the_body_is_bytes_and_is_never_normalised() {
    let spaced = r#"{"id":"e1", "u":"a\/b","n":1.0}"#;
    let with_bom = format!("\u{feff}{BODY}");
    for body in [spaced.as_bytes(), b"\xff\xfe\x00", with_bom.as_bytes()] {
        assert_eq!(verdict(dosya(), &dosya_header(T, body), body), None);
    }
    let printed = serde_json::from_str::<serde_json::Value>(spaced).unwrap().to_string();
    assert_eq!(verdict(dosya(), &dosya_header(T, spaced), printed), Some(Mismatch));

    let headers = dosya_header(T, &with_bom);
    let verified = verifier(dosya()).verify(&headers, &with_bom, at(T)).unwrap();
    assert_eq!(verified.body(), with_bom.as_bytes());
    assert_eq!(verified.event_id().unwrap(), "e1");
    assert_eq!(verified.json::<serde_json::Value>().unwrap()["id"], "e1");
}

#[test]
fn every_secret_is_tried_and_the_match_is_named() {
    let verifier = Verifier::builder(dosya()).secret(OTHER_SECRET).secret(SECRET).build().unwrap();
    for (secret, index) in [(OTHER_SECRET, 0), (SECRET, 1)] {
        let request = Signer::new(dosya(), secret).unwrap().sign(URL, BODY, at(T)).unwrap();
        let verified = verifier.verify_request(&request, at(T)).unwrap();
        assert_eq!(
            (verified.secret_index(), verified.to_delivery("").secret_index()),
            (index, index)
        );
    }
}

#[test]
fn one_elido_form_names_the_other_and_never_falls_back() {
    let message = |verifies, signs| {
        let request = signer(signs).sign(URL, BODY, at(T)).unwrap();
        refusal(verifies, request.headers(), BODY).unwrap().to_string()
    };
    assert!(message(senders::elido(), senders::elido_v1()).contains("`senders::elido_v1()`"));
    assert!(message(senders::elido_v1(), senders::elido()).contains("`senders::elido()`"));
    for scheme in [senders::elido(), senders::elido_v1()] {
        assert!(!message(scheme, dosya()).contains("senders::"));
    }
    assert!(!message(dosya(), senders::elido()).contains("senders::"));
    let rotating = [("X-Elido-Signature", format!("v1={}", v1(T, BODY)))];
    assert!(refusal(senders::elido(), &rotating, BODY).unwrap().to_string().contains("elido_v1"));
}

#[test]
fn nothing_printed_holds_a_secret_a_signature_or_a_body() {
    let body = r#"{"id":"e1","token":"hush-hush"}"#;
    let (verifier, headers) = (verifier(dosya()), dosya_header(T, body));
    let verified = verifier.verify(&headers, body, at(T)).unwrap();
    let error = verifier.verify(&headers, BODY, at(T)).unwrap_err();
    let builder = Verifier::builder(dosya()).secret(SECRET);
    let printed = format!(
        "{verifier:?} {builder:?} {:?} {:?} {verified:?} {:?} {error} {error:?} {:?}",
        verifier.scheme(),
        signer(dosya()),
        verified.to_delivery("billing"),
        verifier.diagnose(&headers, &format!("{body}\n"), at(T)),
    );
    for shown in [
        "Verifier {",
        "Secret(..)",
        "Scheme(",
        "Signer {",
        "Verified {",
        "billing",
        "VerifyError {",
    ] {
        assert!(printed.contains(shown), "{shown} is not in {printed}");
    }
    for hidden in
        [&SECRET[6..], "hush", &v1(T, body), &hex::encode(mac(SECRET, format!("{T}.{BODY}")))]
    {
        assert!(!printed.contains(hidden), "{hidden} is in {printed}");
    }
}

#[test]
fn errors_name_the_place_and_the_expected_form() {
    let message =
        |scheme, headers: &[(&str, &str)]| refusal(scheme, &headers, BODY).unwrap().to_string();
    let slack = [("x-slack-signature", "v0=ab"), ("x-slack-request-timestamp", "1")];
    assert!(
        message(senders::slack(), &slack[..1])
            .contains("`x-slack-request-timestamp` header is missing")
    );
    assert!(message(senders::slack(), &slack).contains("`v0=<hex>`"));
    let expected = "`t=` in the signature header is absent or is not Unix time in seconds";
    assert!(message(dosya(), &[("x-dosya-signature", "t=x")]).contains(expected));
}
