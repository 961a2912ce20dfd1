//! What the three functions share.

use std::env;

use hookproof::{Delivery, HandlerError, Secret, Verifier, senders};
use lambda_http::Error;

/// Verifies the sender that `HOOKPROOF_SENDER` names, or dosya.
pub fn verifier() -> Result<Verifier, Error> {
    let sender = env::var("HOOKPROOF_SENDER").unwrap_or("dosya".into());
    let scheme = senders::by_name(&sender).ok_or("HOOKPROOF_SENDER names no preset")?;
    let mut builder = Verifier::builder(scheme).secret(Secret::from_env("HOOKPROOF_SECRET")?);
    // A sender that signs the URL needs all of it, because gateways change the path and the query.
    if let Ok(url) = env::var("PUBLIC_URL") {
        builder = builder.public_url(url);
    }
    Ok(builder.build()?)
}

/// The URL of the PostgreSQL database.
pub fn database_url() -> Result<String, Error> {
    Ok(env::var("DATABASE_URL").or(Err("set DATABASE_URL to a postgres:// URL"))?)
}

/// Your work goes here. Await all of it, because a spawned task is frozen with the function.
pub async fn on_event(delivery: Delivery) -> Result<(), HandlerError> {
    println!("handled {:?}, {} bytes", delivery.event_id(), delivery.body().len());
    Ok(())
}
