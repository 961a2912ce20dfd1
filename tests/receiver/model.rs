//! Random interleavings of duplicates, forgeries, failures, hang-ups, lapsed leases and store errors,
//! on two receivers that share a store. Time is virtual, so a seed always plays the same.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use hookproof::{HandlerError, Receiver};
use http_body_util::Full;
use tokio::time::{sleep, timeout};

use crate::support::endpoint::builder;
use crate::support::fake_store::{FakeStore, Trouble};
use crate::support::*;

const EVENTS: usize = 3;

#[derive(Default)]
struct World {
    finished: [u32; EVENTS],
    forgeries_run: u32,
    statuses: Vec<u16>,
}

fn store(mut rng: Rng, is_faulty: Arc<Mutex<bool>>) -> FakeStore {
    FakeStore::new(move |_| {
        let calm = Trouble { delay: ms(rng.u64(..50)), ..Trouble::default() };
        match rng.u8(..8) {
            _ if !*is_faulty.lock().unwrap() => calm,
            0 => Trouble { is_refused: true, ..calm },
            1 => Trouble { loses_answer: true, ..calm },
            // Past the lease, and sometimes past the deadline on the store.
            2 => Trouble { delay: ms(rng.u64(1000..3000)), ..calm },
            _ => calm,
        }
    })
}

/// One attempt by the sender, at a random time, with a random fate.
async fn attempt(receiver: Receiver, world: Arc<Mutex<World>>, mut rng: Rng) {
    sleep(ms(rng.u64(..10_000))).await;
    let (id, is_forged, work, fate) =
        (rng.usize(..EVENTS), rng.u8(..10) == 0, ms(rng.u64(..3000)), rng.u8(..4));
    let genuine = event(&id.to_string());
    let request = if is_forged { event("other").map(|_| genuine.into_body()) } else { genuine };
    let seen = world.clone();
    let response =
        receiver.handle(request.map(Full::new), async move |_| -> Result<(), HandlerError> {
            seen.lock().unwrap().forgeries_run += u32::from(is_forged);
            sleep(work).await;
            match fate {
                0 => return Err("failed".into()),
                1 => std::panic::resume_unwind(Box::new(())),
                _ => seen.lock().unwrap().finished[id] += 1,
            }
            Ok(())
        });
    if let Ok(response) = timeout(ms(rng.u64(..6000)), response).await {
        let mut world = world.lock().unwrap();
        assert!(
            !response.status().is_success() || (world.finished[id] > 0 && !is_forged),
            "a 2xx too early"
        );
        world.statuses.push(response.status().as_u16());
    }
}

#[tokio::test(start_paused = true)]
async fn no_interleaving_gives_a_2xx_for_an_event_that_did_not_finish() {
    let (mut statuses, mut reruns) = (std::collections::BTreeSet::new(), 0);
    for seed in 0..120 {
        let (mut rng, has_faults) = (Rng::with_seed(seed), seed % 3 != 0);
        let (world, is_faulty) = (Arc::<Mutex<World>>::default(), Arc::new(Mutex::new(has_faults)));
        let store = store(rng.fork(), is_faulty.clone());
        let receivers = [(); 2]
            .map(|()| builder().lease(secs(1)).handler_timeout(ms(2500)).build(store.clone()));
        let attempts = (0..16)
            .map(|n| tokio::spawn(attempt(receivers[n % 2].clone(), world.clone(), rng.fork())));
        for attempt in attempts.collect::<Vec<_>>() {
            attempt.await.unwrap_or_else(|_| panic!("seed {seed}"));
        }

        // Once all is calm, one more retry of each event must succeed: nothing is stuck.
        *is_faulty.lock().unwrap() = false;
        sleep(secs(30)).await;
        for id in 0..EVENTS {
            let seen = world.clone();
            let retry =
                receivers[0].handle(event(&id.to_string()).map(Full::new), async move |_| {
                    seen.lock().unwrap().finished[id] += 1;
                    Ok(())
                });
            assert_eq!(retry.await.status(), 200, "seed {seed}");
        }
        let world = world.lock().unwrap();
        assert_eq!(world.forgeries_run, 0, "seed {seed}");
        assert!(
            world.finished.iter().all(|&count| count == 1 || (has_faults && count > 1)),
            "seed {seed}"
        );
        reruns += world.finished.iter().filter(|&&count| count > 1).count();
        statuses.extend(world.statuses.iter().copied());
    }
    assert_eq!(Vec::from_iter(statuses), [200, 401, 500, 503], "the model must reach every answer");
    assert!(reruns > 0, "the model must lose some leases and completions");
}
