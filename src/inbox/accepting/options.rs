//! What a handle adds to the events that it accepts.

use std::sync::Arc;
use std::time::Duration;

use crate::delivery::Delivery;
use crate::inbox::handle::Inbox;
use crate::storage::millis;

impl Inbox {
    /// Sets how long an event's body is kept after the event has finished, so that the event can be
    /// [replayed](Self::replay).
    ///
    /// By default the body is dropped as soon as the event finishes. The setting applies to the
    /// events that this `Inbox` value accepts. Each event's id is kept for at least as long as its
    /// body.
    #[must_use]
    pub fn keep_bodies(mut self, time: Duration) -> Self {
        self.settings.keep_ms = if time.is_zero() { 0 } else { millis(time) };
        self
    }

    /// Sets a function that gives an order key, such as a customer's id, to each event that this
    /// `Inbox` value accepts.
    ///
    /// Events with the same order key, sender, scope and tenant run one at a time across all
    /// workers, in the order in which they were accepted. An event that fails holds back the later
    /// events until it succeeds or becomes a dead letter. If the function returns `None` or panics,
    /// the event is unordered. A panic is logged.
    ///
    /// **Senders do not deliver in order**, so this is not the order in which things happened.
    ///
    /// # Examples
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
    /// # let inbox = hookproof::inbox::Inbox::sqlite(":memory:").await?;
    /// let inbox = inbox.order_by(|delivery| {
    ///     let event: serde_json::Value = delivery.json().ok()?;
    ///     Some(event["data"]["object"]["customer"].as_str()?.to_owned())
    /// });
    /// # let stripe = hookproof::testing::TestSender::new(hookproof::senders::stripe());
    /// # let body = serde_json::json!({ "data": { "object": { "customer": "cus_1" } } });
    /// # inbox.accept(stripe.delivery(&hookproof::testing::Sample::json(body))).await?;
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub fn order_by(
        mut self,
        order_key: impl Fn(&Delivery) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.settings.order_by = Some(Arc::new(order_key));
        self
    }

    /// Sets a function that identifies the current trace, such as by its W3C `traceparent` or by a
    /// request id.
    ///
    /// [`accept`](Self::accept) calls the function inside the request's span, and stores the
    /// returned text with the event. A text of more than 1,024 bytes is not stored. Each attempt's
    /// span has the text in its field `trace_context`. The handler can read the text with
    /// [`Delivery::trace_context`], to link the attempt's span to the request's.
    #[must_use]
    pub fn trace_context(
        mut self,
        current: impl Fn() -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.settings.trace_context = Some(Arc::new(move |_| current()));
        self
    }
}
