//! Applies a scheme's handshake rules, with the secrets that they need.

use super::verified::Verified;
use super::verifier::Verifier;
use crate::crypto::VerifyingKey;
use crate::scheme::{Format, HandshakeReply, HandshakeResult, HandshakeRules};
use crate::wire::RequestLine;

/// The longest unsigned body that can be a ping.
pub(crate) const MAX_PING_BYTES: usize = 256;

impl Verifier {
    /// Answers a handshake that comes as an unsigned GET.
    pub(crate) fn answer_get(&self, line: RequestLine<'_>) -> Option<HandshakeResult> {
        let answer = self.handshake_rules().answer_get.filter(|_| line.method == "GET")?;
        answer(line.target, self.0.handshake_token.as_ref())
    }

    /// The future secret in a short unverified body.
    pub(crate) fn verification_token(&self, body: &[u8]) -> Option<String> {
        self.handshake_rules().verification_token.filter(|_| body.len() <= MAX_PING_BYTES)?(body)
    }

    pub(crate) fn expects_unsigned_pings(&self) -> bool {
        self.handshake_rules().is_ping.is_some()
            || self.handshake_rules().verification_token.is_some()
    }

    /// Answers a ping that comes as an unsigned body.
    pub(crate) fn answer_ping(&self, body: &[u8]) -> Option<HandshakeResult> {
        let is_ping = self.handshake_rules().is_ping.filter(|_| body.len() <= MAX_PING_BYTES)?;
        is_ping(body).then(|| Ok(HandshakeReply::empty()))
    }

    fn handshake_rules(&self) -> &HandshakeRules {
        &self.0.scheme.description().handshake
    }
}

impl Verified<'_> {
    /// Answers a signed handshake. A rule may sign with the key, so only a verified request gets here.
    pub(crate) fn answer_handshake(&self) -> Option<HandshakeResult> {
        let verifier = self.verifier();
        let answer = verifier.handshake_rules().answer_signed?;
        // What Zoom's rule signs could pass for a signature of another family.
        let is_header = matches!(verifier.scheme().description().format, Format::Header(_));
        let key = verifier.0.keys.get(self.secret_index()).and_then(VerifyingKey::as_mac);
        answer(self.body(), key.filter(|_| is_header))
    }
}
