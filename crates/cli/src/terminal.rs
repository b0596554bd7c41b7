//! All that is printed passes here, since a name in a file or link could otherwise command the terminal.

use std::io::{self, ErrorKind, Write, stdout};

/// Prints an answer.
pub fn print(text: &str) -> io::Result<()> {
    match stdout().write_all(printable(text).as_bytes()) {
        // `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Tells of something that the answer lacks.
pub fn warn(text: &str) {
    eprintln!("warning: {}", printable(text));
}

/// Tells of bad input.
pub fn complain(text: &str) {
    eprintln!("error: {}", printable(text));
}

fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}
