//! One connection on one thread, which commits the calls that are waiting as a group. Queries
//! have connections of their own, so that they hold up no write.

mod check;
mod checkpoint;
mod component;
mod database;
mod error;
mod migrate;
mod open;
mod writer;

pub(crate) use component::{Component, SWEEP_ROWS};
pub(crate) use database::{Database, Reader};
pub(crate) use open::OpenMode;
