//! Ready-made sample events, for tests that need a typical delivery and do not want to write its
//! body.
//!
//! Each call returns an event with a fresh id. [`for_scheme`] works for any sender, and the other
//! functions return particular events of dosya and Elido.
//!
//! The dosya samples follow dosya's published types. Elido publishes only its envelope and the
//! fields of `link.created`, so the other Elido payloads are invented. Do not model your own types
//! on the invented payloads.
//!
//! # Examples
//!
//! ```
//! use hookproof::senders;
//! use hookproof::testing::{TestSender, samples};
//!
//! let delivery = TestSender::new(senders::dosya()).delivery(&samples::dosya_file_uploaded());
//! let event: serde_json::Value = delivery.json()?;
//! assert_eq!(delivery.event_type().as_deref(), Some("file.uploaded"));
//! assert_eq!(event["data"]["name"], "report.pdf");
//! # Ok::<(), hookproof::JsonError>(())
//! ```

use serde_json::{Value, json};

use super::Sample;
use super::sample::fresh_id;
use crate::scheme::Scheme;

/// Returns a sample event that suits `scheme`'s sender.
///
/// For dosya and Elido, this is a typical event. For any other sender, it is a small invented event
/// in the envelope that the sender's signature needs. The invented event's type is `sample.event`,
/// or `Notification` for Amazon SNS.
pub fn for_scheme(scheme: &Scheme) -> Sample {
    match scheme.description().family.as_str() {
        "dosya" => dosya_file_uploaded(),
        "elido" => elido_link_created(),
        "aws_sns" => Sample::json(json!({ "Message": fresh_id() })).event_type("Notification"),
        "braintree" => Sample::bytes(format!(
            "<notification><kind>sample.event</kind><subject><id>{}</id></subject></notification>",
            fresh_id()
        )),
        family => Sample::json(envelope(family, fresh_id())).event_type("sample.event"),
    }
}

fn envelope(family: &str, id: String) -> Value {
    match family {
        "adyen" => {
            let item = json!({
                "pspReference": id, "merchantAccountCode": "Sample", "merchantReference": "order-1",
                "amount": { "currency": "EUR", "value": 1000 }, "success": "true",
            });
            json!({ "live": "false", "notificationItems": [{ "NotificationRequestItem": item }] })
        }
        "google_pubsub" => {
            json!({ "message": { "data": "c2FtcGxl" }, "subscription": "projects/sample/subscriptions/sample" })
        }
        "mercadopago" => json!({ "data": { "id": id } }),
        "tailscale" => json!([{ "type": "sample.event", "message": id }]),
        "terraform_cloud" => json!({ "run_id": id, "notifications": [{}] }),
        _ => json!({ "sample": id }),
    }
}

fn dosya(event_type: &str, data: Value) -> Sample {
    let workspace_id = "ws_sample";
    Sample::json(json!({ "created": 1_767_225_600, "workspace_id": workspace_id, "data": data }))
        .event_type(event_type)
        .header("X-Dosya-Delivery-Id", fresh_id().replace("evt_", "whd_"))
}

/// Returns a dosya `file.uploaded` event.
pub fn dosya_file_uploaded() -> Sample {
    let data = json!({
        "file_id": "file_sample", "name": "report.pdf", "size": 48_213,
        "folder_id": "folder_sample", "version": 1, "is_new_version": false,
    });
    dosya("file.uploaded", data)
}

/// Returns the `file.uploaded` event that dosya's dashboard sends as a test.
pub fn dosya_test_event() -> Sample {
    let data = json!({
        "file_id": "test_file", "name": "test.txt", "size": 12,
        "folder_id": null, "version": 1, "is_new_version": false, "test": true,
    });
    dosya("file.uploaded", data)
}

/// Returns a dosya `file.deleted` event for a file that was put in the trash.
pub fn dosya_file_deleted() -> Sample {
    dosya(
        "file.deleted",
        json!({ "file_id": "file_sample", "name": "report.pdf", "permanent": false }),
    )
}

fn dosya_share(access_type: &str, mut data: Value) -> Sample {
    data["share_id"] = "share_sample".into();
    data["token"] = "sample-share-token".into();
    data["access_type"] = access_type.into();
    dosya("share.accessed", data)
}

/// Returns a dosya `share.accessed` event for a view.
pub fn dosya_share_viewed() -> Sample {
    dosya_share("view", json!({ "file_id": "file_sample", "folder_id": null }))
}

/// Returns a dosya `share.accessed` event for the download of a file.
pub fn dosya_share_downloaded() -> Sample {
    dosya_share("download", json!({ "file_id": "file_sample" }))
}

/// Returns a dosya `share.accessed` event for the download of a folder.
pub fn dosya_share_downloaded_all() -> Sample {
    dosya_share("download_all", json!({ "folder_id": "folder_sample" }))
}

/// Returns an Elido event of any type, with your own `data`.
pub fn elido_event(event_type: &str, data: Value) -> Sample {
    Sample::json(json!({ "created_at": "2026-01-01T00:00:00Z", "workspace_id": 1, "data": data }))
        .event_type(event_type)
}

/// Returns an Elido `link.created` event.
pub fn elido_link_created() -> Sample {
    let data = json!({ "link_id": 1, "slug": "sample", "destination": "https://example.com/" });
    elido_event("link.created", data)
}

/// Returns an Elido `click.created` batch with `clicks` invented items in its `data`. Each item has
/// an `id` and a `slug`.
pub fn elido_click_batch(clicks: usize) -> Sample {
    let click = |_| json!({ "id": fresh_id(), "slug": "sample" });
    elido_event("click.created", (0..clicks).map(click).collect())
}
