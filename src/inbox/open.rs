//! The ways to open an inbox.

use super::handle::Inbox;
use crate::storage::StoreError;
#[cfg(feature = "sqlite")]
use {super::tables::SqliteTables, crate::storage::sqlite::OpenMode};
#[cfg(feature = "postgres-no-provider")]
use {
    super::tables::{POSTGRES_SCHEMA, PostgresTables},
    crate::storage::postgres::{PostgresOptions, Table},
};

impl Inbox {
    /// Opens the inbox that `url` names, and creates or migrates the inbox if necessary.
    ///
    /// The URL is `sqlite:PATH` or `postgres://…`.
    ///
    /// # Errors
    ///
    /// Returns an error if the URL has another scheme or needs a feature that is off. Also returns
    /// the errors of `Inbox::sqlite` or `Inbox::postgres`.
    ///
    /// # Examples
    ///
    /// ```
    /// use hookproof::inbox::Inbox;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), hookproof::HandlerError> {
    /// # let dir = tempfile::tempdir()?;
    /// # let database_url = format!("sqlite:{}", dir.path().join("inbox.db").display());
    /// let inbox = Inbox::connect(&database_url).await?;
    /// inbox.health().await?;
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

    /// Opens the inbox in the SQLite file at `path`, and creates or migrates the file if necessary.
    ///
    /// Processes on one machine can share the file.
    ///
    /// Requires the feature `sqlite`.
    ///
    /// # Errors
    ///
    /// Returns the same errors as [`SqliteStore::open`](crate::dedup::SqliteStore::open).
    #[cfg(feature = "sqlite")]
    pub async fn sqlite(path: impl AsRef<std::path::Path>) -> Result<Self, StoreError> {
        SqliteTables::open(path.as_ref(), OpenMode::CreateOrMigrate).await.map(Self::new)
    }

    /// Opens an inbox that is already in a SQLite file, and never creates or migrates one.
    ///
    /// Use this in a tool that looks after another program's inbox.
    ///
    /// Requires the feature `sqlite`.
    ///
    /// # Errors
    ///
    /// Returns the same errors as [`sqlite`](Self::sqlite). Also returns an error, and changes
    /// nothing, if the file does not exist, holds no inbox, or holds one that [needs a
    /// migration](super::StoreErrorKind::OlderSchema).
    #[cfg(feature = "sqlite")]
    pub async fn sqlite_existing(path: impl AsRef<std::path::Path>) -> Result<Self, StoreError> {
        SqliteTables::open(path.as_ref(), OpenMode::Existing).await.map(Self::new)
    }

    /// Connects to an inbox in PostgreSQL, given a URL or [`PostgresOptions`], and creates or
    /// migrates the inbox's tables.
    ///
    /// Requires the feature `postgres` or `sqlx-0_9`.
    ///
    /// # Errors
    ///
    /// Returns the same errors as [`PostgresStore::connect`](crate::dedup::PostgresStore::connect).
    #[cfg(feature = "postgres-no-provider")]
    pub async fn postgres(options: impl Into<PostgresOptions>) -> Result<Self, StoreError> {
        PostgresTables::connect(options.into()).await.map(Self::new)
    }

    /// Connects to an inbox that is already in PostgreSQL, and never creates or migrates one.
    ///
    /// Use this in a tool that looks after another program's inbox.
    ///
    /// Requires the feature `postgres` or `sqlx-0_9`.
    ///
    /// # Errors
    ///
    /// Returns the same errors as [`postgres`](Self::postgres). Also returns an error if the table
    /// does not exist or [needs a migration](super::StoreErrorKind::OlderSchema).
    #[cfg(feature = "postgres-no-provider")]
    pub async fn postgres_existing(
        options: impl Into<PostgresOptions>,
    ) -> Result<Self, StoreError> {
        Self::postgres(options.into().create_table(false)).await
    }

    /// Returns the SQL that creates an inbox's PostgreSQL tables and functions, whose names start
    /// with `table`, for your own migration tool.
    ///
    /// Requires the feature `postgres` or `sqlx-0_9`.
    ///
    /// # Errors
    ///
    /// Returns an error if `table` is not a name that [`PostgresOptions::table`] allows.
    #[cfg(feature = "postgres-no-provider")]
    pub fn postgres_schema_sql(table: &str) -> Result<String, StoreError> {
        Ok(POSTGRES_SCHEMA.creation_sql(&Table::new(table, &POSTGRES_SCHEMA)?))
    }

    /// Returns the SQL that [migrates](crate::manual::upgrading#migrations) the PostgreSQL table
    /// `table` from schema version `from_version` to this release's version.
    ///
    /// The SQL is one statement, or empty if the table needs no change.
    ///
    /// Requires the feature `postgres` or `sqlx-0_9`.
    ///
    /// # Errors
    ///
    /// Returns an error if `table` is not a name that [`PostgresOptions::table`] allows, or if
    /// `from_version` is 0.
    #[cfg(feature = "postgres-no-provider")]
    pub fn postgres_migration_sql(table: &str, from_version: u32) -> Result<String, StoreError> {
        POSTGRES_SCHEMA.migration_sql(&Table::new(table, &POSTGRES_SCHEMA)?, from_version)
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
