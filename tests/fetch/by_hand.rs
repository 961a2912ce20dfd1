//! Keys that a verifier is handed, with no receiver to fetch them.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookproof::scheme::Algorithm;
use hookproof::{MissingKey, Scheme, Verifier, VerifyErrorKind, senders};
use http::Response;

use super::{Key, acme};
use crate::support::{at, vectors};

fn scheme() -> Scheme {
    acme("https://keys.invalid/set")
}

fn fetching(scheme: Scheme) -> Verifier {
    Verifier::builder(scheme).build().unwrap()
}

fn missing_key() -> MissingKey {
    let error =
        fetching(scheme()).verify_request(&Key::new(1).request(), SystemTime::now()).unwrap_err();
    error.missing_key().unwrap().clone()
}

#[test]
fn an_answer_may_have_256_kibibytes_and_may_not_be_a_redirect() {
    let set = Key::set(&[&Key::new(1)]);
    let problem = |status: u16, len: usize| {
        let answer =
            Response::builder().status(status).body(set.clone() + &" ".repeat(len - set.len()));
        let verifier = fetching(scheme()).with_fetched_keys(&missing_key(), &answer.unwrap());
        verifier.err().map(|error| error.to_string())
    };
    assert_eq!(problem(200, 256 << 10), None);
    assert!(problem(200, (256 << 10) + 1).unwrap().contains("256 KiB"));
    assert!(problem(302, set.len()).unwrap().contains("never followed"));
}

#[test]
fn only_a_verifier_like_the_one_that_asked_takes_the_answer() {
    let set = Key::set(&[&Key::new(1)]);
    let has_own_keys = Verifier::builder(scheme()).named_keys(&set).build().unwrap();
    let other_algorithm = scheme().to_builder().algorithm(Algorithm::RsaSha256).build().unwrap();
    let other_sender = senders::fal().with_setting("user_id", "a").unwrap();
    for verifier in [has_own_keys, fetching(other_algorithm), fetching(other_sender)] {
        let error = verifier.with_fetched_keys(&missing_key(), &Response::new(&set)).unwrap_err();
        assert!(error.to_string().contains("did not ask for that key"), "{verifier:?}");
    }
}

#[test]
fn a_missing_key_shows_its_sender_and_not_its_request() {
    let shown = format!("{:?}", missing_key());
    assert!(shown.contains("acme") && !shown.contains("keys.invalid"), "{shown}");
}

#[test]
fn a_hundred_keys_may_be_given() {
    let builds = [100, 101].map(|count| {
        let keys: Vec<_> = (0..count).map(Key::new).collect();
        let set = Key::set(&keys.iter().collect::<Vec<_>>());
        Verifier::builder(scheme()).named_keys(set).build().is_ok()
    });
    assert_eq!(builds, [true, false]);
}

#[test]
fn a_certificate_that_has_ended_serves_only_if_the_user_gave_it() {
    let case = vectors::case("paypal", "valid");
    let (url, pem) = case.keys.as_ref().unwrap().as_object().unwrap().iter().next().unwrap();
    let lines = pem.as_str().unwrap().lines().filter(|line| !line.starts_with('-'));
    let mut der = BASE64_STANDARD.decode(String::from_iter(lines)).unwrap();
    let end = der.windows(6).position(|date| date == b"450101").unwrap();
    der[end..end + 2].copy_from_slice(b"21");
    let ended = format!(
        "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
        BASE64_STANDARD.encode(der)
    );

    let (request, builder) = (case.request(), || case.builder(case.scheme("paypal")));
    let refusal = |verifier: &Verifier| verifier.verify_request(&request, at(case.now)).err();
    assert!(refusal(&builder().named_key(url, &ended).build().unwrap()).is_none());
    let fetching = builder().build().unwrap();
    let missing = refusal(&fetching).unwrap();
    let fetched = fetching.with_fetched_keys(missing.missing_key().unwrap(), &Response::new(ended));
    assert_eq!(refusal(&fetched.unwrap()).unwrap().kind(), VerifyErrorKind::UnknownKey);
}
