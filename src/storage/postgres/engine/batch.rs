//! Sends one batch, and deals with its failure so that one bad row does not fail the others.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::oneshot;

use super::{Form, Statement};
use crate::storage::StoreError;
use crate::storage::postgres::driver::{Cause, Driver, Failure, Session};
use crate::storage::postgres::{DURABLE, Row, Value};

/// How many milliseconds a batch waits for a row that another transaction has locked.
const LOCK_TIMEOUT: u32 = 500;
/// The same for the parts of a batch that failed. That row has had its time.
const PART_LOCK_TIMEOUT: u32 = 20;

pub(super) struct Call {
    pub(super) values: Vec<Value>,
    pub(super) reply: oneshot::Sender<Result<Vec<Row>, StoreError>>,
}

impl Call {
    pub(super) fn key(&self) -> &Value {
        &self.values[0]
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }

    pub(super) fn fail(self, error: &StoreError) {
        _ = self.reply.send(Err(error.copy()));
    }
}

/// For each key in order, the call that is sent and those that share its result.
type Calls = Vec<Vec<Call>>;

pub(super) struct Batch {
    pub(super) statement: Arc<Statement>,
    pub(super) calls: Calls,
}

impl Batch {
    pub(super) async fn run(self, mut session: Box<dyn Session>, driver: &dyn Driver) {
        let Self { statement, calls } = self;
        let mut may_reconnect = statement.form != Form::SingleUnrepeatable;
        let (mut parts, mut lock_timeout) = (vec![calls], LOCK_TIMEOUT);
        let error = loop {
            let Some(mut part) = parts.pop() else { return };
            part.retain(|same_key| !same_key.iter().all(Call::is_abandoned));
            if part.is_empty() {
                continue;
            }
            let (sql, values) = render(&statement, &part, lock_timeout);
            let Failure { cause, error, .. } = match session.run(&sql, &values).await {
                Ok(rows) => {
                    answer(statement.form, part, rows);
                    continue;
                }
                Err(failure) => failure,
            };
            match cause {
                Cause::Collision => parts.push(part),
                Cause::Encoding if escape_non_ascii(&mut part) => parts.push(part),
                Cause::Row | Cause::Encoding if part.len() > 1 => {
                    lock_timeout = PART_LOCK_TIMEOUT;
                    parts.push(part.split_off(part.len() / 2));
                    parts.push(part);
                }
                Cause::Row | Cause::Encoding => fail(part, &error),
                Cause::LostConnection if std::mem::take(&mut may_reconnect) => {
                    parts.push(part);
                    drop(session);
                    session = match driver.session().await {
                        Ok(session) => session,
                        Err(error) => break error,
                    };
                }
                Cause::LostConnection | Cause::Statement => {
                    parts.push(part);
                    break error;
                }
            }
        };
        parts.into_iter().for_each(|part| fail(part, &error));
    }
}

fn render(statement: &Statement, calls: &Calls, lock_timeout: u32) -> (String, Vec<Value>) {
    let (sql, first) = (&statement.sql, &calls[0][0].values);
    if !statement.form.is_batched() {
        return (sql.clone(), first.clone());
    }
    let column = |at: usize| calls.iter().map(|calls| calls[0].values[at].clone()).collect();
    let arrays = (0..first.len()).map(column);
    if statement.form == Form::Arrays {
        return (sql.clone(), arrays.chain([i64::from(lock_timeout).into()]).collect());
    }
    // One call makes both settings, which end with the statement's transaction.
    let limit =
        format!("set_config('lock_timeout', CASE WHEN {DURABLE} THEN '{lock_timeout}' END, true)");
    // The server plans a lone call faster without the arrays.
    if calls.len() == 1 {
        let sql = sql.replace("call.c", "$").replace("{calls}", &format!("{limit} AS call"));
        return (sql, first.clone());
    }
    let list = |prefix: char| {
        (1..=first.len()).map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(", ")
    };
    let table = format!("(SELECT *, {limit} FROM unnest({})) AS call ({})", list('$'), list('c'));
    (sql.replace("{calls}", &table), arrays.collect())
}

fn answer(form: Form, calls: Calls, rows: Vec<Row>) {
    if !form.is_batched() {
        return drop(calls.into_iter().flatten().next().map(|call| call.reply.send(Ok(rows))));
    }
    let mut rows: HashMap<_, _> = rows.into_iter().map(|mut row| (row.value(), row)).collect();
    for same_key in calls {
        let mut row = rows.remove(same_key[0].key());
        for call in same_key {
            _ = call.reply.send(Ok(Vec::from_iter(row.clone())));
            row.iter_mut().for_each(|row| row.is_shared = true);
        }
    }
}

fn fail(calls: Calls, error: &StoreError) {
    calls.into_iter().flatten().for_each(|call| call.fail(error));
}

/// Returns whether that changed anything.
fn escape_non_ascii(calls: &mut Calls) -> bool {
    Value::escape_all(calls.iter_mut().flat_map(|same_key| &mut same_key[0].values))
}
