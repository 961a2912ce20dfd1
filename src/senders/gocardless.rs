use super::preset;
use super::styles::hex_header;
use crate::scheme::Scheme;

/// Returns the preset for GoCardless.
///
/// The secret is the webhook endpoint's secret.
pub fn gocardless() -> Scheme {
    preset(hex_header("gocardless", "Webhook-Signature"))
}
