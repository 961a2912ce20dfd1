//! Load shedding: new work waits here, outside the store, and is refused if its turn comes too late.
//!
//! The gate lets a window of calls into the store at a time. It widens the window while answers come
//! promptly, and narrows it when they queue up. So an overloaded store works only on calls whose
//! callers are still waiting, and keeps time for the completions, which never pass through here.

#[cfg(test)]
mod tests;

use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::poll_immediate;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use super::deadline::timed_out;
use super::{STORE_TIMEOUT, StoreError, StoreErrorKind};
use crate::base::lock;

const INITIAL_WINDOW: usize = 256;
const MIN_WINDOW: usize = 4;
/// How much longer than on an idle store a call may take before the window narrows.
const TARGET_DELAY: Duration = Duration::from_millis(400);
/// Half of [`STORE_TIMEOUT`], so that a call which is let in has time to finish.
const MAX_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Gate {
    free_places: Semaphore,
    window: Mutex<Window>,
}

struct Window {
    size: usize,
    /// Places that are in use although the window has narrowed. They end with their calls.
    excess: usize,
    in_store: usize,
    /// How long a call takes when nothing is queued before it.
    baseline: Duration,
    /// Counts the narrowings. A call that began before the latest one says nothing about it.
    round: u64,
}

/// One call's place in the window.
struct Place<'a> {
    gate: &'a Gate,
    round: u64,
    /// How many calls were in the store once this one was.
    company: usize,
}

impl Gate {
    pub(crate) fn new() -> Self {
        let window = Window {
            size: INITIAL_WINDOW,
            excess: 0,
            in_store: 0,
            baseline: TARGET_DELAY,
            round: 0,
        };
        Self { free_places: Semaphore::new(INITIAL_WINDOW), window: Mutex::new(window) }
    }

    /// Runs `call` within [`STORE_TIMEOUT`] plus `extra_time`, and also returns how long that took.
    /// A call that is refused was never polled.
    pub(crate) async fn pass<T>(
        &self,
        extra_time: Duration,
        call: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<(T, Duration), StoreError> {
        let mut call = pin!(call);
        // A store that answers at once needs no place, and no reading of the clock.
        let has_begun = self.free_places.available_permits() > 0;
        if has_begun && let Some(result) = poll_immediate(&mut call).await {
            return result.map(|value| (value, Duration::ZERO));
        }
        Box::pin(self.wait_for(call, has_begun, extra_time)).await
    }

    async fn wait_for<T>(
        &self,
        call: impl Future<Output = Result<T, StoreError>>,
        has_begun: bool,
        extra_time: Duration,
    ) -> Result<(T, Duration), StoreError> {
        let arrived = Instant::now();
        let place = if has_begun { self.enter_now() } else { self.enter_in_turn().await? };
        let (entered, limit) = (Instant::now(), STORE_TIMEOUT + extra_time);
        let result = timeout(limit.saturating_sub(entered - arrived), call).await;
        let result = result.unwrap_or_else(|_| Err(timed_out(limit)));
        let latency = entered.elapsed().saturating_sub(extra_time);
        match &result {
            Ok(_) => place.adapt_to(latency, extra_time < TARGET_DELAY / 10),
            Err(error) if error.kind() == StoreErrorKind::TimedOut => place.narrow_by(0.5),
            // A refusal does not tell how long the store's queue is.
            Err(_) => {}
        }
        result.map(|value| (value, arrived.elapsed()))
    }

    fn enter_now(&self) -> Place<'_> {
        let mut window = lock(&self.window);
        // Another thread may have taken the last place since this call began.
        window.excess += 1 - self.free_places.forget_permits(1);
        self.place(&mut window)
    }

    async fn enter_in_turn(&self) -> Result<Place<'_>, StoreError> {
        let Ok(Ok(permit)) = timeout(MAX_WAIT, self.free_places.acquire()).await else {
            let message = "the store is overloaded or away, so this call was not sent to it";
            return Err(StoreError::of(StoreErrorKind::TimedOut, message));
        };
        permit.forget();
        Ok(self.place(&mut lock(&self.window)))
    }

    fn place(&self, window: &mut Window) -> Place<'_> {
        window.in_store += 1;
        Place { gate: self, round: window.round, company: window.in_store }
    }

    fn add_places(&self, window: &mut Window, places: usize) {
        let repaid = places.min(window.excess);
        window.excess -= repaid;
        self.free_places.add_permits(places - repaid);
    }
}

impl Place<'_> {
    /// A large call's latency is an estimate, which must not become the baseline.
    fn adapt_to(&self, latency: Duration, is_exact: bool) {
        let mut window = lock(&self.gate.window);
        // Only a call with hardly any company shows how slow the store is by itself. It may also raise
        // the baseline, since the store may have moved.
        let is_quiet = self.company.max(window.in_store) <= MIN_WINDOW;
        if is_exact && (is_quiet || latency < window.baseline) {
            window.baseline = latency;
        }
        let baseline = window.baseline;
        if latency > baseline + TARGET_DELAY {
            drop(window);
            self.narrow_by((baseline + TARGET_DELAY).div_duration_f64(latency));
        } else if latency < baseline + TARGET_DELAY / 2 && window.in_store * 2 > window.size {
            window.size += 1;
            self.gate.add_places(&mut window, 1);
        }
    }

    fn narrow_by(&self, factor: f64) {
        let mut window = lock(&self.gate.window);
        if window.round == self.round {
            let used = window.in_store.max(self.company).min(window.size);
            let size = ((used as f64 * factor) as usize).max(MIN_WINDOW);
            let removed = window.size - size;
            window.excess += removed - self.gate.free_places.forget_permits(removed);
            (window.size, window.round) = (size, window.round + 1);
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut window = lock(&self.gate.window);
        window.in_store -= 1;
        self.gate.add_places(&mut window, 1);
        // Once the load has passed, the next burst gets a fresh start.
        if self.gate.free_places.available_permits() == window.size {
            let added = INITIAL_WINDOW.saturating_sub(window.size);
            window.size += added;
            self.gate.add_places(&mut window, added);
        }
    }
}
