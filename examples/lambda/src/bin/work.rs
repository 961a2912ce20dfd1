//! Runs the inbox's due events each time that a schedule invokes it.

use std::time::{Duration, SystemTime};

use hookproof::inbox::Inbox;
use lambda_http::{Error, LambdaEvent, lambda_runtime, service_fn};
use serde_json::{Value, json};
use webhook_functions::{database_url, on_event};

async fn work(inbox: &Inbox, invocation: LambdaEvent<Value>) -> Result<Value, Error> {
    let time_left = invocation.context.deadline().duration_since(SystemTime::now())?;
    let limit = time_left.saturating_sub(Duration::from_secs(1));
    let worker = inbox.worker(on_event).handler_timeout(limit / 2);
    Ok(json!({ "idle": worker.run_until_idle_within(limit).await? }))
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    lambda_http::tracing::init_default_subscriber();
    let inbox = Inbox::connect(&database_url()?).await?;
    lambda_runtime::run(service_fn(|invocation| work(&inbox, invocation))).await
}
