//! Real processes that race, are killed, and lose their database.
//!
//! The tests of Redis and PostgreSQL are behind their features, and need `tests/with-servers`.
//! The full soak is ignored by default:
//!
//! ```sh
//! tests/with-servers cargo test --release --features postgres,redis --test processes -- --ignored
//! ```

mod at_size;
mod crashes;
mod evidence;
#[cfg(feature = "sqlx-0_9")]
mod exactly_once;
#[cfg(any(feature = "redis", feature = "postgres"))]
mod failovers;
mod limits;
mod node;
mod outages;
mod process;
mod replicas;
mod sending;
#[cfg(any(feature = "redis", feature = "postgres"))]
mod servers;
#[cfg(feature = "postgres")]
mod slow;
mod soak;
#[path = "../support/mod.rs"]
mod support;
mod unwritable;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use soak::{Size, scenarios};
use support::places::Place;

fn block_on(future: impl Future<Output = ()>) {
    tokio::runtime::Runtime::new().unwrap().block_on(future);
}

macro_rules! trials {
    ($($name:literal => $test:expr),* $(,)?) => {
        [$(Trial::test($name, || {
            block_on(async { $test.await });
            Ok(())
        })),*]
    };
}

fn full_soak() -> Vec<Trial> {
    const INBOX: Size = Size { events: 1_000_000, kills: 1000, faults: 12 };
    const STORE: Size = Size { events: 100_000, kills: 100, faults: 8 };
    let mut all = Vec::new();
    all.extend(trials![
        "soak::sqlite_inbox" => scenarios::sqlite(true, INBOX),
        "soak::sqlite_store" => scenarios::sqlite(false, STORE),
        "at_size::sqlite_deliveries_keep_flowing" => at_size::sqlite_deliveries_keep_flowing(),
        "at_size::sqlite_opens_as_fast_at_any_size" => at_size::sqlite_opens_as_fast_at_any_size(),
    ]);
    #[cfg(feature = "redis")]
    all.extend(trials![
        "soak::redis_store" => scenarios::redis(STORE),
        "soak::redis_store_with_sentinel" => scenarios::redis_with_sentinel(STORE),
    ]);
    #[cfg(feature = "postgres")]
    all.extend(trials![
        "soak::postgres_inbox" => scenarios::postgres(true, INBOX),
        "soak::postgres_store" => scenarios::postgres(false, STORE),
        "at_size::an_old_snapshot_leaves_half_the_rate" => at_size::an_old_snapshot_leaves_half_the_rate(),
        "at_size::autovacuum_keeps_the_tables_small" => at_size::autovacuum_keeps_the_tables_small(),
        "slow::a_link_that_dies_during_an_upload_is_given_up" => slow::a_link_that_dies_during_an_upload_is_given_up(),
        "slow::an_idle_store_lets_the_database_sleep" => slow::an_idle_store_lets_the_database_sleep(),
    ]);
    all.into_iter().map(|trial| trial.with_ignored_flag(true)).collect()
}

fn main() -> ExitCode {
    if let Ok(role) = std::env::var(node::ROLE) {
        block_on(node::run(&role));
    }
    let mut all = full_soak();
    all.extend(trials![
        "sqlite::racing_copies_run_once" => replicas::racing_copies_run_once(Place::sqlite().await),
        "sqlite::a_held_lock_is_an_outage" => outages::a_held_lock(Place::sqlite().await),
        "sqlite::kills_lose_nothing" => crashes::kills_lose_nothing(Place::sqlite().await),
        "sqlite::a_kill_repeats_little" =>
            crashes::a_kill_amid_quick_events_costs_no_more_than_the_concurrency(Place::sqlite().await),
        "sqlite::a_poison_event_dies_alone" => crashes::poison_dies_alone(Place::sqlite),
        "sqlite::evidence_outlasts_kills" => evidence::kills_lose_neither_a_row_nor_a_refused_request(Place::sqlite().await),
        "sqlite::limits_outlast_kills" => limits::kills_neither_break_a_limit_nor_use_it_up(Place::sqlite().await),
        "sqlite::a_full_disk_gets_no_2xx" => unwritable::a_full_disk(Place::sqlite().await),
    ]);
    #[cfg(feature = "redis")]
    all.extend(trials![
        "redis::racing_copies_run_once" =>
            replicas::racing_copies_run_once(Place::at(support::places::server("REDIS"))),
        "redis::a_stopped_server" => outages::of("spare_redis", "receiver", ["stop", "start"]),
        "redis::a_frozen_server" => outages::of("spare_redis", "receiver", ["freeze", "thaw"]),
        "redis::a_sentinel_fails_over" => failovers::redis::sentinel(),
        "redis::a_cluster_fails_over" => failovers::redis::cluster(),
        "redis::a_short_soak" => scenarios::redis(Size { events: 4000, kills: 4, faults: 2 }),
    ]);
    #[cfg(feature = "postgres")]
    all.extend(trials![
        "postgres::racing_copies_run_once" =>
            replicas::racing_copies_run_once(Place::postgres().await),
        "postgres::a_stopped_server" => outages::of("spare_postgres", "receiver", ["stop", "start"]),
        "postgres::a_frozen_server" => outages::of("spare_postgres", "receiver", ["freeze", "thaw"]),
        "postgres::a_stopped_inbox" => outages::of("spare_postgres", "inbox,worker", ["stop", "start"]),
        "postgres::a_frozen_inbox" => outages::of("spare_postgres", "inbox,worker", ["freeze", "thaw"]),
        "postgres::kills_lose_nothing" => crashes::kills_lose_nothing(Place::postgres().await),
        "postgres::a_kill_repeats_little" =>
            crashes::a_kill_amid_quick_events_costs_no_more_than_the_concurrency(Place::postgres().await),
        "postgres::a_poison_event_dies_alone" => crashes::poison_dies_alone(Place::postgres),
        "postgres::evidence_outlasts_kills" => evidence::kills_lose_neither_a_row_nor_a_refused_request(Place::postgres().await),
        "postgres::limits_outlast_kills" => limits::kills_neither_break_a_limit_nor_use_it_up(Place::postgres().await),
        "postgres::a_read_only_database_gets_no_2xx" =>
            unwritable::a_read_only_database(Place::postgres().await),
        "postgres::a_store_follows_a_failover" => failovers::postgres::standby("receiver"),
        "postgres::an_inbox_follows_a_failover" => failovers::postgres::standby("inbox,worker"),
        "postgres::hanging_commits_cost_no_attempt" => failovers::postgres::hanging_commits_cost_no_attempt(),
        "postgres::a_distant_server_keeps_up_on_few_logins" =>
            failovers::postgres::a_distant_server_keeps_up_on_few_logins(Place::postgres().await),
        "postgres::the_password_can_be_in_the_environment" =>
            failovers::postgres::the_password_can_be_in_the_environment(),
        "postgres::a_short_soak_of_the_store" => scenarios::postgres(false, Size { events: 4000, kills: 4, faults: 3 }),
        "postgres::a_short_soak_of_the_inbox" => scenarios::postgres(true, Size { events: 4000, kills: 4, faults: 3 }),
    ]);
    #[cfg(feature = "sqlx-0_9")]
    all.extend(trials![
        "sqlx::each_event_leaves_one_row" => exactly_once::each_event_leaves_one_row(),
        "sqlx::a_distant_server_keeps_up_on_few_logins" =>
            failovers::postgres::a_distant_server_keeps_up_on_few_logins(Place::postgres().await.on_sqlx()),
    ]);
    // One at a time: they share the spare servers, and each can keep a machine busy.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, all).exit_code()
}
