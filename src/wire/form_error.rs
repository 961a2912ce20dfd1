use super::json_error::without_values;

/// The error for a verified form body that does not fit the type that you parse it into. Requires
/// the feature `form`.
///
/// The message never quotes the form, so it is safe to log.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "the form does not fit `{type_name}`: {problem}; change the type, or parse into `Vec<(String, String)>`"
)]
pub struct FormError {
    type_name: &'static str,
    problem: String,
}

impl FormError {
    pub(super) fn new<T>(error: &serde_html_form::de::Error) -> Self {
        Self { type_name: std::any::type_name::<T>(), problem: without_values(&error.to_string()) }
    }
}
