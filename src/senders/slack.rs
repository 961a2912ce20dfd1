use super::preset;
use super::styles::slack_style;
use crate::crypto::VerifyingKey;
use crate::scheme::{Handshake, HandshakeReply, HandshakeResult, HandshakeRules, Location, Scheme};
use crate::wire::{form, json};

/// Slack: events, commands and interactions. Commands and interactions come as forms.
pub fn slack() -> Scheme {
    preset(
        slack_style("slack", "X-Slack-Signature", "X-Slack-Request-Timestamp")
            .event_id(Location::json("/event_id"))
            .event_type(Location::json("/event/type"))
            .keep_header("Content-Type")
            .handshake(Handshake::Slack),
    )
}

pub(super) const HANDSHAKE: HandshakeRules = HandshakeRules {
    is_ping: Some(is_ssl_check),
    answer_signed: Some(answer_url_verification),
    ..HandshakeRules::NONE
};

fn is_ssl_check(body: &[u8]) -> bool {
    let fields = form::fields(body).filter(|(name, _)| name != b"token");
    fields.eq([(b"ssl_check".to_vec(), b"1".to_vec())])
}

fn answer_url_verification(body: &[u8], _: &VerifyingKey) -> Option<HandshakeResult> {
    (json::text(body, &["type"])? == "url_verification").then(|| {
        HandshakeReply::echo(json::text(body, &["challenge"]).unwrap_or_default().as_bytes())
    })
}
