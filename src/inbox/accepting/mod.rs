//! Accepting: stores each delivery, unless its event is known.

mod accept;
mod copies;
mod options;
