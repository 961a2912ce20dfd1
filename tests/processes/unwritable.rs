//! The database answers, but cannot store.

use futures_util::future::join_all;
use hookproof::dedup::Key;
use hookproof::senders;

use crate::process::Fleet;
use crate::sending::Sender;
#[cfg(feature = "postgres")]
use crate::support::places::OTHER_SESSIONS;
use crate::support::places::Place;

/// A limit on file size fails writes partway, as a full disk does, and needs no privilege.
pub(crate) async fn a_full_disk(place: Place) {
    let (fleet, sender) = (Fleet::new(place), Sender::new());
    let mut node = fleet.start_after("trap '' XFSZ && ulimit -f 1024", "inbox").await;
    let (mut answered, mut refused) = (Vec::new(), Vec::new());
    for round in 0..100 {
        let ids: Vec<_> = (0..10).map(|serial| format!("{round}-{serial}")).collect();
        for (status, id) in
            join_all(ids.iter().map(|id| sender.send(&node.url, id))).await.into_iter().zip(ids)
        {
            assert!(matches!(status, Some(200 | 503)), "{status:?}");
            (if status == Some(200) { &mut answered } else { &mut refused }).push(id);
        }
    }
    assert!(!answered.is_empty() && !refused.is_empty());
    assert_eq!(sender.ask_for_health(&node.url).await, Some(503));

    node.kill().await;
    let (node, inbox) = (fleet.start("inbox").await, fleet.place.inbox().await);
    assert_eq!(sender.ask_for_health(&node.url).await, Some(200));
    for id in answered {
        let entry = inbox.lookup(&Key::for_event(&senders::dosya(), "", &id)).await.unwrap();
        let stored = inbox.delivery(entry.expect("an answered event is lost").id()).await;
        assert!(stored.unwrap().unwrap().body().len() > 500);
    }
    assert_eq!(sender.send(&node.url, &refused[0]).await, Some(200));
}

#[cfg(feature = "postgres")]
pub(crate) async fn a_read_only_database(place: Place) {
    let (fleet, sender, admin) = (Fleet::new(place.clone()), Sender::new(), place.client().await);
    let nodes = [fleet.start("inbox").await, fleet.start("receiver").await];
    let name = &place.texts("SELECT current_database()::text").await[0];
    let read_only =
        |value| format!("ALTER DATABASE {name} SET default_transaction_read_only = {value}");
    admin.batch_execute(&read_only("on")).await.unwrap();
    let reconnect = format!("SELECT pg_terminate_backend(pid, 10000) FROM {OTHER_SESSIONS}");
    admin.batch_execute(&reconnect).await.unwrap();
    for node in nodes.iter().cycle().take(20) {
        assert_eq!(sender.send(&node.url, "e1").await, Some(503));
    }
    assert_eq!((place.count("hookproof_inbox").await, fleet.noted("start").len()), (0, 0));

    // As after a failover: the old sessions stay read-only, and only new ones can write.
    admin.batch_execute(&read_only("off")).await.unwrap();
    for node in &nodes {
        sender.deliver(|| node.url.clone(), "e1").await;
    }
    assert_eq!((place.count("hookproof_inbox").await, fleet.noted("end").len()), (1, 1));
}
