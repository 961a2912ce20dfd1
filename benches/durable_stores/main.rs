//! The durable stores with 64 callers, each against the plain way to do the same.
//!
//! Redis and PostgreSQL need their features and `tests/with-servers`. The argument `inbox` leaves out `SqliteStore`.

#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "redis")]
mod redis;
mod sqlite;
#[path = "../support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hookproof::dedup::{Claim, DedupStore, Key, Owner};

const CALLERS: usize = 64;
const ROUNDS: usize = 9;
const LEASE: Duration = Duration::from_secs(20);
const RETENTION: Duration = Duration::from_secs(3600);

/// Random, as real ids are, so that writes scatter over the index.
fn random_id() -> String {
    format!("evt_{:016x}", fastrand::u64(..))
}

async fn cycle(store: &impl DedupStore) {
    let key = Key::custom(random_id());
    assert_eq!(store.claim(&key, Owner::unique(), LEASE).await.unwrap(), Claim::Acquired);
    store.complete(&key, RETENTION).await.unwrap();
}

/// Calls a second.
async fn rate(callers: usize, calls: usize, call: &impl AsyncFn()) -> f64 {
    let (started, each) = (Instant::now(), calls / callers);
    let caller = async |_| {
        for _ in 0..each {
            call().await;
        }
    };
    (0..callers).map(caller).collect::<FuturesUnordered<_>>().count().await;
    (each * callers) as f64 / started.elapsed().as_secs_f64()
}

/// Lets the two take turns, and prints the medians of their rates and of their ratio.
async fn compare(what: &str, base: (usize, impl AsyncFn()), ours: (usize, impl AsyncFn())) {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push([rate(CALLERS, base.0, &base.1).await, rate(CALLERS, ours.0, &ours.1).await]);
    }
    let median =
        |figure: fn(&[f64; 2]) -> f64| support::median(rounds.iter().map(figure).collect());
    let (base, ours, ratio) = (median(|r| r[0]), median(|r| r[1]), median(|r| r[1] / r[0]));
    println!("{what}: {ours:.0} against {base:.0} a second = {ratio:.2}x");
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    sqlite::run().await;
    #[cfg(feature = "redis")]
    redis::run().await;
    #[cfg(feature = "postgres")]
    postgres::run().await;
}
