//! Collects the findings of the readers, which know lines but not files.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::limits::DIAGNOSTICS_MAX;
use crate::workload::Origin;

pub type Parsed<T> = Result<T, Problem>;

/// A finding in the file that is being read.
#[derive(Clone, Debug)]
pub struct Problem {
    pub line: u32,
    pub cause: String,
    pub fix: Option<String>,
}

impl Problem {
    pub fn new(line: u32, cause: impl fmt::Display) -> Self {
        Self { line, cause: cause.to_string(), fix: None }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    /// Says in what the problem lies, where its line does not show that.
    pub fn within(self, what: impl fmt::Display) -> Self {
        Self { cause: format!("{what}: {}", self.cause), ..self }
    }

    pub fn in_file(self, file: &Arc<str>, severity: Severity) -> Diagnostic {
        let origin = Origin { file: file.clone(), line: self.line };
        Diagnostic { severity, origin, cause: self.cause, fix: self.fix }
    }
}

/// Users' text in quotes, cut short so that a huge value does not bury the message.
pub fn quoted(text: &str) -> String {
    let visible =
        |c| if is_false_blank(c) { c.escape_unicode().to_string() } else { String::from(c) };
    let start: String = text.chars().take(80).map(visible).collect();
    format!("`{start}{}`", if text.chars().nth(80).is_some() { "..." } else { "" })
}

pub const FALSE_BLANK_FIX: &str = "replace each no-break or zero-width space with a plain one";

/// Whether it looks like a space or like nothing, and is neither. Text from web pages has these.
pub fn is_false_blank(c: char) -> bool {
    !c.is_ascii() && (c.is_whitespace() || c == '\u{200b}')
}

#[derive(Default)]
pub struct Report {
    /// The file that problems are attributed to.
    pub file: Arc<str>,
    /// The files that inputs have named, and that were read.
    pub named_files: Vec<std::path::PathBuf>,
    found: Vec<Diagnostic>,
    errors: usize,
    warnings: usize,
    /// By topic: the first warning's place in `found`, and how many more there were.
    repeats: HashMap<String, (usize, usize)>,
    error_topics: HashSet<String>,
    is_lenient: bool,
}

impl Report {
    pub fn origin(&self, line: u32) -> Origin {
        Origin { file: self.file.clone(), line }
    }

    /// Runs `read` with its problems attributed to another file.
    pub fn in_file<T>(&mut self, file: &Arc<str>, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.file, file.clone());
        let result = read(self);
        self.file = outer;
        result
    }

    /// Runs `read` with its errors as warnings, if `is_lenient`.
    pub fn leniently<T>(&mut self, is_lenient: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_lenient, is_lenient);
        let result = read(self);
        self.is_lenient = outer;
        result
    }

    pub fn error(&mut self, problem: Problem) {
        if self.is_lenient {
            return self.warn_once(&problem.cause.clone(), problem.within("ignored"));
        }
        self.errors += 1;
        if self.errors <= DIAGNOSTICS_MAX {
            self.found.push(problem.in_file(&self.file, Severity::Error));
        }
    }

    /// The value, or `None` once the error is recorded.
    pub fn ok<T>(&mut self, result: Parsed<T>) -> Option<T> {
        result.map_err(|problem| self.error(problem)).ok()
    }

    /// The value, or a stand-in that lets reading go on to the next error.
    pub fn or_default<T: Default>(&mut self, result: Parsed<T>) -> T {
        self.ok(result).unwrap_or_default()
    }

    pub fn warn(&mut self, problem: Problem) {
        self.warnings += 1;
        if self.warnings <= DIAGNOSTICS_MAX {
            self.found.push(problem.in_file(&self.file, Severity::Warning));
        }
    }

    /// Shows the first warning on a topic and counts the rest.
    pub fn warn_once(&mut self, topic: &str, problem: Problem) {
        if let Some((_, more)) = self.repeats.get_mut(topic) {
            *more += 1;
            return;
        }
        if self.warnings < DIAGNOSTICS_MAX {
            self.repeats.insert(topic.to_owned(), (self.found.len(), 0));
        }
        self.warn(problem);
    }

    /// Shows only the first error on a topic.
    pub fn error_once(&mut self, topic: &str, problem: Problem) {
        if self.error_topics.insert(topic.to_owned()) {
            self.error(problem);
        }
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    /// Whether there are so many errors that reading on is pointless.
    pub fn is_full(&self) -> bool {
        self.errors > DIAGNOSTICS_MAX
    }

    pub fn into_list(mut self) -> Vec<Diagnostic> {
        for &(first, more) in self.repeats.values().filter(|(_, more)| *more > 0) {
            self.found[first].cause += &format!(" (and {more} more like it)");
        }
        let file = self.found.last().map_or(self.file, |last| last.origin.file.clone());
        for (count, severity) in
            [(self.warnings, Severity::Warning), (self.errors, Severity::Error)]
        {
            if count > DIAGNOSTICS_MAX {
                let cause = format!("only the first {DIAGNOSTICS_MAX} {severity}s are shown");
                self.found.push(Problem::new(0, cause).in_file(&file, severity));
            }
        }
        self.found
    }

    /// The warnings, if there was no error.
    pub fn into_result(self) -> Result<Vec<Diagnostic>, Diagnostics> {
        let (errors, warnings): (Vec<_>, _) =
            self.into_list().into_iter().partition(|found| found.severity == Severity::Error);
        if errors.is_empty() { Ok(warnings) } else { Err(Diagnostics { errors, warnings }) }
    }
}
