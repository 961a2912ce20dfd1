use super::preset;
use super::styles::standard_style;
use crate::scheme::{Location, Scheme};

/// Returns the preset for Svix.
///
/// The names of the headers can start with either `svix-` or `webhook-`.
///
/// Many services use this same preset, so give each service its own [scope](crate::dedup#scopes).
pub fn svix() -> Scheme {
    preset(standard_style("svix", &["svix", "webhook"]).event_type(Location::json("/type")))
}
