//! The tables in SQLite. Each operation runs in one transaction.

mod accepting;
mod calls;
mod changing;
mod flow;
mod operating;
mod schema;
mod session;
mod working;

pub(in crate::inbox) use calls::SqliteTables;
