//! Routes in a worker, hooks, spans, and what a receiver reports of an inbox.

use std::sync::{Arc, Mutex};

use hookproof::inbox::{AttemptOutcome, EntryState, Filter};
use hookproof::{Delivery, HandlerError, OutcomeKind, Routes, senders};
use http_body_util::Full;
use serde_json::{Value, json};

use crate::support::durable::{Runs, accept_all, found, of_tenant, reach};
use crate::support::endpoint::builder;
use crate::support::places::{Place, fresh_name};
use crate::support::*;

#[derive(Clone, Default)]
struct Told(Arc<Mutex<Vec<String>>>);

impl Told {
    fn hook(&self) -> impl Fn(&AttemptOutcome) + Send + Sync + use<> {
        let told = self.0.clone();
        move |outcome| {
            let id = outcome.delivery().unwrap().event_id().unwrap();
            told.lock().unwrap().push(format!("{id} {}", outcome.kind()));
            panic!("which must do no harm");
        }
    }

    fn all(&self) -> Vec<String> {
        let mut all = self.0.lock().unwrap().clone();
        all.sort();
        all
    }
}

pub(crate) async fn hooks_hear_of_each_attempt_and_each_dead_letter(place: Place) {
    let (inbox, outcomes, dead) = (place.inbox().await, Told::default(), Told::default());
    accept_all(&inbox, ["killer"]).await;
    place.set_jobs("%", "state = 'running', attempts = 5, lapses = 4, alone = true, owner = event, held_until = due_at")
        .await;
    accept_all(&inbox, ["bad", "erased", "flaky", "good", "later"]).await;
    let eraser = inbox.clone();
    let work = move |delivery: Delivery| {
        let inbox = eraser.clone();
        async move {
            match &*delivery.event_id().unwrap() {
                "bad" => Err(HandlerError::permanent("no")),
                "erased" => Ok(inbox.erase(&Filter::new().event_id("erased")).await.map(drop)?),
                "flaky" => Err("no".into()),
                "later" => Err(HandlerError::retry_after(secs(3600))),
                _ => Ok(()),
            }
        }
    };
    let worker = inbox.worker(work).backoff(secs(3600), secs(3600));
    worker.on_outcome(outcomes.hook()).on_dead_letter(dead.hook()).run_until_idle().await.unwrap();
    assert_eq!(
        outcomes.all(),
        [
            "bad dead",
            "erased discarded",
            "flaky failed",
            "good handled",
            "killer dead",
            "later postponed"
        ]
    );
    assert_eq!(dead.all(), ["bad dead", "killer dead"]);
}

pub(crate) async fn an_unrouted_event_can_be_replayed_and_a_misfit_requeued(place: Place) {
    #[derive(serde::Deserialize)]
    struct Strict {
        _amount: u64,
    }
    let (inbox, told) = (place.inbox().await, Told::default());
    for id in ["misfit", "unknown"] {
        inbox.accept(of_tenant("acme", json!({ "id": id, "type": id })).await).await.unwrap();
    }
    let run = async |routes: Routes| {
        inbox.worker(routes.handler()).on_outcome(told.hook()).run_until_idle().await.unwrap()
    };
    run(Routes::new().on(senders::dosya(), "misfit", async |_: Strict, _| Ok(()))).await;
    assert_eq!(told.all(), ["misfit dead", "unknown unrouted"]);
    assert!(reach(&inbox, EntryState::Dead, 1).await[0].last_error().unwrap().contains("_amount"));

    assert_eq!(inbox.replay(&Filter::new().replayable()).await.unwrap(), 2);
    run(Routes::new()
        .on(senders::dosya(), "misfit", async |_: Value, _| Ok(()))
        .fallback(async |_| Ok(())))
    .await;
    assert_eq!(found(&inbox, Filter::new().state(EntryState::Done)).await, ["misfit", "unknown"]);
    assert_eq!(
        inbox.replay(&Filter::new().replayable()).await.unwrap(),
        0,
        "the fallback has discarded it"
    );
}

pub(crate) async fn a_duplicate_is_reported_as_one(place: Place) {
    let (inbox, kinds) = (place.inbox().await, Arc::new(Mutex::new(Vec::new())));
    let told = kinds.clone();
    let receiver = builder()
        .on_outcome(move |outcome| told.lock().unwrap().push(outcome.kind()))
        .verify_only();
    let send = |id| receiver.handle(event(id).map(Full::new), inbox.handler());
    let responses = futures_util::future::join_all(["e1", "e1", "e1"].map(send)).await;
    assert!(responses.iter().all(|response| response.status() == 200));
    let count = |kind| kinds.lock().unwrap().iter().filter(|told| **told == kind).count();
    assert_eq!([OutcomeKind::Handled, OutcomeKind::Duplicate].map(count), [1, 2]);
}

pub(crate) async fn an_attempts_span_names_the_requests_trace(place: Place) {
    logs::capture();
    let (trace, runs) = (fresh_name(), Runs::default());
    let current = trace.clone();
    accept_all(&place.inbox().await.trace_context(move || Some(current.clone())), ["e1"]).await;
    runs.worker(&place.inbox().await, async |_| Ok(())).run_until_idle().await.unwrap();
    assert_eq!(runs.all()[0].trace_context(), Some(&*trace));
    assert!(logs::lines_with(&trace).iter().any(|line| line.contains("the event is finished")));
}
