//! Each back end must do to a row of every kind what the model does.

use std::time::Duration;

use super::{Backend, Rows};
use crate::inbox::state::{Counters, State};
use crate::inbox::transition;
use crate::inbox::transition::Transition;
use crate::inbox::transition::model::{RECEIVED, RETENTION, Row};

const HOUR_MS: i64 = 3_600_000;
const HOUR: Duration = Duration::from_secs(3600);
const COUNTERS: [Counters; 3] = [
    Counters { attempts: 1, lapses: 0, is_alone: false },
    Counters { attempts: 5, lapses: 4, is_alone: false },
    Counters { attempts: 5, lapses: 4, is_alone: true },
];

/// Plain SQL on a back end's tables. A row's id is its index, and its key is that as text.
trait Tables {
    /// `rows` has at least as many rows as the call before had.
    async fn replace_all(&self, rows: &[Row]);
    async fn read_all(&self) -> Vec<Row>;
}

fn rows_of_every_kind(has_suspects: bool) -> Vec<Row> {
    let mut rows = Vec::new();
    for state in State::ALL.into_iter().filter(|state| has_suspects || *state != State::Suspect) {
        for (due, owner) in [(-1, None), (-1, Some("a")), (-1, Some("b")), (1, Some("a"))] {
            let (owner, error) = (owner.map(str::to_owned), Some("earlier".to_owned()));
            let row = Row { state, due, owner, error, ..Row::accepted() };
            rows.extend(COUNTERS.map(|counters| Row { counters, ..row.clone() }));
        }
    }
    rows
}

fn every_transition() -> Vec<Transition> {
    let mut transitions = vec![
        transition::revive(),
        transition::renew("a", 5 * HOUR),
        transition::finish(),
        transition::fail("a", "'; --".into(), Some(2 * HOUR)),
        transition::fail("a", "{table}".into(), None),
        transition::requeue(),
    ];
    transitions.extend(COUNTERS.map(|counters| transition::lapse(counters, 20)));
    transitions
}

async fn assert_agrees_with_the_model(backend: &dyn Backend, tables: &impl Tables) {
    for has_suspects in [false, true] {
        let before = rows_of_every_kind(has_suspects);
        let odd_ids: Vec<i64> = (1..).step_by(2).take(before.len() / 2).collect();
        for transition in every_transition() {
            for only_odd_ids in [false, true] {
                tables.replace_all(&before).await;
                let (mut expected, mut count) = (before.clone(), 0);
                for row in expected
                    .iter_mut()
                    .skip(only_odd_ids.into())
                    .step_by(1 + usize::from(only_odd_ids))
                {
                    count += u64::from(row.apply(&transition, &before));
                }
                let rows = if only_odd_ids { Rows::Unlocked(odd_ids.clone()) } else { Rows::All };
                assert_eq!(
                    backend.apply(rows, transition.clone()).await.unwrap(),
                    count,
                    "{transition:?}"
                );
                assert_eq!(tables.read_all().await, expected, "{transition:?}");
            }
        }
        assert_picks_up(backend, tables, &before).await;
    }
}

async fn assert_picks_up(backend: &dyn Backend, tables: &impl Tables, before: &[Row]) {
    for is_idle in [false, true] {
        tables.replace_all(before).await;
        let pickups = || transition::pickups("c", 5 * HOUR, 4, is_idle);
        let picked_up = backend.pick_up(pickups()).await.unwrap();

        let mut expected = before.to_vec();
        for row in &picked_up {
            let model = &mut expected[row.id as usize];
            assert!(pickups().iter().any(|pickup| model.apply(&pickup.transition, before)));
            assert_eq!((row.counters, &row.delivery.key), (model.counters, &row.id.to_string()));
        }
        assert_eq!(tables.read_all().await, expected);
        let has_suspects = before.iter().any(|row| row.state == State::Suspect);
        assert_eq!(picked_up.len(), if has_suspects { usize::from(is_idle) } else { 4 });
    }

    tables.replace_all(before).await;
    let schedule = backend.schedule().await.unwrap();
    let mut lapsed: Vec<_> = schedule.lapsed.iter().map(|row| (row.id, row.counters)).collect();
    lapsed.sort();
    let expected =
        (0..).zip(before).filter(|(_, row)| row.meets(&transition::has_lapsed(), before));
    assert_eq!(lapsed, expected.map(|(id, row)| (id, row.counters)).collect::<Vec<_>>());
    assert!((HOUR_MS / 2..=HOUR_MS + 1).contains(&schedule.next_due.unwrap()));
}

/// An `INSERT` without its first word. `time` writes a number of milliseconds from now as a time.
fn insert_sql(table: &str, rows: &[Row], time: impl Fn(i64) -> String) -> String {
    let text =
        |text: &Option<String>| text.as_ref().map_or("NULL".into(), |text| format!("'{text}'"));
    let values = rows.iter().enumerate().map(|(id, row)| {
        let Counters { attempts, lapses, is_alone } = row.counters;
        let (state, owner, error) = (row.state.as_str(), text(&row.owner), text(&row.error));
        let (due, received) = (time(row.due * HOUR_MS), time(RECEIVED * HOUR_MS));
        let retention = RETENTION * HOUR_MS;
        format!(
            "({id}, '{id}', '{state}', {due}, {attempts}, {lapses}, {is_alone}, {owner}, {error},
                {received}, {retention}, '')"
        )
    });
    format!(
        "INTO {table} (id, key, state, due_at, attempts, lapses, alone,
            owner, last_error, received_at, retention_ms, event) VALUES {};",
        values.collect::<Vec<_>>().join(", ")
    )
}

/// The state, milliseconds until due, three counters, owner, error, and whether there is a body.
type Columns = (String, i64, i64, i64, bool, Option<String>, Option<String>, bool);

fn row_from(columns: Columns) -> Row {
    let (state, due_in, attempts, lapses, is_alone, owner, error, has_body) = columns;
    let (state, due) = (State::parse(&state).unwrap(), (due_in + HOUR_MS / 2).div_euclid(HOUR_MS));
    Row { state, due, counters: Counters { attempts, lapses, is_alone }, owner, error, has_body }
}

#[cfg(feature = "sqlite")]
mod sqlite {
    use super::*;
    use crate::inbox::backend::SqliteBackend;
    use crate::storage::sqlite::OpenMode;

    const NOW: &str = "unixepoch() * 1000";

    impl Tables for rusqlite::Connection {
        async fn replace_all(&self, rows: &[Row]) {
            let rows = insert_sql("hookproof_inbox", rows, |ms| format!("{NOW} + {ms}"));
            let bodies =
                "REPLACE INTO hookproof_inbox_body SELECT id, '{}', x'00' FROM hookproof_inbox";
            self.execute_batch(&format!("BEGIN IMMEDIATE; REPLACE {rows} {bodies}; COMMIT"))
                .unwrap();
        }

        async fn read_all(&self) -> Vec<Row> {
            let sql = format!(
                "SELECT state, due_at - {NOW}, attempts, lapses, alone, owner, last_error, body NOT NULL
                FROM hookproof_inbox LEFT JOIN hookproof_inbox_body USING (id) ORDER BY id"
            );
            let mut statement = self.prepare(&sql).unwrap();
            let rows = statement.query_map([], |row| row.try_into().map(row_from)).unwrap();
            rows.map(Result::unwrap).collect()
        }
    }

    #[tokio::test]
    async fn it_agrees_with_the_model() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("inbox.db");
        let backend = SqliteBackend::open(&path, OpenMode::CreateOrMigrate).await.unwrap();
        let tables = rusqlite::Connection::open(path).unwrap();
        // The sweep would delete the expired rows in the middle of a check.
        let keep =
            "CREATE TRIGGER keep BEFORE DELETE ON hookproof_inbox BEGIN SELECT RAISE(IGNORE); END";
        tables.execute_batch(keep).unwrap();
        assert_agrees_with_the_model(&backend, &tables).await;
    }
}

#[cfg(feature = "postgres")]
mod postgres {
    use super::*;
    use crate::inbox::backend::PostgresBackend;
    use crate::storage::Owner;
    use crate::storage::postgres::PostgresOptions;

    struct Table {
        client: tokio_postgres::Client,
        name: String,
    }

    impl Tables for Table {
        async fn replace_all(&self, rows: &[Row]) {
            let rows = insert_sql(&self.name, rows, |ms| format!("now() + interval '{ms} ms'"));
            let rows = rows.replace(") VALUES", ") OVERRIDING SYSTEM VALUE VALUES");
            let name = &self.name;
            let sql =
                format!("TRUNCATE {name}; INSERT {rows} UPDATE {name} SET request = '', body = ''");
            self.client.batch_execute(&sql).await.unwrap();
        }

        async fn read_all(&self) -> Vec<Row> {
            let sql = format!(
                "SELECT state, (extract(epoch FROM due_at - now()) * 1000)::bigint, attempts, lapses,
                    alone, owner, last_error, body IS NOT NULL FROM {} ORDER BY id",
                self.name
            );
            let rows = self.client.query(&sql, &[]).await.unwrap().into_iter();
            rows.map(|r| {
                (r.get(0), r.get(1), r.get(2), r.get(3), r.get(4), r.get(5), r.get(6), r.get(7))
            })
            .map(row_from)
            .collect()
        }
    }

    #[tokio::test]
    async fn it_agrees_with_the_model() {
        let url =
            std::env::var("HOOKPROOF_TEST_POSTGRES").expect("run this under tests/with-servers");
        let name = format!("t{}", Owner::unique());
        let backend =
            PostgresBackend::connect(PostgresOptions::new(&url).table(&name)).await.unwrap();
        let (client, connection) =
            tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        // The sweep would delete the expired rows in the middle of a check.
        let keep = format!(
            "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
            CREATE TRIGGER keep BEFORE DELETE ON {name} FOR EACH ROW EXECUTE FUNCTION {name}()"
        );
        client.batch_execute(&keep).await.unwrap();
        assert_agrees_with_the_model(&backend, &Table { client, name }).await;
    }
}
