//! What the tests of both drivers' migrations share.

use std::time::Duration;

use tokio::process::{Child, Command};

const VICTIM_VARIABLE: &str = "HOOKPROOF_TEST_VICTIM";

/// Runs the test `name` of `module` again in a process of its own, for the caller to kill.
pub(super) fn start_victim(module: &str, name: &str, database: &str) -> Child {
    let (_crate, module) = module.split_once("::").unwrap();
    Command::new(std::env::current_exe().unwrap())
        .args(["--exact", &format!("{module}::{name}")])
        .env(VICTIM_VARIABLE, database)
        .stdout(std::process::Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}

/// The database to migrate, if this process is the victim.
pub(super) fn victims_database() -> Option<String> {
    std::env::var(VICTIM_VARIABLE).ok()
}

/// Polls `is_true` for a minute or more, so that a slow machine is only slow.
pub(super) async fn eventually(what: &str, is_true: impl AsyncFn() -> bool) {
    for _ in 0..6000 {
        if is_true().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("never happened: {what}");
}
