//! What the manual says, beyond its Rust code, which runs as documentation tests.

mod excerpts;
mod own_transaction;

on_both_databases![own_transaction::racing_copies_commit_once_and_a_rollback_frees_the_event];
