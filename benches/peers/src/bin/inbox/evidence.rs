//! What encryption costs, and what a flood of badly signed requests costs the genuine ones.

use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use futures_util::future::join_all;
use hookproof::inbox::{Filter, Inbox, Keyring};
use hookproof::{Receiver, Signer, senders};
use http::Request;
use http_body_util::Full;

use crate::load::{CONCURRENCY, Database, fill, fill_through, verifier, work_off};
use crate::{EVENTS, report};

/// The differences are small beside the noise, so these need many rounds.
const ROUNDS: usize = 31;
const FLOOD_PER_SECOND: u32 = 10_000;
const FLOOD_STEP: u32 = 50;

pub(crate) async fn cost_of_encryption(kind: &str) {
    let (mut accepting, mut working) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let mut rates = [[0.0; 2]; 2];
        for side in [round % 2, 1 - round % 2] {
            let database = Database::new(kind, "encryption").await;
            let mut inbox = database.inbox().await;
            if side == 0 {
                inbox = inbox.encrypt_with(Keyring::new("5f0c9b7d".repeat(8)).unwrap());
                inbox.retire_old_keys().await.unwrap();
            }
            rates[0][side] = fill(&inbox, 0..EVENTS, "a.b", |_| None).await;
            rates[1][side] = work_off(&inbox, EVENTS, CONCURRENCY, Filter::new()).await;
        }
        accepting.push(rates[0]);
        working.push(rates[1]);
    }
    report(&format!("{kind}, accepting"), ["encrypted", "clear"], &accepting);
    report(&format!("{kind}, working off"), ["encrypted", "clear"], &working);
}

fn forgery() -> Request<Full<Bytes>> {
    let body: String = std::iter::repeat_with(fastrand::alphanumeric).take(1024).collect();
    let stranger = Signer::new(senders::dosya(), "whsec_stranger").unwrap();
    stranger.sign("https://example.com/0", body, SystemTime::now()).unwrap().map(Full::new)
}

fn receiver(inbox: &Inbox, keeps: bool) -> Receiver {
    let builder = Receiver::builder(verifier()).scope("");
    if keeps { builder.keep_refused(inbox) } else { builder }.verify_only()
}

async fn refuse(receiver: &Receiver, request: &Request<Full<Bytes>>, count: u32) {
    let send = |_| receiver.handle(request.clone(), async |_| Ok(()));
    assert!(join_all((0..count).map(send)).await.iter().all(|answer| answer.status() == 401));
}

/// The rate of genuine deliveries to an endpoint that has long been flooded, or that is not.
async fn genuine_rate(kind: &str, keeps: bool, is_flooded: bool) -> f64 {
    let database = Database::new(kind, "flood").await;
    let inbox = database.inbox().await;
    let (receiver, request) = (receiver(&inbox, keeps), forgery());
    // This moves the recovery that follows a start to before the timing.
    receiver.replace_verifier(verifier()).unwrap();
    // This fills the kept requests' room, and uses up what may be written at once.
    for _ in 0..if is_flooded { 3 } else { 0 } {
        refuse(&receiver, &request, 4000).await;
        _ = receiver.recover().await;
    }
    database.settle().await;
    let flooded = receiver.clone();
    let flood = is_flooded.then(|| {
        tokio::spawn(async move {
            let mut steps =
                tokio::time::interval(Duration::from_secs(1) * FLOOD_STEP / FLOOD_PER_SECOND);
            loop {
                steps.tick().await;
                refuse(&flooded, &request, FLOOD_STEP).await;
            }
        })
    });
    let rate = fill_through(&receiver, &inbox, 0..3 * EVENTS, "a.b", |_| None).await;
    if let Some(flood) = flood {
        flood.abort();
        assert!(flood.await.unwrap_err().is_cancelled());
    }
    receiver.drain().await;
    rate
}

pub(crate) async fn beside_a_flood(kind: &str) {
    let (mut against_quiet, mut against_forgetting) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS / 2 {
        let mut rates = [0.0; 3];
        for case in [0, 1, 2].map(|case| (case + round) % 3) {
            rates[case] = genuine_rate(kind, case != 2, case != 1).await;
        }
        against_quiet.push([rates[0], rates[1]]);
        against_forgetting.push([rates[0], rates[2]]);
    }
    report(&format!("{kind}, beside a flood"), ["keeping it", "with no flood"], &against_quiet);
    report(
        &format!("{kind}, beside a flood"),
        ["keeping it", "not keeping it"],
        &against_forgetting,
    );
}

pub(crate) async fn a_million_forgeries(kind: &str) {
    let database = Database::new(kind, "flood").await;
    let inbox = database.inbox().await;
    let (receiver, request, started) = (receiver(&inbox, true), forgery(), Instant::now());
    for _ in 0..1000 {
        refuse(&receiver, &request, 1000).await;
    }
    let elapsed = started.elapsed();
    receiver.drain().await;
    let count = inbox.refused_counts(&Filter::new()).await.unwrap().remove(0);
    let (kept, bytes, dropped) = (count.kept(), count.bytes(), count.dropped());
    println!(
        "{kind}, a million forgeries in {elapsed:.1?}: {kept} kept in {bytes} bytes, {dropped} dropped"
    );
}
