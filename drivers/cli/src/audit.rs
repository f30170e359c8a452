//! `longshore audit`.

use std::fmt;
use std::path::PathBuf;

use longshore_audit::{LogCause, Verdict};
use longshore_formats::printable;
use longshore_report::units;

use crate::exit::{Fault, Finding};
use crate::input;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  longshore simulate --events run.jsonl
  longshore audit run.jsonl
  longshore audit run.jsonl.gz --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An event log, as `simulate --events` writes it, gzipped or not; - is standard input
    file: PathBuf,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { file, json }: Args) -> Result<Finding, Fault> {
    let log = input::one_file(&file, "an event log", "run.jsonl")?;
    let name = log.name().to_owned();
    let replayed = log.read_text(|text| longshore_audit::replay(text))?;

    let auditor = replayed.map_err(|error| {
        let fault = Fault::new(format!("{name}:{}: {}", error.line, error.cause));
        match (error.line, error.cause) {
            (1, LogCause::Malformed(_) | LogCause::Truncated) => {
                fault.with_fix("give a log as `longshore simulate --events FILE` writes it")
            }
            _ => fault,
        }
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
