//! Translates values, rows and errors to and from sqlx.

use futures_util::TryStreamExt;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Column, PgConnection, Postgres, Row as _, TypeInfo};

use crate::storage::StoreError;
use crate::storage::postgres::driver::{Cause, Failure};
use crate::storage::postgres::{Row, Value};

const UNIX_MILLIS_OF_2000: i64 = 946_684_800_000;

/// `connection` must be in a transaction. sqlx sends a statement and its values one after the other,
/// and outside a transaction a pooler could give them to different server processes.
pub(super) async fn query(
    connection: &mut PgConnection,
    sql: String,
    values: &[Value],
    on_row: impl Fn(),
) -> Result<Vec<Row>, Failure> {
    let query = values.iter().fold(sqlx::query(AssertSqlSafe(sql)).persistent(false), bind);
    let rows = query.fetch(connection).inspect_ok(|_| on_row());
    rows.and_then(|found| std::future::ready(row(&found))).try_collect().await.map_err(failure)
}

pub(super) async fn script(
    connection: &mut PgConnection,
    sql: &str,
) -> Result<Vec<Vec<String>>, Failure> {
    let texts = |row: &PgRow| {
        let text =
            |at| row.try_get_unchecked::<Option<String>, _>(at).map(Option::unwrap_or_default);
        (0..row.len()).map(text).collect::<Result<_, _>>()
    };
    let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(connection).await.map_err(failure)?;
    rows.iter().map(texts).collect::<Result<_, _>>().map_err(failure)
}

type Statement<'a> = Query<'a, Postgres, PgArguments>;

fn bind<'a>(query: Statement<'a>, value: &'a Value) -> Statement<'a> {
    match value {
        Value::Null => query.bind(None::<&str>),
        Value::Integer(integer) => query.bind(integer),
        Value::Text(text) => query.bind(text),
        Value::Bytes(bytes) => query.bind(&**bytes),
        Value::Array(items) => match items.iter().find(|item| **item != Value::Null) {
            Some(Value::Text(_)) => query.bind(Vec::from_iter(items.iter().map(Value::as_text))),
            Some(Value::Bytes(_)) => query.bind(Vec::from_iter(items.iter().map(Value::as_bytes))),
            _ => query.bind(Vec::from_iter(items.iter().map(Value::as_integer))),
        },
    }
}

fn row(row: &PgRow) -> Result<Row, sqlx::Error> {
    let values = row.columns().iter().enumerate().map(|(at, column)| {
        let value = match column.type_info().name() {
            "INT8" => row.try_get::<Option<i64>, _>(at)?.map(Value::Integer),
            "INT4" => row.try_get::<Option<i32>, _>(at)?.map(|it| Value::Integer(it.into())),
            // sqlx reads times only with a crate for them. They arrive as microseconds since 2000.
            "TIMESTAMPTZ" => row
                .try_get_unchecked::<Option<i64>, _>(at)?
                .map(|micros| Value::Integer(micros.div_euclid(1000) + UNIX_MILLIS_OF_2000)),
            "BOOL" => row.try_get::<Option<bool>, _>(at)?.map(|is| Value::Integer(is.into())),
            "BYTEA" => {
                row.try_get::<Option<Vec<u8>>, _>(at)?.map(|bytes| Value::Bytes(bytes.into()))
            }
            _ => row.try_get::<Option<String>, _>(at)?.map(Value::Text),
        };
        Ok(value.unwrap_or_default())
    });
    values.collect::<Result<_, _>>().map(Row::new)
}

pub(super) fn failure(error: sqlx::Error) -> Failure {
    let cause = match &error {
        sqlx::Error::Database(refusal) => {
            return Failure::refusal(&refusal.code().unwrap_or_default(), refusal.message());
        }
        sqlx::Error::ColumnDecode { .. } | sqlx::Error::Encode(_) => Cause::Statement,
        _ => Cause::LostConnection,
    };
    Failure::new(cause, StoreError::new(format!("PostgreSQL: {error}")))
}
