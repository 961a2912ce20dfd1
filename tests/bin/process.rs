//! Runs the binary.

use std::io::Write;
use std::process::Command;

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::support::SECRET;

/// Sets a terminal's title, clears it, and reverses the text after it.
pub(crate) const ESCAPES: &str = "\x1b]0;title\x07\u{9b}2J\x7f\u{202e}";

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

pub(crate) fn hookproof(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hookproof"));
    command.args(arguments).env("HOOKPROOF_SECRET", SECRET).env_remove("HOOKPROOF_DATABASE");
    command.env_remove("HOOKPROOF_INBOX_KEY");
    command
}

pub(crate) fn run(arguments: &[&str]) -> Ran {
    finish(&mut hookproof(arguments))
}

/// Every run is also checked for the secret and for anything that would steer a terminal.
pub(crate) fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|out| String::from_utf8(out).unwrap());
    for text in [&stdout, &stderr] {
        assert!(!text.contains(SECRET.trim_start_matches("whsec_")), "{text:?}");
        let steers = |char: char| (char.is_control() && char != '\n') || char == '\u{202e}';
        assert!(!text.contains(steers), "{text:?}");
    }
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

impl Ran {
    #[track_caller]
    pub(crate) fn json(&self, code: i32) -> Value {
        assert_eq!((self.code, self.stderr.as_str()), (code, ""), "{self:?}");
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_says(&self, code: i32, words: &str) {
        assert!(self.code == code && self.stdout.contains(words), "{words:?} in {self:?}");
    }

    #[track_caller]
    pub(crate) fn assert_error(&self, words: &str) {
        let is_error = self.code == 2 && self.stdout.is_empty();
        assert!(is_error && self.stderr.contains(words), "{words:?} in {self:?}");
    }
}

pub(crate) struct File(NamedTempFile);

impl File {
    pub(crate) fn new(bytes: impl AsRef<[u8]>) -> Self {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(bytes.as_ref()).unwrap();
        Self(file)
    }

    pub(crate) fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }
}
