//! The ways to open an inbox.

use super::{Inbox, backend};
use crate::storage::StoreError;
#[cfg(feature = "sqlite")]
use crate::storage::sqlite::OpenMode;
#[cfg(feature = "postgres-no-provider")]
use {
    super::{backend::Backend, schema},
    crate::storage::postgres::{PostgresOptions, Table},
};

impl Inbox {
    /// Opens, creates or migrates the inbox that a URL names: `sqlite:PATH` or `postgres://…`.
    ///
    /// # Errors
    /// The URL has another scheme, or needs a feature that is off; or as `sqlite` or `postgres`.
    ///
    /// ```no_run
    /// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
    /// let inbox = hookproof::inbox::Inbox::connect(&std::env::var("DATABASE_URL")?).await?;
    /// # Ok(()) }
    /// ```
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        // No message quotes the URL, which may hold a password.
        let url = url.trim_matches(|char: char| char.is_whitespace() || char == '\u{feff}');
        let (scheme, _rest) = url.split_once(':').unwrap_or_default();
        let message = match &*scheme.to_ascii_lowercase() {
            #[cfg(feature = "sqlite")]
            "sqlite" => return Self::sqlite(sqlite_path(_rest)?).await,
            #[cfg(not(feature = "sqlite"))]
            "sqlite" => "a `sqlite:` URL needs hookproof's feature `sqlite`",
            #[cfg(feature = "postgres-no-provider")]
            "postgres" | "postgresql" => return Self::postgres(url).await,
            #[cfg(not(feature = "postgres-no-provider"))]
            "postgres" | "postgresql" => "a `postgres://` URL needs hookproof's feature `postgres`",
            _ => "an inbox's URL must start with `sqlite:` or `postgres://`",
        };
        Err(StoreError::invalid_config(message))
    }

    /// Opens, creates or migrates an inbox in a SQLite file, which processes on one machine can share.
    /// Feature `sqlite`.
    ///
    /// Endpoints that share a sender and this inbox need different [scopes](crate::dedup#scopes).
    ///
    /// # Errors
    /// As [`SqliteStore::open`](crate::dedup::SqliteStore::open).
    #[cfg(feature = "sqlite")]
    pub async fn sqlite(path: impl AsRef<std::path::Path>) -> Result<Self, StoreError> {
        backend::SqliteBackend::open(path.as_ref(), OpenMode::CreateOrMigrate).await.map(Self::new)
    }

    /// Opens an inbox that is already in a SQLite file, and never creates or migrates one. Use it in
    /// a tool that looks after another program's inbox. Feature `sqlite`.
    ///
    /// If the inbox needs a migration, then `accept`, `replay`, `health` and workers fail with
    /// [`OlderSchema`](crate::dedup::StoreErrorKind::OlderSchema). All else works.
    ///
    /// # Errors
    /// As [`sqlite`](Self::sqlite); or the file does not exist or holds no inbox, and is then left
    /// untouched.
    #[cfg(feature = "sqlite")]
    pub async fn sqlite_existing(path: impl AsRef<std::path::Path>) -> Result<Self, StoreError> {
        backend::SqliteBackend::open(path.as_ref(), OpenMode::Existing).await.map(Self::new)
    }

    /// Connects to an inbox in PostgreSQL, given a URL or
    /// [`PostgresOptions`]. Feature `postgres`.
    ///
    /// Endpoints that share a sender and this inbox need different [scopes](crate::dedup#scopes).
    ///
    /// # Errors
    /// As [`PostgresStore::connect`](crate::dedup::PostgresStore::connect).
    #[cfg(feature = "postgres-no-provider")]
    pub async fn postgres(options: impl Into<PostgresOptions>) -> Result<Self, StoreError> {
        backend::PostgresBackend::connect(options.into())
            .await
            .and_then(|backend| backend.check_current().map(|()| Self::new(backend)))
    }

    /// Connects to an inbox that is already in PostgreSQL, and never creates or migrates one. Use it
    /// in a tool that looks after another program's inbox. Feature `postgres`.
    ///
    /// If the inbox needs a migration, then `accept`, `replay`, `health` and workers fail with
    /// [`OlderSchema`](crate::dedup::StoreErrorKind::OlderSchema). All else works.
    ///
    /// # Errors
    /// As [`postgres`](Self::postgres); or the table does not exist.
    #[cfg(feature = "postgres-no-provider")]
    pub async fn postgres_existing(
        options: impl Into<PostgresOptions>,
    ) -> Result<Self, StoreError> {
        backend::PostgresBackend::connect(options.into().create_table(false)).await.map(Self::new)
    }

    /// The SQL that creates the PostgreSQL table `table`, for your own migration tool. Feature
    /// `postgres`.
    ///
    /// # Errors
    /// The name is not one that [`PostgresOptions::table`] takes.
    #[cfg(feature = "postgres-no-provider")]
    pub fn postgres_schema_sql(table: &str) -> Result<String, StoreError> {
        Ok(schema::POSTGRES.creation_sql(&Table::new(table)?))
    }

    /// The SQL that [migrates](crate::manual::upgrading#migrations) the PostgreSQL table `table` from
    /// schema version `from_version` to this release's. It is empty if the table needs no change.
    /// Feature `postgres`.
    ///
    /// # Errors
    /// The name is not one that [`PostgresOptions::table`] takes, or the version is 0.
    #[cfg(feature = "postgres-no-provider")]
    pub fn postgres_migration_sql(table: &str, from_version: u32) -> Result<String, StoreError> {
        schema::POSTGRES.migration_sql(&Table::new(table)?, from_version)
    }
}

/// Also takes `sqlite://PATH?mode=rwc`, as an app gives it to sqlx.
#[cfg(feature = "sqlite")]
fn sqlite_path(after_scheme: &str) -> Result<&str, StoreError> {
    let path = after_scheme.strip_prefix("//").unwrap_or(after_scheme);
    match path.split_once('?') {
        None => Ok(path),
        Some((path, "mode=rwc")) => Ok(path),
        Some(_) => Err(StoreError::invalid_config(
            "a `sqlite:` URL takes no parameters; for a path with a `?`, use `Inbox::sqlite`",
        )),
    }
}
