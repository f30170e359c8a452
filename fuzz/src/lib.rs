//! Checks that the targets for parsers share.

use std::fmt::Display;

use longshore_engine::{Config, Engine};
use longshore_formats::Diagnostic;

/// A message may quote the input, but nothing in it may steer a terminal.
pub fn assert_printable(message: &impl Display) {
    let text = message.to_string();
    assert!(!text.chars().any(|c| c.is_control() && c != '\n'), "{text:?}");
}

/// Every finding gives a cause, and can be printed.
pub fn assert_clear<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    for diagnostic in diagnostics {
        assert!(!diagnostic.cause.is_empty() && !diagnostic.origin.file.is_empty());
        assert_printable(diagnostic);
    }
}

/// What the loader accepts, an engine starts with, and its log then reads back clean.
pub fn assert_runs(config: &Config) {
    let engine = Engine::builder(config.clone()).threads(1).build().unwrap();
    engine.schedule();
    let mut log = String::new();
    engine.drain_events(|event| log += &(serde_json::to_string(&event).unwrap() + "\n"));
    let auditor = longshore_audit::replay(log.as_bytes()).unwrap();
    assert!(auditor.is_clean(), "{}", auditor.violations()[0]);
}
