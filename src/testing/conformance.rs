use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::dedup::{Claim, DedupStore};
use crate::delivery::Key;
use crate::storage::{CENTURY, Owner};

const LONG: Duration = Duration::from_secs(600);
const SHORT: Duration = Duration::from_millis(300);
/// Allows for a store that counts in whole seconds.
const PAST_SHORT: Duration = Duration::from_millis(1500);
/// About 50 days, which some senders need. Cut to 32 bits of milliseconds, it is `SHORT`.
const WRAPS_TO_SHORT: Duration = Duration::from_millis(1 << 32).saturating_add(SHORT);

/// Checks that `store` follows every rule of [`DedupStore`]. Call this from a `#[tokio::test]`.
///
/// The check takes about two seconds of real time. It uses keys that no other run uses, so the
/// store need not be empty. A multi-threaded runtime tests racing claims more thoroughly. [The
/// testing guide](crate::manual::testing#testing-your-own-store) has an example.
///
/// # Panics
///
/// Panics if the store breaks a rule or returns an error. The panic's message gives the rule or the
/// error.
pub async fn check_store(store: impl DedupStore) {
    let suite = Suite { store: Arc::new(store), run: Owner::unique() };
    suite.claims_exclude_and_release().await;
    suite.completion_is_final().await;
    suite.keys_stay_apart().await;
    suite.one_racer_wins().await;
    suite.time_passes().await;
}

struct Suite<S> {
    store: Arc<S>,
    run: Owner,
}

impl<S: DedupStore> Suite<S> {
    fn key(&self, name: impl AsRef<[u8]>) -> Key {
        Key::custom([self.run.to_string().as_bytes(), name.as_ref()].concat())
    }

    async fn claim(&self, key: &Key, owner: Owner, lease: Duration) -> Claim {
        self.store.claim(key, owner, lease).await.unwrap_or_else(|e| panic!("claim failed: {e}"))
    }

    async fn complete(&self, key: &Key, retention: Duration) {
        self.store
            .complete(key, retention)
            .await
            .unwrap_or_else(|e| panic!("complete failed: {e}"));
    }

    async fn release(&self, key: &Key, owner: Owner) {
        self.store.release(key, owner).await.unwrap_or_else(|e| panic!("release failed: {e}"));
    }

    async fn expect(&self, key: &Key, owner: Owner, expected: Claim, rule: &str) {
        assert_eq!(self.claim(key, owner, LONG).await, expected, "{rule}");
    }

    async fn expect_busy(&self, key: &Key, rule: &str) {
        let claim = self.claim(key, Owner::unique(), LONG).await;
        assert!(matches!(claim, Claim::Busy(_)), "{rule}, but the answer was {claim:?}");
    }

    async fn claims_exclude_and_release(&self) {
        let (key, first, second) = (self.key("claims"), Owner::unique(), Owner::unique());
        self.release(&key, first).await;
        self.expect(&key, first, Claim::Acquired, "a new key must be acquired").await;
        let claim = self.claim(&key, second, SHORT).await;
        assert!(
            matches!(claim, Claim::Busy(left) if left > LONG / 2 && left <= LONG + PAST_SHORT),
            "a held key must be busy for the rest of the holder's lease, but was {claim:?}"
        );
        self.expect(&key, first, Claim::Acquired, "the holder must be able to renew").await;
        self.release(&key, second).await;
        self.expect_busy(&key, "another owner's release must change nothing").await;
        self.release(&key, first).await;
        self.expect(&key, second, Claim::Acquired, "a released key must be free").await;
    }

    async fn completion_is_final(&self) {
        let (key, owner) = (self.key("done"), Owner::unique());
        self.expect(&key, owner, Claim::Acquired, "a new key must be acquired").await;
        self.complete(&key, LONG).await;
        self.expect(&key, owner, Claim::Done, "a late renewal must not reopen a finished key")
            .await;
        self.release(&key, owner).await;
        self.complete(&self.key("unclaimed"), LONG).await;
        for (key, rule) in [
            (key, "a release must not undo a completion"),
            (self.key("unclaimed"), "completing must work without a claim"),
        ] {
            self.expect(&key, Owner::unique(), Claim::Done, rule).await;
        }

        let key = self.key("for ever");
        assert_eq!(
            self.claim(&key, owner, CENTURY).await,
            Claim::Acquired,
            "a lease of a century must do"
        );
        self.complete(&key, CENTURY).await;
        self.expect(&key, owner, Claim::Done, "a retention of a century must do").await;
        self.complete(&key, SHORT).await;
    }

    async fn keys_stay_apart(&self) {
        let names: [&[u8]; 7] = [b"a", b"A", b"a ", b"a\0", b"a%", b"'; --", b"\xff\r\n"];
        let longest = [1, 2].map(|end| {
            Key(format!(
                "{}{end:x>width$}",
                self.run,
                width = Key::MAX_LEN - self.run.to_string().len()
            ))
        });
        for key in names.map(|name| self.key(name)).into_iter().chain(longest) {
            let rule =
                "keys that differ, if only in letter case or their 500th byte, must stay apart";
            self.expect(&key, Owner::unique(), Claim::Acquired, rule).await;
            self.complete(&key, LONG).await;
        }
    }

    async fn one_racer_wins(&self) {
        for round in 0..8 {
            let mut racers = JoinSet::new();
            for _ in 0..32 {
                let (store, key) = (self.store.clone(), self.key(format!("race {round}")));
                racers.spawn(async move { store.claim(&key, Owner::unique(), LONG).await });
            }
            let claims = racers.join_all().await.into_iter();
            let claims: Vec<_> =
                claims.map(|c| c.unwrap_or_else(|e| panic!("claim failed: {e}"))).collect();
            let winners = claims.iter().filter(|claim| **claim == Claim::Acquired).count();
            assert_eq!(winners, 1, "of claims that race, exactly one must win");
            assert!(
                !claims.contains(&Claim::Done),
                "a claim that loses a race must be busy, not done"
            );
        }
    }

    async fn time_passes(&self) {
        let [lapsed, renewed, late, expired, kept] =
            ["lapsed", "renewed", "late", "expired", "kept"].map(|name| self.key(name));
        let (first, second) = (Owner::unique(), Owner::unique());
        for key in [&lapsed, &renewed, &late, &expired, &kept] {
            assert_eq!(
                self.claim(key, first, SHORT).await,
                Claim::Acquired,
                "a new key must be acquired"
            );
        }
        self.claim(&renewed, first, LONG).await;
        self.complete(&expired, SHORT).await;
        self.complete(&kept, LONG).await;
        let weeks = self.key("weeks");
        self.complete(&weeks, WRAPS_TO_SHORT).await;
        // Asking must neither extend a lease nor a retention.
        for key in [&lapsed, &expired] {
            if self.claim(key, second, LONG).await == Claim::Acquired {
                self.release(key, second).await;
            }
        }
        sleep(PAST_SHORT).await;

        let third = Owner::unique();
        self.expect(&lapsed, third, Claim::Acquired, "a lapsed lease must free its key").await;
        self.release(&lapsed, first).await;
        self.expect_busy(&lapsed, "a former holder's release must change nothing").await;
        self.expect_busy(&renewed, "a renewal must extend the lease").await;
        self.expect(&late, third, Claim::Acquired, "a lapsed lease must free its key").await;
        self.complete(&late, LONG).await;
        self.release(&late, third).await;
        self.expect(&late, second, Claim::Done, "completing must hold after the lease is lost")
            .await;
        self.expect(&expired, third, Claim::Acquired, "a key must be free after its retention")
            .await;
        self.expect_busy(&expired, "an expired key must be held like a new one").await;
        self.expect(&kept, third, Claim::Done, "a finished key must outlast its lease").await;
        self.expect(&weeks, third, Claim::Done, "a long retention must not wrap at 32 bits").await;
        self.complete(&weeks, SHORT).await;
    }
}
