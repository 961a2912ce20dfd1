//! What the tests of the durable stores and the inbox share.

use std::sync::{Arc, Mutex};

use hookproof::dedup::DedupStore;
use hookproof::inbox::{Entry, EntryState, Filter, Inbox, WorkerBuilder};
use hookproof::testing::{Sample, TestSender};
use hookproof::{Delivery, HandlerError, Receiver, Tenant, senders};
use http_body_util::Full;
use tokio::sync::Semaphore;

use super::{event, eventually, signed, verifier};

pub(crate) fn delivery(id: &str) -> Delivery {
    TestSender::new(senders::dosya()).delivery(&Sample::json(serde_json::json!({ "id": id })))
}

/// A dosya delivery of `body`, as a per-tenant receiver makes it.
pub(crate) async fn of_tenant(tenant: &str, body: serde_json::Value) -> Delivery {
    let tenant = Tenant::new(tenant, verifier(senders::dosya()));
    let receiver =
        Receiver::per_tenant(move |_| std::future::ready(Ok(Some(tenant.clone())))).scope("");
    let (sent, received) = tokio::sync::oneshot::channel();
    let request = signed(senders::dosya(), body.to_string()).map(Full::new);
    receiver
        .verify_only()
        .handle(request, async |delivery| sent.send(delivery).or(Err("nobody waits".into())))
        .await;
    received.await.unwrap()
}

/// Orders by what comes before the first `-` of an event's id.
pub(crate) fn by_prefix(inbox: Inbox) -> Inbox {
    inbox.order_by(|delivery| Some(delivery.event_id()?.split_once('-')?.0.to_owned()))
}

pub(crate) fn dead_letters() -> Filter {
    Filter::new().state(EntryState::Dead)
}

pub(crate) async fn accept_all(inbox: &Inbox, ids: impl IntoIterator<Item = impl AsRef<str>>) {
    for id in ids {
        inbox.accept(delivery(id.as_ref())).await.unwrap();
    }
}

pub(crate) async fn found(inbox: &Inbox, filter: Filter) -> Vec<String> {
    let entries = inbox.find(&filter, 0, 1000).await.unwrap();
    entries.iter().map(|entry| entry.event_id().unwrap_or_default().to_owned()).collect()
}

/// Whether a receiver on `store` runs the event `id`.
pub(crate) async fn runs(store: impl DedupStore, id: &str) -> bool {
    let receiver = Receiver::builder(verifier(senders::dosya())).scope("").build(store);
    let response =
        receiver.handle(event(id).map(Full::new), async |_| Ok(http::Response::new("ran")));
    let response = response.await;
    assert_eq!(response.status(), 200);
    response.body() == "ran"
}

/// The deliveries that workers were given, in order.
#[derive(Clone, Default)]
pub(crate) struct Runs(Arc<Mutex<Vec<Delivery>>>);

impl Runs {
    pub(crate) fn worker<F: Future<Output = Result<(), HandlerError>> + Send + 'static>(
        &self,
        inbox: &Inbox,
        handler: impl Fn(Delivery) -> F + Send + Sync + 'static,
    ) -> WorkerBuilder {
        let runs = self.0.clone();
        inbox.worker(move |delivery| {
            runs.lock().unwrap().push(delivery.clone());
            handler(delivery)
        })
    }

    /// A worker whose every run waits for a permit.
    pub(crate) fn held_worker(&self, inbox: &Inbox, go: &Arc<Semaphore>) -> WorkerBuilder {
        let go = go.clone();
        self.worker(inbox, move |_| {
            let go = go.clone();
            async move {
                go.acquire().await?.forget();
                Ok(())
            }
        })
    }

    /// Runs all that is due with a handler that succeeds, one at a time, and returns their ids.
    pub(crate) async fn of_all_due(inbox: &Inbox) -> Vec<String> {
        run_all_for(inbox, "default").await
    }

    pub(crate) fn all(&self) -> Vec<Delivery> {
        self.0.lock().unwrap().clone()
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        self.all().iter().map(|run| run.event_id().unwrap_or_default().into()).collect()
    }
}

/// Waits until exactly `count` events are in `state`.
pub(crate) async fn reach(inbox: &Inbox, state: EntryState, count: usize) -> Vec<Entry> {
    let list =
        async || inbox.find(&hookproof::inbox::Filter::new().state(state), 0, 1000).await.unwrap();
    eventually(&format!("{count} {state:?}"), async || list().await.len() == count).await;
    list().await
}

/// Runs all that is due for `consumer` with a handler that succeeds, one at a time, and returns their ids.
pub(crate) async fn run_all_for(inbox: &Inbox, consumer: &str) -> Vec<String> {
    let runs = Runs::default();
    runs.worker(inbox, async |_| Ok(()))
        .consumer(consumer)
        .concurrency(1)
        .run_until_idle()
        .await
        .unwrap();
    runs.ids()
}

pub(crate) async fn accept_for(
    inbox: &Inbox,
    tenant: &str,
    ids: impl IntoIterator<Item = impl AsRef<str>>,
) {
    for id in ids {
        inbox.accept(delivery(id.as_ref()).for_tenant(tenant)).await.unwrap();
    }
}

/// The ids `PREFIX0` and so on.
pub(crate) fn serial_ids(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|serial| format!("{prefix}{serial}")).collect()
}

#[track_caller]
pub(crate) fn assert_refused<T: std::fmt::Debug>(
    result: Result<T, hookproof::inbox::StoreError>,
    cause: &str,
) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}
