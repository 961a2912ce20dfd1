//! How a worker learns of the events that another process accepts.

use std::time::Instant;

use hookproof::inbox::EntryState;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;

use crate::support::durable::{Runs, accept_all, reach};
use crate::support::places::{OTHER_SESSIONS, Place, address, server};
use crate::support::secs;

async fn events_start_soon_behind(pooler: String, direct: &Place) {
    let pooled = direct.via(&direct.with_hosts([pooler])).inbox().await;
    let _worker = Runs::default().worker(&pooled, async |_| Ok(())).spawn();
    let other = direct.inbox().await;
    sleep(secs(4)).await;

    // At the usual poll of every 5 s, each of these would wait for about 4 s.
    let mut time = secs(0);
    for count in 1..=5 {
        sleep(secs(1)).await;
        let started = Instant::now();
        accept_all(&other, [count.to_string()]).await;
        reach(&other, EntryState::Done, count).await;
        time += started.elapsed();
    }
    assert!(time < secs(8), "{time:?}");
}

async fn behind_a_pooler_events_start_soon_and_its_log_stays_quiet(direct: Place) {
    events_start_soon_behind(address("POOLER"), &direct).await;
    let log = std::fs::read_to_string(server("SERVERS") + "/pooler/log").unwrap();
    let database = direct.url.rsplit('/').next().unwrap();
    let warnings = log.lines().filter(|line| line.contains("WARNING") && line.contains(database));
    assert!(warnings.count() <= 1, "{log}");
}

#[tokio::test]
async fn behind_a_pooler_on_our_own_pool() {
    behind_a_pooler_events_start_soon_and_its_log_stays_quiet(Place::postgres().await).await;
}

#[cfg(feature = "sqlx-0_9")]
#[tokio::test]
async fn behind_a_pooler_on_an_sqlx_pool() {
    let place = Place::postgres().await.on_sqlx();
    behind_a_pooler_events_start_soon_and_its_log_stays_quiet(place).await;
}

#[tokio::test]
async fn behind_a_pooler_a_long_idle_poll_interval_still_lets_the_database_sleep() {
    let direct = Place::postgres().await;
    let pooled = direct.via(&direct.with_hosts([address("POOLER")])).inbox().await;
    let worker = Runs::default().worker(&pooled, async |_| Ok(()));
    let _worker = worker.idle_poll_interval(secs(3600)).spawn();
    let busy = format!(
        "{OTHER_SESSIONS} AND backend_type = 'client backend' AND query LIKE '%hookproof%'
        AND query_start > now() - interval '3 s'"
    );
    sleep(secs(8)).await;
    crate::support::eventually("quiet", async || direct.count(&busy).await == 0).await;
}

/// This proxy misspells each `LISTEN`, so that the server refuses it.
#[tokio::test]
async fn behind_a_proxy_that_refuses_listen() {
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy_address = proxy.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((client, _)) = proxy.accept().await {
            let server = TcpStream::connect(address("POSTGRES")).await.unwrap();
            let (mut from_client, mut to_client) = client.into_split();
            let (mut from_server, mut to_server) = server.into_split();
            tokio::spawn(async move { tokio::io::copy(&mut from_server, &mut to_client).await });
            tokio::spawn(async move {
                let mut bytes = [0; 8192];
                while let Ok(length @ 1..) = from_client.read(&mut bytes).await {
                    if let Some(at) = bytes[..length].windows(6).position(|word| word == b"LISTEN")
                    {
                        bytes[at] = b'X';
                    }
                    _ = to_server.write_all(&bytes[..length]).await;
                }
            });
        }
    });
    events_start_soon_behind(proxy_address, &Place::postgres().await).await;
}
