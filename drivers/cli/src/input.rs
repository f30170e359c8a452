//! Input files that the command line names.

use std::path::Path;

use longshore_formats::{Diagnostic, Source};

use crate::exit::Fault;
use crate::terminal;

/// The one file that holds a queue configuration.
pub fn queue_file(path: &Path) -> Result<Source, Fault> {
    one_file(path, "a queue configuration", "queues.yaml")
}

/// A file or standard input, where a directory will not do.
pub fn one_file(path: &Path, what: &str, example: &str) -> Result<Source, Fault> {
    if path != Path::new("-") && path.is_dir() {
        let fault = Fault::in_file(path, format_args!("this is a directory, not {what}"));
        return Err(fault.with_fix(&format!("name the file in it, such as {example}")));
    }
    Ok(Source::open(path)?.remove(0))
}

pub fn report(diagnostics: &[Diagnostic]) {
    for found in diagnostics {
        terminal::remark(format_args!("{}: {found}", found.severity));
    }
}
