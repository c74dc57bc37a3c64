//! Everything that reaches stdout or stderr, bar progress.

use std::io::{ErrorKind, Write};

use anyhow::Result;

/// A column's name must not be able to drive the terminal.
fn harmless(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(harmless(text).as_bytes()) {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// In one write, so that it cannot be torn by another thread's.
pub fn remark(text: &str) {
    let _ = std::io::stderr().write_all((harmless(text) + "\n").as_bytes());
}

pub fn complain(error: &anyhow::Error) {
    let _ = writeln!(std::io::stderr(), "error: {}", harmless(format!("{error:#}").trim_end()));
}
