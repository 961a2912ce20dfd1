//! Stores a delivery.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::backend::{Inserted, NewRow};
use super::stored::StoredDelivery;
use super::{Inbox, LOG_TARGET};
use crate::delivery::{Delivery, Key, Note};
use crate::handler::HandlerFuture;
use crate::storage::{StoreError, millis, transfer_time};

/// A longer trace context is not stored. W3C's `traceparent` and `tracestate` fit together.
const MAX_TRACE_CONTEXT: usize = 1024;

type Reader = Arc<dyn Fn(&Delivery) -> Option<String> + Send + Sync>;

/// What one handle adds to the deliveries that it accepts.
#[derive(Clone, Default)]
pub(super) struct AcceptSettings {
    keep_ms: i64,
    order_by: Option<Reader>,
    trace_context: Option<Reader>,
}

impl Inbox {
    /// Keeps the body of each event that this handle accepts for `time` after the event has finished,
    /// so that it can be [replayed](Self::replay). By default a body is dropped at once.
    ///
    /// The event's id is then kept for at least as long.
    #[must_use]
    pub fn keep_bodies(mut self, time: Duration) -> Self {
        self.settings.keep_ms = if time.is_zero() { 0 } else { millis(time) };
        self
    }

    /// Sets a function that gives an order key to each event that this handle accepts.
    ///
    /// Events with one key, from one sender, scope and tenant, run one at a time across all workers,
    /// in the order in which they were accepted. One that fails holds back the rest until it succeeds
    /// or is dead. `None` leaves an event unordered. So does a panic, which is logged.
    ///
    /// **Senders do not deliver in order**, so this is not the order in which things happened.
    ///
    /// ```
    /// # fn example(inbox: hookproof::inbox::Inbox) {
    /// let inbox = inbox.order_by(|delivery| {
    ///     let event: serde_json::Value = delivery.json().ok()?;
    ///     Some(event["data"]["object"]["customer"].as_str()?.to_owned())
    /// });
    /// # }
    /// ```
    #[must_use]
    pub fn order_by(
        mut self,
        order_key: impl Fn(&Delivery) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.settings.order_by = Some(Arc::new(order_key));
        self
    }

    /// Sets a function that names the current trace, such as by its W3C `traceparent`, or a request id.
    ///
    /// `accept` calls it inside the request's span, and stores up to 1,024 bytes with the event. Each
    /// attempt's span has that text as its field `trace_context`, and the handler can read it with
    /// [`Delivery::trace_context`] to link the two spans.
    #[must_use]
    pub fn trace_context(
        mut self,
        current: impl Fn() -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.settings.trace_context = Some(Arc::new(move |_| current()));
        self
    }

    /// A handler that [accepts](Self::accept) each delivery, for any adapter. Mount it behind a
    /// [verify-only](crate::ReceiverBuilder::verify_only) receiver.
    ///
    /// ```
    /// # fn mount(receiver: hookproof::Receiver, inbox: hookproof::inbox::Inbox) {
    /// let route: axum::routing::MethodRouter = axum::routing::post(inbox.handler()).layer(receiver.layer());
    /// let resource = actix_web::web::resource("/hook").wrap(receiver.middleware()).post(inbox.handler());
    /// let service = receiver.service(inbox.handler());
    /// # }
    /// ```
    pub fn handler(
        &self,
    ) -> impl Fn(Delivery) -> HandlerFuture + Clone + Send + Sync + 'static + use<> {
        let inbox = self.clone();
        move |delivery| {
            let inbox = inbox.clone();
            Box::pin(async move { Ok(inbox.accept(delivery).await?) })
        }
    }

    /// Stores `delivery`, unless its event is already waiting, running or finished. A dead one is
    /// revived, and keeps its stored body if the new one is not [all signed](Delivery::coverage). When this returns `Ok`, the event is on disk and a 2xx is safe.
    ///
    /// Call it behind a [verify-only](crate::ReceiverBuilder::verify_only) receiver, which then
    /// reports an event that was here already as a [duplicate](crate::OutcomeKind::Duplicate).
    ///
    /// # Errors
    /// The database refused, is overloaded, or did not answer within 2 s, plus 1 s for each 2 MiB of
    /// the body. Passed on with `?`, that is a 503.
    pub async fn accept(&self, delivery: Delivery) -> Result<(), StoreError> {
        self.backend.check_current()?;
        let AcceptSettings { keep_ms, order_by, trace_context } = &self.settings;
        let order_key = call("order_by", order_by, &delivery).map(|name| line_of(&delivery, &name));
        let trace_context = call("trace_context", trace_context, &delivery)
            .filter(|context| context.len() <= MAX_TRACE_CONTEXT);
        let has_id_in_key =
            delivery.key().zip(delivery.event_id()).is_some_and(|(key, id)| key.holds_id(&id));
        let insert = async {
            let (order_key, keep_ms) = (order_key.clone(), *keep_ms);
            let retry_key = delivery.0.keys().second().map(Key::to_string);
            let is_covered = delivery.coverage().is_whole();
            let delivery = StoredDelivery::of(&delivery, trace_context)?;
            let row = NewRow { delivery, order_key, keep_ms, has_id_in_key, retry_key };
            if self.idle_workers.start(&row).await? {
                return Ok(None);
            }
            if row.retry_key.is_some() || !is_covered {
                return Box::pin(self.insert_unless_copy(row, is_covered)).await.map(Some);
            }
            self.backend.insert(row).await.map(Some)
        };
        let (inserted, _) = self.gate.pass(transfer_time(delivery.body().len()), insert).await?;
        let is_new = inserted != Some(Inserted::Duplicate);
        delivery.0.notes.add(if is_new { Note::Stored } else { Note::Duplicate });
        match inserted {
            None => {}
            // The first copy's caller may have given up before it could wake anyone.
            Some(Inserted::Stored | Inserted::Duplicate) => self.backend.wake_workers(),
            #[cfg(feature = "postgres-no-provider")]
            Some(Inserted::Waiting) => {
                let backend = self.backend.clone();
                tokio::spawn(async move { super::lines::advance(&*backend, order_key).await });
            }
        }
        Ok(())
    }
}

/// Some senders never retry, so a panic must not keep the event from being stored.
fn call(name: &str, function: &Option<Reader>, delivery: &Delivery) -> Option<String> {
    let function = function.as_ref()?;
    catch_unwind(AssertUnwindSafe(|| function(delivery))).unwrap_or_else(|_| {
        let key = delivery.key().map(Key::as_str);
        tracing::error!(target: LOG_TARGET, key, "the `{name}` function panicked, so the event is stored without its result");
        None
    })
}

/// This is stored data. The hash keeps it short, and keeps a customer's id out of the table.
fn line_of(delivery: &Delivery, name: &str) -> String {
    let whole = delivery.0.custom_key(name);
    hex::encode(&crate::crypto::sha256(whole.as_str().as_bytes())[..16])
}
