use super::model::{KEEP, RECEIVED, RETENTION, Row, unix_millis};
use super::*;

const HOUR: Duration = Duration::from_secs(3600);

/// Whether a worker called `owner` can start `row`.
fn pick_up(row: &mut Row, owner: &str) -> bool {
    [State::Pending, State::Suspect].into_iter().any(|state| row.apply(&start(state, owner, HOUR)))
}

fn finish() -> Transition {
    super::finish(unix_millis(RECEIVED), KEEP, 0)
}

fn running() -> Row {
    let mut row = Row::accepted();
    assert!(pick_up(&mut row, "a"));
    row
}

fn after(mut row: Row, transition: &Transition) -> Row {
    row.apply(transition);
    row
}

fn dead() -> Row {
    after(running(), &fail("a", "broke".into(), None, 0))
}

fn in_state(state: State, due: i64) -> Row {
    Row { state, due, ..Row::accepted() }
}

/// The state after each crash, if the worker dies whenever it runs `row`.
fn states_after_crashes(max_attempts: i64) -> Vec<State> {
    let (mut row, mut states) = (Row::accepted(), Vec::new());
    while states.len() < 100 && pick_up(&mut row, "a") {
        row.due = 0;
        assert!(row.apply(&lapse(row.counters, max_attempts, 0)));
        states.push(row.state);
    }
    states
}

#[test]
fn a_pickup_takes_a_lease_and_counts_an_attempt() {
    let counters = Counters { attempts: 1, lapses: 0, is_alone: false };
    let expected = Row { counters, owner: Some("a".into()), ..in_state(State::Running, 1) };
    assert_eq!(running(), expected);
}

#[test]
fn only_a_due_pending_row_or_a_suspect_is_picked_up() {
    for state in State::ALL {
        for due in [0, 1] {
            let expected = state == State::Suspect || (state, due) == (State::Pending, 0);
            assert_eq!(pick_up(&mut in_state(state, due), "a"), expected, "{state:?} {due}");
        }
    }
}

#[test]
fn a_suspect_is_reserved_once_and_starts_alone() {
    let mut suspect = in_state(State::Suspect, RECEIVED);
    assert!(suspect.apply(&reserve_suspect(HOUR)) && !suspect.apply(&reserve_suspect(HOUR)));
    assert!(!suspect.apply(&start(State::Pending, "a", HOUR)));
    assert!(pick_up(&mut suspect, "a") && suspect.counters.is_alone);
}

#[test]
fn handing_back_undoes_only_that_owners_pickup() {
    let owners = |names: [&str; 2]| names.map(str::to_owned).to_vec();
    assert_eq!(
        after(running(), &hand_back(State::Pending, owners(["b", "a"]), Due::WhenQueued)),
        Row::accepted()
    );
    assert_eq!(
        after(running(), &hand_back(State::Pending, owners(["b", "c"]), Due::WhenQueued)),
        running()
    );
}

#[test]
fn finishing_does_not_apply_to_a_later_delivery() {
    assert!(!running().apply(&super::finish(unix_millis(RECEIVED) - 1, KEEP, 0)));
}

#[test]
fn only_the_owner_renews_or_fails_a_row() {
    assert_eq!(after(running(), &renew("a", 5 * HOUR)), Row { due: 5, ..running() });
    for transition in [renew("b", 5 * HOUR), fail("b", "late".into(), None, 0)] {
        assert_eq!(after(running(), &transition), running());
    }
    assert!(!dead().apply(&renew("a", HOUR)), "a late renewal must not move a settled row");
}

#[test]
fn a_failure_is_retried_or_dead_and_keeps_the_body() {
    let failed = Row { owner: None, error: Some("broke".into()), ..running() };
    let retried = after(running(), &fail("a", "broke".into(), Some(2 * HOUR), 0));
    assert_eq!(retried, Row { state: State::Pending, due: 2, ..failed.clone() });
    assert_eq!(dead(), Row { state: State::Dead, due: 0, ..failed });
}

#[test]
fn finishing_applies_even_after_the_lease_was_lost() {
    for row in [running(), dead(), Row::accepted()] {
        let expected =
            Row { counters: row.counters, has_body: false, ..in_state(State::Done, RETENTION) };
        assert_eq!(after(row, &finish()), expected);
    }
}

#[test]
fn a_lapse_keeps_the_rows_place_in_the_queue_and_spends_no_try() {
    let mut row = after(Row { due: 0, ..running() }, &lapse(running().counters, 20, 0));
    assert_eq!((row.state, row.due, &row.owner), (State::Pending, RECEIVED, &None));
    assert_eq!(row.error.as_deref(), Some(LAPSE_ERROR));
    assert!(pick_up(&mut row, "b"));
    assert_eq!((row.counters.attempts, row.counters.tries()), (2, 1));
}

#[test]
fn a_lapse_does_nothing_to_a_row_that_has_moved_on_since_it_was_read() {
    let lapsed = Row { due: 0, ..running() };
    let transition = lapse(lapsed.counters, 20, 0);
    let released = after(lapsed.clone(), &transition);
    let mut lapsed_again = released.clone();
    assert!(pick_up(&mut lapsed_again, "b"));
    lapsed_again.due = 0;
    let renewed = after(lapsed.clone(), &renew("a", HOUR));
    for mut row in [released, lapsed_again, renewed, after(lapsed, &finish())] {
        assert!(!row.apply(&transition), "{row:?}");
    }
}

#[test]
fn an_event_that_kills_its_worker_is_a_suspect_at_the_second_time_and_dead_at_the_fifth() {
    use State::{Dead, Pending, Suspect};
    assert_eq!(states_after_crashes(20), [Pending, Suspect, Suspect, Suspect, Dead]);
    assert_eq!(states_after_crashes(3), [Pending, Suspect, Dead]);
    assert_eq!(states_after_crashes(1), [Suspect, Dead]);
}

#[test]
fn an_event_never_dies_of_a_crash_that_another_may_have_caused() {
    let counters = Counters { attempts: 100, lapses: 99, is_alone: false };
    assert!(lapse(counters, 1, 0).leads_to(State::Suspect));
}

#[test]
fn a_redelivery_revives_only_a_dead_or_an_expired_row() {
    for state in State::ALL {
        for due in [0, 1] {
            let expected = state == State::Dead || (state, due) == (State::Done, 0);
            assert_eq!(in_state(state, due).apply(&revive()), expected, "{state:?} {due}");
        }
    }
    assert_eq!(after(dead(), &revive()), in_state(State::Dead, 0), "the new row gives the state");
}

#[test]
fn only_a_dead_row_is_requeued_and_only_an_expired_one_is_swept() {
    for state in State::ALL {
        for due in [0, 1] {
            let mut row = in_state(state, due);
            assert_eq!(row.meets(&is_expired()), (state, due) == (State::Done, 0));
            assert_eq!(row.apply(&requeue()), state == State::Dead);
        }
    }
    let expected = Row { error: Some("broke".into()), ..in_state(State::Pending, 0) };
    assert_eq!(after(dead(), &requeue()), expected);
}

#[test]
fn a_postponement_spends_no_attempt() {
    assert_eq!(after(running(), &postpone("a", 2 * HOUR)), in_state(State::Pending, 2));
    assert_eq!(after(running(), &postpone("b", HOUR)), running());
}

#[test]
fn a_kept_body_keeps_its_row_for_as_long() {
    let keep = Keep { body: 2 * KEEP.id, ..KEEP };
    let row = after(running(), &super::finish(unix_millis(RECEIVED), keep, 0));
    assert_eq!((row.state, row.due, row.has_body), (State::Done, 2 * RETENTION, true));
}

#[test]
fn a_row_is_replayed_only_while_it_has_its_body() {
    for has_body in [true, false] {
        assert_eq!(Row { has_body, ..dead() }.apply(&replay()), has_body);
    }
}

#[test]
fn a_further_condition_adds_to_the_transitions_own() {
    let applies = |mut row: Row, state| row.apply(&requeue().only_if(IsNotIn(state)));
    assert!(applies(dead(), State::Done));
    assert!(!applies(dead(), State::Dead));
    assert!(!applies(running(), State::Done));
}

#[test]
fn a_transition_leads_to_one_state() {
    let lapse = lapse(running().counters, 9, 0);
    assert_eq!(State::ALL.into_iter().filter(|&state| lapse.leads_to(state)).count(), 1);
}
