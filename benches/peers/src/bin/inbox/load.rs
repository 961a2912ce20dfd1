//! Fills an inbox and works it off.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Instant, SystemTime};

use futures_util::future::join_all;
use hookproof::inbox::{Filter, Inbox};
use hookproof::{Receiver, Signer, Tenant, Verifier, senders};
use http_body_util::Full;
use tokio::sync::Notify;

pub(crate) const CALLERS: usize = 64;
pub(crate) const CONCURRENCY: usize = 24;
const SECRET: &str = "whsec_benchmark";

pub(crate) async fn sql(url: &str, statements: &str) {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(statements).await.unwrap();
}

/// Each call replaces the database of that name.
pub(crate) async fn fresh_database(name: &str) -> String {
    let server =
        std::env::var("HOOKPROOF_TEST_POSTGRES").expect("run this under tests/with-servers");
    sql(&server, &format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)")).await;
    sql(&server, &format!("CREATE DATABASE {name}")).await;
    format!("{}{name}?sslmode=disable", server.strip_suffix("postgres").unwrap())
}

/// Sends events of 1 KiB with random ids through a receiver, and returns the rate. `tenant_of` gives
/// each serial number its tenant.
pub(crate) async fn fill(
    inbox: &Inbox,
    serials: Range<usize>,
    event_type: &str,
    tenant_of: fn(usize) -> Option<usize>,
) -> f64 {
    let verifier = Verifier::new(senders::dosya(), SECRET).unwrap();
    let plain = Receiver::builder(verifier.clone()).scope("").verify_only();
    let per_tenant = Receiver::per_tenant(move |request| {
        std::future::ready(Ok(Some(Tenant::new(request.last_path_segment(), verifier.clone()))))
    })
    .scope("");
    let (per_tenant, signer) =
        (per_tenant.verify_only(), Signer::new(senders::dosya(), SECRET).unwrap());
    let pad: String = std::iter::repeat_with(fastrand::alphanumeric).take(950).collect();
    let (next, handler) = (AtomicUsize::new(serials.start), inbox.handler());
    let caller = async |_| {
        while let Some(serial) =
            Some(next.fetch_add(1, Relaxed)).filter(|serial| *serial < serials.end)
        {
            let (tenant, id) = (tenant_of(serial), fastrand::u128(..));
            let body = format!(r#"{{"id":"evt_{id:032x}","type":"{event_type}","pad":"{pad}"}}"#);
            let url = format!("https://example.com/{}", tenant.unwrap_or(0));
            let request = signer.sign(&url, body, SystemTime::now()).unwrap().map(Full::new);
            let receiver = if tenant.is_some() { &per_tenant } else { &plain };
            // A sender retries too, if a checkpoint stalls the server.
            while receiver.handle(request.clone(), handler.clone()).await.status() != 200 {
                eprintln!("a delivery was refused, and is sent again");
            }
        }
    };
    let started = Instant::now();
    join_all((0..CALLERS).map(caller)).await;
    serials.len() as f64 / started.elapsed().as_secs_f64()
}

/// Runs at least `events` with an empty handler, and returns the rate from the worker's start to the
/// end of its shutdown.
pub(crate) async fn work_off(
    inbox: &Inbox,
    events: usize,
    concurrency: usize,
    only: Filter,
) -> f64 {
    let (runs, enough) = (Arc::new(AtomicUsize::new(0)), Arc::new(Notify::new()));
    let (counter, signal, started) = (runs.clone(), enough.clone(), Instant::now());
    let handler = move |_| {
        if counter.fetch_add(1, Relaxed) + 1 == events {
            signal.notify_one();
        }
        std::future::ready(Ok(()))
    };
    let worker = inbox.worker(handler).concurrency(concurrency).only(only).spawn();
    enough.notified().await;
    worker.shutdown().await;
    runs.load(Relaxed) as f64 / started.elapsed().as_secs_f64()
}
