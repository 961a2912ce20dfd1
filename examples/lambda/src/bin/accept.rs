//! Stores each webhook in an inbox and answers at once. The function `work` runs it later.

use hookproof::Receiver;
use hookproof::inbox::Inbox;
use lambda_http::Error;
use webhook_functions::{database_url, verifier};

#[tokio::main]
async fn main() -> Result<(), Error> {
    lambda_http::tracing::init_default_subscriber();
    let inbox = Inbox::connect(&database_url()?).await?;
    let receiver = Receiver::builder(verifier()?).scope("files").verify_only();
    lambda_http::run(receiver.service(inbox.handler())).await
}
