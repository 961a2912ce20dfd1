//! Checks that `run.mjs` calls. They talk to it through one buffer, so that the module needs no imports.

#[path = "../../support/vector_checks.rs"]
mod vector_checks;
#[path = "../../support/vector_verifiers.rs"]
mod vector_verifiers;
#[allow(dead_code, reason = "there are no files to load here")]
#[path = "../../support/vectors.rs"]
mod vectors;

use std::fmt::Display;
use std::pin::pin;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, UNIX_EPOCH};

use hookproof::dedup::{Claim, DedupStore, Key, MemoryStore, Owner, StoreError};
use hookproof::{ConfigErrorKind, Secret, Signer, Verifier, senders};

const BUFFER_BYTES: usize = 1 << 20;
const SECRET: &str = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0cy0wMDAx";
const URL: &str = "https://example.com/hook";

/// Holds a file of vectors, or a text that ends in a zero byte, such as a panic's message.
static BUFFER: Mutex<[u8; BUFFER_BYTES]> = Mutex::new([0; BUFFER_BYTES]);

fn write(text: impl Display) {
    let text = format!("{text}\0");
    BUFFER.lock().unwrap()[..text.len()].copy_from_slice(text.as_bytes());
}

/// Returns the buffer's address.
#[unsafe(no_mangle)]
extern "C" fn start() -> *mut u8 {
    std::panic::set_hook(Box::new(|panic| write(panic)));
    BUFFER.lock().unwrap().as_mut_ptr()
}

/// Returns how many cases the file in the buffer has.
#[unsafe(no_mangle)]
extern "C" fn check_vectors(len: usize) -> usize {
    let json = BUFFER.lock().unwrap()[..len].to_vec();
    let file: vectors::File = serde_json::from_slice(&json).unwrap();
    file.check();
    for case in file.cases.iter().filter(|case| case.expect == "mismatch") {
        let now = UNIX_EPOCH + Duration::from_secs(case.now);
        let diagnosis = case.verifier(&file.sender).diagnose_request(&case.request(), now);
        assert!(!diagnosis.to_string().is_empty(), "{} {}", file.sender, case.name);
    }
    file.cases.len()
}

/// Returns how many presets it signed for: those that need nothing but a secret.
#[unsafe(no_mangle)]
extern "C" fn check_signing() -> usize {
    let now = UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    let signed = senders::all().into_iter().filter_map(|scheme| {
        let signer = Signer::new(scheme.clone(), SECRET).ok()?;
        let verifier = Verifier::builder(scheme).secret(SECRET).public_url(URL).build().unwrap();
        let request = signer.sign(URL, r#"{"webhookTimestamp":1700000000000}"#, now).ok()?;
        Some(verifier.verify_request(&request, now).unwrap().to_delivery(""))
    });
    signed.count()
}

/// Writes the key of an item that has no id.
#[unsafe(no_mangle)]
extern "C" fn write_fresh_key(seconds: u32) {
    let now = UNIX_EPOCH + Duration::from_secs(seconds.into());
    let request = Signer::new(senders::dosya(), SECRET).unwrap().sign(URL, "{}", now).unwrap();
    let verifier = Verifier::new(senders::dosya(), SECRET).unwrap();
    write(verifier.verify_request(&request, now).unwrap().to_delivery("").item_key(""));
}

#[unsafe(no_mangle)]
extern "C" fn check_secret_sources() {
    for missing in [Secret::from_env("HOOKPROOF_SECRET"), Secret::from_file("secret")] {
        assert_eq!(missing.unwrap_err().kind(), ConfigErrorKind::MissingSecret);
    }
}

#[unsafe(no_mangle)]
extern "C" fn check_memory_store() {
    let (store, time) = (MemoryStore::new(), Duration::from_secs(20));
    let (key, owner) = (Key::custom("event"), Owner::unique());
    let claim = |owner| ready(store.claim(&key, owner, time));
    assert_eq!(claim(owner), Claim::Acquired);
    ready(store.release(&key, owner));
    assert_eq!(claim(Owner::unique()), Claim::Acquired);
    // That holder never comes back, and the sender's second retry runs.
    assert_eq!([claim(owner), claim(owner)], [Claim::Busy(time), Claim::Acquired]);
    ready(store.complete(&key, time));
    assert_eq!(claim(Owner::unique()), Claim::Done);
}

fn ready<T>(call: impl Future<Output = Result<T, StoreError>>) -> T {
    match pin!(call).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result.unwrap(),
        Poll::Pending => panic!("the memory store never waits"),
    }
}
