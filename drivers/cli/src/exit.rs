//! How a command ends.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use longshore_formats::{Diagnostic, Diagnostics, printable};

use crate::terminal;

/// What a command that ran to its end has found.
pub enum Finding {
    Passed,
    /// An expectation or a promise failed.
    Failed,
}

impl Finding {
    pub fn passed_if(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }
}

/// Bad input or usage, as lines that are safe to print.
pub struct Fault(String);

impl Fault {
    pub fn new(cause: impl Display) -> Self {
        Self(format!("error: {}", printable(&cause.to_string())))
    }

    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::new(format_args!("{}: {cause}", path.display()))
    }

    pub fn with_fix(self, fix: &str) -> Self {
        Self(format!("{}\n  fix: {fix}", self.0))
    }
}

impl From<Diagnostics> for Fault {
    fn from(diagnostics: Diagnostics) -> Self {
        Self(diagnostics.to_string())
    }
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Diagnostics::from(error).into()
    }
}

pub fn status(result: Result<Finding, Fault>) -> ExitCode {
    match result {
        Ok(Finding::Passed) => ExitCode::SUCCESS,
        Ok(Finding::Failed) => ExitCode::from(1),
        Err(Fault(lines)) => {
            terminal::remark(lines);
            ExitCode::from(2)
        }
    }
}
