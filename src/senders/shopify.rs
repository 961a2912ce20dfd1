use super::preset;
use crate::scheme::{Encoding, Location, Scheme};

/// Shopify, with the app's client secret. The shop is the kept header `X-Shopify-Shop-Domain`, or
/// `Shopify-Shop-Domain` on its "Events" deliveries.
pub fn shopify() -> Scheme {
    let builder = Scheme::builder("shopify").encoding(Encoding::Base64);
    preset(["x-shopify", "shopify"].iter().fold(builder, |builder, brand| {
        builder
            .signature_header(&format!("{brand}-hmac-sha256"))
            .event_id(Location::header(&format!("{brand}-webhook-id")))
            .event_type(Location::header(&format!("{brand}-topic")))
            .keep_header(&format!("{brand}-shop-domain"))
    }))
}
