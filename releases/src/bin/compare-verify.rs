//! The work of `cargo bench --bench verify`, with the release and the checkout taking turns.

#[path = "../../../benches/support/mod.rs"]
mod support;

use std::hint::black_box;
use std::time::SystemTime;

use support::{SECRET, race, requests, warm};

fn main() {
    let released = hookproof::Verifier::new(hookproof::senders::dosya(), SECRET).unwrap();
    let checkout = checkout::Verifier::new(checkout::senders::dosya(), SECRET).unwrap();
    for (len, count) in [(1024, 2048), (10 * 1024, 256), (100 * 1024, 64)] {
        let requests = requests(hookproof::senders::dosya(), 0..count, len);
        let now = SystemTime::now();
        let parts = |at: usize| (requests[at].headers(), requests[at].body());
        let old = |at| released.verify(parts(at).0, parts(at).1, now).unwrap();
        let new = |at| checkout.verify(parts(at).0, parts(at).1, now).unwrap();
        let contenders: [&dyn Fn(usize); 2] =
            [&|at| drop(black_box(old(at))), &|at| drop(black_box(new(at)))];
        let warmed = race(count, |at| warm(&requests[at]), contenders);
        let cold = race(count, drop, contenders);

        let verified: Vec<_> = (0..16).map(|at| (old(at), new(at))).collect();
        let old_id = |at: usize| drop(black_box(verified[at % 16].0.event_id()));
        let new_id = |at: usize| drop(black_box(verified[at % 16].1.event_id()));
        let id = race(8192, drop, [&old_id, &new_id]);

        let ratio = |[released, checkout]: [f64; 2]| checkout / released;
        println!(
            "{len:>6} B: released {:>6.0} ns, checkout {:>6.0} ns = {:.3}x, or {:.3}x from a cold \
             cache; reading the id {:.3}x",
            warmed[0],
            warmed[1],
            ratio(warmed),
            ratio(cold),
            ratio(id),
        );
    }
}
