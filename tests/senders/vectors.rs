use hookproof::VerifyErrorKind::*;
use hookproof::senders;

use crate::support::{at, vectors};

#[test]
fn every_vector_gets_its_verdict() {
    let mut count = 0;
    for file in vectors::load_all() {
        for case in &file.cases {
            let label = format!("{} {}", file.sender, case.name);
            let (verifier, request) = (case.verifier(&file.sender), case.request());
            let result = verifier.verify_request(&request, at(case.now));
            let kind = result.as_ref().err().map(|error| error.kind());
            let expected = match case.expect.as_str() {
                "valid" => None,
                "missing_header" => Some(MissingHeader),
                "malformed_header" => Some(MalformedHeader),
                "mismatch" => Some(Mismatch),
                "too_old" => Some(TooOld),
                "too_new" => Some(TooNew),
                other => panic!("{label} expects {other}"),
            };
            assert_eq!(kind, expected, "{label}: {result:?}");

            let from_pairs = verifier.verify(&case.headers, request.body(), at(case.now));
            let expected = if verifier.scheme().signs_url() { Some(UrlRequired) } else { expected };
            assert_eq!(from_pairs.err().map(|error| error.kind()), expected, "{label}");

            if let Ok(verified) = result {
                let delivery = verified.to_delivery("");
                assert_eq!(
                    (verified.body(), delivery.body()),
                    (&request.body()[..], &request.body()[..])
                );
                assert_eq!((verified.sender(), delivery.sender()), (&*file.sender, &*file.sender));
                for (expected, read, kept) in [
                    (&case.event_id, verified.event_id(), delivery.event_id()),
                    (&case.event_type, verified.event_type(), delivery.event_type()),
                ] {
                    assert_eq!(read, kept, "{label}");
                    assert!(
                        expected.is_none() || expected.as_deref() == read.as_deref(),
                        "{label}"
                    );
                }
            }
            count += 1;
        }
    }
    assert_eq!(count, 389);
}

#[test]
fn every_file_has_a_preset_of_its_name() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors")).unwrap();
    let names = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut files: Vec<_> =
        names.filter_map(|name| Some(name.strip_suffix(".json")?.to_owned())).collect();
    files.sort();
    let presets: Vec<_> = senders::all().iter().map(|scheme| scheme.name().to_owned()).collect();
    assert_eq!(presets, files);
    assert_eq!(presets.len(), 39);
    assert!(senders::by_name("Dosya").is_none());
}
