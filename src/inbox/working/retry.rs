//! Decides whether and when a failed event is tried again.

use std::time::Duration;

use crate::handler::{HandlerError, HandlerErrorKind};

const DEFAULT_MAX_ATTEMPTS: i64 = 20;
/// The `jitter` that leaves a delay at its full length.
pub(super) const MAX_JITTER: u32 = 1000;

#[derive(Clone, Copy)]
pub(super) struct RetryPolicy {
    pub(super) max_attempts: i64,
    pub(super) first_backoff: Duration,
    pub(super) max_backoff: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self {
            max_attempts: DEFAULT_MAX_ATTEMPTS,
            first_backoff: Duration::from_secs(1),
            max_backoff: Duration::from_secs(3600),
        }
    }
}

impl RetryPolicy {
    /// The delay after the event has failed for the `tries`th time. `None` makes it a dead letter.
    /// A `jitter` of 0 halves the backoff.
    pub(super) fn delay(&self, tries: i64, error: &HandlerError, jitter: u32) -> Option<Duration> {
        let max_attempts = match error.kind() {
            // A postponement gets here only once it has gone on for too long.
            HandlerErrorKind::Permanent
            | HandlerErrorKind::Postponed
            | HandlerErrorKind::Unrouted => 0,
            // Waiting for another attempt is not this event's fault. It still has a limit, because a
            // handler can wait for a key that it holds itself.
            HandlerErrorKind::InProgress => self.max_attempts.max(DEFAULT_MAX_ATTEMPTS),
            HandlerErrorKind::Failed | HandlerErrorKind::StoreUnavailable => self.max_attempts,
        };
        (tries < max_attempts).then(|| self.backoff(tries, jitter).max(error.wait))
    }

    fn backoff(&self, tries: i64, jitter: u32) -> Duration {
        let doublings = (tries - 1).try_into().unwrap_or(u32::MAX);
        let full = self.first_backoff.saturating_mul(2_u32.saturating_pow(doublings));
        let half = full.min(self.max_backoff) / 2;
        half + half / MAX_JITTER * jitter
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::delivery::Key;

    const SECOND: Duration = Duration::from_secs(1);

    fn delays(policy: RetryPolicy, error: &HandlerError, jitter: u32) -> Vec<Duration> {
        (1..).map_while(|tries| policy.delay(tries, error, jitter)).take(100).collect()
    }

    #[test]
    fn the_delay_doubles_up_to_the_limit_and_jitter_cuts_it_by_up_to_half() {
        let policy =
            RetryPolicy { max_attempts: 6, first_backoff: 2 * SECOND, max_backoff: 10 * SECOND };
        let error = HandlerError::new("no");
        assert_eq!(delays(policy, &error, MAX_JITTER), [2, 4, 8, 10, 10].map(Duration::from_secs));
        assert_eq!(delays(policy, &error, 0), [1, 2, 4, 5, 5].map(Duration::from_secs));
    }

    #[test]
    fn a_permanent_error_is_not_retried() {
        assert_eq!(RetryPolicy::default().delay(1, &HandlerError::permanent("no"), 0), None);
    }

    #[test]
    fn a_key_that_is_held_elsewhere_is_waited_for_however_low_the_limit_is() {
        let policy = RetryPolicy { max_attempts: 1, first_backoff: SECOND, max_backoff: SECOND };
        let error = HandlerError::in_progress(&Key::custom("a"), 7 * SECOND);
        assert_eq!(delays(policy, &error, 0), [7 * SECOND; 19]);
    }

    #[test]
    fn extreme_settings_do_not_overflow() {
        let policy = RetryPolicy {
            max_attempts: i64::MAX,
            first_backoff: Duration::MAX,
            max_backoff: Duration::MAX,
        };
        let delay = policy.delay(i64::MAX - 1, &HandlerError::new("no"), MAX_JITTER);
        assert!(delay.unwrap() > Duration::MAX / 2);
    }
}
