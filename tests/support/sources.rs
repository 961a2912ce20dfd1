//! The crate's own source, as tokens, for the tests that hold it to a rule.

use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

pub(crate) struct Source {
    /// Below `src/`, with `/` between its parts.
    pub(crate) path: String,
    /// Each bracket is a token, and square ones read as round ones. A doc comment is one string.
    pub(crate) tokens: Vec<String>,
}

impl Source {
    pub(crate) fn new(path: &str, code: &str) -> Self {
        let mut tokens = Vec::new();
        flatten(code.parse().unwrap(), &mut tokens);
        Self { path: path.to_owned(), tokens }
    }

    /// Whether the tokens from `at` on start with `pattern`, whose tokens have spaces between them.
    pub(crate) fn has_at(&self, at: usize, pattern: &str) -> bool {
        let mut tokens = self.tokens.iter().skip(at);
        pattern.split(' ').all(|expected| tokens.next().is_some_and(|token| token == expected))
    }
}

pub(crate) fn all() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut folders, mut sources) = (vec![root.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
                sources.push(Source::new(&name, &fs::read_to_string(&path).unwrap()));
            }
        }
    }
    sources
}

fn flatten(stream: TokenStream, tokens: &mut Vec<String>) {
    for tree in stream {
        let TokenTree::Group(group) = tree else {
            tokens.push(tree.to_string());
            continue;
        };
        let is_block = group.delimiter() == proc_macro2::Delimiter::Brace;
        tokens.push(if is_block { "{" } else { "(" }.to_owned());
        flatten(group.stream(), tokens);
        tokens.push(if is_block { "}" } else { ")" }.to_owned());
    }
}
