use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request};

use super::preset;
use crate::scheme::key_source::Lookup;
use crate::scheme::{Algorithm, Description, Jwt, KeyFormat, KeySource, Location, Scheme, Setting};
use crate::wire::json;

/// Returns the preset for Plaid. Requires the feature `ecdsa-p256`.
///
/// A receiver [fetches](crate::manual::keys) the public keys from Plaid's API, for which it needs
/// the [setting](Scheme::with_setting) `client_id` and an
/// [`api_secret`](crate::VerifierBuilder::api_secret). For the sandbox's keys, also set
/// `environment` to `sandbox`.
///
/// **The same keys sign for all of Plaid's customers.** Check that the event's `item_id` is one of
/// yours.
pub fn plaid() -> Scheme {
    let environment =
        Setting::required("environment", "`production`, the default, or `sandbox`", "sandbox")
            .applied_by(|_, name| {
                matches!(name, "production" | "sandbox")
                    .then_some(())
                    .ok_or("`production` or `sandbox`")
            });
    preset(
        Scheme::builder("plaid")
            .jwt(
                Jwt::in_header("Plaid-Verification")
                    .body_hash_claim("request_body_sha256")
                    .checks_age(),
            )
            .algorithm(Algorithm::EcdsaP256Fixed)
            .key_format(KeyFormat::Base64)
            .change(|scheme| scheme.key_source = KeySource::Lookup(&LOOKUP))
            .setting(
                Setting::required(
                    "client_id",
                    "your client id, for fetching keys",
                    "0123456789abcdef01234567",
                )
                .optional(),
            )
            .setting(environment.optional())
            .event_type(Location::json("/webhook_type"))
            .action_field("webhook_code"),
    )
}

static LOOKUP: Lookup = Lookup {
    request: key_request,
    account_setting: "client_id",
    field: "key",
    is_not_found: |body| {
        json::text(body, &["error_code"]).as_deref() == Some("INVALID_WEBHOOK_VERIFICATION_KEY_ID")
    },
};

fn key_request(scheme: &Description, key_id: &str, secret: &[u8]) -> Option<Request<Bytes>> {
    let environment =
        if scheme.setting("environment") == "sandbox" { "sandbox" } else { "production" };
    let mut secret = HeaderValue::from_bytes(secret).ok()?;
    secret.set_sensitive(true);
    let request =
        Request::post(format!("https://{environment}.plaid.com/webhook_verification_key/get"))
            .header(CONTENT_TYPE, "application/json")
            .header("plaid-client-id", scheme.setting("client_id"))
            .header("plaid-secret", secret);
    request.body(serde_json::json!({ "key_id": key_id }).to_string().into()).ok()
}
