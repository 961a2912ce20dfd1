//! Calls a user's function, and survives its panic or its hanging.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;

use crate::storage::deadline;

/// When a function is stopped. It can be stopped only while it waits.
#[derive(Clone, Copy)]
pub(crate) enum Timeout {
    FromStart(Duration),
    /// This reads no clock for a function that never waits.
    FromFirstWait(Duration),
}

/// Why a function gave no result.
pub(crate) enum Interruption {
    /// The panic's message is dropped, because it may quote the body.
    Panicked,
    TimedOut,
}

/// Runs `function` in the caller's task. If it times out, it has been dropped when this returns.
pub(crate) async fn call<F: Future>(
    timeout: Timeout,
    function: impl FnOnce() -> F,
) -> Result<F::Output, Interruption> {
    let (limit, started) = match timeout {
        Timeout::FromStart(limit) => (limit, Some(Instant::now())),
        Timeout::FromFirstWait(limit) => (limit, None),
    };
    let time_left =
        move || started.map_or(limit, |started| limit.saturating_sub(started.elapsed()));
    // The function is called inside the future, so that a panic before its first `await` is caught too.
    let future = pin!(AssertUnwindSafe(async move { function().await }).catch_unwind());
    let caught = deadline(time_left, future).await.ok_or(Interruption::TimedOut)?;
    caught.map_err(|_| Interruption::Panicked)
}
