//! What the tests of encryption and of refused requests share.

use std::time::SystemTime;

use bytes::Bytes;
use hookproof::inbox::{Filter, Inbox, Keyring};
use hookproof::{Receiver, ReceiverBuilder, Signer, Verifier, senders};
use http::Request;
use http_body_util::Full;

use super::places::Place;
use super::{OTHER_SECRET, URL};

/// The key whose every digit is `digit`.
pub(crate) fn key(digit: char) -> String {
    digit.to_string().repeat(64)
}

/// The first digit is the current key's, and the others are the old keys'.
pub(crate) fn keyring(digits: &str) -> Keyring {
    let mut keys = digits.chars().map(key);
    let current = Keyring::new(keys.next().unwrap()).unwrap();
    keys.fold(current, |keyring, old| keyring.with_old(old).unwrap())
}

impl Place {
    pub(crate) async fn encrypted(&self, digits: &str) -> Inbox {
        self.inbox().await.encrypt_with(keyring(digits))
    }

    /// Whether a dump of the tables would show `text`.
    pub(crate) async fn shows(&self, text: &str) -> bool {
        let hex: String = text.bytes().map(|byte| format!("{byte:02x}")).collect();
        let columns = [
            ("bodies", "request", "body"),
            ("refused", "request", "body"),
            ("jobs", "last_error || ''", "NULL"),
            ("jobs", "history", "NULL"),
            ("results", "history", "NULL"),
        ];
        for (table, words, bytes) in columns {
            let as_hex = if self.is_postgres() {
                format!("encode({bytes}, 'hex')")
            } else {
                format!("hex({bytes})")
            };
            let rows = format!(
                "hookproof_inbox_{table} WHERE {words} LIKE '%{text}%' OR {as_hex} LIKE '%{hex}%'"
            );
            if self.count(&rows).await > 0 {
                return true;
            }
        }
        false
    }
}

/// It refuses what [`event`](super::event) signs.
pub(crate) fn outdated_verifier() -> Verifier {
    Verifier::new(senders::dosya(), OTHER_SECRET).unwrap()
}

pub(crate) fn keeping(verifier: Verifier, inbox: &Inbox) -> ReceiverBuilder {
    Receiver::builder(verifier).scope("files").keep_refused(inbox)
}

/// A dosya request that no verifier of the tests accepts.
pub(crate) fn forged(body: impl AsRef<[u8]>) -> Request<Bytes> {
    let forger = Signer::new(senders::dosya(), "whsec_of-a-stranger").unwrap();
    forger.sign(URL, body, SystemTime::now()).unwrap()
}

/// Returns the status.
pub(crate) async fn deliver(receiver: &Receiver, inbox: &Inbox, request: Request<Bytes>) -> u16 {
    receiver.handle(request.map(Full::new), inbox.handler()).await.status().as_u16()
}

/// How many requests are kept and how many were dropped.
pub(crate) async fn kept_and_dropped(inbox: &Inbox, filter: Filter) -> (u64, u64) {
    let counts = inbox.refused_counts(&filter).await.unwrap();
    counts.iter().fold((0, 0), |sum, count| (sum.0 + count.kept(), sum.1 + count.dropped()))
}
