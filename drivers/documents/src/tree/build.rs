//! Builds trees from tokens: aliases, merge keys, repeated keys, and the limits on all of them.

use std::collections::{HashMap, HashSet};

use longshore_engine::Name;

use super::Lines;
use super::keys::{drop_repeated, entries_to_merge, refuse_false_indent, starts_another_object};
use super::node::{Node, Value};
use super::token::{Kind, Style, Token, Tokens};
use crate::limits::{ALIAS_ALLOWANCE, ALIAS_RATIO_MAX, NESTING_MAX, VALUES_MAX};
use crate::report::{Parsed, Problem};

/// The top-level lists that can be too long to hold.
const STREAMED: [&str; 2] = ["items", "steps"];

/// A document, or an item of one of its long lists.
pub struct Part<'a> {
    pub node: Node,
    /// For an item, the entries of its document that came before the list. Its key is the list's.
    pub preceding: Option<&'a [Node]>,
    /// Keys that a map has twice. The tree holds the last value, and each format judges the rest.
    pub repeated_keys: Vec<Problem>,
    /// It is an object that the next one follows without a `---`.
    pub runs_on: Option<Problem>,
}

/// Takes a part. An error ends the reading.
pub type Visit<'a> = &'a mut dyn FnMut(Part<'_>) -> Parsed<()>;

struct Anchored {
    value: Value,
    weight: usize,
    height: usize,
}

pub(super) struct Builder<'a> {
    tokens: &'a mut dyn Tokens,
    lines: Lines,
    anchors: HashMap<usize, Anchored>,
    repeated_keys: Vec<Problem>,
    /// Values in the current part, in the document's anchors, written in the file, and copied.
    held: usize,
    anchored: usize,
    written: usize,
    copied: usize,
}

impl<'a> Builder<'a> {
    pub fn new(tokens: &'a mut dyn Tokens, lines: Lines) -> Self {
        let (anchors, repeated_keys) = Default::default();
        Self { tokens, lines, anchors, repeated_keys, held: 0, anchored: 0, written: 0, copied: 0 }
    }

    pub fn documents(mut self) -> Parsed<Vec<Part<'static>>> {
        let mut documents = Vec::new();
        while let Some(token) = self.token()? {
            let node = self.node(token, Name::default(), 0, None)?;
            if !node.is_null() {
                documents.push(self.part(node, None));
            }
        }
        Ok(documents)
    }

    pub fn stream(mut self, visit: Visit<'_>) -> Parsed<()> {
        while let Some(token) = self.token()? {
            if matches!(token.kind, Kind::ListStart) {
                while let Some(item) = self.token_before_end()? {
                    self.document(item, visit)?;
                }
            } else {
                self.document(token, visit)?;
            }
            self.anchors.clear();
            self.anchored = 0;
        }
        Ok(())
    }

    fn document(&mut self, token: Token, visit: Visit<'_>) -> Parsed<()> {
        self.held = 0;
        let node = self.node(token, Name::default(), 0, Some(visit))?;
        if node.is_null() { Ok(()) } else { visit(self.part(node, None)) }
    }

    fn part<'p>(&mut self, node: Node, preceding: Option<&'p [Node]>) -> Part<'p> {
        let repeated_keys = std::mem::take(&mut self.repeated_keys);
        Part { node, preceding, repeated_keys, runs_on: None }
    }

    fn token(&mut self) -> Parsed<Option<Token>> {
        let lines = self.lines;
        match self.tokens.next() {
            Ok(token) => Ok(token.map(|token| Token { line: lines.in_file(token.line), ..token })),
            Err(problem) => Err(Problem { line: lines.in_file(problem.line), ..problem }),
        }
    }

    fn token_before_end(&mut self) -> Parsed<Option<Token>> {
        Ok(self.token()?.filter(|token| !matches!(token.kind, Kind::End)))
    }

    fn node(
        &mut self,
        Token { kind, line, anchor }: Token,
        key: Name,
        depth: usize,
        visit: Option<Visit<'_>>,
    ) -> Parsed<Node> {
        let held_before = self.held;
        // Long text weighs more, or a few aliases could multiply a large scalar.
        let weight = 1 + key.len() / 64;
        let weight = weight + if let Kind::Scalar(text, _) = &kind { text.len() / 64 } else { 0 };
        self.written += weight;
        self.hold(weight, depth, line)?;
        let value = match kind {
            Kind::Scalar(text, Style::Literal(first)) => match self.lines {
                Lines::From(_) => Value::Scalar(text, Style::Literal(self.lines.in_file(first))),
                Lines::All(_) => Value::Scalar(text, Style::Quoted),
            },
            Kind::Scalar(text, style) => Value::Scalar(text, style),
            Kind::ListStart => {
                let mut items = Vec::new();
                while let Some(token) = self.token_before_end()? {
                    items.push(self.node(token, key.clone(), depth + 1, None)?);
                }
                Value::List(items)
            }
            Kind::MapStart => Value::Map(self.entries(depth + 1, visit)?),
            Kind::Alias(anchor) => self.alias(anchor, depth, line)?,
            Kind::End => return Err(Problem::new(line, "a value is missing")),
        };
        if anchor != 0 {
            let weight = self.held - held_before;
            self.anchored += weight;
            self.copy(weight, line)?;
            let height = value.height();
            self.anchors.insert(anchor, Anchored { value: value.clone(), weight, height });
        }
        Ok(Node { key, line, value })
    }

    fn entries(&mut self, depth: usize, mut visit: Option<Visit<'_>>) -> Parsed<Vec<Node>> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        while let Some(token) = self.token_before_end()? {
            let key = self.node(token, Name::default(), depth, None)?;
            let line = key.line;
            let (Value::Scalar(key, style), Some(token)) = (key.value, self.token()?) else {
                return Err(Problem::new(line, "a key must be text, not a list or a map")
                    .fix("if this is a template with {{ }}, render it first"));
            };
            if style == Style::Plain {
                refuse_false_indent(&key, line)?;
            }
            if let Some(visit) = visit.as_mut().filter(|_| starts_another_object(&key, &entries)) {
                self.visit_unseparated(std::mem::take(&mut entries), line, visit)?;
            }
            let streamed = matches!(token.kind, Kind::ListStart) && STREAMED.contains(&&*key);
            if let Some(visit) = visit.as_mut().filter(|_| streamed && token.anchor == 0) {
                self.visit_items(&key, &entries, visit)?;
                entries.push(Node { key, line, value: Value::List(Vec::new()) });
                continue;
            }
            let entry = Node { line, ..self.node(token, key, depth, None)? };
            if entry.key == "<<" && style == Style::Plain {
                merged.extend(entries_to_merge(entry)?);
            } else {
                entries.push(entry);
            }
        }
        drop_repeated(&mut entries, &mut self.repeated_keys);
        if !merged.is_empty() {
            let mut keys: HashSet<Name> = entries.iter().map(|entry| entry.key.clone()).collect();
            entries.extend(merged.into_iter().filter(|entry| keys.insert(entry.key.clone())));
        }
        Ok(entries)
    }

    fn visit_items(&mut self, list: &Name, preceding: &[Node], visit: Visit<'_>) -> Parsed<()> {
        let held = self.held;
        while let Some(token) = self.token_before_end()? {
            let node = self.node(token, list.clone(), 2, None)?;
            visit(self.part(node, Some(preceding)))?;
            self.held = held;
        }
        Ok(())
    }

    /// `cat a.yaml b.yaml` and `kubectl get ... >> dump.yaml` leave objects like this one.
    fn visit_unseparated(
        &mut self,
        mut entries: Vec<Node>,
        end: u32,
        visit: Visit<'_>,
    ) -> Parsed<()> {
        drop_repeated(&mut entries, &mut self.repeated_keys);
        self.held = 0;
        let node = Node { key: Name::default(), line: entries[0].line, value: Value::Map(entries) };
        let cause = "another object starts here; both are read, but kubectl would lose the first";
        let runs_on = Some(Problem::new(end, cause).fix("put a line with --- above it"));
        visit(Part { runs_on, ..self.part(node, None) })
    }

    fn alias(&mut self, anchor: usize, depth: usize, line: u32) -> Parsed<Value> {
        let Some(&Anchored { weight, height, .. }) = self.anchors.get(&anchor) else {
            return Err(Problem::new(line, "an alias refers to a value that contains it"));
        };
        self.hold(weight, depth + height, line)?;
        self.copy(weight, line)?;
        Ok(self.anchors[&anchor].value.clone())
    }

    fn hold(&mut self, weight: usize, depth: usize, line: u32) -> Parsed<()> {
        self.held += weight;
        if depth > NESTING_MAX {
            return Err(Problem::new(line, format!("nesting is deeper than {NESTING_MAX} levels")));
        }
        if self.held > VALUES_MAX {
            let cause = format!("one document or list item has over {VALUES_MAX} values");
            return Err(Problem::new(line, cause));
        }
        Ok(())
    }

    fn copy(&mut self, weight: usize, line: u32) -> Parsed<()> {
        self.copied += weight;
        let allowed = ALIAS_ALLOWANCE + ALIAS_RATIO_MAX * self.written;
        if self.copied > allowed || self.anchored > VALUES_MAX {
            let cause =
                format!("anchors and aliases expand to over {} values", allowed.min(VALUES_MAX));
            return Err(Problem::new(line, cause));
        }
        Ok(())
    }
}
