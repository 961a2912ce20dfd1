use super::preset;
use super::styles::hex_header;
use crate::scheme::Scheme;

/// GoCardless.
pub fn gocardless() -> Scheme {
    preset(hex_header("gocardless", "Webhook-Signature"))
}
