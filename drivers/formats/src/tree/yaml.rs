//! YAML as tokens.

use granit_parser::{BufferedInput, Event, Marker, Parser, ScalarKind};

use super::token::{Kind, Style, Token, Tokens};
use crate::report::{Parsed, Problem};

pub(super) struct Yaml<I: Iterator<Item = char>>(Parser<'static, BufferedInput<I>>);

impl<I: Iterator<Item = char>> Yaml<I> {
    pub fn new(chars: I) -> Self {
        Self(Parser::new_from_iter(chars))
    }
}

impl<I: Iterator<Item = char>> Tokens for Yaml<I> {
    fn next(&mut self) -> Parsed<Option<Token>> {
        while let Some(next) = self.0.next_event() {
            let (event, span) = next.map_err(|error| {
                Problem::new(line_of(error.marker()), format!("invalid YAML: {}", error.info()))
            })?;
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
