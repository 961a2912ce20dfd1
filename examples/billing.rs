//! Bills many tenants' customers exactly once, keeps their newest plans, and sends receipts.
//!
//! `DATABASE_URL=postgres://… cargo run --example billing --features sqlx-0_9,metrics`, with `LISTEN`
//! optional. Each row of the table `endpoints` serves `/stripe/<tenant>` or `/dosya/<tenant>`.

use std::{env, error::Error, time::Duration};

use axum::{Router, routing::get};
use hookproof::events::dosya;
use hookproof::inbox::{Filter, Inbox, PostgresOptions};
use hookproof::{Delivery, HandlerError, Receiver, Routes, Scheme, Tenant, Verifier, senders};
use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::Value;
use sqlx::postgres::{PgPool, PgPoolOptions};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS endpoints (sender text, tenant text, secret text NOT NULL, PRIMARY KEY (sender, tenant));
    CREATE TABLE IF NOT EXISTS ledger (tenant text, customer text, cents bigint NOT NULL);
    CREATE TABLE IF NOT EXISTS plans (tenant text, id text, status text, PRIMARY KEY (tenant, id))";
const SET_PLAN: &str =
    "INSERT INTO plans VALUES ($1, $2, $3) ON CONFLICT (tenant, id) DO UPDATE SET status = $3";

fn subscription(delivery: &Delivery) -> Option<(String, u64)> {
    let event: Value = delivery.json().ok()?;
    let id = event["data"]["object"]["id"].as_str().filter(|id| id.starts_with("sub_"))?;
    Some((id.to_owned(), event["created"].as_u64()?))
}

fn routes(pool: PgPool, inbox: Inbox) -> Routes {
    let plans = pool.clone();
    let book = async move |delivery: Delivery, customer: Option<&str>, cents: i64| {
        let mut transaction = pool.begin().await?;
        let insert = sqlx::query("INSERT INTO ledger VALUES ($1, $2, $3)").bind(delivery.tenant());
        insert.bind(customer).bind(cents).execute(&mut *transaction).await?;
        inbox.finish_in(&mut transaction, &delivery).await?;
        Ok(transaction.commit().await?)
    };
    let charge = book.clone();
    Routes::new()
        .on(senders::stripe(), "invoice.paid", async move |event: Value, delivery| {
            let invoice = &event["data"]["object"];
            let cents = invoice["amount_paid"].as_i64().ok_or("the invoice has no amount")?;
            book(delivery, invoice["customer"].as_str(), cents).await
        })
        .on(senders::dosya(), "file.upload*", async move |event: dosya::Event, delivery| {
            let dosya::Data::FileUploaded(file) = event.data else { return Ok(()) };
            let cents = i64::try_from(file.size.div_ceil(1 << 20))?;
            charge(delivery, event.workspace_id.as_deref(), -cents).await
        })
        .on(senders::stripe(), "customer.subscription.*", async move |event: Value, delivery| {
            let plan = &event["data"]["object"];
            let set = sqlx::query(SET_PLAN).bind(delivery.tenant()).bind(plan["id"].as_str());
            Ok(set.bind(plan["status"].as_str()).execute(&plans).await.map(drop)?)
        })
}

async fn send_receipt(delivery: Delivery) -> Result<(), HandlerError> {
    println!("a receipt for {:?} would go out here", delivery.event_id());
    Ok(())
}

fn receiver(pool: PgPool, sender: fn() -> Scheme) -> Receiver {
    let lookup = move |pool: PgPool, tenant: String| async move {
        const FIND: &str = "SELECT secret FROM endpoints WHERE sender = $1 AND tenant = $2";
        let find = sqlx::query_scalar(FIND).bind(sender().name().to_owned()).bind(&tenant);
        let secret: Option<String> = find.fetch_optional(&pool).await?;
        let verifier = secret.map(|secret| Verifier::new(sender(), secret)).transpose()?;
        Ok(verifier.map(|verifier| Tenant::new(tenant, verifier)))
    };
    Receiver::per_tenant(move |request| lookup(pool.clone(), request.last_path_segment().into()))
        .scope("billing")
        .verify_only()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    tracing_subscriber::fmt::init();
    let metrics = PrometheusBuilder::new().install_recorder()?;
    // Each of the worker's 8 handlers holds a connection, and the inbox borrows up to 4 more.
    let pool = PgPoolOptions::new().max_connections(16).connect(&env::var("DATABASE_URL")?).await?;
    sqlx::raw_sql(SCHEMA).execute(&pool).await?;
    let inbox = Inbox::postgres(PostgresOptions::sqlx(pool.clone())).await?;
    let inbox = inbox.latest_by(subscription).keep_bodies(Duration::from_secs(7 * 24 * 3600));

    // When a receipt fails, the ledger neither waits nor runs again.
    inbox.add_consumer("receipts", &Filter::new().event_type("invoice.paid")).await?;
    let receipts = inbox.worker(send_receipt).consumer("receipts").spawn();
    let ledger = inbox.worker(routes(pool.clone(), inbox.clone()).handler()).spawn();

    let [stripe, dosya] = [senders::stripe, senders::dosya].map(|it| receiver(pool.clone(), it));
    let app = Router::new()
        .route("/stripe/{tenant}", stripe.post(inbox.handler()))
        .route("/dosya/{tenant}", dosya.post(inbox.handler()))
        // Keep these two from the public, or serve them on another port.
        .route("/metrics", get(async move || metrics.render()))
        .route("/ready", get(async move || inbox.health().await.map_err(HandlerError::new)));

    let listener = TcpListener::bind(env::var("LISTEN").unwrap_or("127.0.0.1:3000".into())).await?;
    let mut terminate = signal(SignalKind::terminate())?;
    println!("listening on http://{}", listener.local_addr()?);
    let stop = async move { _ = terminate.recv().await };
    axum::serve(listener, app).with_graceful_shutdown(stop).await?;
    let [ledger, receipts] =
        [ledger, receipts].map(|it| it.shutdown_within(Duration::from_secs(25)));
    tokio::join!(stripe.drain(), dosya.drain(), ledger, receipts);
    Ok(())
}
