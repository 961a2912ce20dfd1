//! The inbox beside the release's, on PostgreSQL and SQLite. It needs `tests/with-servers`, unless its argument is `SQLite`.

#[path = "../databases.rs"]
mod databases;

use std::time::Duration;

use databases::{fresh_database, random_id};

const EVENTS: usize = 10_000;
const CALLERS: usize = 64;
const ROUNDS: usize = 7;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

macro_rules! contender {
    ($module:ident, $hookproof:ident) => {
        mod $module {
            use std::time::{Instant, SystemTime};

            use futures_util::future::join_all;
            use tokio::sync::mpsc;
            use $hookproof::inbox::{Inbox, Worker};
            use $hookproof::{Delivery, Signer, Verifier, senders};

            use super::*;

            /// 1 KiB each, with random ids.
            fn deliveries(count: usize) -> Vec<Delivery> {
                let verifier = Verifier::new(senders::dosya(), "whsec_a").unwrap();
                let signer = Signer::new(senders::dosya(), "whsec_a").unwrap();
                let pad: String = (0..58).map(|_| random_id()).collect();
                let delivery = |_| {
                    let body = format!(r#"{{"id":"{}","type":"a.b","pad":"{pad}"}}"#, random_id());
                    let request =
                        signer.sign("https://example.com/", body, SystemTime::now()).unwrap();
                    verifier.verify_request(&request, SystemTime::now()).unwrap().to_delivery("")
                };
                (0..count).map(delivery).collect()
            }

            async fn open(place: &str) -> Inbox {
                match place.starts_with("postgres:") {
                    true => Inbox::postgres(place).await.unwrap(),
                    false => Inbox::sqlite(place).await.unwrap(),
                }
            }

            /// It sends the time at which each handler starts.
            fn worker(inbox: &Inbox) -> (Worker, mpsc::UnboundedReceiver<Instant>) {
                let (started, starts) = mpsc::unbounded_channel();
                let handler =
                    move |_| std::future::ready(Ok(started.send(Instant::now()).unwrap()));
                (inbox.worker(handler).concurrency(24).spawn(), starts)
            }

            /// The median microseconds from the call of `accept` to the handler's start.
            async fn latency(accepting: &Inbox, working: &Inbox, count: usize) -> f64 {
                let ((worker, mut starts), mut times) = (worker(working), Vec::new());
                for delivery in deliveries(count) {
                    // A fixed pause would fall into step with SQLite's look for other processes' commits.
                    let pause = 20 + u64::from_str_radix(&random_id()[1..5], 16).unwrap() % 50;
                    tokio::time::sleep(Duration::from_millis(pause)).await;
                    let called = Instant::now();
                    accepting.accept(delivery).await.unwrap();
                    times.push((starts.recv().await.unwrap() - called).as_secs_f64() * 1e6);
                }
                worker.shutdown().await;
                median(times)
            }

            pub(super) async fn round(place: &str) -> [f64; 4] {
                let (inbox, events) = (open(place).await, deliveries(EVENTS));
                let caller = async |share: &[Delivery]| {
                    for delivery in share {
                        inbox.accept(delivery.clone()).await.unwrap();
                    }
                };
                let started = Instant::now();
                join_all(events.chunks(EVENTS.div_ceil(CALLERS)).map(caller)).await;
                let accepting = EVENTS as f64 / started.elapsed().as_secs_f64();

                let (started, (worker, mut starts)) = (Instant::now(), worker(&inbox));
                for _ in 0..EVENTS {
                    starts.recv().await;
                }
                worker.shutdown().await;
                let working = EVENTS as f64 / started.elapsed().as_secs_f64();
                let other = open(place).await;
                [
                    accepting,
                    working,
                    latency(&inbox, &inbox, 60).await,
                    latency(&inbox, &other, 30).await,
                ]
            }
        }
    };
}

contender!(released, hookproof);
contender!(current, checkout);

#[tokio::main]
async fn main() {
    const FIGURES: [&str; 4] = [
        "accepted a second",
        "worked off a second",
        "µs from accept to the handler",
        "µs to a handler on other connections",
    ];
    let folder = tempfile::tempdir().unwrap();
    let chosen = std::env::args().nth(1);
    for database in ["PostgreSQL", "SQLite"] {
        if chosen.as_ref().is_some_and(|chosen| chosen != database) {
            continue;
        }
        let place = async || match database {
            "SQLite" => folder.path().join(random_id()).display().to_string(),
            _ => fresh_database().await,
        };
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            rounds.push((
                released::round(&place().await).await,
                current::round(&place().await).await,
            ));
        }
        for (at, figure) in FIGURES.iter().enumerate() {
            let (old, new): (Vec<_>, Vec<_>) =
                rounds.iter().map(|(old, new)| (old[at], new[at])).unzip();
            let ratio = median(old.iter().zip(&new).map(|(old, new)| new / old).collect());
            let (old, new) = (median(old), median(new));
            println!("{database}, {figure}: released {old:.0}, checkout {new:.0} = {ratio:.2}x");
        }
    }
}
