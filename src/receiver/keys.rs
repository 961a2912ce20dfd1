//! The steps of a request that need the network: fetching its key, and confirming a subscription.

use bytes::Bytes;
use http::Request;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::outcome::Ending;
use crate::fetch::{Freshness, KeyCache, Source};
use crate::scheme::OutcomeKind;
use crate::verify::{MissingKey, Verified, Verifier, VerifyError};

/// The unverified requests that wait for a key may hold this much together, in units of `UNIT`.
const WAITING_UNITS: usize = 1024;
const UNIT: usize = 64 * 1024;

pub(super) struct Keys {
    cache: KeyCache,
    waiting: Semaphore,
}

impl Keys {
    pub(super) fn new(source: Source) -> Self {
        Self { cache: KeyCache::new(source), waiting: Semaphore::new(WAITING_UNITS) }
    }

    /// Verifies again with the key that `verifier` lacks.
    pub(super) async fn verify_with<'a>(
        &self,
        missing: &MissingKey,
        verifier: &Verifier,
        body_len: usize,
        verify: impl Fn(&Verifier) -> Result<Verified<'a>, VerifyError>,
        refuse: impl Fn(&Verifier, VerifyError) -> Ending,
    ) -> Result<Verified<'a>, Ending> {
        if let Some((cached, is_due)) = self.cache.peek(missing) {
            let (keys, freshness) = if is_due {
                self.cache.renew(missing, cached).await
            } else {
                (cached, Freshness::Cached)
            };
            let verifier = verifier.with_keys(keys);
            match verify(&verifier) {
                Err(error) if error.missing_key().is_some() && freshness == Freshness::Cached => {}
                verdict => return verdict.map_err(|error| refuse(&verifier, error)),
            }
        }
        let _place = self.place_to_wait(body_len)?;
        let verifier = verifier.with_keys(self.cache.fetch(missing).await.map_err(unavailable)?);
        verify(&verifier).map_err(|error| refuse(&verifier, error))
    }

    /// A replay can cause this too, so it counts against the cap.
    pub(super) async fn confirm_subscription(&self, url: &str) -> Result<(), Ending> {
        // The URL holds a token, so it stays out of the cause.
        let failed = |why| unavailable(format!("confirming the subscription failed: {why}"));
        let request =
            Request::get(url).body(Bytes::new()).map_err(|error| failed(error.to_string()))?;
        self.cache.source.check_allowance().map_err(failed)?;
        let answer = self
            .cache
            .source
            .send(request)
            .await
            .map_err(|why| failed(why.replace(url, "<url>")))?;
        let status = answer.status();
        status
            .is_success()
            .then_some(())
            .ok_or_else(|| failed(format!("the answer has the status {status}")))
    }

    fn place_to_wait(&self, body_len: usize) -> Result<SemaphorePermit<'_>, Ending> {
        let units = body_len.div_ceil(UNIT).clamp(1, WAITING_UNITS) as u32;
        let full = |_| {
            Ending::with_cause(OutcomeKind::AtCapacity, "too many requests are waiting for a key")
        };
        self.waiting.try_acquire_many(units).map_err(full)
    }
}

fn unavailable(cause: String) -> Ending {
    Ending::WithCause(OutcomeKind::VerificationUnavailable, cause)
}
