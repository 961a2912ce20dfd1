//! `hookproof senders`

use hookproof::{Scheme, senders};
use serde_json::{Value, json};

use crate::output::{Report, code, table};

pub(crate) fn run() -> Report {
    let mut presets = senders::all();
    presets.sort_by(|one, other| one.name().cmp(other.name()));
    Report {
        is_success: true,
        lines: table(presets.iter().map(row)),
        json: json!({ "senders": presets.iter().map(object).collect::<Value>() }),
    }
}

fn row(scheme: &Scheme) -> [String; 5] {
    let window = match scheme.tolerance() {
        Some(tolerance) => format!("window {} s", tolerance.as_secs()),
        None => "no signed time".into(),
    };
    let settings = scheme.settings().iter().filter(|setting| setting.is_required());
    let mut remarks: Vec<_> =
        settings.map(|setting| format!("needs --set {}", setting.name())).collect();
    remarks.extend(scheme.alias_of().map(|preset| format!("alias of {preset}")));
    remarks.extend(scheme.signs_url().then(|| "signs the URL".into()));
    remarks.extend(scheme.publishes_keys().then(|| "fetches its keys".into()));
    remarks.extend(scheme.not_covered().map(|parts| format!("not covered: {parts}")));
    [
        scheme.name().into(),
        code(scheme.algorithm()),
        window,
        scheme.coverage().to_string(),
        remarks.join("; "),
    ]
}

fn object(scheme: &Scheme) -> Value {
    let settings = scheme.settings().iter().map(|setting| {
        json!({ "name": setting.name(), "required": setting.is_required(), "description": setting.description(), "example": setting.example() })
    });
    json!({
        "name": scheme.name(),
        "alias_of": scheme.alias_of(),
        "algorithm": code(scheme.algorithm()),
        "tolerance_seconds": scheme.tolerance().map(|tolerance| tolerance.as_secs()),
        "signs_url": scheme.signs_url(),
        "coverage": scheme.coverage(),
        "not_covered": scheme.not_covered(),
        "publishes_keys": scheme.publishes_keys(),
        "settings": settings.collect::<Value>(),
        "can_send": true,
    })
}
