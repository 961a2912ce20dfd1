//! How closely five workers, each with connections of its own, keep to one rate.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hookproof::inbox::{Filter, Limit};

use crate::load::{Database, fill};

const MINUTE: Duration = Duration::from_secs(60);
const WINDOW: Duration = Duration::from_secs(10);

pub(crate) async fn over_a_minute(kind: &str, rate: usize) {
    let database = Database::new(kind, &format!("limit_{rate}")).await;
    let inbox = database.inbox().await;
    fill(&inbox, 0..70 * rate, "a.b", |serial| Some(serial % 100)).await;
    inbox.set_limit(&Filter::new(), Limit::new().per_second(rate as u32)).await.unwrap();
    let (inboxes, (started, starts)) =
        (join_all((0..5).map(|_| database.inbox())).await, mpsc::channel());
    let handler = move |_| std::future::ready(started.send(Instant::now()).map_err(Into::into));
    let workers = Vec::from_iter(inboxes.iter().map(|inbox| inbox.worker(handler.clone()).spawn()));
    let end = Instant::now() + MINUTE;
    tokio::time::sleep_until(end.into()).await;
    join_all(workers.into_iter().map(|worker| worker.shutdown())).await;

    let mut starts = Vec::from_iter(starts.try_iter().filter(|start| *start < end));
    starts.sort();
    let in_window = |at: usize| starts.partition_point(|start| *start <= starts[at] + WINDOW) - at;
    let most = (0..starts.len()).map(in_window).max().unwrap();
    let used = starts.len() as f64 / (60 * rate) as f64 * 100.0;
    println!("{kind}, {rate} a second: {used:.1}% used, and at most {most} in 10 s");
}
