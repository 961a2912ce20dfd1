//! A test after dudect: does the time of `verify` tell a tag that is wrong in its first byte from
//! one that is wrong in its last? A leaky compare goes through the same test, to show that it can tell.

mod support;

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Instant, SystemTime};

use hmac::{Hmac, KeyInit, Mac};
use hookproof::{Signer, Verifier, senders};
use support::SECRET;

const SAMPLES: usize = 2_000_000;
const BATCH: usize = 1000;
/// Welch's t above which dudect calls a difference real.
const LEAK: f64 = 10.0;
const BODY: &str = "{}";

/// The greatest |t| over several crops of the slow tail, which is mostly interrupts.
fn greatest_t(right_tag: &[u8], accepts: impl Fn(&str) -> bool) -> f64 {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut samples = Vec::with_capacity(SAMPLES);
    while samples.len() < SAMPLES {
        // Made beforehand and in random order, so that only their content differs.
        let forge = |_| {
            let (is_last, mut tag) = (rng.bool(), right_tag.to_vec());
            tag[31 * usize::from(is_last)] ^= rng.u8(1..);
            (is_last, format!("sha256={}", hex::encode(tag)))
        };
        for (is_last, header) in (0..BATCH).map(forge).collect::<Vec<_>>() {
            let started = Instant::now();
            let is_accepted = black_box(accepts(black_box(&header)));
            samples.push((started.elapsed().as_nanos() as f64, is_last));
            assert!(!is_accepted);
        }
    }
    let mut times: Vec<f64> = samples.iter().map(|sample| sample.0).collect();
    times.sort_by(f64::total_cmp);
    let t_below = |percent: usize| {
        let limit = times[SAMPLES * percent / 100 - 1];
        let [(first, first_error), (last, last_error)] = [false, true].map(|class| {
            let kept = || samples.iter().filter(|s| s.1 == class && s.0 <= limit).map(|s| s.0);
            let count = kept().count() as f64;
            let mean = kept().sum::<f64>() / count;
            (mean, kept().map(|time| (time - mean).powi(2)).sum::<f64>() / (count - 1.0) / count)
        });
        (first - last).abs() / (first_error + last_error).sqrt()
    };
    [50, 75, 90, 99, 100].map(t_below).into_iter().fold(0.0, f64::max)
}

fn main() -> ExitCode {
    let now = SystemTime::now();
    let request = Signer::new(senders::elido(), SECRET).unwrap().sign("/", BODY, now).unwrap();
    let right_tag = hex::decode(&request.headers()["x-elido-signature"].as_bytes()[7..]).unwrap();

    let verifier = Verifier::new(senders::elido(), SECRET).unwrap();
    let verify =
        |header: &str| verifier.verify(&[("x-elido-signature", header)], BODY, now).is_ok();
    let keyed = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap();
    let leaky = |header: &str| {
        let mut expected = [0; 64];
        hex::encode_to_slice(
            keyed.clone().chain_update(BODY).finalize().into_bytes(),
            &mut expected,
        )
        .unwrap();
        header[7..].bytes().zip(expected).all(|(given, expected)| black_box(given) == expected)
    };

    // Several signatures take another path than one.
    let verify_two =
        |header: &str| verifier.verify(&[("x-elido-signature", header); 2], BODY, now).is_ok();

    let (one, two) = (greatest_t(&right_tag, verify), greatest_t(&right_tag, verify_two));
    let theirs = greatest_t(&right_tag, leaky);
    println!(
        "|t| over {SAMPLES} calls: verify {one:.1}, with two signatures {two:.1}, an early-exit compare {theirs:.1}; above {LEAK} is a leak"
    );
    if one.max(two) < LEAK && theirs > LEAK { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
