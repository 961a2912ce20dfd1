//! Verifies dosya's webhooks in a Cloudflare Worker.

use std::time::{Duration, UNIX_EPOCH};

use hookproof::{Verifier, senders};
use worker::{Context, Date, Env, Error, Request, Response, Result, console_log, event};

#[event(fetch)]
async fn fetch(mut request: Request, env: Env, _: Context) -> Result<Response> {
    let secret = env.secret("HOOKPROOF_SECRET")?.to_string();
    let verifier = Verifier::new(senders::dosya(), secret);
    let verifier = verifier.map_err(|error| Error::from(error.to_string()))?;

    // The body is read into memory before it is verified, so its size needs a limit.
    let length = request.headers().get("content-length")?.and_then(|text| text.parse().ok());
    if length.is_none_or(|length| verifier.scheme().body_limit() < length) {
        return Response::error("the body is too large, or has no length", 413);
    }
    let headers: Vec<_> = request.headers().entries().collect();
    let body = request.bytes().await?;

    // `SystemTime::now()` panics on this target, so the time comes from the host.
    let now = UNIX_EPOCH + Duration::from_millis(Date::now().as_millis());
    let Ok(verified) = verifier.verify(&headers, &body, now) else {
        return Response::error("invalid signature", 401);
    };
    console_log!("verified {:?}", verified.event_id());
    Response::empty()
}
