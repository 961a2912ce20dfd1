use std::fmt;
use std::path::PathBuf;

use redis::{Client, ConnectionAddr, IntoConnectionInfo, TlsCertificates};

use super::describe;
use crate::storage::StoreError;

/// Where a [`RedisStore`](crate::dedup::RedisStore) is and how it names its keys. A URL alone converts into it.
#[derive(Clone)]
#[must_use]
pub struct RedisOptions {
    url: String,
    pub(crate) prefix: String,
    root_certificate: Option<PathBuf>,
}

impl RedisOptions {
    /// `redis://[user:password@]host[:port][/db]`, or `rediss://` for TLS.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), prefix: "hookproof:".into(), root_certificate: None }
    }

    /// What stands before every key. Default `hookproof:`.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// Trusts the certificates in this PEM file instead of the system's. The URL must be `rediss://`.
    pub fn root_certificate(mut self, path: impl Into<PathBuf>) -> Self {
        self.root_certificate = Some(path.into());
        self
    }

    pub(super) fn client(&self) -> Result<Client, StoreError> {
        // The driver's message could quote the URL, and so the password.
        let info = self.url.as_str().into_connection_info().map_err(|_| {
            StoreError::invalid_config(
                "the Redis URL must be like `redis://user:password@host:6379/0`",
            )
        })?;
        let no_delay = info.tcp_settings().clone().set_nodelay(true);
        let info = info.set_tcp_settings(no_delay);
        match info.addr() {
            ConnectionAddr::TcpTls { insecure: true, .. } => {
                return Err(StoreError::invalid_config(
                    "`#insecure` is refused; use `root_certificate`",
                ));
            }
            // The driver asks rustls for the process's provider, which panics if two are compiled in.
            ConnectionAddr::TcpTls { .. } => {
                _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
            }
            _ => {}
        }
        let Some(path) = &self.root_certificate else {
            return Client::open(info).map_err(describe);
        };
        let unusable = |error: &dyn fmt::Display| {
            StoreError::invalid_config(format!("the certificate {path:?}: {error}"))
        };
        let root_cert = Some(std::fs::read(path).map_err(|error| unusable(&error))?);
        Client::build_with_tls(info, TlsCertificates { client_tls: None, root_cert })
            .map_err(|error| unusable(&error))
    }
}

impl<S: AsRef<str>> From<S> for RedisOptions {
    fn from(url: S) -> Self {
        Self::new(url.as_ref())
    }
}

impl fmt::Debug for RedisOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisOptions").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}
