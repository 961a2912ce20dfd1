//! Connections, files and tables. The tests of migrations are beside their code, since they need
//! migrations of their own.

mod formats;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
#[cfg(feature = "redis")]
pub(crate) mod redis;
pub(crate) mod sqlite;

on_both_databases![
    formats::version_1_opens_whole,
    formats::new_tables_have_the_layout_of_version_1
];
