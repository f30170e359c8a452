//! Output for people. Nothing here panics when a pipe is closed, as `println!` does.

mod table;

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

pub use table::Table;

/// Writes a result to standard output.
pub fn print(text: impl Display) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    printed(writeln!(out, "{text}").and_then(|()| out.flush()))
}

/// Judges a write to standard output. A reader that has seen enough, like `head`, is no error.
pub fn printed(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(io::Error::new(error.kind(), format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn remark(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Indented JSON.
pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("results have only strings as keys")
}
