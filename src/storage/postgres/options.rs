use std::error::Error;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use super::driver::Server;
use crate::storage::password::PasswordCallback;

/// Where a PostgreSQL store or inbox is. A URL alone converts into it. Feature `postgres`.
#[derive(Clone)]
#[must_use]
pub struct PostgresOptions {
    pub(super) url: String,
    pub(super) app_pool: Option<AppPool>,
    pub(super) table: Option<String>,
    pub(super) pool_size: Option<usize>,
    pub(super) creates_table: bool,
    pub(super) password: Option<PasswordCallback>,
    pub(super) accepts_any_certificate: bool,
}

/// A pool that the app has given, in place of a URL.
pub(super) struct AppPool(pub(super) AssertUnwindSafe<Arc<dyn Server>>);

impl Clone for AppPool {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(self.0.0.clone()))
    }
}

impl PostgresOptions {
    /// Takes a URL such as `postgres://user:password@host/database?sslmode=require&sslrootcert=ca.pem`.
    ///
    /// It may name several hosts, as in `a:5432,b:5432`, and the one that takes writes is used.
    /// The manual lists [the parameters](crate::manual::databases#postgresql) and what they check.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            app_pool: None,
            table: None,
            pool_size: None,
            creates_table: true,
            password: None,
            accepts_any_certificate: false,
        }
    }

    /// Uses the app's own sqlx pool, in place of a URL. Feature `sqlx-0_9`.
    ///
    /// [`pool_size`](Self::pool_size) is then the most connections that are borrowed at once. TLS and
    /// passwords are the pool's own. [The guide](crate::manual::transactions#the-pool) says what to set on it.
    ///
    /// ```no_run
    /// use hookproof::dedup::PostgresOptions;
    /// use hookproof::inbox::Inbox;
    ///
    /// # async fn example(pool: sqlx::PgPool) -> Result<(), hookproof::dedup::StoreError> {
    /// let inbox = Inbox::postgres(PostgresOptions::sqlx(pool.clone())).await?;
    /// # Ok(()) }
    /// ```
    #[cfg(feature = "sqlx-0_9")]
    pub fn sqlx(pool: sqlx::PgPool) -> Self {
        let pool = AppPool(AssertUnwindSafe(Arc::new(super::sqlx_0_9::Pool::new(pool))));
        Self { app_pool: Some(pool), ..Self::new("") }
    }

    /// The table, as `name` or `schema.name`: lowercase letters, digits and `_`, 48 at most in each.
    /// Default `hookproof_dedup` for a store, and `hookproof_inbox` for an inbox.
    pub fn table(mut self, table: impl Into<String>) -> Self {
        self.table = Some(table.into());
        self
    }

    /// The most connections in the connection pool. Default 3 for a store, and 4 for an inbox.
    ///
    /// Calls that wait together share one statement, so more connections seldom help. One more is
    /// opened briefly to check on a slow statement, and each worker listens on one of its own.
    pub fn pool_size(mut self, connections: usize) -> Self {
        self.pool_size = Some(connections.clamp(1, 1024));
        self
    }

    /// Whether a missing table is created and an old one is migrated, which is the default. With
    /// `false` either is an error, for when your own migration tool owns the schema.
    pub fn create_table(mut self, creates: bool) -> Self {
        self.creates_table = creates;
        self
    }

    /// Sets a function that gives the password for each new connection, in place of the URL's. Use it
    /// for a password that expires, such as an IAM token. Its error is logged, so keep secrets out.
    ///
    /// ```
    /// use hookproof::dedup::PostgresOptions;
    /// # async fn fetch_token() -> std::io::Result<String> { Ok(String::new()) }
    ///
    /// let options = PostgresOptions::new("postgres://app@db.example.com/app?sslmode=require")
    ///     .password_callback(|| async { Ok(fetch_token().await?) });
    /// ```
    pub fn password_callback<F>(mut self, callback: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, Box<dyn Error + Send + Sync>>> + Send + 'static,
    {
        self.password = Some(PasswordCallback::new(callback));
        self
    }

    /// Whether to encrypt without checking the server's certificate, as `sslmode=no-verify` does.
    /// Off by default. It has no effect with `sslmode=disable`.
    ///
    /// **Anyone on the network path can then pose as the server.** Use it only for a host that
    /// offers no CA to trust.
    pub fn danger_accept_any_certificate(mut self, accepts: bool) -> Self {
        self.accepts_any_certificate = accepts;
        self
    }
}

impl<S: AsRef<str>> From<S> for PostgresOptions {
    fn from(url: S) -> Self {
        Self::new(url.as_ref())
    }
}

impl fmt::Debug for PostgresOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresOptions").field("table", &self.table).finish_non_exhaustive()
    }
}
