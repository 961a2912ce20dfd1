//! What runs in a child process: an ordinary user of the crate, which notes each run in a journal.

use std::env;
use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use axum::routing::post;
use futures_util::future::join_all;
use hookproof::{Delivery, HandlerError, Receiver, dedup, senders};

use crate::support::places::Place;
use crate::support::{ms, secs, verifier};

/// `receiver`, which runs events itself; `inbox`, which stores them; `worker`; `inbox,worker`;
/// `evidence,worker`, which also encrypts and keeps refused requests; `batches`, a batch worker; `consumers`, a worker for each consumer; or `committer`, a worker that
/// finishes each event in the transaction of its work.
pub(crate) const ROLE: &str = "NODE_ROLE";
pub(crate) const URL: &str = "NODE_URL";
pub(crate) const JOURNAL: &str = "NODE_JOURNAL";
pub(crate) const LEASE_SECONDS: &str = "NODE_LEASE_SECONDS";
pub(crate) const CONCURRENCY: usize = 16;

/// One write to the end of the file, so that lines do not mix and a kill loses none.
pub(crate) fn note(what: &str, id: &str) {
    static FILE: LazyLock<File> =
        LazyLock::new(|| File::options().append(true).open(env::var(JOURNAL).unwrap()).unwrap());
    let (process, micros) = (std::process::id(), UNIX_EPOCH.elapsed().unwrap().as_micros());
    (&*FILE).write_all(format!("{what} {process} {micros} {id}\n").as_bytes()).unwrap();
}

async fn work(delivery: Delivery) -> Result<(), HandlerError> {
    let mut id = delivery.event_id().unwrap().into_owned();
    if let Some(name) = delivery.consumer().filter(|name| *name != "default") {
        id = format!("{id}@{name}");
    }
    note("start", &id);
    if !id.starts_with("quick") {
        tokio::time::sleep(ms(if id.starts_with("slow") { 200 } else { 2 })).await;
    }
    if id == "poison" {
        std::process::exit(70);
    }
    note("end", &id);
    Ok(())
}

/// The order key of an id such as `line7-…`.
pub(crate) fn line_of(id: &str) -> Option<String> {
    Some(id.strip_prefix("line")?.split_once('-')?.0.to_owned())
}

/// Prints its address once it is ready, and ends with its parent.
pub(crate) async fn run(role: &str) {
    std::thread::spawn(|| {
        _ = std::io::stdin().read_line(&mut String::new());
        std::process::exit(0);
    });
    let place = Place::at(env::var(URL).unwrap());
    let lease = secs(env::var(LEASE_SECONDS).unwrap().parse().unwrap());
    let mut builder = Receiver::builder(verifier(senders::dosya())).scope("").lease(lease);
    let hook = if role == "receiver" {
        let url = &place.url;
        let receiver = match url.split_once([':', '+']) {
            #[cfg(feature = "redis")]
            Some(("redis", _)) => builder.build(dedup::RedisStore::connect(url).await.unwrap()),
            #[cfg(feature = "postgres")]
            Some(("postgres", _)) => {
                builder.build(dedup::PostgresStore::connect(url).await.unwrap())
            }
            _ => builder.build(dedup::SqliteStore::open(url).await.unwrap()),
        };
        post(work).layer(receiver.layer())
    } else {
        let mut inbox = place.inbox().await.order_by(|delivery| line_of(&delivery.event_id()?));
        if role.starts_with("evidence") {
            inbox = inbox.encrypt_with(crate::support::evidence::keyring("a"));
            builder = builder.keep_refused(&inbox);
        }
        if role.ends_with("worker") {
            inbox.worker(work).concurrency(CONCURRENCY).lease(lease).spawn();
        }
        if role == "batches" {
            let each = |deliveries: Vec<_>| join_all(deliveries.into_iter().map(work));
            inbox.batch_worker(each).batch_size(CONCURRENCY / 4).lease(lease).spawn();
        }
        for (name, _) in
            if role == "consumers" { inbox.consumers().await.unwrap() } else { Vec::new() }
        {
            inbox.worker(work).consumer(&name).concurrency(CONCURRENCY).lease(lease).spawn();
        }
        #[cfg(feature = "sqlx-0_9")]
        if role == "committer" {
            crate::exactly_once::start_worker(&place, lease).await;
        }
        let own = inbox.clone();
        let health = async move || own.health().await.map_err(HandlerError::new);
        post(inbox.handler()).layer(builder.verify_only().layer()).put(health)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("http://{}/hook", listener.local_addr().unwrap());
    axum::serve(listener, axum::Router::new().route("/hook", hook)).await.unwrap();
}
