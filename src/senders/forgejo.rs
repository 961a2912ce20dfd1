use super::preset;
use super::styles::gitea_style;
use crate::scheme::Scheme;

/// Returns the preset for Forgejo.
///
/// The webhook's content type can be either JSON or form.
pub fn forgejo() -> Scheme {
    preset(gitea_style("forgejo", "X-Forgejo-Signature"))
}
