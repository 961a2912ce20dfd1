//! The receiver with no framework, mostly on a paused clock.

mod health;
mod kept_requests;
mod limits;
mod load;
mod model;
mod outcomes;
mod start_up;
mod tenants;
