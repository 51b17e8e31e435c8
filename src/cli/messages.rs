//! What goes to the terminal.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::{Context, Result};

use crate::cli::files;

/// Escapes control characters, so that a file's or an entry point's name cannot break a line or steer a terminal.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len() + 1);
    for character in text.chars() {
        if character.is_control() { line.extend(character.escape_default()) } else { line.push(character) }
    }
    line
}

/// Prints one line on stderr, in one write. If that fails there is nowhere to say so.
pub fn report(message: impl Display) {
    let _ = io::stderr().write_all((one_line(&message.to_string()) + "\n").as_bytes());
}

pub fn print(text: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text).and_then(|()| stdout.flush());
    files::allow_closed_pipe(written).context("cannot write to the standard output")
}

/// Ends the program as for any other wrong usage.
pub fn misuse(rule: &str) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{rule}\n")).exit()
}
