use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::inbox::rule::{Gate, Rule};
use crate::inbox::{filter::Filter, limit::Limit};

fn rota(limit: Option<usize>, queues: impl IntoIterator<Item = (i64, i64)>) -> Rota {
    let mut rota = Rota::new(limit);
    for (name, tenant) in queues {
        rota.add(Queue { name, tenant }, Vec::new(), 0, false);
    }
    rota
}

/// Plans a pickup at which each gate has room for one job and then shuts for a minute, and that fills
/// what is granted. Returns each queue that gave jobs, with their number.
fn serve_at(rota: &mut Rota, places: usize, now: Instant) -> Vec<(i64, usize)> {
    let plan = rota.plan(places, now);
    let rooms = vec![Room { starts: 1, wait_ms: Some(60_000) }; plan.passages.len()];
    let names = plan.shares.iter().map(|share| share.queue.name);
    let served: Vec<_> =
        names.zip(granted(&plan.shares, &plan.passages, &rooms)).filter(|it| it.1 > 0).collect();
    rota.settle(&plan, &rooms, served.iter().flat_map(|(name, size)| vec![(*name, 0); *size]));
    plan.shares.iter().for_each(|share| rota.note_end(share.queue, share.size));
    served
}

fn serve(rota: &mut Rota, places: usize) -> Vec<(i64, usize)> {
    serve_at(rota, places, Instant::now())
}

#[test]
fn queues_take_turns_and_share_the_places() {
    let mut rota = rota(None, (1..=3).map(|name| (name, name)));
    assert_eq!(serve(&mut rota, 2), [(1, 1), (2, 1)]);
    assert_eq!(serve(&mut rota, 8), [(3, 3), (1, 3), (2, 2)]);
}

#[test]
fn the_newest_newcomer_goes_first_but_newcomers_get_only_every_other_pick() {
    let mut rota = rota(None, (1..=3).map(|name| (name, name)));
    serve(&mut rota, 1);
    (10..20).for_each(|name| rota.add(Queue { name, tenant: name }, Vec::new(), 0, true));
    let picks: Vec<_> = (0..6).map(|_| serve(&mut rota, 1)[0].0).collect();
    assert_eq!(picks, [19, 2, 18, 3, 17, 1]);
}

#[test]
fn the_queues_of_one_tenant_share_its_limit() {
    let (mut rota, running) =
        (rota(Some(3), [(1, 7), (2, 7), (3, 8)]), Queue { name: 1, tenant: 7 });
    rota.note_start(running, 1);
    assert_eq!(serve(&mut rota, 100), [(1, 1), (2, 1), (3, 3)]);
    rota.note_end(running, 1);
    assert_eq!(serve(&mut rota, 100), [(1, 2), (2, 1), (3, 3)]);
}

#[test]
fn a_queue_is_read_from_its_last_job_on_and_leaves_when_it_runs_short() {
    let (mut rota, now) = (rota(None, [(1, 1)]), Instant::now());
    let plan = rota.plan(2, now);
    assert!(!rota.settle(&plan, &[], [(1, 40), (1, 50)]));
    assert_eq!(rota.plan(2, now).shares[0].floor, 50);
    rota.add(Queue { name: 1, tenant: 1 }, Vec::new(), 30, true);
    let plan = rota.plan(2, now);
    assert_eq!(plan.shares[0].floor, 30);
    assert!(rota.settle(&plan, &[], [(1, 30)]) && rota.plan(2, now).shares.is_empty());
}

#[test]
fn queues_at_a_gate_take_turns_and_leave_the_places_to_others() {
    let rule = Rule { filter: Filter::new(), limit: Some(Limit::new().per_second(10)) };
    let gate = Arc::new(Gate::of(&rule).unwrap());
    let mut rota = rota(None, [(100, 100)]);
    (1..=5).for_each(|name| rota.add(Queue { name, tenant: name }, vec![gate.clone()], 0, false));
    for name in (1..=5).chain(1..=5) {
        let later = Instant::now() + Duration::from_secs(61);
        assert_eq!(serve_at(&mut rota, 24, later), [(name, 1), (100, 22)]);
        assert_eq!(serve(&mut rota, 24), [(100, 24)]);
    }
}
