use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::time::sleep;

use super::*;

/// Offers 60 calls a second for 40 s. Those of the first 6 s hang, which narrows the window.
async fn late_failures(latency: Duration, extra_time: Duration) -> usize {
    let gate = Gate::new();
    let call = async |serial: u32| {
        sleep(Duration::from_secs(1) * serial / 60).await;
        let latency = if serial < 360 { STORE_TIMEOUT * 9 } else { latency };
        gate.pass(extra_time, sleep(latency).map(Ok)).await.is_err()
    };
    join_all((0..2400).map(call)).await.into_iter().skip(1200).filter(|failed| *failed).count()
}

#[tokio::test(start_paused = true)]
async fn the_window_widens_again_for_large_calls_and_for_a_slow_store() {
    let millis = Duration::from_millis;
    assert_eq!(late_failures(millis(100), millis(50)).await, 0);
    assert_eq!(late_failures(millis(900), Duration::ZERO).await, 0);
}

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A gate whose store, when idle, has answered in 100 ms.
async fn gate() -> Gate {
    let gate = Gate::new();
    gate.pass(Duration::ZERO, sleep(ms(100)).map(Ok)).await.unwrap();
    gate
}

fn places(gate: &Gate, count: usize) -> Vec<Place<'_>> {
    (0..count).map(|_| gate.enter_now()).collect()
}

/// The window's size after one call, which ends with `result` while `others` are in the store.
async fn size_after(others: usize, latency: Duration, result: Result<(), StoreError>) -> usize {
    let gate = gate().await;
    let _others = places(&gate, others);
    _ = gate.pass(Duration::ZERO, sleep(latency).map(|()| result)).await;
    lock(&gate.window).size
}

#[tokio::test(start_paused = true)]
async fn the_window_widens_by_one_if_it_is_over_half_full_and_answers_are_prompt() {
    for (others, latency, size) in
        [(128, 299, 257), (127, 299, 256), (128, 300, 256), (9, 100, 256)]
    {
        assert_eq!(size_after(others, ms(latency), Ok(())).await, size, "{others} {latency}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_window_narrows_by_how_late_an_answer_is_and_by_half_for_a_timeout() {
    for (latency, size) in [(500, 256), (625, 80), (1250, 40), (9000, 50)] {
        assert_eq!(size_after(99, ms(latency), Ok(())).await, size, "{latency}");
    }
    assert_eq!(size_after(99, ms(1250), Err(StoreError::new("refused"))).await, 256);
    assert_eq!(size_after(5, ms(1900), Ok(())).await, MIN_WINDOW);
}

#[tokio::test(start_paused = true)]
async fn calls_that_began_before_a_narrowing_do_not_narrow_it_again() {
    let gate = gate().await;
    let mut earlier = places(&gate, 100);
    earlier.iter().for_each(|place| place.narrow_by(0.5));
    assert_eq!(lock(&gate.window).size, 50);
    gate.enter_now().narrow_by(0.5);
    assert_eq!(lock(&gate.window).size, 25);
    // The places beyond the window end with their calls, and are not given out again.
    earlier.truncate(20);
    assert_eq!(gate.free_places.available_permits(), 5);
}

#[tokio::test(start_paused = true)]
async fn the_baseline_rises_only_by_a_small_call_with_hardly_any_company() {
    let cases =
        [(3, 39, 300, 300), (4, 0, 300, 100), (3, 40, 300, 100), (9, 0, 50, 50), (9, 40, 50, 100)];
    for (others, extra_time, latency, baseline) in cases {
        let gate = gate().await;
        let _others = places(&gate, others);
        gate.pass(ms(extra_time), sleep(ms(extra_time + latency)).map(Ok)).await.unwrap();
        assert_eq!(lock(&gate.window).baseline, ms(baseline), "{others} {extra_time} {latency}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_has_two_seconds_and_its_extra_time_from_its_arrival() {
    let gate = gate().await;
    let (full, arrived) = (places(&gate, INITIAL_WINDOW), Instant::now());
    let hangs = gate.pass(ms(500), std::future::pending::<Result<(), _>>());
    let (result, ()) = tokio::join!(hangs, sleep(ms(700)).map(|()| drop(full)));
    assert_eq!(
        (result.unwrap_err().kind(), arrived.elapsed()),
        (StoreErrorKind::TimedOut, ms(2500))
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_that_answers_at_once_needs_no_place_and_no_turn() {
    let gate = gate().await;
    gate.pass(Duration::ZERO, std::future::ready(Ok(()))).await.unwrap();
    assert_eq!(lock(&gate.window).baseline, ms(100));
}

#[tokio::test(start_paused = true)]
async fn a_full_gate_starts_no_call_and_a_place_taken_in_a_race_is_repaid() {
    let gate = gate().await;
    let mut taken = places(&gate, INITIAL_WINDOW + 1);
    taken.pop();
    let arrived = Instant::now();
    let refused = gate.pass::<()>(Duration::ZERO, async { panic!("it was started") }).await;
    assert_eq!(
        (refused.unwrap_err().kind(), arrived.elapsed()),
        (StoreErrorKind::TimedOut, MAX_WAIT)
    );
    taken.pop();
    assert_eq!(gate.free_places.available_permits(), 1);
}
