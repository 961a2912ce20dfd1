//! What the receiver costs a server in requests a second, against a handler that only reads the body.

#[path = "support/servers.rs"]
mod servers;
mod support;

use servers::{FRAMEWORKS, ROUTES};

fn main() {
    for (framework, start) in FRAMEWORKS {
        println!("{framework}");
        let servers = ROUTES.map(|(name, route)| (name, start(route)));
        support::load::compare(&hookproof::senders::dosya(), &servers);
    }
}
