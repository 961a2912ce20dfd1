//! Finds the verifier and the tenant for a request.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;

use super::outcome::Ending;
use super::request_head::without_query;
use super::{Head, RequestHead, RequestHeaders};
use crate::base::{ConfigError, ConfigErrorKind, lock};
use crate::handler::shorten;
use crate::handler::{HandlerError, Interruption, Timeout, call};
use crate::scheme::OutcomeKind;
use crate::storage::STORE_TIMEOUT;
use crate::verify::Verifier;

/// How long a request waits for its turn to be looked up.
const MAX_WAIT: Duration = Duration::from_millis(900);

type Found = Result<Option<Tenant>, HandlerError>;
type Lookup = Box<dyn Fn(RequestHead) -> BoxFuture<'static, Found> + Send + Sync>;

/// What a [per-tenant](crate::Receiver::per_tenant) lookup finds.
#[derive(Clone, Debug)]
pub struct Tenant {
    id: String,
    verifier: Verifier,
}

impl Tenant {
    /// `id` scopes this tenant's events: it is part of their keys, and must not be empty. Handlers
    /// read it from [`Delivery::tenant`](crate::Delivery::tenant).
    ///
    /// Take it from your own record, such as the account's id, and not from the URL: `/Acme` and
    /// `/acme` may find one account, and would then be two tenants.
    pub fn new(id: impl Into<String>, verifier: Verifier) -> Self {
        Self { id: id.into(), verifier }
    }
}

pub(super) enum Verifiers {
    Fixed(Mutex<Verifier>),
    PerTenant(Lookup),
}

impl Verifiers {
    pub(super) fn replace(&self, verifier: Verifier) -> Result<(), ConfigError> {
        let Self::Fixed(current) = self else {
            let message =
                "a per-tenant receiver has no verifier to replace; change its lookup's data";
            return Err(ConfigError::new(ConfigErrorKind::InvalidSetting, message));
        };
        *lock(current) = verifier;
        Ok(())
    }

    /// Returns the verifier and the tenant's id.
    pub(super) async fn find(
        &self,
        head: &Head<'_, impl RequestHeaders>,
        places: &Semaphore,
    ) -> Result<(Verifier, Option<String>), Ending> {
        match self {
            Self::Fixed(verifier) => Ok((lock(verifier).clone(), None)),
            Self::PerTenant(lookup) => {
                let tenant = Box::pin(look_up(lookup, head, places)).await?;
                Ok((tenant.verifier, Some(tenant.id)))
            }
        }
    }
}

async fn look_up(
    lookup: &Lookup,
    head: &Head<'_, impl RequestHeaders>,
    places: &Semaphore,
) -> Result<Tenant, Ending> {
    use OutcomeKind::{LookupUnavailable, UnknownTenant};

    // Anyone can cause a lookup, and HTTP/2 lets one connection cause any number of them.
    let Ok(Ok(_place)) = tokio::time::timeout(MAX_WAIT, places.acquire()).await else {
        return Err(Ending::with_cause(
            OutcomeKind::AtCapacity,
            "too many tenant lookups are running",
        ));
    };
    let request = RequestHead::new(head)?;
    let found = call(Timeout::FromStart(STORE_TIMEOUT), || lookup(request)).await;
    let (kind, problem) = match found {
        Ok(Ok(Some(tenant))) if !tenant.id.is_empty() => return Ok(tenant),
        Ok(Ok(Some(_))) => (LookupUnavailable, "gave an empty id; give each tenant its own".into()),
        Ok(Ok(None)) => (UnknownTenant, "found no tenant".into()),
        Ok(Err(error)) => (LookupUnavailable, format!("failed: {error}")),
        Err(Interruption::Panicked) => (LookupUnavailable, "panicked".into()),
        Err(Interruption::TimedOut) => {
            (LookupUnavailable, format!("did not answer within {STORE_TIMEOUT:?}"))
        }
    };
    // The query may hold a token.
    let path = shorten(without_query(head.line.target));
    Err(Ending::with_cause(kind, format!("the lookup for {path:?} {problem}")))
}
