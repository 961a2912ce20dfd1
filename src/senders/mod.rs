//! Presets for known senders.
//!
//! [The table of senders](crate::manual::senders) gives each one's window, dedup key and secret.
//! To change a preset, use [`Scheme::to_builder`].

pub(crate) mod handshake;
mod styles;

// One file for each vendor.
mod bitbucket;
mod discord;
mod dosya;
mod dropbox;
mod elido;
mod forgejo;
mod gitea;
mod github;
mod gitlab;
mod gocardless;
mod hubspot;
mod lemonsqueezy;
mod line;
mod linear;
mod meta;
mod mux;
mod paddle;
mod pagerduty;
mod razorpay;
#[cfg(feature = "ecdsa-p256")]
mod sendgrid;
mod sentry;
mod shopify;
mod slack;
mod square;
mod standard_webhooks;
mod stripe;
mod svix;
mod twilio;
mod twitch;
mod typeform;
#[cfg(feature = "hmac-sha1")]
mod vercel;
mod woocommerce;
mod workos;
mod xero;
mod zendesk;
mod zoom;

use std::time::Duration;

pub use self::bitbucket::bitbucket;
#[cfg(feature = "ed25519")]
pub use self::discord::discord;
pub use self::dosya::dosya;
pub use self::dropbox::dropbox;
pub use self::elido::{elido, elido_v1};
pub use self::forgejo::forgejo;
pub use self::gitea::gitea;
pub use self::github::github;
pub use self::gitlab::gitlab;
pub use self::gocardless::gocardless;
pub use self::hubspot::hubspot;
pub use self::lemonsqueezy::lemonsqueezy;
pub use self::line::line;
pub use self::linear::linear;
pub use self::meta::meta;
pub use self::mux::mux;
pub use self::paddle::paddle;
pub use self::pagerduty::pagerduty;
pub use self::razorpay::razorpay;
#[cfg(feature = "ecdsa-p256")]
pub use self::sendgrid::sendgrid;
pub use self::sentry::sentry;
pub use self::shopify::shopify;
pub use self::slack::slack;
pub use self::square::square;
pub use self::standard_webhooks::standard_webhooks;
#[cfg(feature = "ed25519")]
pub use self::standard_webhooks::standard_webhooks_v1a;
pub use self::stripe::stripe;
pub use self::svix::svix;
#[cfg(feature = "hmac-sha1")]
pub use self::twilio::twilio;
pub use self::twilio::twilio_sha256;
pub use self::twitch::twitch;
pub use self::typeform::typeform;
#[cfg(feature = "hmac-sha1")]
pub use self::vercel::vercel;
pub use self::woocommerce::woocommerce;
pub use self::workos::workos;
pub use self::xero::xero;
pub use self::zendesk::zendesk;
pub use self::zoom::zoom;
use crate::scheme::{Scheme, SchemeBuilder};

macro_rules! presets {
    ($($(#[$feature:meta])? $name:ident,)*) => {
        const PRESETS: &[(&str, fn() -> Scheme)] = &[$($(#[$feature])? (stringify!($name), $name),)*];
    };
}

presets! {
    bitbucket,
    #[cfg(feature = "ed25519")] discord,
    dosya, dropbox, elido, elido_v1, forgejo, gitea, github, gitlab, gocardless, hubspot,
    lemonsqueezy, line, linear, meta, mux, paddle, pagerduty, razorpay,
    #[cfg(feature = "ecdsa-p256")] sendgrid,
    sentry, shopify, slack, square, standard_webhooks,
    #[cfg(feature = "ed25519")] standard_webhooks_v1a,
    stripe, svix,
    #[cfg(feature = "hmac-sha1")] twilio,
    twilio_sha256, twitch, typeform,
    #[cfg(feature = "hmac-sha1")] vercel,
    woocommerce, workos, xero, zendesk, zoom,
}

/// The preset with the name of its function, if its feature is on.
pub fn by_name(name: &str) -> Option<Scheme> {
    PRESETS.iter().find(|preset| preset.0 == name).map(|preset| preset.1())
}

/// Every preset whose feature is on, in the order of their names.
pub fn all() -> Vec<Scheme> {
    PRESETS.iter().map(|preset| preset.1()).collect()
}

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);

fn preset(builder: SchemeBuilder) -> Scheme {
    builder.build().expect("presets are constant, and a test builds each")
}
