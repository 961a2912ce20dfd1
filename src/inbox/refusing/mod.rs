//! Keeps the requests that a wrong secret may have refused. Only a receiver can make events of them.

mod keep;
mod read;
mod refusal;

pub use read::RefusedRequest;
pub(crate) use refusal::{Intake, Refusal};
