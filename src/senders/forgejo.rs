use super::preset;
use super::styles::code_host;
use crate::scheme::Scheme;

/// Forgejo. Choose the JSON content type, as for [`gitea`](super::gitea()).
pub fn forgejo() -> Scheme {
    preset(code_host("forgejo", "X-Forgejo-Signature"))
}
