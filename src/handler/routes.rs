//! Chooses a typed handler by an event's sender and type.

use std::cmp::Reverse;
use std::fmt;
use std::future::ready;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::{HandlerError, shorten};
use crate::delivery::{Delivery, Note};
use crate::scheme::Scheme;

const LOG_TARGET: &str = "hookproof::routes";

/// What the handlers that this crate makes return.
pub(crate) type HandlerFuture = BoxFuture<'static, Result<(), HandlerError>>;
type Handler = Arc<dyn Fn(Delivery) -> HandlerFuture + Send + Sync>;

/// A router for events: it parses each into the type that its handler takes. Feature `receiver`.
///
/// An event with no route is acknowledged, logged and reported as `unrouted`. An inbox then keeps its
/// body, so that you can add the route and replay it.
///
/// ```
/// use hookproof::{Delivery, HandlerError, Routes, senders};
///
/// #[derive(serde::Deserialize)]
/// struct Event {
///     id: String,
/// }
///
/// async fn on_invoice(event: Event, delivery: Delivery) -> Result<(), HandlerError> {
///     println!("{} for {:?}", event.id, delivery.tenant());
///     Ok(())
/// }
///
/// let routes = Routes::new().on(senders::stripe(), "invoice.*", on_invoice);
/// # fn mount(routes: Routes, receiver: hookproof::Receiver, inbox: hookproof::inbox::Inbox) {
/// // In a worker:
/// inbox.worker(routes.handler()).spawn();
/// // Or behind a receiver, on axum, actix-web or hyper:
/// let route: axum::routing::MethodRouter = axum::routing::post(routes.handler()).layer(receiver.layer());
/// let resource = actix_web::web::resource("/hook").wrap(receiver.middleware()).post(routes.handler());
/// let service = receiver.service(routes.handler());
/// # }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Routes {
    /// The most specific first.
    routes: Vec<Route>,
    fallback: Option<Handler>,
}

#[derive(Clone)]
struct Route {
    sender: Scheme,
    pattern: String,
    handler: Handler,
}

impl Routes {
    /// Starts a router with no routes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a route for the events of `sender` whose type matches `event_type`.
    ///
    /// A `*` matches any text, and only `*` alone matches an event with no type. Where the body has an
    /// action, both `pull_request` and `pull_request.opened` match. If several routes match, the one
    /// with the most characters besides `*` runs, and of those the one that was added first.
    ///
    /// The whole body is parsed into `T`. If it does not fit, that is a
    /// [permanent](HandlerError::permanent) error. `handler` is cloned for each event, so a closure can
    /// use what it has captured.
    pub fn on<T: DeserializeOwned, F>(
        mut self,
        sender: Scheme,
        event_type: impl Into<String>,
        handler: impl FnOnce(T, Delivery) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), HandlerError>> + Send + 'static,
    {
        let handler: Handler = Arc::new(move |delivery| match delivery.json() {
            Ok(event) => Box::pin(handler.clone()(event, delivery)),
            Err(error) => Box::pin(ready(Err(HandlerError::permanent(error)))),
        });
        self.routes.push(Route { sender, pattern: event_type.into(), handler });
        self.routes.sort_by_key(|Route { pattern, .. }| {
            (Reverse(pattern.chars().filter(|char| *char != '*').count()), pattern.contains('*'))
        });
        self
    }

    /// Sets the handler for events that match no route. They then count as handled, so one that only
    /// returns `Ok` discards them.
    pub fn fallback<F>(
        mut self,
        handler: impl FnOnce(Delivery) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), HandlerError>> + Send + 'static,
    {
        self.fallback = Some(Arc::new(move |delivery| Box::pin(handler.clone()(delivery))));
        self
    }

    /// These routes as one handler, for a worker or for any adapter.
    pub fn handler(
        &self,
    ) -> impl Fn(Delivery) -> HandlerFuture + Clone + Send + Sync + 'static + use<> {
        let routes = Arc::new(self.clone());
        move |delivery| routes.dispatch(delivery)
    }

    fn dispatch(&self, delivery: Delivery) -> HandlerFuture {
        let record = &*delivery.0;
        let route = self.routes.iter().find(|Route { sender, pattern, .. }| {
            let scheme = sender.description();
            // A family is one sender's several signature formats, which carry the same events.
            scheme.family == record.family() && record.has_type(pattern, scheme.action_field)
        });
        if let Some(route) = route {
            record.notes.add(Note::Routed);
            return (route.handler)(delivery);
        }
        if let Some(fallback) = &self.fallback {
            return fallback(delivery);
        }
        record.notes.add(Note::Unrouted);
        let (sender, event_type) = (delivery.sender(), record.event_type().map(shorten));
        tracing::warn!(target: LOG_TARGET, sender, event_type, "no route matches this event");
        Box::pin(ready(Ok(())))
    }
}

impl fmt::Debug for Routes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let routes = self.routes.iter().map(|route| (route.sender.name(), &route.pattern));
        f.debug_list().entries(routes).finish()
    }
}
