//! What users are told about their inputs.

use std::fmt::{self, Write};

use crate::workload::Origin;

/// Whether an input can still be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// It can, but perhaps not as its author meant.
    Warning,
    /// It cannot.
    Error,
}

/// One finding in an input.
///
/// `Display` gives `file:line: cause`, then the fix on a line of its own, and is safe to print.
/// The fields hold users' text as it came.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Whether the input can still be used.
    pub severity: Severity,
    /// Where it is.
    pub origin: Origin,
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub fix: Option<String>,
}

/// Why inputs were refused. `Display` lists the warnings, then the errors, each with its severity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostics {
    /// At least one.
    pub errors: Vec<Diagnostic>,
    /// The warnings so far.
    pub warnings: Vec<Diagnostic>,
}

/// The text with terminal control characters, line breaks and direction overrides escaped.
pub fn printable(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let mut safe = String::with_capacity(text.len());
        for c in text.chars() {
            if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
                write!(safe, "{}", c.escape_default())?;
            } else {
                safe.push(c);
            }
        }
        f.pad(&safe)
    })
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", printable(&self.origin.to_string()), printable(&self.cause))?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n  fix: {}", printable(fix)))
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for diagnostic in self.warnings.iter().chain(&self.errors) {
            write!(f, "{separator}{}: {diagnostic}", diagnostic.severity)?;
            separator = "\n";
        }
        Ok(())
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(error: Diagnostic) -> Self {
        Self { errors: vec![error], warnings: Vec::new() }
    }
}

impl std::error::Error for Diagnostic {}
impl std::error::Error for Diagnostics {}
