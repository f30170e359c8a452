//! Input files that the command line names.

use std::path::Path;

use longshore_formats::{Diagnostic, Source};

use crate::exit::Fault;
use crate::terminal;

/// The one file that holds a queue configuration.
pub fn queue_file(path: &Path) -> Result<Source, Fault> {
    if path != Path::new("-") && path.is_dir() {
        let fault = Fault::in_file(path, "this is a directory, not a queue configuration");
        return Err(fault.with_fix("name the file in it, such as queues.yaml"));
    }
    Ok(Source::open(path)?.remove(0))
}

pub fn report(diagnostics: &[Diagnostic]) {
    for found in diagnostics {
        terminal::remark(format_args!("{}: {found}", found.severity));
    }
}
