use std::time::Duration;

use super::preset;
use crate::scheme::{KeyForm, Location, OtherForm, Scheme, SchemeBuilder, TimeFormat};

const ELIDO_SIGNATURE: &str = "x-elido-signature";
const ELIDO_V1_SIGNATURE: &str = "x-webhook-signature";

/// What a body with no id can have instead: the envelope's time, or an id or a time in a batch's first item.
const NAMING_FIELDS: &[&str] = &[
    "/created_at",
    "/data/0/id",
    "/data/0/event_id",
    "/data/0/created_at",
    "/events/0/id",
    "/events/0/event_id",
    "/events/0/created_at",
    "/0/id",
    "/0/event_id",
    "/0/created_at",
];

// An error names the other form, but neither preset ever tries it: a `v1=` signature is also a valid
// `sha256=` signature of another body, and that form has no time window.
const SHA256_FORM: OtherForm =
    OtherForm { preset: "elido", headers: &[(ELIDO_SIGNATURE, "sha256=")] };
const V1_FORM: OtherForm = OtherForm {
    preset: "elido_v1",
    headers: &[(ELIDO_V1_SIGNATURE, "v1="), (ELIDO_SIGNATURE, "v1=")],
};

/// Returns the preset for the format in Elido's FAQ, where `X-Elido-Signature: sha256=…` signs the
/// body.
///
/// No time of sending is signed, so a replay is stopped by its id and by the event's own time. [The
/// Elido guide](crate::manual::elido) shows how to choose between this preset and [`elido_v1()`].
pub fn elido() -> Scheme {
    preset(
        elido_envelope("elido")
            .signature_header(ELIDO_SIGNATURE)
            .signature_prefix("sha256=")
            .named_by(KeyForm::Digest, NAMING_FIELDS)
            .dated_by("/created_at")
            .other_form(V1_FORM),
    )
}

/// Returns the preset for the format in Elido's SDK, where `X-Webhook-Signature: v1=…` signs the
/// timestamp and the body.
///
/// The default tolerance is 5 minutes, as in Elido's SDK.
pub fn elido_v1() -> Scheme {
    preset(
        elido_envelope("elido_v1")
            .signature_header(ELIDO_V1_SIGNATURE)
            .signature_header(ELIDO_SIGNATURE)
            .signature_header("X-Elido-Signature-Previous")
            .signature_prefix("v1=")
            .timestamp(Location::header("X-Webhook-Timestamp"), TimeFormat::UnixSeconds)
            .signs("{timestamp}.{body}")
            .named_by(KeyForm::Retry, NAMING_FIELDS)
            .resends_at_any_time()
            .other_form(SHA256_FORM),
    )
}

/// The shape of a click batch is not published, so each likely place for its items counts.
fn elido_envelope(name: &str) -> SchemeBuilder {
    Scheme::builder(name)
        .family("elido")
        .secret_prefix("whsec_")
        .event_id(Location::json("/event_id"))
        .event_id(Location::json("/id"))
        .event_type(Location::json("/type"))
        .disables_after(30)
        .response_timeout(Duration::from_secs(30))
        .batch_at("/data")
        .batch_at("/events")
        .batch_at("")
        .item_id_at("/event_id")
        .item_id_at("/id")
        .item_type_at("/type")
        // Any other item may have the id of a link, which many events share.
        .change(|scheme| {
            scheme.batch.has_unique_ids =
                Some(|kind| ["click.created", "link.clicked", "click"].contains(&kind));
        })
}
