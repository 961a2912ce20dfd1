//! Stores Elido's webhooks at `/hook`, answers at once, and works on them afterwards.
//!
//! `HOOKPROOF_SECRET=whsec_example cargo run --example inbox`, with `LISTEN` and `DATABASE` optional.

use std::env;
use std::error::Error;

use axum::Router;
use hookproof::events::elido::Event;
use hookproof::inbox::Inbox;
use hookproof::{Delivery, HandlerError, Receiver, Secret, Verifier, senders};
use tokio::net::TcpListener;
use tokio::signal;

/// It may take as long as it needs. An error is retried with backoff.
async fn work(delivery: Delivery) -> Result<(), HandlerError> {
    // A retry would parse no better, so this goes straight to the dead letters.
    let event: Event = delivery.json().map_err(HandlerError::permanent)?;
    println!("worked on {event:?}");
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    tracing_subscriber::fmt::init();
    let verifier = Verifier::new(senders::elido(), Secret::from_env("HOOKPROOF_SECRET")?)?;
    let inbox = Inbox::sqlite(env::var("DATABASE").unwrap_or("inbox.db".into())).await?;
    let worker = inbox.worker(work).concurrency(8).spawn();
    // The inbox deduplicates, so the receiver only verifies. A wrong secret loses nothing.
    let receiver = Receiver::builder(verifier).scope("links").keep_refused(&inbox).verify_only();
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
