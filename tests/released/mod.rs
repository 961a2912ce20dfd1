//! What users of a release have stored or rely on. `releases/README.md` says how the fixtures
//! under this folder were written. They never change.

mod data;
mod keys;
mod migration;
mod preset_keys;
mod resend;
mod samples;
mod snapshot;
