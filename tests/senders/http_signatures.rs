//! RFC 9421, beyond its vectors.

use base64::prelude::{BASE64_STANDARD, Engine};
use hookproof::VerifyErrorKind::{self, *};
use hookproof::{Delivery, Verifier, senders};
use http::Request;

use crate::support::signatures::mac;
use crate::support::*;

/// The SHA-256 of no bytes.
const DIGEST: &str = "sha-256=:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=:";

/// Each label gets a signature over `lines` and the digest.
fn verdict(
    labels: &[&str],
    lines: &[(&str, &str)],
    digest: &str,
) -> Result<Delivery, VerifyErrorKind> {
    let lines = [lines, &[(r#""content-digest""#, digest)]].concat();
    let names: Vec<_> = lines.iter().map(|line| line.0).collect();
    let base: String = lines.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
    let request = labels.iter().fold(
        Request::post("/in?b=x+y&c=1&c=2").header("content-digest", digest),
        |request, label| {
            let input = format!(r#"({});created={T};keyid="{label}""#, names.join(" "));
            let signature = BASE64_STANDARD
                .encode(mac(SECRET, format!(r#"{base}"@signature-params": {input}"#)));
            request
                .header("signature-input", format!("{label}={input}"))
                .header("signature", format!("{label}=:{signature}:"))
        },
    );
    let scheme = senders::rfc9421().with_setting("alg", "hmac-sha256").unwrap();
    let verifier = Verifier::builder(scheme)
        .secret(SECRET)
        .public_base_url("https://A.example:443/pre")
        .build()
        .unwrap();
    let request = request.body("").unwrap();
    verifier
        .verify_request(&request, at(T))
        .map(|verified| verified.to_delivery(""))
        .map_err(|error| error.kind())
}

#[test]
fn each_component_has_its_value_or_is_refused() {
    for (name, value, expected) in [
        (r#""@authority""#, "a.example", None),
        (r#""@path""#, "/pre/in", None),
        (r#""@request-target""#, "/pre/in?b=x+y&c=1&c=2", None),
        (r#""@query-param";name="b""#, "x%20y", None),
        (r#""@query-param";name="c""#, "1", Some(MalformedHeader)),
        (r#""@query-param";name="d""#, "", Some(MissingHeader)),
        (r#""@status""#, "200", Some(MalformedHeader)),
        (r#""content-digest";sf"#, DIGEST, Some(MalformedHeader)),
        (r#""Content-Digest""#, DIGEST, Some(MalformedHeader)),
    ] {
        assert_eq!(verdict(&["a"], &[(name, value)], DIGEST).err(), expected, "{name}");
    }
}

#[test]
fn a_signature_may_cover_64_components() {
    let names: Vec<_> = (0..64).map(|at| format!(r#""x-{at}""#)).collect();
    let lines: Vec<_> = names.iter().map(|name| (name.as_str(), "")).collect();
    // With `content-digest`, these are 64 and 65. Within the limit, their headers are looked for.
    let refusals = [63, 64].map(|count| verdict(&["a"], &lines[..count], DIGEST).err());
    assert_eq!(refusals, [Some(MissingHeader), Some(MalformedHeader)]);
}

#[test]
fn the_query_is_handed_over_only_if_all_of_it_is_covered() {
    let query = |line| verdict(&["a"], &[line], DIGEST).unwrap().signed_query().map(str::to_owned);
    assert_eq!(query((r#""@query""#, "?b=x+y&c=1&c=2")).as_deref(), Some("b=x+y&c=1&c=2"));
    assert_eq!(query((r#""@query-param";name="b""#, "x%20y")), None);
}

#[test]
fn dropping_a_signature_makes_no_new_event_and_every_known_digest_must_match() {
    let key =
        |labels: &[&str]| verdict(labels, &[], DIGEST).map(|delivery| delivery.key().cloned());
    assert_eq!(key(&["a", "b"]).unwrap(), key(&["b"]).unwrap());
    assert!(key(&["a", "b", "c", "d", "e", "f", "g", "h"]).is_ok());
    assert_eq!(key(&["a", "b", "c", "d", "e", "f", "g", "h", "i"]), Err(MalformedHeader));
    assert_eq!(verdict(&["a"], &[], &format!("sha-512=:AAAA:, {DIGEST}")).err(), Some(Mismatch));
}

#[test]
fn of_several_failing_signatures_the_first_that_got_furthest_is_reported() {
    let scheme = senders::rfc9421().with_setting("alg", "hmac-sha256").unwrap();
    let forged = format!(r#"("content-digest");created={T}"#);
    let (no_time, other_algorithm) =
        (r#"("content-digest")"#, &*format!(r#"{forged};alg="ed25519""#));
    for (first, second, expected) in [
        (no_time, &*forged, Mismatch),
        (&*forged, no_time, Mismatch),
        (no_time, other_algorithm, MalformedHeader),
        (other_algorithm, no_time, BadAlgorithm),
    ] {
        let signature = BASE64_STANDARD.encode([0; 32]);
        let request = Request::post("/")
            .header("content-digest", DIGEST)
            .header("signature-input", format!("a={first}, b={second}"))
            .header("signature", format!("a=:{signature}:, b=:{signature}:"));
        let request = request.body("").unwrap();
        let error = verifier(scheme.clone()).verify_request(&request, at(T)).unwrap_err();
        assert_eq!(error.kind(), expected, "{first}, {second}");
    }
}

#[test]
fn a_whole_public_url_stands_in_for_the_target_that_a_gateway_has_changed() {
    let scheme = senders::rfc9421().with_setting("alg", "hmac-sha256").unwrap();
    let url = "https://a.example/public?b=1&a=2";
    let mut request = signer(scheme.clone()).sign(url, BODY, at(T)).unwrap();
    *request.uri_mut() = "/internal?a=2&b=1".parse().unwrap();
    let verifier = Verifier::builder(scheme).secret(SECRET).public_url(url).build().unwrap();
    assert_eq!(verifier.verify_request(&request, at(T)).unwrap().signed_query(), Some("a=2&b=1"));
}
