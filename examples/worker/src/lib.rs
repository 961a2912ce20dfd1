//! Verifies dosya's webhooks in a Cloudflare Worker.

use std::time::{Duration, UNIX_EPOCH};

use futures_util::TryStreamExt;
use hookproof::{Verifier, senders};
use worker::{Context, Date, Env, Error, Request, Response, Result, console_log, event};

#[event(fetch)]
async fn fetch(mut request: Request, env: Env, _: Context) -> Result<Response> {
    let secret = env.secret("HOOKPROOF_SECRET")?.to_string();
    let verifier = Verifier::new(senders::dosya(), secret);
    let verifier = verifier.map_err(|error| Error::from(error.to_string()))?;

    let headers: Vec<_> = request.headers().entries().collect();
    let mut body = Vec::new();
    // Anyone can send a body, so stop reading at the limit. A request with none has no stream.
    if let Ok(mut chunks) = request.stream() {
        while let Some(chunk) = chunks.try_next().await? {
            body.extend(chunk);
            if body.len() > verifier.scheme().body_limit() {
                return Response::error("too large", 413);
            }
        }
    }

    // `SystemTime::now()` panics on this target, so the time comes from the host.
    let now = UNIX_EPOCH + Duration::from_millis(Date::now().as_millis());
    let Ok(verified) = verifier.verify(&headers, &body, now) else {
        return Response::error("invalid signature", 401);
    };
    console_log!("verified {:?}", verified.event_id());
    Response::empty()
}
