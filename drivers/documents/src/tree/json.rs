//! JSON as tokens. `serde_json` keeps neither lines nor the text of numbers, and a YAML parser
//! refuses values that follow one another, as in JSON Lines and YARN's traces.

use std::iter::Peekable;

use longshore_engine::Name;

use super::token::{Kind, Style, Token, Tokens};
use crate::report::{Parsed, Problem, quoted};
use crate::scalar::Decimal;

pub(super) struct Json<I: Iterator<Item = char>> {
    chars: Peekable<I>,
    line: u32,
    /// For each open list or map: its closing bracket, and how many keys and values it has so far.
    open: Vec<(char, usize)>,
    after_comma: bool,
    scratch: String,
}

impl<I: Iterator<Item = char>> Json<I> {
    pub fn new(chars: I) -> Self {
        let (open, scratch) = Default::default();
        Self { chars: chars.peekable(), line: 1, open, after_comma: false, scratch }
    }

    fn peek_past_blanks(&mut self) -> Option<char> {
        while let Some(blank) = self.chars.next_if(char::is_ascii_whitespace) {
            self.line = self.line.saturating_add((blank == '\n').into());
        }
        self.chars.peek().copied()
    }

    fn expected(&mut self, what: &str) -> Problem {
        let found =
            self.chars.peek().map_or("the end of the input".into(), |c| quoted(&c.to_string()));
        let problem =
            Problem::new(self.line, format!("invalid JSON: expected {what}, found {found}"));
        match self.chars.peek() {
            None => problem.fix("it may be cut off, so get it again"),
            Some('/' | '#') => problem.fix("remove the comment, since JSON has none"),
            Some('}' | ']') if self.after_comma => problem.fix("remove the comma before it"),
            _ => problem,
        }
    }

    /// Reads what precedes the next key or value, and returns whether its list or map ends instead.
    fn separator(&mut self, closer: char, count: usize) -> Parsed<bool> {
        self.after_comma = false;
        let after_key = closer == '}' && count % 2 == 1;
        let next = self.peek_past_blanks();
        if !after_key && self.chars.next_if_eq(&closer).is_some() {
            return Ok(true);
        }
        if after_key && next != Some(':') {
            return Err(self.expected("`:`"));
        }
        if !after_key && count > 0 && next != Some(',') {
            return Err(self.expected(&format!("`,` or `{closer}`")));
        }
        if count > 0 {
            self.after_comma = self.chars.next() == Some(',');
        }
        if closer == '}' && !after_key && self.peek_past_blanks() != Some('"') {
            return Err(self.expected("a key in double quotes"));
        }
        Ok(false)
    }

    fn string(&mut self) -> Parsed<Name> {
        self.scratch.clear();
        let mut escaped = false;
        loop {
            match self.chars.next_if(|&c| c != '\n') {
                Some('"') => break,
                Some('\\') => {
                    escaped = true;
                    self.scratch.push('\\');
                    self.scratch.extend(self.chars.next());
                }
                Some(c) => self.scratch.push(c),
                None => {
                    return Err(Problem::new(self.line, "invalid JSON: a string is not closed"));
                }
            }
        }
        if !escaped {
            return Ok(self.scratch.as_str().into());
        }
        serde_json::from_str(&format!("\"{}\"", self.scratch))
            .map_err(|_| Problem::new(self.line, "invalid JSON: a string has a bad escape"))
    }

    fn word(&mut self) -> Parsed<Name> {
        self.scratch.clear();
        while let Some(c) = self.chars.next_if(|&c| c.is_alphanumeric() || "+-.".contains(c)) {
            self.scratch.push(c);
        }
        match self.scratch.as_str() {
            "" => Err(self.expected("a value")),
            word @ ("true" | "false" | "null") => Ok(word.into()),
            // An empty document: YAML's separator between JSON values is common enough.
            "---" if self.open.is_empty() => Ok("null".into()),
            word if matches!(Decimal::leading(word), Some((_, ""))) => Ok(word.into()),
            word => Err(Problem::new(self.line, format!("invalid JSON: {}", quoted(word))).fix(
                match self.open.is_empty() {
                    true => "put what is not JSON in a file of its own",
                    false => "put text in double quotes",
                },
            )),
        }
    }
}

impl<I: Iterator<Item = char>> Tokens for Json<I> {
    fn next(&mut self) -> Parsed<Option<Token>> {
        if let Some((closer, count)) = self.open.pop() {
            if self.separator(closer, count)? {
                return Ok(Some(Token { kind: Kind::End, line: self.line, anchor: 0 }));
            }
            self.open.push((closer, count + 1));
        }
        if self.peek_past_blanks().is_none() && self.open.is_empty() {
            return Ok(None);
        }
        let kind = match self.chars.next_if(|c| matches!(c, '{' | '[' | '"')) {
            Some('{') => {
                self.open.push(('}', 0));
                Kind::MapStart
            }
            Some('[') => {
                self.open.push((']', 0));
                Kind::ListStart
            }
            Some(_) => Kind::Scalar(self.string()?, Style::Quoted),
            None => Kind::Scalar(self.word()?, Style::Plain),
        };
        Ok(Some(Token { kind, line: self.line, anchor: 0 }))
    }
}
