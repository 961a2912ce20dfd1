//! Tools for testing your webhook handlers with signature verification left on, and for testing a
//! dedup store of your own.
//!
//! A [`TestSender`] signs a [`Sample`] event and passes it to your app without opening a socket. A
//! [`TestClock`] lets a test skip ahead in time. [`check_store`] checks that a store follows the
//! rules of [`DedupStore`](crate::dedup::DedupStore). [The testing guide](crate::manual::testing)
//! shows more.
//!
//! Requires the feature `testing`, which belongs in your dev-dependencies.
//!
//! # Examples
//!
//! ```
//! use axum::{Router, routing::post};
//! use hookproof::testing::{TestSender, samples};
//! use hookproof::{Receiver, dedup::MemoryStore, senders};
//!
//! # #[tokio::main] async fn main() {
//! let github = TestSender::new(senders::github());
//! let receiver = Receiver::new(github.verifier(), MemoryStore::new());
//! let app: Router = Router::new().route("/hook", post(async || "ran").layer(receiver.layer()));
//!
//! let push = samples::for_scheme(&senders::github()).event_type("push");
//! assert_eq!(github.send(&app, "/hook", &push).await.body(), "ran");
//! assert_eq!(github.forger().send(&app, "/hook", &push).await.status(), 401);
//! # }
//! ```

mod clock;
mod conformance;
mod sample;
mod sender;

pub mod samples;

pub use crate::crypto::PrivateKey;
pub use clock::TestClock;
pub use conformance::check_store;
pub use sample::Sample;
pub use sender::TestSender;
