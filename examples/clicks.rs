//! Takes Elido's batches of clicks at `/hook`, and writes up to 500 clicks to a warehouse in one insert.
//!
//! `HOOKPROOF_SECRET=whsec_example cargo run --example clicks`, with `LISTEN`, `DATABASE` and `WAREHOUSE`
//! optional. A second SQLite file stands in for the warehouse. Subscribe this endpoint only to clicks.

use std::env;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hookproof::events::elido::Event;
use hookproof::inbox::Inbox;
use hookproof::{Delivery, HandlerError, Receiver, Secret, Verifier, senders};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::signal;
use tokio::sync::Mutex;

const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS clicks (key TEXT PRIMARY KEY, click TEXT)";
/// A crash repeats the batches that were running, so a click that is there already is left alone.
const INSERT: &str =
    "INSERT OR IGNORE INTO clicks SELECT value ->> 0, value -> 1 FROM json_each(?1)";

#[derive(Deserialize, Serialize)]
struct Click {
    slug: String,
}

fn click(delivery: &Delivery) -> Result<Click, HandlerError> {
    let click = match delivery.item_index() {
        Some(_) => delivery.json(),
        // Elido can also send one click in an envelope of its own.
        None => delivery.json::<Event>().and_then(|event| event.data_as()),
    };
    // A retry would parse no better, so this one click becomes a dead letter.
    click.map_err(HandlerError::permanent)
}

async fn write(
    warehouse: Arc<Mutex<Connection>>,
    deliveries: Vec<Delivery>,
) -> Vec<Result<(), HandlerError>> {
    let clicks: Vec<_> = deliveries.iter().map(click).collect();
    let rows = deliveries.iter().zip(&clicks).filter_map(|(delivery, click)| {
        Some(serde_json::json!([delivery.key().map(|key| key.as_str()), click.as_ref().ok()?]))
    });
    let rows = serde_json::Value::from_iter(rows).to_string();
    let warehouse = warehouse.lock().await;
    let inserted = tokio::task::block_in_place(|| warehouse.execute(INSERT, [rows]));
    // If the insert has failed, each click that was in it is retried.
    let inserted = || inserted.as_ref().map(drop).map_err(|error| error.to_string().into());
    clicks.into_iter().map(|click| click.and_then(|_| inserted())).collect()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    tracing_subscriber::fmt::init();
    let warehouse = Connection::open(env::var("WAREHOUSE").unwrap_or("warehouse.db".into()))?;
    warehouse.execute(SCHEMA, [])?;
    let warehouse = Arc::new(Mutex::new(warehouse));

    let inbox =
        Inbox::sqlite(env::var("DATABASE").unwrap_or("clicks.db".into())).await?.split_batches();
    let worker = inbox.batch_worker(move |deliveries| write(warehouse.clone(), deliveries));
    let worker = worker.batch_size(500).max_wait(Duration::from_secs(2)).spawn();

    let verifier = Verifier::new(senders::elido(), Secret::from_env("HOOKPROOF_SECRET")?)?;
    let receiver = Receiver::builder(verifier).scope("clicks").verify_only();
    let app = Router::new().route("/hook", receiver.post(inbox.handler()));

    let listener = TcpListener::bind(env::var("LISTEN").unwrap_or("127.0.0.1:3000".into())).await?;
    println!("listening on http://{}", listener.local_addr()?);
    axum::serve(listener, app).with_graceful_shutdown(stop_signal()).await?;
    receiver.drain().await;
    worker.shutdown().await;
    Ok(())
}

/// Ctrl-C, or the SIGTERM that a service manager sends.
async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut term) = signal::unix::signal(signal::unix::SignalKind::terminate()) {
        return tokio::select! { _ = term.recv() => {}, _ = signal::ctrl_c() => {} };
    }
    _ = signal::ctrl_c().await;
}
