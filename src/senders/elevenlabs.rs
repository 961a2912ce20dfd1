use super::styles::timed_list;
use super::{SECOND, preset};
use crate::scheme::{Location, Scheme, fingerprint};

/// Returns the preset for ElevenLabs.
///
/// Give the whole secret, including `wsec_`. The default tolerance is 30 minutes, as ElevenLabs
/// specifies.
pub fn elevenlabs() -> Scheme {
    preset(
        timed_list("elevenlabs", "ElevenLabs-Signature", "t=", "v0=")
            .tolerance(1800 * SECOND)
            .event_type(Location::json("/type"))
            .known_by(fingerprint::whole_body),
    )
}
