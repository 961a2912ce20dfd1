#![doc = include_str!("manual-links.md")]
#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod base;
mod crypto;
mod delivery;
mod storage;
mod verify;
mod wire;

pub mod dedup;
pub mod events;
pub mod manual;
pub mod scheme;
pub mod senders;

pub use base::{ConfigError, ConfigErrorKind};
pub use crypto::Secret;
pub use delivery::Delivery;
/// The version of `http` that this API uses. actix-web has types of its own with the same names.
pub use http;
pub use scheme::Scheme;
pub use scheme::outcome_kind::OutcomeKind;
pub use verify::{
    Signer, Verified, Verifier, VerifierBuilder, VerifyError, VerifyErrorKind, diagnosis,
};
pub use wire::{Headers, JsonError, JsonErrorKind};

#[cfg(feature = "receiver")]
mod handler;
#[cfg(feature = "receiver")]
mod receiver;
#[cfg(feature = "receiver")]
pub use {
    handler::{HandlerError, HandlerErrorKind},
    receiver::{Outcome, Receiver, ReceiverBuilder, Reply, RequestHead, Tenant},
};

#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub mod inbox;

#[cfg(feature = "actix")]
pub mod actix;
#[cfg(feature = "axum")]
mod axum;
#[cfg(any(feature = "axum", feature = "actix"))]
mod extract;
#[cfg(any(feature = "tower", feature = "hyper"))]
pub mod service;
#[cfg(feature = "tower")]
pub mod tower;
#[cfg(any(feature = "axum", feature = "actix"))]
pub use extract::Webhook;

#[cfg(feature = "testing")]
pub mod testing;
