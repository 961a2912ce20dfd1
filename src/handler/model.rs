//! Batching, retries and shedding together, on a paused clock, so that a seed always plays the same.
//!
//! The real engine and the real [`Claims`] run against a server that is only a map. It is slow, has
//! outages, loses answers, and refuses one key.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::{BoxFuture, join_all};
use tokio::time::{Instant, sleep, sleep_until};

use super::{ClaimError, Claims, DEFAULT_LEASE, Settlement, run_leased};
use crate::base::lock;
use crate::dedup::{Claim, DedupStore};
use crate::delivery::Key;
use crate::storage::postgres::{
    Cause, Driver, Engine, Failure, Form, Lane, Row, Session, Statement, Value,
};
use crate::storage::{Owner, StoreError, StoreFuture};

const CONNECTIONS: usize = 3;
const ROUND_TRIP: Duration = Duration::from_millis(40);
/// An event takes two writes, so the server can finish 100 a second.
const WRITE_TIME: Duration = Duration::from_millis(5);
const CAPACITY: u64 = 100;
const SECONDS: u64 = 12;
const REFUSED_ID: u64 = 7;

struct Server {
    rng: Rng,
    /// Each key's holder, or `Null` once it is finished, and when that ends.
    rows: BTreeMap<Value, (Value, Instant)>,
    busy_until: Instant,
    outage: std::ops::Range<Instant>,
    loses_answers: bool,
    keys_in_use: BTreeSet<Value>,
    sessions: usize,
    statements: usize,
    writes: usize,
}

#[derive(Clone)]
struct FakeDriver(Arc<Mutex<Server>>);

struct FakeSession(FakeDriver);

fn key(id: u64) -> Key {
    Key::custom(id.to_string())
}

fn failure(cause: Cause) -> Failure {
    Failure::new(cause, StoreError::new("the server failed"))
}

impl Server {
    fn write(&mut self, sql: &str, calls: &[(Value, Value)]) -> Result<Vec<Row>, Failure> {
        let now = Instant::now();
        if self.outage.contains(&now) {
            return Err(failure(Cause::LostConnection));
        }
        if calls.iter().any(|call| call.0 == key(REFUSED_ID).as_str().into()) {
            return Err(failure(Cause::Row));
        }
        let write = |(key, owner): &(Value, Value)| {
            let row = self.rows.entry(key.clone()).or_insert((owner.clone(), now));
            match sql {
                "claim" if row.1 <= now || row.0 == *owner => {
                    *row = (owner.clone(), now + DEFAULT_LEASE)
                }
                "complete" => *row = (Value::Null, now + Duration::from_secs(3600)),
                "release" if row.0 == *owner => row.1 = now,
                _ => {}
            }
            Row::new(vec![key.clone(), row.0.clone()])
        };
        let rows = calls.iter().map(write).collect();
        let is_lost = self.loses_answers && self.rng.u8(..10) == 0;
        if is_lost { Err(failure(Cause::LostConnection)) } else { Ok(rows) }
    }
}

impl Driver for FakeDriver {
    fn session(&self) -> StoreFuture<'_, Box<dyn Session>> {
        let mut server = lock(&self.0);
        if server.outage.contains(&Instant::now()) {
            return Box::pin(async { Err(StoreError::new("the server refused the login")) });
        }
        server.sessions += 1;
        assert!(server.sessions <= CONNECTIONS);
        Box::pin(std::future::ready(Ok(Box::new(FakeSession(self.clone())) as _)))
    }
}

impl Drop for FakeSession {
    fn drop(&mut self) {
        lock(&self.0.0).sessions -= 1;
    }
}

impl Session for FakeSession {
    fn run<'a>(
        &'a mut self,
        sql: &'a str,
        values: &'a [Value],
    ) -> BoxFuture<'a, Result<Vec<Row>, Failure>> {
        let calls: Vec<_> = match values.to_vec().as_slice() {
            [Value::Array(keys), Value::Array(owners)] => {
                keys.iter().cloned().zip(owners.clone()).collect()
            }
            lone => vec![(lone[0].clone(), lone[1].clone())],
        };
        let mut server = lock(&self.0.0);
        assert!(
            calls.is_sorted() && calls.iter().all(|call| server.keys_in_use.insert(call.0.clone()))
        );
        (server.statements, server.writes) = (server.statements + 1, server.writes + calls.len());
        let is_refused = calls.iter().any(|call| call.0 == key(REFUSED_ID).as_str().into());
        let work = if is_refused { Duration::ZERO } else { WRITE_TIME * calls.len() as u32 };
        server.busy_until = server.busy_until.max(Instant::now()) + work;
        let (answered, server) = (server.busy_until + ROUND_TRIP, self.0.0.clone());
        Box::pin(async move {
            sleep_until(answered).await;
            let mut server = lock(&server);
            calls.iter().for_each(|call| _ = server.keys_in_use.remove(&call.0));
            server.write(sql, &calls)
        })
    }
}

struct Store(Arc<Engine>);

impl Store {
    async fn call(&self, sql: &str, key: &Key, owner: Owner) -> Result<Option<String>, StoreError> {
        let (lane, form) = if sql == "claim" {
            (Lane::Normal, Form::BatchedOncePerKey)
        } else {
            (Lane::Urgent, Form::Batched)
        };
        let statement = Arc::new(Statement { sql: sql.into(), lane, form });
        let rows =
            self.0.call(statement, vec![key.as_str().into(), owner.to_string().into()]).await;
        rows?.remove(0).get()
    }
}

impl DedupStore for Store {
    async fn claim(&self, key: &Key, owner: Owner, lease: Duration) -> Result<Claim, StoreError> {
        Ok(match self.call("claim", key, owner).await? {
            Some(holder) if holder == owner.to_string() => Claim::Acquired,
            Some(_) => Claim::Busy(lease),
            None => Claim::Done,
        })
    }

    async fn complete(&self, key: &Key, _: Duration) -> Result<(), StoreError> {
        self.call("complete", key, Owner::unique()).await.map(drop)
    }

    async fn release(&self, key: &Key, owner: Owner) -> Result<(), StoreError> {
        self.call("release", key, owner).await.map(drop)
    }
}

/// Returns whether the sender is told that the event is finished.
async fn deliver(
    claims: &Claims,
    finished: &Mutex<BTreeSet<u64>>,
    id: u64,
    succeeds: bool,
) -> bool {
    let (key, started) = (key(id), Instant::now());
    let is_finished = match claims
        .claim(super::Subject::Key(key.clone().into()), Duration::from_secs(3600))
        .await
    {
        Ok(claimed) => {
            let work = async { assert!(!succeeds || lock(finished).insert(id), "{id} ran again") };
            run_leased(&claimed, work, |()| (Some(Settlement::of(succeeds)), succeeds)).await
        }
        Err(error) => matches!(error, ClaimError::Done),
    };
    assert!(started.elapsed() < Duration::from_secs(3));
    assert!(!is_finished || lock(finished).contains(&id), "{id} was lost");
    is_finished
}

#[tokio::test(start_paused = true)]
async fn overload_and_outages_lose_nothing_repeat_nothing_and_waste_little() {
    for seed in 0..24 {
        let (mut rng, start, has_faults) = (Rng::with_seed(seed), Instant::now(), seed % 2 == 1);
        let rate = [CAPACITY / 2, CAPACITY * 2, CAPACITY * 6][seed as usize % 3];
        let outage = start + Duration::from_millis(rng.u64(1000..6000));
        let outage_time = Duration::from_millis(if has_faults { rng.u64(..8000) } else { 0 });
        let server = Arc::new(Mutex::new(Server {
            rng: rng.fork(),
            rows: BTreeMap::new(),
            busy_until: start,
            outage: outage..outage + outage_time,
            loses_answers: has_faults,
            keys_in_use: BTreeSet::new(),
            sessions: 0,
            statements: 0,
            writes: 0,
        }));
        let claims = Claims::new(
            Store(Engine::new(Arc::new(FakeDriver(server.clone())), CONNECTIONS)),
            DEFAULT_LEASE,
        );
        let (finished, events) = (Mutex::default(), rate * SECONDS);

        // With faults, some handlers fail, and some deliveries are copies of recent ones.
        let attempts = (0..events).map(|serial| {
            let is_copy = has_faults && rng.u8(..4) == 0;
            let id = if is_copy { serial.saturating_sub(rng.u64(..20)) } else { serial };
            let (succeeds, claims, finished) = (!has_faults || rng.u8(..8) > 0, &claims, &finished);
            async move {
                sleep(Duration::from_millis(serial * 1000 / rate)).await;
                deliver(claims, finished, id, succeeds).await
            }
        });
        let served = join_all(attempts).await.into_iter().filter(|served| *served).count() as u64;
        if !has_faults {
            let server = lock(&server);
            let possible = if rate < CAPACITY {
                events - 1
            } else {
                start.elapsed().as_millis() as u64 * CAPACITY / 1000 * 9 / 10
            };
            assert!(served >= possible, "seed {seed}: {served} of {possible}");
            assert!(
                rate < CAPACITY || server.writes > server.statements * 4,
                "seed {seed}: batches are small"
            );
        }

        // After the leases, a retry of each event finishes it, and runs none a second time.
        claims.drain().await;
        sleep(DEFAULT_LEASE).await;
        lock(&server).loses_answers = false;
        for id in 0..events {
            assert_eq!(
                deliver(&claims, &finished, id, true).await,
                id != REFUSED_ID,
                "seed {seed}"
            );
        }
    }
}
