use http::HeaderName;
use serde_json::json;

use super::{HOUR, preset};
use crate::base::ConfigError;
use crate::crypto::sha256;
use crate::scheme::recipe::{Incoming, Offer, Outgoing, Recipe, unsignable};
use crate::scheme::{Coverage, Location, Refusal, Scheme};
use crate::wire::json;

/// Returns the preset for Mailgun's JSON webhooks.
///
/// The secret is the webhook signing key of your account or of its parent account. Mailgun
/// documents no timestamp tolerance, so the default is 9 hours, which covers its retries.
///
/// **No part of `event-data` is signed.** The signature covers only a timestamp and a token. A
/// receiver with a store or an inbox lets each token be used with one body only.
pub fn mailgun() -> Scheme {
    preset(
        Scheme::builder("mailgun")
            .partly_signed(Mailgun, Coverage::Unsigned, "all of `event-data`")
            .tolerance(9 * HOUR)
            .event_id(Location::json("/event-data/id"))
            .event_type(Location::json("/event-data/event"))
            .retries_keep(|body| {
                json::text(body, &["event-data", "id"])?;
                json::raw(body, &["event-data"]).map(sha256)
            }),
    )
}

#[derive(Debug)]
struct Mailgun;

impl Recipe for Mailgun {
    fn header(&self) -> Option<HeaderName> {
        None
    }

    fn read(&self, request: &Incoming<'_>) -> Result<Vec<Offer>, Refusal> {
        let body = request.json_body()?;
        let (own, token) =
            (body.string(&["signature", "signature"])?, body.string(&["signature", "token"])?);
        let time = body
            .scalar(&["signature", "timestamp"])?
            .ok_or_else(|| Refusal::absent("the field `signature.timestamp`"))?;
        let parents = body.optional_string(&["signature", "parent-signature"])?;
        let decode =
            |text: &str| request.signature(text.as_bytes(), "the field `signature.signature`");
        let signatures = [decode(&own)?]
            .into_iter()
            .chain(parents.and_then(|text| decode(&text).ok()))
            .collect();
        let offer = Offer::new(request.scheme.algorithm, format!("{time}{token}"), signatures);
        Ok(vec![offer.signed_at(request.time(&time, "the field `signature.timestamp`")?)])
    }

    fn sign(&self, request: &mut Outgoing<'_>) -> Result<(), ConfigError> {
        let mut body = request
            .json_object()
            .ok_or_else(|| unsignable("Mailgun's body must be a JSON object"))?;
        let given = body["signature"]["token"].as_str().map(str::to_owned);
        let (time, token) = (request.time, given.unwrap_or_else(|| request.attempt_id()));
        let signature = request.signature(format!("{time}{token}"))?;
        body["signature"] = json!({ "timestamp": time, "token": token, "signature": signature });
        request.signed_body = Some(body.to_string().into());
        Ok(())
    }
}
