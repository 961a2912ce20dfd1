//! The inbox beside the release's, on PostgreSQL and SQLite. It needs `tests/with-servers`.
//! An argument picks one part: `speed`, `bytes` or `migration`.

#[path = "../databases.rs"]
mod databases;

use std::time::{Duration, Instant};

use databases::{fresh_database, random_id, sql};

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
            use std::time::SystemTime;

            use futures_util::future::join_all;
            use tokio::sync::mpsc;
            use $hookproof::inbox::{Inbox, Worker};
            use $hookproof::{Delivery, Signer, Verifier, senders};

            use super::*;

            /// 1 KiB each, with random ids.
            pub(super) fn deliveries(count: usize) -> Vec<Delivery> {
                let verifier = Verifier::new(senders::dosya(), "whsec_a").unwrap();
                let signer = Signer::new(senders::dosya(), "whsec_a").unwrap();
                let pad: String = (0..57).map(|_| random_id()).collect();
                let delivery = |_| {
                    let body = format!(
                        r#"{{"id":"ev{}{}","type":"a.b","pad":"{pad}"}}"#,
                        random_id(),
                        random_id()
                    );
                    let request =
                        signer.sign("https://example.com/", body, SystemTime::now()).unwrap();
                    verifier.verify_request(&request, SystemTime::now()).unwrap().to_delivery("")
                };
                (0..count).map(delivery).collect()
            }

            pub(super) async fn open(place: &str) -> Inbox {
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

            /// Returns the rate.
            pub(super) async fn accept(inbox: &Inbox, count: usize) -> f64 {
                let caller = async |share: &[Delivery]| {
                    for delivery in share {
                        // A sender retries too, if a checkpoint stalls the server.
                        while inbox.accept(delivery.clone()).await.is_err() {
                            eprintln!("a delivery was refused, and is sent again");
                        }
                    }
                };
                let (events, started) = (deliveries(count), Instant::now());
                join_all(events.chunks(count.div_ceil(CALLERS)).map(caller)).await;
                count as f64 / started.elapsed().as_secs_f64()
            }

            /// Returns the rate.
            async fn work_off(inbox: &Inbox, count: usize) -> f64 {
                let (started, (worker, mut starts)) = (Instant::now(), worker(inbox));
                for _ in 0..count {
                    starts.recv().await;
                }
                worker.shutdown().await;
                count as f64 / started.elapsed().as_secs_f64()
            }

            pub(super) async fn bytes_per_finished_event(place: &str) -> f64 {
                let inbox = open(place).await;
                for _ in 0..200 {
                    accept(&inbox, 1000).await;
                    work_off(&inbox, 1000).await;
                }
                drop(inbox);
                bytes_on_disk(place).await / 200_000.0
            }

            pub(super) async fn round(place: &str) -> [f64; 4] {
                let inbox = open(place).await;
                let (accepting, working) =
                    (accept(&inbox, EVENTS).await, work_off(&inbox, EVENTS).await);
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

async fn bytes_on_disk(place: &str) -> f64 {
    const BYTES: &str = "SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class
        WHERE relname LIKE 'hookproof%' AND relkind = 'r'";
    if !place.starts_with("postgres:") {
        // A worker's last tasks may still hold the file, and closing it folds the log into it.
        tokio::time::sleep(Duration::from_secs(1)).await;
        return std::fs::metadata(place).unwrap().len() as f64;
    }
    sql(place, "VACUUM FULL").await;
    let (client, connection) = tokio_postgres::connect(place, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client.query_one(BYTES, &[]).await.unwrap().get(0)
}

async fn speed(database: &str, place: impl AsyncFn() -> String) {
    const FIGURES: [&str; 4] = [
        "accepted a second",
        "worked off a second",
        "µs from accept to the handler",
        "µs to a handler on other connections",
    ];
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push((released::round(&place().await).await, current::round(&place().await).await));
    }
    for (at, figure) in FIGURES.iter().enumerate() {
        let (old, new): (Vec<_>, Vec<_>) =
            rounds.iter().map(|(old, new)| (old[at], new[at])).unzip();
        let ratio = median(old.iter().zip(&new).map(|(old, new)| new / old).collect());
        let (old, new) = (median(old), median(new));
        println!("{database}, {figure}: released {old:.0}, checkout {new:.0} = {ratio:.2}x");
    }
}

/// Of the million events, 1,000 have found no route and all others still wait with their bodies.
async fn migration(database: &str, place: &str) {
    let old = released::open(place).await;
    released::accept(&old, 1000).await;
    old.worker(hookproof::Routes::new().handler()).run_until_idle().await.unwrap();
    for _ in 0..111 {
        released::accept(&old, 9000).await;
    }
    let started = Instant::now();
    let new = current::open(place).await;
    println!("{database}, migrating 1,000,000 events: {:.1?}", started.elapsed());
    let counts = new.counts().await.unwrap();
    assert_eq!((counts.pending(), counts.unrouted()), (999_000, 1000));

    // A replica of the release that still runs must acknowledge nothing, and a new one must not start.
    assert!(old.accept(released::deliveries(1).remove(0)).await.is_err());
    assert!(
        old.worker(async |_| Ok(())).run_until_idle().await.is_err() && old.health().await.is_err()
    );
    let url = if database == "SQLite" { format!("sqlite:{place}") } else { place.to_owned() };
    let refusal = hookproof::inbox::Inbox::connect(&url).await.unwrap_err();
    assert_eq!(refusal.kind(), hookproof::dedup::StoreErrorKind::NewerSchema);
}

#[tokio::main]
async fn main() {
    let folder = tempfile::tempdir().unwrap();
    let is_wanted = |part: &str| std::env::args().nth(1).is_none_or(|wanted| wanted == part);
    for database in ["PostgreSQL", "SQLite"] {
        let place = async || match database {
            "SQLite" => folder.path().join(random_id()).display().to_string(),
            _ => fresh_database().await,
        };
        if is_wanted("speed") {
            speed(database, &place).await;
        }
        if is_wanted("bytes") {
            let old = released::bytes_per_finished_event(&place().await).await;
            let new = current::bytes_per_finished_event(&place().await).await;
            println!(
                "{database}, bytes for a finished event: released {old:.0}, checkout {new:.0} = {:.2}x",
                new / old
            );
        }
        if is_wanted("migration") {
            migration(database, &place().await).await;
        }
    }
}
