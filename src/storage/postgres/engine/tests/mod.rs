//! The engine's rules, one at a time. `handler/model.rs` plays them together under load.

mod queueing;
mod sending;

use std::sync::Arc;

use super::{Form, Lane, Statement};

fn statement(sql: &str, lane: Lane, form: Form) -> Arc<Statement> {
    Arc::new(Statement { sql: sql.into(), lane, form })
}

fn normal(form: Form) -> Arc<Statement> {
    statement("normal", Lane::Normal, form)
}
