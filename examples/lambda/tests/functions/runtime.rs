//! A stand-in for Lambda's runtime API. It freezes its function between invocations, as Lambda does.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::net::TcpListener;
use tokio::process::{Child, Command};
use tokio::sync::{Mutex, mpsc};

const FUNCTION_TIMEOUT: Duration = Duration::from_secs(60);

struct Api {
    events: Mutex<mpsc::UnboundedReceiver<Value>>,
    /// Whether it is a `response` or an `error`, and its JSON.
    results: mpsc::UnboundedSender<(String, Value)>,
}

async fn next(State(api): State<Arc<Api>>) -> impl IntoResponse {
    let event = api.events.lock().await.recv().await.unwrap_or_default();
    let deadline = SystemTime::now().duration_since(UNIX_EPOCH).unwrap() + FUNCTION_TIMEOUT;
    let arn = "arn:aws:lambda:eu-west-1:123456789012:function:webhooks";
    let headers = [
        ("lambda-runtime-aws-request-id", "request".to_owned()),
        ("lambda-runtime-deadline-ms", deadline.as_millis().to_string()),
        ("lambda-runtime-invoked-function-arn", arn.to_owned()),
    ];
    (headers, event.to_string())
}

async fn result(State(api): State<Arc<Api>>, Path(kind): Path<String>, json: Bytes) -> StatusCode {
    _ = api.results.send((kind, serde_json::from_slice(&json).unwrap()));
    StatusCode::ACCEPTED
}

/// One instance of a function. It is killed when this is dropped.
pub struct Function {
    process: Child,
    output: NamedTempFile,
    events: mpsc::UnboundedSender<Value>,
    results: mpsc::UnboundedReceiver<(String, Value)>,
}

impl Function {
    pub async fn start(program: &str, variables: &[(&str, &str)]) -> Self {
        let ((events, waiting), (finished, results)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let api = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(next))
            .route("/2018-06-01/runtime/invocation/request/{kind}", post(result))
            .with_state(Arc::new(Api { events: waiting.into(), results: finished }));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let output = NamedTempFile::new().unwrap();
        let process = Command::new(program)
            .env("AWS_LAMBDA_RUNTIME_API", listener.local_addr().unwrap().to_string())
            .env("AWS_LAMBDA_FUNCTION_NAME", "webhooks")
            .env("AWS_LAMBDA_FUNCTION_VERSION", "1")
            .env("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128")
            .envs(variables.iter().copied())
            .stdout(output.reopen().unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        tokio::spawn(axum::serve(listener, api).into_future());
        Self { process, output, events, results }
    }

    /// Returns the function's response. The function is frozen as soon as that has arrived.
    pub async fn invoke(&mut self, event: Value) -> Value {
        self.signal(Signal::CONT);
        self.events.send(event).unwrap();
        let result = tokio::time::timeout(FUNCTION_TIMEOUT, self.results.recv()).await;
        self.signal(Signal::STOP);
        let (kind, json) = result.ok().flatten().unwrap_or_default();
        assert_eq!(kind, "response", "{json}\n{}", self.output());
        json
    }

    /// The lines that the handler has printed.
    pub fn handled(&self) -> Vec<String> {
        self.output()
            .lines()
            .filter_map(|line| Some(line.strip_prefix("handled ")?.into()))
            .collect()
    }

    fn output(&self) -> String {
        std::fs::read_to_string(&self.output).unwrap()
    }

    fn signal(&self, signal: Signal) {
        let id = self.process.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        kill_process(id.unwrap(), signal).unwrap();
    }
}
