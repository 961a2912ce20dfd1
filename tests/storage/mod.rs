//! Connections, files and tables. The tests of migrations are beside their code, since they need
//! migrations of their own.

#[cfg(feature = "postgres")]
mod batches;
#[cfg(any(feature = "postgres", feature = "redis"))]
mod credentials;
#[cfg(feature = "sqlx-0_9")]
mod durability;
mod formats;
mod misplaced_secrets;
#[cfg(any(feature = "postgres", feature = "redis"))]
mod network;
#[cfg(feature = "postgres")]
mod notifications;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
#[cfg(feature = "postgres")]
mod postgres_urls;
#[cfg(feature = "postgres")]
mod privileges;
#[cfg(feature = "redis")]
pub(crate) mod redis;
#[cfg(feature = "redis")]
mod redis_settings;
#[cfg(feature = "redis")]
mod redis_urls;
pub(crate) mod sqlite;

on_both_databases![
    formats::version_1_opens_whole,
    formats::new_tables_have_the_layout_of_migrated_ones,
    formats::an_old_inbox_is_refused_untouched_where_it_must_not_be_migrated
];
