//! `longshore audit`.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use longshore_formats::printable;
use longshore_sim::Verdict;

use crate::exit::{Fault, Finding};
use crate::terminal::{self, units};

/// No line of JSON starts with this byte, and all gzipped data does.
const GZIP_FIRST_BYTE: u8 = 0x1f;

#[derive(clap::Args)]
pub struct Args {
    /// An event log, as `simulate --events` writes it, gzipped or not; - is standard input
    file: PathBuf,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { file, json }: Args) -> Result<Finding, Fault> {
    let is_stdin = file == Path::new("-");
    let name = if is_stdin { Path::new("<stdin>") } else { &file };
    let log = if is_stdin { unpacked(io::stdin()) } else { File::open(&file).and_then(unpacked) };
    let log = log.map_err(|error| Fault::in_file(name, format!("cannot be read: {error}")))?;
    let auditor = longshore_audit::replay(log).map_err(|error| {
        Fault::new(format!("{}:{}: {}", name.display(), error.line, error.cause))
    })?;
    let verdict = Verdict::from(&auditor);
    let text = if json { terminal::json(&verdict) } else { describe(&verdict).to_string() };
    terminal::print(text).map_err(Fault::new)?;
    Ok(Finding::passed_if(verdict.clean))
}

/// The verdict in one line, then a line for each violation.
pub fn describe(verdict: &Verdict) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let events = units::counted(verdict.events, "event");
        if verdict.clean {
            return write!(f, "Audit passed: no promise broken in {events}");
        }
        let violations = units::counted(verdict.violation_count, "violation");
        write!(f, "Audit FAILED: {violations} in {events}")?;
        for violation in &verdict.violations {
            write!(f, "\n  {}", printable(&violation.to_string()))?;
        }
        match verdict.violation_count - verdict.violations.len() as u64 {
            0 => Ok(()),
            more => write!(f, "\n  and {} more", units::count(more)),
        }
    })
}

fn unpacked(bytes: impl Read + 'static) -> io::Result<Box<dyn BufRead>> {
    let mut bytes = BufReader::with_capacity(1 << 16, bytes);
    Ok(match bytes.fill_buf()?.first() {
        Some(&GZIP_FIRST_BYTE) => Box::new(BufReader::new(MultiGzDecoder::new(bytes))),
        _ => Box::new(bytes),
    })
}
