//! Finds what makes a description unusable or unsafe.

use super::{
    Algorithm, Description, Format, HeaderFormat, KeyFormat, KeyRule, KeySource, Location, Part,
};

const CREDENTIAL_HEADERS: [&str; 5] =
    ["authorization", "proxy-authorization", "cookie", "x-api-key", "x-gitlab-token"];

pub(super) fn first_problem(scheme: &Description) -> Option<String> {
    let mut locations = scheme.timestamp.iter().chain(&scheme.event_id).chain(&scheme.event_type);
    let problem = locations
        .find_map(Location::problem)
        .or_else(|| name_problem(scheme))
        .or_else(|| match &scheme.format {
            Format::Header(format) => signature_problem(scheme, format)
                .or_else(|| time_problem(scheme, format))
                .or_else(|| id_problem(scheme, format)),
            Format::Recipe(recipe) => {
                recipe.problem(scheme).or_else(|| other_family_problem(scheme))
            }
            Format::Custom => other_family_problem(scheme),
        })
        .or_else(|| shared_problem(scheme));
    problem.map(str::to_owned)
}

pub(super) fn first_true<const N: usize>(rules: [(bool, &'static str); N]) -> Option<&'static str> {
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
            !scheme.algorithm.is_hmac() && !scheme.algorithm.is_public_key(),
            "this `algorithm` makes no signature; use `shared_token_header` or `Verifier::with_check`",
        ),
        (!matches!(scheme.key_source, KeySource::Given), "`key_set_url` needs a `jwt`"),
        (
            !scheme.algorithm.is_hmac() && scheme.key_rule == KeyRule::Plain(KeyFormat::Text),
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

fn id_problem(scheme: &Description, format: &HeaderFormat) -> Option<&'static str> {
    let signs_id = format.template.signs_id;
    first_true([
        (
            signs_id && !scheme.event_id.iter().any(|place| place.as_header().is_some()),
            "`{id}` needs an `event_id` in a header",
        ),
        (
            signs_id && !format.template.bounds_id(scheme.time_format),
            "`{id}` must come before `{body}` with a separator after it, or the signed bytes \
             could be cut another way",
        ),
    ])
}

fn other_family_problem(scheme: &Description) -> Option<&'static str> {
    first_true([
        (!scheme.timestamp.is_empty(), "only a signature in a header takes a `timestamp`"),
        (
            !scheme.coverage.is_whole() && !scheme.allows_unsigned_body,
            "it leaves the body unsigned; if the sender offers nothing better, say so with `allow_unsigned_body`",
        ),
        (
            !matches!(scheme.key_source, KeySource::Given) && !scheme.algorithm.is_public_key(),
            "published keys need a public-key `algorithm`, or anyone could sign",
        ),
        (
            matches!(scheme.format, Format::Custom) != (scheme.algorithm == Algorithm::Custom),
            "`Algorithm::Custom` is set by `Verifier::with_check`, and by nothing else",
        ),
    ])
}

fn shared_problem(scheme: &Description) -> Option<&'static str> {
    let places = || scheme.event_id.iter().chain(&scheme.event_type);
    let signature_headers = scheme.format.signature_headers();
    first_true([
        (
            places().any(|place| place.as_signature_item().is_some()),
            "an id or a type must be in a header or the body",
        ),
        (
            matches!(scheme.format, Format::Recipe(_))
                && places()
                    .filter_map(Location::as_header)
                    .any(|name| signature_headers.contains(name)),
            "an id or a type is logged, so it cannot be the header with the token",
        ),
        (
            scheme.kept_headers.iter().any(|name| {
                CREDENTIAL_HEADERS.contains(&name.as_str()) || signature_headers.contains(name)
            }),
            "`keep_header` names a credential or a signature, which must not be stored",
        ),
    ])
}
