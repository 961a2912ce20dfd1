//! The values that tie a preset to one customer of its vendor.

use super::{Description, Scheme};
use crate::base::{ConfigError, ConfigErrorKind};
use crate::crypto::check_text;

/// Checks a value, and changes the scheme if the value calls for that. The error says what it must be.
type Apply = fn(&mut Description, &str) -> Result<(), &'static str>;

/// A value that a preset takes, such as PayPal's `webhook_id`. See [`Scheme::with_setting`].
#[derive(Clone)]
pub struct Setting {
    name: &'static str,
    description: &'static str,
    example: &'static str,
    is_required: bool,
    apply: Apply,
    value: Option<String>,
}

#[cfg_attr(
    not(feature = "all-senders"),
    allow(dead_code, reason = "each preset with a setting has a feature")
)]
impl Setting {
    pub(crate) fn required(
        name: &'static str,
        description: &'static str,
        example: &'static str,
    ) -> Self {
        Self { name, description, example, is_required: true, apply: |_, _| Ok(()), value: None }
    }

    pub(crate) fn optional(self) -> Self {
        Self { is_required: false, ..self }
    }

    pub(crate) fn applied_by(self, apply: Apply) -> Self {
        Self { apply, ..self }
    }

    /// The name that `with_setting` and `--set` take.
    pub fn name(&self) -> &str {
        self.name
    }

    /// What the value is, in words.
    pub fn description(&self) -> &str {
        self.description
    }

    /// An invented value of the right form.
    pub fn example(&self) -> &str {
        self.example
    }

    /// Whether no verifier can be built without it.
    pub fn is_required(&self) -> bool {
        self.is_required
    }

    /// The value, if it has been given.
    pub fn value(&self) -> Option<&str> {
        self.value.as_deref()
    }
}

impl std::fmt::Debug for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Setting").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Scheme {
    /// The settings that this scheme takes. Most take none.
    pub fn settings(&self) -> &[Setting] {
        &self.0.settings
    }

    /// Gives a setting its value.
    ///
    /// PayPal, SNS, Google and fal sign for all their customers with the same keys. Their settings
    /// name your own webhook, topic or account, so that nobody else's deliveries pass for yours.
    ///
    /// # Errors
    /// The scheme has no such setting, or the value is empty, quoted, padded or not of its form.
    ///
    /// ```
    /// use hookproof::{Verifier, senders};
    ///
    /// let paypal = senders::paypal().with_setting("webhook_id", "0AB12345CD678901E")?;
    /// let verifier = Verifier::builder(paypal).build()?;
    /// # Ok::<(), hookproof::ConfigError>(())
    /// ```
    pub fn with_setting(&self, name: &str, value: impl AsRef<str>) -> Result<Self, ConfigError> {
        let invalid = |message| ConfigError::new(ConfigErrorKind::InvalidSetting, message);
        let (mut scheme, value) = (Description::clone(&self.0), value.as_ref());
        let Some(setting) = scheme.settings.iter_mut().find(|setting| setting.name == name) else {
            let names: Vec<_> = self.settings().iter().map(|it| format!("`{}`", it.name)).collect();
            let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(invalid(format!(
                "{} has no setting {name:?}; it takes {known}",
                self.name()
            )));
        };
        check_text(&format!("setting `{name}`"), value, "")
            .map_err(|error| invalid(error.to_string()))?;
        setting.value = Some(value.to_owned());
        let apply = setting.apply;
        apply(&mut scheme, value)
            .map_err(|form| invalid(format!("the setting `{name}` must be {form}")))?;
        Ok(Self(scheme.into()))
    }
}

impl Description {
    /// Empty if it was not given, which a verifier or a signer allows only for an optional one.
    pub(crate) fn setting(&self, name: &str) -> &str {
        let setting = self.settings.iter().find(|setting| setting.name == name);
        setting.and_then(Setting::value).unwrap_or_default()
    }

    pub(crate) fn check_settings(&self) -> Result<(), ConfigError> {
        let mut lacking = self.settings.iter().filter(|it| it.is_required && it.value.is_none());
        let Some(Setting { name, description, .. }) = lacking.next() else { return Ok(()) };
        let message = format!(
            "{} needs the setting `{name}`, which is {description}; give it with `with_setting`",
            self.name
        );
        Err(ConfigError::new(ConfigErrorKind::MissingSetting, message))
    }
}
