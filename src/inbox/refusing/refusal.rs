//! A refused request as an inbox keeps it. This is stored data: fields may be added, and never renamed.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::delivery::KeptHead;
use crate::inbox::handle::{AcceptSettings, Inbox};

/// All but the body.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Refusal {
    /// Random. It gives a key to an event that has none, so that two recoveries store it once.
    pub(crate) name: String,
    pub(crate) head: KeptHead,
    pub(crate) reason: String,
    pub(crate) intake: Intake,
}

/// What the app would have done with the request, so that another program can do the same.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Intake {
    /// The app's own functions choose its key, its order or its version.
    pub(crate) has_functions: bool,
    pub(crate) has_own_scheme: bool,
    pub(crate) event_types: Option<Vec<String>>,
    pub(crate) retention: Duration,
    pub(crate) keeps_signatures: Option<Duration>,
    keep_ms: i64,
    splits_batches: bool,
}

impl Inbox {
    /// This handle's part of it.
    pub(crate) fn intake(&self) -> Intake {
        let AcceptSettings { keep_ms, splits_batches, order_by, latest_by, .. } = &self.settings;
        Intake {
            has_functions: order_by.is_some() || latest_by.is_some(),
            keep_ms: *keep_ms,
            splits_batches: *splits_batches,
            ..Intake::default()
        }
    }

    pub(crate) fn with_intake(&self, intake: &Intake) -> Self {
        let Intake { keep_ms, splits_batches, .. } = *intake;
        let settings = AcceptSettings { keep_ms, splits_batches, ..AcceptSettings::default() };
        Self { settings, ..self.clone() }
    }
}
