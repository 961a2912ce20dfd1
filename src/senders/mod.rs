//! Presets: ready-made [`Scheme`]s for the webhook senders that this crate knows.
//!
//! Call your sender's function, and pass the result to a [`Verifier`](crate::Verifier) together
//! with your secret. [The table of senders](crate::manual::senders) gives each preset's secret,
//! timestamp tolerance and dedup key, and says what its signature covers.
//!
//! Some presets need a Cargo feature, and the feature `all-senders` turns all of them on. To adjust
//! a preset, use [`Scheme::to_builder`]. If your sender is not here, describe it with the
//! [`scheme`](crate::scheme) module.
//!
//! # Examples
//!
//! ```
//! use std::time::SystemTime;
//! use hookproof::{Verifier, senders};
//! # let secret = "an example secret";
//! # let request = http::Request::post("/hook").header("X-GitHub-Event", "push").body("{}")?;
//! # let signer = hookproof::Signer::new(senders::github(), secret)?;
//! # let request = signer.sign_request(request, SystemTime::now())?;
//!
//! let verifier = Verifier::new(senders::github(), secret)?;
//! let verified = verifier.verify_request(&request, SystemTime::now())?;
//! assert_eq!(verified.event_type().as_deref(), Some("push"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aliases;
mod facts;
mod handshake;
mod styles;

// One file for each vendor.
mod adyen;
mod airwallex;
#[cfg(feature = "x509")]
mod aws_sns;
mod bitbucket;
mod r#box;
#[cfg(feature = "hmac-sha1")]
mod braintree;
mod buildkite;
mod calcom;
mod calendly;
mod chargebee;
mod checkout_com;
mod circleci;
mod discord;
mod docusign;
mod dosya;
mod dropbox;
mod elevenlabs;
mod elido;
#[cfg(feature = "ed25519")]
mod fal;
mod forgejo;
mod gitea;
mod github;
mod gitlab;
mod gocardless;
#[cfg(feature = "rsa")]
mod google_pubsub;
mod hubspot;
mod huggingface;
#[cfg(feature = "hmac-sha1")]
mod intercom;
mod lemonsqueezy;
mod line;
mod linear;
mod mailgun;
mod mercadopago;
mod meta;
mod mollie;
mod mux;
mod netlify;
mod notion;
mod paddle;
mod pagerduty;
#[cfg(all(feature = "x509", feature = "crc32"))]
mod paypal;
mod paystack;
#[cfg(feature = "ecdsa-p256")]
mod plaid;
mod postmark;
mod razorpay;
mod revolut;
#[cfg(feature = "http-signatures")]
mod rfc9421;
mod sanity;
#[cfg(feature = "ecdsa-p256")]
mod sendgrid;
mod sentry;
mod shopify;
mod slack;
mod square;
mod standard_webhooks;
mod stripe;
mod svix;
mod tailscale;
mod telegram;
#[cfg(feature = "ed25519")]
mod telnyx;
mod terraform_cloud;
mod twilio;
mod twitch;
mod typeform;
#[cfg(feature = "hmac-sha1")]
mod vercel;
mod vonage;
#[cfg(feature = "rsa")]
mod wise;
mod woocommerce;
mod workos;
mod xero;
mod zendesk;
mod zoom;

use std::time::Duration;

pub use self::adyen::adyen;
pub use self::airwallex::airwallex;
pub use self::aliases::{clerk, openai, replicate, resend, supabase};
#[cfg(feature = "x509")]
pub use self::aws_sns::aws_sns;
pub use self::bitbucket::bitbucket;
pub use self::r#box::r#box;
#[cfg(feature = "hmac-sha1")]
pub use self::braintree::braintree;
pub use self::buildkite::buildkite;
pub use self::calcom::calcom;
pub use self::calendly::calendly;
pub use self::chargebee::chargebee;
pub use self::checkout_com::checkout_com;
pub use self::circleci::circleci;
#[cfg(feature = "ed25519")]
pub use self::discord::discord;
pub use self::docusign::docusign;
pub use self::dosya::dosya;
pub use self::dropbox::dropbox;
pub use self::elevenlabs::elevenlabs;
pub use self::elido::{elido, elido_v1};
#[cfg(feature = "ed25519")]
pub use self::fal::fal;
pub use self::forgejo::forgejo;
pub use self::gitea::gitea;
pub use self::github::github;
pub use self::gitlab::{gitlab, gitlab_token};
pub use self::gocardless::gocardless;
#[cfg(feature = "rsa")]
pub use self::google_pubsub::google_pubsub;
pub use self::handshake::Handshake;
pub use self::hubspot::hubspot;
pub use self::huggingface::huggingface;
#[cfg(feature = "hmac-sha1")]
pub use self::intercom::intercom;
pub use self::lemonsqueezy::lemonsqueezy;
pub use self::line::line;
pub use self::linear::linear;
pub use self::mailgun::mailgun;
pub use self::mercadopago::mercadopago;
pub use self::meta::meta;
pub use self::mollie::mollie;
pub use self::mux::mux;
pub use self::netlify::netlify;
pub use self::notion::notion;
pub use self::paddle::paddle;
pub use self::pagerduty::pagerduty;
#[cfg(all(feature = "x509", feature = "crc32"))]
pub use self::paypal::paypal;
pub use self::paystack::paystack;
#[cfg(feature = "ecdsa-p256")]
pub use self::plaid::plaid;
pub use self::postmark::postmark;
pub use self::razorpay::razorpay;
pub use self::revolut::revolut;
#[cfg(feature = "http-signatures")]
pub use self::rfc9421::rfc9421;
pub use self::sanity::sanity;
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
pub use self::tailscale::tailscale;
pub use self::telegram::telegram;
#[cfg(feature = "ed25519")]
pub use self::telnyx::telnyx;
pub use self::terraform_cloud::terraform_cloud;
#[cfg(feature = "hmac-sha1")]
pub use self::twilio::twilio;
pub use self::twilio::twilio_sha256;
pub use self::twitch::twitch;
pub use self::typeform::typeform;
#[cfg(feature = "hmac-sha1")]
pub use self::vercel::vercel;
pub use self::vonage::vonage;
#[cfg(feature = "rsa")]
pub use self::wise::wise;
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
    adyen, airwallex,
    #[cfg(feature = "x509")] aws_sns,
    bitbucket, r#box,
    #[cfg(feature = "hmac-sha1")] braintree,
    buildkite, calcom, calendly, chargebee, checkout_com, circleci, clerk,
    #[cfg(feature = "ed25519")] discord,
    docusign, dosya, dropbox, elevenlabs, elido, elido_v1,
    #[cfg(feature = "ed25519")] fal,
    forgejo, gitea, github, gitlab, gitlab_token, gocardless,
    #[cfg(feature = "rsa")] google_pubsub,
    hubspot, huggingface,
    #[cfg(feature = "hmac-sha1")] intercom,
    lemonsqueezy, line, linear, mailgun, mercadopago, meta, mollie, mux, netlify, notion, openai,
    paddle, pagerduty,
    #[cfg(all(feature = "x509", feature = "crc32"))] paypal,
    paystack,
    #[cfg(feature = "ecdsa-p256")] plaid,
    postmark, razorpay, replicate, resend, revolut,
    #[cfg(feature = "http-signatures")] rfc9421,
    sanity,
    #[cfg(feature = "ecdsa-p256")] sendgrid,
    sentry, shopify, slack, square, standard_webhooks,
    #[cfg(feature = "ed25519")] standard_webhooks_v1a,
    stripe, supabase, svix, tailscale, telegram,
    #[cfg(feature = "ed25519")] telnyx,
    terraform_cloud,
    #[cfg(feature = "hmac-sha1")] twilio,
    twilio_sha256, twitch, typeform,
    #[cfg(feature = "hmac-sha1")] vercel,
    vonage,
    #[cfg(feature = "rsa")] wise,
    woocommerce, workos, xero, zendesk, zoom,
}

/// Returns the preset whose function is called `name`, such as `"stripe"`.
///
/// Returns `None` if there is no such preset, or if its Cargo feature is off.
pub fn by_name(name: &str) -> Option<Scheme> {
    PRESETS.iter().find(|preset| preset.0.trim_start_matches("r#") == name).map(|preset| preset.1())
}

/// Returns every preset and alias whose Cargo feature is on, sorted by name.
pub fn all() -> Vec<Scheme> {
    PRESETS.iter().map(|preset| preset.1()).collect()
}

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);

fn preset(builder: SchemeBuilder) -> Scheme {
    let builder = builder.change(|scheme| scheme.is_preset = true);
    builder.build().expect("presets are constant, and a test builds each")
}
