use super::preset;
use super::styles::code_host;
use crate::scheme::Scheme;

/// Gitea. Choose the JSON content type: in form mode it does not sign the body that it sends.
pub fn gitea() -> Scheme {
    preset(code_host("gitea", "X-Gitea-Signature"))
}
