//! Fills an inbox and works it off.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Instant, SystemTime};

use futures_util::future::join_all;
use hookproof::inbox::{Filter, Inbox, Worker};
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

/// A place for an inbox, in either database.
pub(crate) struct Database {
    url: String,
    _folder: tempfile::TempDir,
}

impl Database {
    pub(crate) async fn new(kind: &str, name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = match kind.starts_with("SQLite") {
            true => format!("sqlite:{}", folder.path().join(name).display()),
            false => fresh_database(name).await,
        };
        Self { url, _folder: folder }
    }

    pub(crate) async fn inbox(&self) -> Inbox {
        Inbox::connect(&self.url).await.unwrap()
    }

    /// Lets PostgreSQL catch up with the filling, as it would have over the hours that such a backlog takes.
    pub(crate) async fn settle(&self) {
        if self.url.starts_with("postgres:") {
            sql(&self.url, "VACUUM ANALYZE").await;
            sql(&self.url, "CHECKPOINT").await;
        }
    }
}

/// Sends events of 1 KiB with random ids through a receiver, and returns the rate. `tenant_of` gives
/// each serial number its tenant.
pub(crate) async fn fill(
    inbox: &Inbox,
    serials: Range<usize>,
    event_type: &str,
    tenant_of: fn(usize) -> Option<usize>,
) -> f64 {
    let plain = Receiver::builder(verifier()).scope("").verify_only();
    fill_through(&plain, inbox, serials, event_type, tenant_of).await
}

pub(crate) fn verifier() -> Verifier {
    Verifier::new(senders::dosya(), SECRET).unwrap()
}

/// The events that have no tenant go through `plain`.
pub(crate) async fn fill_through(
    plain: &Receiver,
    inbox: &Inbox,
    serials: Range<usize>,
    event_type: &str,
    tenant_of: fn(usize) -> Option<usize>,
) -> f64 {
    let verifier = verifier();
    let per_tenant = Receiver::per_tenant(move |request| {
        std::future::ready(Ok(Some(Tenant::new(request.last_path_segment(), verifier.clone()))))
    })
    .scope("tenants");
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
            let receiver = if tenant.is_some() { &per_tenant } else { plain };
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

/// Counts a worker's runs, and times them from its start to the end of its shutdown.
#[derive(Default)]
struct Tally {
    runs: AtomicUsize,
    enough: Notify,
}

impl Tally {
    fn add(&self, runs: usize, wanted: usize) {
        if self.runs.fetch_add(runs, Relaxed) + runs >= wanted {
            self.enough.notify_one();
        }
    }

    async fn rate(start: impl FnOnce(Arc<Self>) -> Worker) -> f64 {
        let (tally, started) = (Arc::new(Self::default()), Instant::now());
        let worker = start(tally.clone());
        tally.enough.notified().await;
        worker.shutdown().await;
        tally.runs.load(Relaxed) as f64 / started.elapsed().as_secs_f64()
    }
}

/// Runs at least `events` with an empty handler, and returns the rate.
pub(crate) async fn work_off(
    inbox: &Inbox,
    events: usize,
    concurrency: usize,
    only: Filter,
) -> f64 {
    Tally::rate(|tally| {
        let handler = move |_| {
            tally.add(1, events);
            std::future::ready(Ok(()))
        };
        inbox.worker(handler).concurrency(concurrency).only(only).spawn()
    })
    .await
}

/// The same in batches of 500.
pub(crate) async fn work_off_in_batches(inbox: &Inbox, events: usize) -> f64 {
    Tally::rate(|tally| {
        let handler = move |deliveries: Vec<_>| {
            tally.add(deliveries.len(), events);
            std::future::ready(deliveries.iter().map(|_| Ok(())).collect())
        };
        inbox.batch_worker(handler).batch_size(500).spawn()
    })
    .await
}
