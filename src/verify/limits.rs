//! How much of a signature header is read. More is refused.

/// The most signatures that one request may carry, which bounds the work that a forgery causes.
pub(super) const MAX_SIGNATURES: usize = 16;
pub(super) const MAX_PUBLIC_KEY_SIGNATURES: usize = 4;
pub(super) const MAX_HEADER_BYTES: usize = 4096;
