//! The builder's other families: tokens, basic auth and JWTs.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hookproof::VerifyErrorKind::*;
use hookproof::scheme::{Algorithm, Jwt, Location, SchemeBuilder, TimeFormat};
use hookproof::{Scheme, VerifyErrorKind, senders};
use serde_json::json;

use crate::support::signatures::{mac, verdict};
use crate::support::*;

fn acme() -> SchemeBuilder {
    Scheme::builder("acme")
}

#[test]
fn an_unsafe_or_muddled_description_is_refused() {
    let hashed = || Jwt::bearer().body_hash_claim("hash");
    let token = || acme().shared_token_header("x-token").allow_unsigned_body();
    let published = |token| {
        acme().jwt(token).algorithm(Algorithm::RsaSha256).key_set_url("https://acme.example/keys")
    };
    for (builder, cause) in [
        (acme().basic_auth(), "allow_unsigned_body"),
        (acme().jwt(Jwt::bearer().checks_age()), "allow_unsigned_body"),
        (acme().jwt(Jwt::bearer()).allow_unsigned_body(), "for ever"),
        (
            acme().signature_header("x").signs("{method}").allow_unsigned_body(),
            "leaves the body unsigned",
        ),
        (acme().signature_header("x").algorithm(Algorithm::SharedToken), "makes no signature"),
        (acme().signature_header("x").basic_auth(), "two ways"),
        (acme().basic_auth().allow_unsigned_body().tolerance(secs(5)), "signs no time"),
        (token().signature_header("x"), "only a signature in a header"),
        (token().algorithm(Algorithm::HmacSha256), "compared"),
        (token().tolerance(secs(5)), "signs no time"),
        (token().keep_header("X-Token"), "must not be stored"),
        (token().event_id(Location::header("x-token")), "is logged"),
        (acme().jwt(Jwt::in_header("a b")), "not a header name"),
        (acme().jwt(hashed()).tolerance(secs(5)), "checks_age"),
        (
            acme()
                .jwt(hashed().checks_age())
                .timestamp(Location::header("t"), TimeFormat::UnixSeconds),
            "takes a `timestamp`",
        ),
        (acme().jwt(hashed()).algorithm(Algorithm::EcdsaP256), "EcdsaP256Fixed"),
        (published(hashed().claim("iss", "acme")), "names you"),
        (
            published(hashed().claim("aud", "us")).algorithm(Algorithm::HmacSha256),
            "anyone could sign",
        ),
        (published(hashed().claim("aud", "us")).key_set_url("http://acme.example/keys"), "`https`"),
        (senders::telnyx().to_builder().key_set_url("https://acme.example/keys"), "needs a `jwt`"),
    ] {
        let error = builder.build().expect_err(cause).to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
    assert!(senders::all().iter().all(|preset| preset.to_builder().build().is_ok()));
}

#[test]
fn a_token_can_be_limited_by_its_age_and_its_expiry_together() {
    let bearer = || Jwt::in_header("x-jwt");
    for token in [bearer().checks_age().checks_expiry(), bearer().checks_expiry().checks_age()] {
        let scheme = acme().jwt(token).allow_unsigned_body().build().unwrap();
        for (claims, expected) in [
            (json!({ "iat": T, "exp": T + 60 }), None),
            (json!({ "iat": T - 301, "exp": T + 60 }), Some(TooOld)),
            (json!({ "iat": T }), Some(WrongClaim)),
        ] {
            assert_eq!(verdict_on_claims(&scheme, &claims.to_string()), expected, "{claims}");
        }
    }
}

fn verdict_on_claims(scheme: &Scheme, claims: &str) -> Option<VerifyErrorKind> {
    let signed =
        [r#"{"alg":"HS256"}"#, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".");
    let token = format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(mac(SECRET, &signed)));
    verdict(scheme.clone(), &[("x-jwt", token)], "")
}

#[test]
fn a_tokens_claims_are_judged_as_they_are_described() {
    let token = Jwt::in_header("x-jwt")
        .claim("aud", "us")
        .claim("aud", "also us")
        .claim("iss", "acme")
        .true_claim("live")
        .checks_age();
    let scheme = acme().jwt(token).allow_unsigned_body().build().unwrap();
    let judge = |claims: String| verdict_on_claims(&scheme, &claims);
    for (name, value, expected) in [
        ("aud", json!("also us"), None),
        ("aud", json!(["them", "us"]), None),
        ("aud", json!(["them"]), Some(WrongClaim)),
        ("aud", json!(null), Some(WrongClaim)),
        ("iss", json!(["acme"]), Some(WrongClaim)),
        ("live", json!("true"), Some(WrongClaim)),
        ("iat", json!(T as f64 - 299.5), None),
        ("iat", json!(T - 301), Some(TooOld)),
        ("iat", json!(T + 301), Some(TooNew)),
        ("iat", json!(1e300), Some(TooNew)),
        ("iat", json!(T.to_string()), Some(WrongClaim)),
        ("exp", json!(T - 300), None),
        ("exp", json!(T - 301), Some(TooOld)),
        ("nbf", json!(T + 301), Some(TooNew)),
    ] {
        let mut claims = json!({ "aud": "us", "iss": "acme", "live": true, "iat": T });
        claims[name] = value;
        assert_eq!(judge(claims.to_string()), expected, "{claims}");
    }
    assert_eq!(
        judge(format!(r#"{{"aud":"us","aud":"them","live":true,"iat":{T}}}"#)),
        Some(MalformedHeader)
    );
    assert_eq!(judge(format!(r#"{{"x":"{}"}}"#, "a".repeat(8000))), Some(MalformedHeader));
}
