//! What YAML and JSON have in common.

use longshore_engine::Name;

use crate::report::Parsed;

/// How a scalar is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    Quoted,
    /// Line for line after a `|`, starting on this line.
    Literal(u32),
}

pub(super) enum Kind {
    Scalar(Name, Style),
    ListStart,
    MapStart,
    /// Of the innermost list or map.
    End,
    Alias(usize),
}

pub(super) struct Token {
    pub kind: Kind,
    pub line: u32,
    /// What aliases call the value that starts here, or 0.
    pub anchor: usize,
}

pub(super) trait Tokens {
    /// `None` after the last document.
    fn next(&mut self) -> Parsed<Option<Token>>;
}
