//! A worker's rate with a million events in the inbox, against its rate with few.

use std::time::Duration;

use hookproof::HandlerError;
use hookproof::inbox::{Filter, Inbox, Limit};

use crate::load::{CONCURRENCY, Database, fill, work_off};
use crate::{EVENTS, ROUNDS, report};

const MILLION: usize = 1_000_000;

/// What a worker is timed on.
#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    has_one_order_key: bool,
    tenant_of: fn(usize) -> Option<usize>,
    event_type: &'static str,
    /// How many events are timed, and how many wait in the small inbox.
    events: [usize; 2],
}

const PLAIN: Shape = Shape {
    name: "waiting",
    has_one_order_key: false,
    tenant_of: |_| None,
    event_type: "a.b",
    events: [EVENTS; 2],
};

impl Shape {
    async fn fill(self, database: &Database, events: usize) -> Inbox {
        let inbox =
            database.inbox().await.order_by(move |_| self.has_one_order_key.then(String::new));
        fill(&inbox, 0..events, self.event_type, self.tenant_of).await;
        inbox
    }

    /// Each round adds as many events to `large` as a new worker then takes from it.
    async fn compare(self, kind: &str, large: &Database) {
        let ([timed, waiting], mut rounds) = (self.events, Vec::new());
        let only = if self.event_type == "rare" {
            Filter::new().event_type("rare")
        } else {
            Filter::new()
        };
        large.settle().await;
        for _ in 0..ROUNDS {
            let (small, mut rates) = (Database::new(kind, "small").await, [0.0; 2]);
            for (at, (database, added)) in
                [(large, timed), (&small, waiting)].into_iter().enumerate()
            {
                let inbox = self.fill(database, added).await;
                rates[at] = work_off(&inbox, timed, CONCURRENCY, only.clone()).await;
            }
            rounds.push(rates);
        }
        report(&format!("{kind}, {}", self.name), ["1,000,000", "few"], &rounds);
    }
}

pub(crate) async fn with_a_million(kind: &str) {
    let large = Database::new(kind, "large").await;
    let inbox = PLAIN.fill(&large, MILLION).await;
    PLAIN.compare(kind, &large).await;
    Shape { name: "waiting of another type", event_type: "rare", ..PLAIN }
        .compare(kind, &large)
        .await;
    let postpone = async |_| Err(HandlerError::retry_after(Duration::from_secs(86_400)));
    inbox.worker(postpone).concurrency(500).run_until_idle().await.unwrap();
    Shape { name: "postponed", ..PLAIN }.compare(kind, &large).await;
    drop((inbox, large));

    let one_key = Shape {
        name: "waiting with one order key",
        has_one_order_key: true,
        events: [1000; 2],
        ..PLAIN
    };
    let tenants = |serial| Some(serial % 20_000);
    let tenants = Shape {
        name: "waiting for 20,000 tenants",
        tenant_of: tenants,
        events: [20_000, 40_000],
        ..PLAIN
    };
    for shape in [one_key, tenants] {
        let large = Database::new(kind, "large").await;
        shape.fill(&large, MILLION).await;
        shape.compare(kind, &large).await;
    }

    let large = Database::new(kind, "large").await;
    let inbox = PLAIN.fill(&large, MILLION).await;
    work_off(&inbox, MILLION, 500, Filter::new()).await;
    Shape { name: "finished", ..PLAIN }.compare(kind, &large).await;
}

/// The million are of one tenant or of many, and the events that are timed have none. A new worker
/// first reads the head of every queue, so the run is longer than the others.
pub(crate) async fn with_a_million_held(kind: &str) {
    let one = Shape { name: "of one tenant", tenant_of: |_| Some(0), ..PLAIN };
    let many =
        Shape { name: "of 20,000 tenants", tenant_of: |serial| Some(serial % 20_000), ..PLAIN };
    let others = |name| Shape { name, events: [4 * EVENTS; 2], ..PLAIN };
    for shape in [one, many] {
        let (large, held) = (Database::new(kind, "large").await, Filter::new().scope("tenants"));
        let inbox = shape.fill(&large, MILLION).await;
        inbox.pause(&held).await.unwrap();
        others("paused").compare(&format!("{kind}, {}", shape.name), &large).await;
        inbox.resume(&held).await.unwrap();
        inbox.set_limit(&held, Limit::new().per_second(10)).await.unwrap();
        others("limited").compare(&format!("{kind}, {}", shape.name), &large).await;
    }
}

/// A worker's filter must not slow the deliveries down, however much it has to read past.
pub(crate) async fn accepting_beside_a_filter() {
    let database = Database::new("SQLite", "large").await;
    let inbox = PLAIN.fill(&database, 500_000).await;
    for (name, only) in
        [("type", Filter::new().event_type("rare")), ("event id", Filter::new().event_id("rare"))]
    {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let worker = inbox.worker(async |_| Ok(())).only(only.clone()).spawn();
            let beside = fill(&inbox, 0..EVENTS, "a.b", |_| None).await;
            worker.shutdown().await;
            rounds.push([beside, fill(&inbox, 0..EVENTS, "a.b", |_| None).await]);
        }
        report(
            &format!("SQLite, accepting beside a worker for one {name}"),
            ["with", "without"],
            &rounds,
        );
    }
}
