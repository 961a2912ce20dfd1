//! A process is killed while it encrypts an inbox, and right after it has refused a request.

use hookproof::Receiver;
use hookproof::inbox::EntryState;

use crate::process::Fleet;
use crate::sending::Sender;
use crate::support::durable::{Runs, reach, serial_ids};
use crate::support::eventually;
use crate::support::evidence::outdated_verifier;
use crate::support::places::Place;

const OLDER: usize = 6000;

pub(crate) async fn kills_lose_neither_a_row_nor_a_refused_request(place: Place) {
    let (inbox, sender, fleet) =
        (place.encrypted("a").await, Sender::new(), Fleet::new(place.clone()));
    place.seed_inbox("dead", OLDER as u64).await;
    let clear = async || place.count("hookproof_inbox_bodies WHERE data_key IS NULL").await;
    let (ids, mut left) = (serial_ids("refused", 3), OLDER);
    for id in &ids {
        let mut node = fleet.start("evidence,worker").await;
        eventually("more rows are encrypted", async || clear().await < left.max(1)).await;
        assert_eq!(sender.forge(&node.url, id).await, Some(401));
        node.kill().await;
        left = clear().await;
    }

    let mended =
        Receiver::builder(outdated_verifier()).scope("").keep_refused(&inbox).verify_only();
    assert_eq!(mended.recover().await.unwrap(), 3);
    assert_eq!(Runs::of_all_due(&inbox).await, ids);
    assert_eq!(clear().await, 0);
    inbox.replay(&crate::support::durable::dead_letters()).await.unwrap();
    inbox.worker(async |_| Ok(())).concurrency(500).run_until_idle().await.unwrap();
    reach(&inbox, EntryState::Dead, 0).await;
    assert_eq!(inbox.counts().await.unwrap().done(), OLDER as u64 + 3);
}
