//! Finds what makes a description unusable or unsafe.

use super::{Description, Format, HeaderFormat, KeyFormat, Location, Part};

const CREDENTIAL_HEADERS: [&str; 5] =
    ["authorization", "proxy-authorization", "cookie", "x-api-key", "x-gitlab-token"];

pub(super) fn first_problem(scheme: &Description) -> Option<String> {
    let mut locations = scheme.timestamp.iter().chain(&scheme.event_id).chain(&scheme.event_type);
    let problem =
        locations.find_map(Location::problem).or_else(|| name_problem(scheme)).or_else(|| {
            match &scheme.format {
                Format::Header(format) => signature_problem(scheme, format)
                    .or_else(|| time_problem(scheme, format))
                    .or_else(|| event_problem(scheme, format)),
            }
        });
    problem.map(str::to_owned)
}

fn first_true<const N: usize>(rules: [(bool, &'static str); N]) -> Option<&'static str> {
    rules.into_iter().find_map(|(is_broken, problem)| is_broken.then_some(problem))
}

fn name_problem(scheme: &Description) -> Option<&'static str> {
    (!is_name(&scheme.name) || !is_name(&scheme.family))
        .then_some("a name or family must be 1 to 40 lowercase ASCII letters, digits, `_` or `-`")
}

fn is_name(name: &str) -> bool {
    (1..=40).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
}

fn fits_item(format: &HeaderFormat, prefix: &str) -> bool {
    prefix.bytes().all(|byte| byte != format.list_separator && matches!(byte, b' '..=b'~'))
}

fn signature_problem(scheme: &Description, format: &HeaderFormat) -> Option<&'static str> {
    first_true([
        (format.signature_headers.is_empty(), "it has no `signature_header`"),
        (
            !format.template.parts.contains(&Part::Body),
            "it leaves the body unsigned; put `{body}` in `signs`",
        ),
        (
            !fits_item(format, &format.signature_prefix),
            "the signature prefix holds the list separator or is not printable ASCII; \
             set another `list_separator`",
        ),
        (
            !scheme.algorithm.is_hmac() && scheme.key_format == KeyFormat::Text,
            "a public key is binary; set `key_format` to base64 or hex",
        ),
    ])
}

fn time_problem(scheme: &Description, format: &HeaderFormat) -> Option<&'static str> {
    let places = &scheme.timestamp;
    let in_template = format.template.parts.contains(&Part::Timestamp);
    let in_body = places.iter().any(|place| place.as_json().is_some());
    let item = places.iter().find_map(Location::as_signature_item);
    first_true([
        (
            places.len() > 1 && (in_body || item.is_some()),
            "only headers can be alternative places for the timestamp; give one `timestamp`",
        ),
        (
            in_template && (places.is_empty() || in_body),
            "`{timestamp}` needs a `timestamp` in a header or a signature item",
        ),
        (
            scheme.tolerance.is_some() && !in_template && !in_body,
            "it puts a window on an unsigned time, which anyone could change; give a \
             `timestamp` and put `{timestamp}` in `signs`",
        ),
        (
            item.is_some_and(|item| {
                format.signature_prefix.starts_with(item) || !fits_item(format, item)
            }),
            "the timestamp's item needs a prefix of its own, such as `t=`",
        ),
    ])
}

fn event_problem(scheme: &Description, format: &HeaderFormat) -> Option<&'static str> {
    let mut places = scheme.event_id.iter().chain(&scheme.event_type);
    let signs_id = format.template.signs_id;
    first_true([
        (
            places.any(|place| place.as_signature_item().is_some()),
            "an id or a type must be in a header or the body",
        ),
        (
            signs_id && !scheme.event_id.iter().any(|place| place.as_header().is_some()),
            "`{id}` needs an `event_id` in a header",
        ),
        (
            signs_id && !format.template.bounds_id(scheme.time_format),
            "`{id}` must come before `{body}` with a separator after it, or the signed bytes \
             could be cut another way",
        ),
        (
            scheme.kept_headers.iter().any(|name| {
                CREDENTIAL_HEADERS.contains(&name.as_str())
                    || format.signature_headers.contains(name)
            }),
            "`keep_header` names a credential or a signature, which must not be stored",
        ),
    ])
}
