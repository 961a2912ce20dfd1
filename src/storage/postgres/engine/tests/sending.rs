//! What is sent to a server that fails as it is told to, and when.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use tokio::time::{Instant, sleep};

use super::normal;
use crate::base::lock;
use crate::storage::postgres::{Cause, Driver, Engine, Failure, Form, Row, Session, Value};
use crate::storage::{StoreError, StoreFuture};

#[derive(Default)]
struct Script {
    /// For the next statements, in order.
    failures: VecDeque<Cause>,
    refuses_logins: bool,
    latency: Duration,
    /// The keys of each statement, joined by spaces.
    sent: Vec<String>,
}

#[derive(Clone, Default)]
struct Server(Arc<Mutex<Script>>);

impl Driver for Server {
    fn session(&self) -> StoreFuture<'_, Box<dyn Session>> {
        let session = match lock(&self.0).refuses_logins {
            true => Err(StoreError::new("the login failed")),
            false => Ok(Box::new(self.clone()) as _),
        };
        Box::pin(std::future::ready(session))
    }
}

impl Session for Server {
    fn run<'a>(
        &'a mut self,
        _: &'a str,
        values: &'a [Value],
    ) -> BoxFuture<'a, Result<Vec<Row>, Failure>> {
        let keys = if let Value::Array(keys) = &values[0] { keys } else { &values[..1] };
        let mut script = lock(&self.0);
        script.sent.push(Vec::from_iter(keys.iter().filter_map(Value::as_text)).join(" "));
        assert!(script.sent.len() < 100, "the engine does not give up");
        let (failure, latency) = (script.failures.pop_front(), script.latency);
        Box::pin(async move {
            sleep(latency).await;
            match failure {
                Some(cause) => Err(Failure::new(cause, StoreError::new(format!("{cause:?}")))),
                None => {
                    Ok(keys.iter().map(|key| Row::new(vec![key.clone(), key.clone()])).collect())
                }
            }
        })
    }
}

impl Server {
    fn engine(&self, connections: usize) -> Arc<Engine> {
        Engine::new(Arc::new(self.clone()), connections)
    }
}

/// The first column of the answer, or the error.
async fn call(engine: &Arc<Engine>, form: Form, key: &str) -> String {
    let answer =
        tokio::time::timeout(Duration::from_secs(9), engine.call(normal(form), vec![key.into()]));
    answer
        .await
        .unwrap()
        .map_or_else(|error| error.to_string(), |mut rows| rows.remove(0).get().unwrap())
}

/// Calls with all of `keys` at once. Returns the statements and the answers, each joined by commas.
async fn play(form: Form, keys: &str, failures: &[Cause]) -> [String; 2] {
    let server = Server::default();
    lock(&server.0).failures.extend(failures);
    let engine = server.engine(1);
    let answers = join_all(keys.split(' ').map(|key| call(&engine, form, key))).await;
    [lock(&server.0).sent.join(","), answers.join(",")]
}

#[tokio::test(start_paused = true)]
async fn a_failed_batch_is_halved_until_the_bad_row_is_alone() {
    for cause in [Cause::Row, Cause::Encoding] {
        let [sent, answers] = play(Form::Batched, "a b c d", &[cause; 3]).await;
        assert_eq!([sent, answers], ["a b c d,a b,a,b,c d", &format!("{cause:?},b,c,d")]);
    }
    let answers = "Statement,Statement,Statement";
    let failures = [Cause::Row, Cause::Statement];
    assert_eq!(play(Form::Batched, "a b c", &failures).await, ["a b c,a", answers]);
}

#[tokio::test(start_paused = true)]
async fn a_statement_is_repeated_only_where_that_can_help_and_does_no_harm() {
    use Cause::{Collision, Encoding, LostConnection};

    assert_eq!(play(Form::Batched, "a b", &[Collision; 2]).await, ["a b,a b,a b", "a,b"]);
    assert_eq!(play(Form::Single, "a", &[LostConnection]).await, ["a,a", "a"]);
    assert_eq!(play(Form::Single, "a", &[LostConnection; 2]).await, ["a,a", "LostConnection"]);
    assert_eq!(
        play(Form::SingleUnrepeatable, "a", &[LostConnection]).await,
        ["a", "LostConnection"]
    );
    assert_eq!(play(Form::Single, "é", &[Encoding; 2]).await, [r"é,\u00e9", "Encoding"]);
    let [sent, _] = play(Form::Batched, "é ü", &[Encoding]).await;
    assert_eq!(sent, r"é ü,\u00e9 \u00fc");
}

#[tokio::test(start_paused = true)]
async fn a_failed_login_is_each_waiting_callers_error() {
    let server = Server::default();
    lock(&server.0).refuses_logins = true;
    assert_eq!(call(&server.engine(1), Form::Batched, "a").await, "the login failed");
}

#[tokio::test(start_paused = true)]
async fn calls_linger_behind_a_batch_only_if_the_last_one_was_quick() {
    for (latency, lingered) in [(29, 2), (30, 0), (31, 0)] {
        let (server, latency) = (Server::default(), Duration::from_millis(latency));
        lock(&server.0).latency = latency;
        let engine = server.engine(3);
        call(&engine, Form::Batched, "first").await;
        let behind = async {
            sleep(Duration::from_millis(1)).await;
            let called = Instant::now();
            call(&engine, Form::Batched, "behind").await;
            called.elapsed()
        };
        let (_, took) = tokio::join!(call(&engine, Form::Batched, "ahead"), behind);
        assert_eq!(took, latency + Duration::from_millis(lingered));
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_find_no_free_connection_are_sent_when_one_is() {
    assert_eq!(play(Form::Single, "a b c", &[]).await, ["a,b,c", "a,b,c"]);
}

#[test]
fn a_runner_whose_runtime_has_stopped_gives_back_its_place() {
    let runtime = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap()
    };
    let server = Server::default();
    lock(&server.0).latency = Duration::from_secs(2);
    let engine = server.engine(1);
    let cut_short = async {
        tokio::time::timeout(Duration::from_secs(1), call(&engine, Form::Batched, "a")).await
    };
    assert!(runtime().block_on(cut_short).is_err());
    assert_eq!(runtime().block_on(call(&engine, Form::Batched, "a")), "a");
}
