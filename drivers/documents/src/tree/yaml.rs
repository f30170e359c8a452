//! YAML as tokens.

use std::cell::Cell;
use std::rc::Rc;

use granit_parser::{BufferedInput, Event, Marker, Parser, ScalarKind};

use super::token::{Kind, Style, Token, Tokens};
use crate::report::{FALSE_BLANK_FIX, Parsed, Problem, is_false_blank};

/// How far above an error its cause may lie. A key that lacks its space runs into the next lines.
const CAUSE_LINES_MAX: u32 = 3;

struct Yaml<I: Iterator<Item = char>> {
    parser: Parser<'static, BufferedInput<I>>,
    /// The last line so far with a character that only looks like a space.
    false_blank: Rc<Cell<Option<u32>>>,
}

pub(super) fn tokens(chars: impl Iterator<Item = char>) -> impl Tokens {
    let false_blank = Rc::new(Cell::new(None));
    let (seen, mut line) = (false_blank.clone(), 1_u32);
    let chars = chars.inspect(move |&c| match c {
        '\n' => line = line.saturating_add(1),
        c if is_false_blank(c) => seen.set(Some(line)),
        _ => {}
    });
    Yaml { parser: Parser::new_from_iter(chars), false_blank }
}

impl<I: Iterator<Item = char>> Yaml<I> {
    fn invalid(&self, line: u32, cause: impl std::fmt::Display) -> Problem {
        let problem = Problem::new(line, format!("invalid YAML: {cause}"));
        match self.false_blank.get().filter(|blank| blank.abs_diff(line) <= CAUSE_LINES_MAX) {
            Some(blank) => problem.fix(format!("on line {blank}, {FALSE_BLANK_FIX}")),
            None => problem,
        }
    }
}

impl<I: Iterator<Item = char>> Tokens for Yaml<I> {
    fn next(&mut self) -> Parsed<Option<Token>> {
        while let Some(next) = self.parser.next_event() {
            let (event, span) =
                next.map_err(|error| self.invalid(line_of(error.marker()), error.info()))?;
            let line = line_of(&span.start);
            let (kind, anchor) = match event {
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    let style = match style.kind() {
                        _ if tag.is_some_and(|tag| tag.suffix() == "str") => Style::Quoted,
                        ScalarKind::Plain => Style::Plain,
                        ScalarKind::Literal => {
                            // The span starts at the first line that is not blank.
                            let blank = value.bytes().take_while(|&byte| byte == b'\n').count();
                            Style::Literal(line.saturating_sub(blank as u32))
                        }
                        _ => Style::Quoted,
                    };
                    (Kind::Scalar(value.as_ref().into(), style), anchor_id)
                }
                Event::SequenceStart { anchor_id, .. } => (Kind::ListStart, anchor_id),
                Event::MappingStart { anchor_id, .. } => (Kind::MapStart, anchor_id),
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => (Kind::End, 0),
                Event::Alias { anchor_id, .. } => (Kind::Alias(anchor_id), 0),
                _ => continue,
            };
            return Ok(Some(Token { kind, line, anchor }));
        }
        Ok(None)
    }
}

fn line_of(marker: &Marker) -> u32 {
    u32::try_from(marker.line()).unwrap_or(u32::MAX)
}
