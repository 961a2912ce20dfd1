//! The options, and their translation into the driver's settings.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::LOG_TARGET;
use crate::storage::StoreError;

/// Where a PostgreSQL store or inbox is. A URL alone converts into it. Feature `postgres`.
#[derive(Clone)]
#[must_use]
pub struct PostgresOptions {
    url: String,
    pub(super) table: Option<String>,
    pub(super) pool_size: usize,
    pub(super) creates_table: bool,
}

impl PostgresOptions {
    /// `postgres://user:password@host/database?sslmode=require&sslrootcert=ca.pem`
    ///
    /// Whenever TLS is used, the certificate and the host name are checked, against `sslrootcert`
    /// or else the system's roots. Without `sslmode`, TLS is used if a remote server offers it.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), table: None, pool_size: 16, creates_table: true }
    }

    /// The table, as `name` or `schema.name`: lowercase letters, digits and `_`, 48 at most in each.
    /// Default `hookproof_dedup` for a store, and `hookproof_inbox` for an inbox.
    pub fn table(mut self, table: impl Into<String>) -> Self {
        self.table = Some(table.into());
        self
    }

    /// The most connections that are kept open. Default 16.
    pub fn pool_size(mut self, connections: usize) -> Self {
        self.pool_size = connections.clamp(1, 1024);
        self
    }

    /// Whether a missing table is created and an old one is migrated, which is the default. With
    /// `false` either is an error, for when your own migration tool owns the schema.
    pub fn create_table(mut self, creates: bool) -> Self {
        self.creates_table = creates;
        self
    }

    pub(super) fn driver_settings(&self) -> Result<(Config, MakeRustlsConnect), StoreError> {
        // The driver knows neither `sslrootcert` nor the `verify-` modes.
        let (address, query) = self.url.split_once('?').unwrap_or((&self.url, ""));
        let (mut mode, mut root_file, mut others) = (None, None, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = Some(ssl_mode(value)?),
                Some(("sslrootcert", path)) => {
                    root_file = Some(percent_decode_str(path).decode_utf8_lossy())
                }
                _ => others.push(parameter),
            }
        }
        // The driver's message could quote a piece of the password.
        let is_url = address.starts_with("postgres://") || address.starts_with("postgresql://");
        let parsed = format!("{address}?{}", others.join("&")).parse().ok().filter(|_| is_url);
        let mut config: Config = parsed.ok_or_else(|| {
            StoreError::invalid_config(
                "the PostgreSQL URL must be like `postgres://user:password@host:5432/database`, \
                 with special characters percent-encoded and only parameters that tokio-postgres knows",
            )
        })?;
        let mode = mode.unwrap_or(match config.get_ssl_mode() {
            _ if root_file.is_some() => SslMode::Require,
            SslMode::Prefer if is_local(&config) => SslMode::Disable,
            mode => mode,
        });
        config.ssl_mode(mode).keepalives_idle(std::time::Duration::from_secs(60));
        Ok((config, tls(mode, root_file.as_deref())?))
    }
}

fn ssl_mode(value: &str) -> Result<SslMode, StoreError> {
    match value {
        "disable" => Ok(SslMode::Disable),
        "allow" | "prefer" => Ok(SslMode::Prefer),
        "require" | "verify-ca" | "verify-full" => Ok(SslMode::Require),
        _ => Err(StoreError::invalid_config(
            "`sslmode` must be disable, prefer, require, verify-ca or verify-full",
        )),
    }
}

/// A local server often has a self-signed certificate, and TLS would protect nothing there.
fn is_local(config: &Config) -> bool {
    config.get_hostaddrs().iter().all(IpAddr::is_loopback)
        && config.get_hosts().iter().all(|host| match host {
            Host::Tcp(name) => {
                name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
            }
            #[cfg(unix)]
            Host::Unix(_) => true,
        })
}

fn tls(mode: SslMode, root_file: Option<&str>) -> Result<MakeRustlsConnect, StoreError> {
    let certificates = match root_file {
        _ if mode == SslMode::Disable => Vec::new(),
        None | Some("system") => system_roots(),
        Some(path) => {
            CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| {
                StoreError::invalid_config(format!(
                    "`sslrootcert` {path:?} cannot be read: {error}"
                ))
            })?
        }
    };
    let mut roots = rustls::RootCertStore::empty();
    let (_, skipped) = roots.add_parsable_certificates(certificates);
    if skipped > 0 {
        tracing::warn!(target: LOG_TARGET, skipped, "some root certificates are not valid");
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(StoreError::new)?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

/// One unreadable file must not keep the other roots from being used.
fn system_roots() -> Vec<CertificateDer<'static>> {
    let loaded = rustls_native_certs::load_native_certs();
    for error in loaded.errors {
        tracing::warn!(target: LOG_TARGET, error = error.to_string(), "reading a root certificate failed");
    }
    loaded.certs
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
