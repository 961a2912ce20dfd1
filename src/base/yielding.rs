//! Lets the other tasks of a thread run.

use std::future::poll_fn;
use std::task::Poll;

/// Unlike tokio's `yield_now`, this does not wait for the runtime's I/O, and lets another thread take
/// the task over if this one is blocked.
pub(crate) fn yield_once() -> impl Future<Output = ()> {
    let mut has_yielded = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}
