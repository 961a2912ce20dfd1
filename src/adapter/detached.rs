//! Lets a handler outlive its connection.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;
use tracing::Instrument;

/// Runs a future in place, and spawns it only if it is dropped before its end. hyper drops the future
/// of a request whose sender hangs up. All other requests save the cost of a spawn.
pub(super) struct Detached<T: Send + 'static> {
    future: Option<BoxFuture<'static, T>>,
    /// Set once the future has started and has had to wait.
    context: Option<(Handle, tracing::Span)>,
}

impl<T: Send> Detached<T> {
    pub(super) fn new(future: impl Future<Output = T> + Send + 'static) -> Self {
        Self { future: Some(Box::pin(future)), context: None }
    }
}

impl<T: Send> Future for Detached<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        // It is taken out while it is polled, so that `drop` does not spawn a future that panicked.
        let Some(mut future) = self.future.take() else { return Poll::Pending };
        let poll = future.as_mut().poll(cx);
        if poll.is_pending() {
            self.future = Some(future);
            self.context.get_or_insert_with(|| (Handle::current(), tracing::Span::current()));
        }
        poll
    }
}

impl<T: Send> Drop for Detached<T> {
    fn drop(&mut self) {
        if let (Some(future), Some((runtime, span))) = (self.future.take(), self.context.take()) {
            runtime.spawn(future.instrument(span));
        }
    }
}
