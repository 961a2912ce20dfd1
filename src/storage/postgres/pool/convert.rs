//! Translates values, rows and errors to and from tokio-postgres.

use std::error::Error;
use std::time::{SystemTime, UNIX_EPOCH};

use futures_util::TryStreamExt;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, SimpleQueryMessage};

use crate::storage::StoreError;
use crate::storage::postgres::driver::{Cause, Failure};
use crate::storage::postgres::{Row, Value};

type Parameter<'a> = (Box<dyn ToSql + Send + Sync + 'a>, Type);

/// A typed query takes one round trip, and prepares no statement that a pooler could lose.
pub(super) async fn query(
    client: &Client,
    sql: &str,
    values: &[Value],
) -> Result<Vec<Row>, Failure> {
    let owned: Vec<_> = values.iter().map(parameter).collect();
    let parameters: Vec<(&(dyn ToSql + Sync), _)> =
        owned.iter().map(|(value, kind)| (&**value as _, kind.clone())).collect();
    // Rows are read as they come, which is while the server waits for its disk.
    let rows = client.query_typed_raw(sql, parameters).await.map_err(failure)?;
    let rows: Vec<_> = rows.map_ok(|found| row(&found)).try_collect().await.map_err(failure)?;
    let rows: Result<_, _> = rows.into_iter().collect();
    rows.map_err(|error| Failure::new(Cause::Statement, describe(error)))
}

pub(super) async fn script(client: &Client, sql: &str) -> Result<Vec<Vec<String>>, Failure> {
    let texts = |message| {
        let SimpleQueryMessage::Row(row) = message else { return None };
        Some((0..row.len()).map(|at| row.get(at).unwrap_or_default().to_owned()).collect())
    };
    Ok(client.simple_query(sql).await.map_err(failure)?.into_iter().filter_map(texts).collect())
}

fn parameter(value: &Value) -> Parameter<'_> {
    fn array<'a, T: ToSql + Send + Sync + 'a>(
        items: &'a [Value],
        kind: Type,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Parameter<'a> {
        (Box::new(items.iter().map(read).collect::<Vec<_>>()), kind)
    }
    match value {
        Value::Null => (Box::new(None::<&str>), Type::TEXT),
        Value::Integer(integer) => (Box::new(integer), Type::INT8),
        Value::Text(text) => (Box::new(text), Type::TEXT),
        Value::Bytes(bytes) => (Box::new(&**bytes), Type::BYTEA),
        Value::Array(items) => match items.iter().find(|item| **item != Value::Null) {
            Some(Value::Text(_)) => array(items, Type::TEXT_ARRAY, Value::as_text),
            Some(Value::Bytes(_)) => array(items, Type::BYTEA_ARRAY, Value::as_bytes),
            _ => array(items, Type::INT8_ARRAY, Value::as_integer),
        },
    }
}

fn row(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let values = row.columns().iter().enumerate().map(|(at, column)| {
        let value = match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(at)?.map(Value::Integer),
            Type::INT4 => row.try_get::<_, Option<i32>>(at)?.map(|it| Value::Integer(it.into())),
            Type::TIMESTAMPTZ => row.try_get::<_, Option<SystemTime>>(at)?.map(|time| {
                Value::Integer(
                    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
                )
            }),
            Type::BOOL => row.try_get::<_, Option<bool>>(at)?.map(|is| Value::Integer(is.into())),
            Type::BYTEA => {
                row.try_get::<_, Option<Vec<u8>>>(at)?.map(|bytes| Value::Bytes(bytes.into()))
            }
            _ => row.try_get::<_, Option<String>>(at)?.map(Value::Text),
        };
        Ok(value.unwrap_or_default())
    });
    values.collect::<Result<_, _>>().map(Row::new)
}

pub(super) fn describe(error: tokio_postgres::Error) -> StoreError {
    failure(error).error
}

fn failure(error: tokio_postgres::Error) -> Failure {
    let message = match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => return Failure::refusal(refusal.code().code(), refusal.message()),
        (None, Some(source)) if source.to_string().contains("invalid peer certificate") => format!(
            "PostgreSQL: {error}: {source}; name the server's CA with `sslrootcert`, and add \
             `sslmode=verify-ca` if the certificate does not name this host. If the host offers no \
             CA, `sslmode=no-verify` or `danger_accept_any_certificate` encrypts without checking"
        ),
        (None, Some(source)) if source.to_string() == "server does not support TLS" => {
            "PostgreSQL: the server offers no TLS, so the password was not sent; turn TLS on there, \
             or add `sslmode=disable` to the URL's query if you trust the network"
                .to_owned()
        }
        (None, Some(source)) => format!("PostgreSQL: {error}: {source}"),
        (None, None) => format!("PostgreSQL: {error}"),
    };
    Failure::new(Cause::LostConnection, StoreError::new(message))
}
