//! YAML and JSON as trees that keep their lines, and the text of every scalar.
//!
//! The long lists of an input are handed over item by item, so no tree is larger than one pod or
//! one step.

mod build;
mod json;
mod keys;
mod node;
mod token;
mod yaml;

use std::borrow::Cow;
use std::cell::Cell;

use serde_json::value::RawValue;

pub use build::{Part, Visit};
pub use node::Node;

use crate::diagnostic::{Diagnostic, Severity};
use crate::report::{Parsed, Problem, Report};
use crate::source::{Text, is_json};
use build::Builder;
use token::Tokens;

/// Visits each document. The items of a top-level `items` or `steps` are visited first, one by
/// one, and are missing from their document. The items of a top-level list count as documents.
pub fn stream(text: &mut Text, visit: Visit<'_>) -> Parsed<()> {
    let held = Cell::new(0);
    let json = is_json(text.head());
    let mut tokens = tokens(json, text.without_logs(&held));
    Builder::new(&mut *tokens, Lines::From(1)).stream(&mut |part| {
        held.set(0);
        visit(part)
    })
}

/// The documents in the text of a scalar, with their lines in the enclosing file.
pub fn embedded(scalar: &Node) -> Parsed<Vec<Part<'static>>> {
    let text = scalar.text()?;
    Builder::new(&mut *tokens(is_json(text), text.chars()), Lines::of(scalar)).documents()
}

/// The one JSON value in the text of a scalar, such as an annotation.
pub fn json_in(scalar: &Node) -> Parsed<Node> {
    json_value(scalar.text()?, Lines::of(scalar))
}

/// An object from the API server, whose lines mean nothing to anyone.
pub fn json_object(json: &str) -> Parsed<Node> {
    json_value(&without_managed_fields(json).map_or(Cow::from(json), Cow::from), Lines::All(0))
}

/// The API server's record of who set which field is often half of an object, and is never read.
fn without_managed_fields(json: &str) -> Option<String> {
    // Inside a string these quotes would be escaped, so this is a key.
    const START: &str = r#","managedFields":["#;
    let (before, list) = json.split_at(json.find(START)? + START.len() - 1);
    let list = serde_json::Deserializer::from_str(list).into_iter::<&RawValue>().next()?.ok()?;
    Some([before, "[]", &json[before.len() + list.get().len()..]].concat())
}

/// Converts one JSON object. Errors that `read` reports and gets past come back as warnings.
pub fn read_object<T>(
    name: &str,
    json: &str,
    read: impl FnOnce(&Node, &mut Report) -> Parsed<T>,
) -> Result<(T, Vec<Diagnostic>), Diagnostic> {
    let mut report = Report::default();
    report.file = name.into();
    let value = json_object(json).and_then(|object| read(&object, &mut report));
    let value = value.map_err(|problem| problem.in_file(&report.file, Severity::Error))?;
    let as_warning = |found| Diagnostic { severity: Severity::Warning, ..found };
    Ok((value, report.into_list().into_iter().map(as_warning).collect()))
}

fn json_value(text: &str, lines: Lines) -> Parsed<Node> {
    let mut parts = Builder::new(&mut *tokens(true, text.chars()), lines).documents()?;
    match (parts.pop(), parts.is_empty()) {
        (Some(mut part), true) => part.repeated_keys.pop().map_or(Ok(part.node), Err),
        _ => Err(Problem::new(lines.in_file(1), "expected one JSON value")),
    }
}

fn tokens<'a>(json: bool, chars: impl Iterator<Item = char> + 'a) -> Box<dyn Tokens + 'a> {
    if json { Box::new(json::Json::new(chars)) } else { Box::new(yaml::tokens(chars)) }
}

/// Where the lines of a text lie in its file.
#[derive(Clone, Copy)]
enum Lines {
    From(u32),
    /// It is quoted or encoded, so only the line of the whole is known.
    All(u32),
}

impl Lines {
    fn of(scalar: &Node) -> Self {
        scalar.first_text_line().map_or(Self::All(scalar.line), Self::From)
    }

    fn in_file(self, line: u32) -> u32 {
        match self {
            Self::From(first) => first.saturating_add(line.saturating_sub(1)),
            Self::All(line) => line,
        }
    }
}
