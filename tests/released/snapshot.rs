//! All that the public API tells of an inbox. The program that writes the fixtures shares this file.

use std::time::{SystemTime, UNIX_EPOCH};

use hookproof::Delivery;
use hookproof::inbox::{EntryState, Filter, Inbox};
use serde_json::{Value, json};

pub(crate) async fn of_inbox(inbox: &Inbox) -> Vec<Value> {
    let mut entries = Vec::new();
    for state in [
        EntryState::Pending,
        EntryState::Running,
        EntryState::Done,
        EntryState::Unrouted,
        EntryState::Dead,
    ] {
        for entry in inbox.find(&Filter::new().state(state), 0, 1000).await.unwrap() {
            let history = entry.history().iter();
            let history = history.map(|run| json!([millis(run.started_at()), run.error()]));
            entries.push(json!({
                "id": entry.id(),
                "key": entry.key().as_str(),
                "state": format!("{:?}", entry.state()),
                "event": [entry.sender(), entry.scope()],
                "tenant": entry.tenant(),
                "event_id": entry.event_id(),
                "event_type": entry.event_type(),
                "attempts": entry.attempts(),
                "last_error": entry.last_error(),
                "received_at": millis(entry.received_at()),
                "due_at": entry.due_at().map(millis),
                "history": Vec::from_iter(history),
                "delivery": inbox.delivery(entry.id()).await.unwrap().as_ref().map(of_delivery),
            }));
        }
    }
    entries
}

pub(crate) fn of_delivery(delivery: &Delivery) -> Value {
    json!({
        "event": [delivery.sender(), delivery.scope()],
        "tenant": delivery.tenant(),
        "event_id": delivery.event_id(),
        "event_type": delivery.event_type(),
        "key": delivery.key().map(|key| key.as_str()),
        "item_key": delivery.item_key("item").as_str(),
        "retention": delivery.retention().as_secs(),
        "secret_index": delivery.secret_index(),
        "query": delivery.signed_query(),
        "content_type": delivery.unsigned_header("content-type"),
        "body": hex::encode(delivery.body()),
    })
}

fn millis(time: SystemTime) -> u128 {
    time.duration_since(UNIX_EPOCH).unwrap().as_millis()
}
