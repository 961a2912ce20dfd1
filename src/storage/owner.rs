use std::fmt;

use crate::base::Token;

/// Identifies one attempt at an event. `Display` gives 32 hex digits to store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Owner(Token);

impl Owner {
    /// Makes a token that no other attempt has, in this process or another.
    ///
    /// `wasm32-unknown-unknown` has no randomness, so there it is unique only within one instance.
    pub fn unique() -> Self {
        Self(Token::unique())
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
