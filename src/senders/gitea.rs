use super::preset;
use super::styles::gitea_style;
use crate::scheme::Scheme;

/// Returns the preset for Gitea.
///
/// The webhook's content type can be either JSON or form.
pub fn gitea() -> Scheme {
    preset(gitea_style("gitea", "X-Gitea-Signature"))
}
