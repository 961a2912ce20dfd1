//! All printing, so that no outside text can reach a terminal unescaped.

use std::fmt::{Debug, Display};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use serde_json::Value;

use crate::typed;

const NEGATIVE_VERDICT: u8 = 1;
const USAGE_ERROR: u8 = 2;

/// What a command found, in both forms.
pub(crate) struct Report {
    pub(crate) is_success: bool,
    /// Each is escaped whole, so outside text cannot add a line of its own.
    pub(crate) lines: Vec<String>,
    pub(crate) json: Value,
}

impl Report {
    pub(crate) fn print(self, as_json: bool) -> ExitCode {
        let text = if as_json {
            // JSON itself escapes only the ASCII controls.
            escape(&self.json.to_string(), |unfit| format!("\\u{:04x}", u32::from(unfit))) + "\n"
        } else {
            escaped_lines(self.lines.iter().map(String::as_str))
        };
        let verdict = if self.is_success { ExitCode::SUCCESS } else { NEGATIVE_VERDICT.into() };
        print(&text, verdict)
    }
}

/// Tells of long work on standard error. It takes no outside text.
pub(crate) struct Progress {
    is_on_terminal: bool,
}

impl Progress {
    /// With `--json`, only a terminal gets the heading.
    pub(crate) fn start(heading: &str, as_json: bool) -> Self {
        let is_on_terminal = io::stderr().is_terminal();
        if is_on_terminal || !as_json {
            _ = writeln!(io::stderr(), "{heading}");
        }
        Self { is_on_terminal }
    }

    /// Replaces the line that was shown before.
    pub(crate) fn show(&self, line: &str) {
        if self.is_on_terminal {
            _ = write!(io::stderr(), "\r\x1b[K{line}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.show("");
    }
}

pub(crate) fn print_error(error: &dyn Display) -> ExitCode {
    complain(&escaped_lines([typed::hide_in_message(format!("error: {error}")).as_str()]))
}

/// Help, the version or a usage error.
pub(crate) fn print_usage(mut usage: clap::Error) -> ExitCode {
    typed::hide_in_usage(&mut usage);
    let text = escaped_lines(usage.render().to_string().lines());
    if usage.use_stderr() { complain(&text) } else { print(&text, ExitCode::SUCCESS) }
}

fn print(text: &str, verdict: ExitCode) -> ExitCode {
    match io::stdout().write_all(text.as_bytes()) {
        // A reader such as `head` may leave early, which changes no verdict.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            print_error(&format!("the output cannot be written: {error}"))
        }
        _ => verdict,
    }
}

fn complain(text: &str) -> ExitCode {
    _ = io::stderr().write_all(text.as_bytes());
    USAGE_ERROR.into()
}

fn escaped_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let escaped = |line| escape(line, |unfit| unfit.escape_default().to_string()) + "\n";
    lines.into_iter().map(escaped).collect()
}

fn escape(text: &str, spell: impl Fn(char) -> String) -> String {
    text.chars().map(|char| if steers_terminal(char) { spell(char) } else { char.into() }).collect()
}

/// Controls, and the Unicode marks that reorder or break a line.
fn steers_terminal(char: char) -> bool {
    char.is_control()
        || matches!(char, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(char, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Pads each column to its widest cell.
pub(crate) fn table<const COLUMNS: usize>(
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> Vec<String> {
    /// One long id must not push every other row aside.
    const MAX_PADDING: usize = 48;
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0).min(MAX_PADDING)
    });
    let line = |row: &[String; COLUMNS]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end_matches(' ').to_owned()
    };
    rows.iter().map(line).collect()
}

/// The `snake_case` name of an enum's variant, which also covers those that the library adds.
pub(crate) fn code(variant: impl Debug) -> String {
    let mut code = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_ascii_uppercase() && !code.is_empty() {
            code.push('_');
        }
        code.push(letter.to_ascii_lowercase());
    }
    code
}

/// Only its owner can read it, and no file is overwritten.
pub(crate) fn create_private_file(path: &std::path::Path, bytes: &[u8]) -> crate::Result<()> {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let written =
        options.write(true).create_new(true).open(path).and_then(|mut file| file.write_all(bytes));
    Ok(written.map_err(|error| format!("{path:?} cannot be written: {error}"))?)
}
