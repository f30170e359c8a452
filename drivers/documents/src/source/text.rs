//! Decodes bytes a chunk at a time, so that no reader sees an encoding, a byte-order mark or a CR.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::limits::HELD_BYTES_MAX;
use crate::report::{Parsed, Problem};

const CHUNK_BYTES: u64 = 64 << 10;

/// The characters of an input. A failure ends them early, and [`Text::finish`] reports it.
pub struct Text {
    bytes: Box<dyn Read>,
    /// The start of a character that the last chunk cut in two.
    undecoded: Vec<u8>,
    chunk: String,
    position: usize,
    ended: bool,
    binary: bool,
    after_return: bool,
    /// The line on which `chunk` ends.
    last_line: u32,

    failure: Option<Problem>,
}

impl Text {
    pub(super) fn new(bytes: Box<dyn Read>) -> Self {
        let mut text = Self {
            bytes: Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(bytes)),
            undecoded: Vec::new(),
            chunk: String::new(),
            position: 0,
            ended: false,
            binary: false,
            after_return: false,
            last_line: 1,

            failure: None,
        };
        text.refill();
        text
    }

    /// The first chunk, from which the kind of input is told.
    pub fn head(&self) -> &str {
        &self.chunk
    }

    /// The characters, ending early once `held` passes the limit. The reader resets `held`
    /// whenever it lets go of what it has read.
    pub fn metered<'a>(&'a mut self, held: &'a Cell<usize>) -> impl Iterator<Item = char> + 'a {
        std::iter::from_fn(move || {
            while self.position == self.chunk.len() {
                held.set(held.get() + self.chunk.len());
                if held.get() > HELD_BYTES_MAX {
                    self.fail_too_long("one document or list item");
                }
                self.refill().then_some(())?;
            }
            let next = self.chunk[self.position..].chars().next()?;
            self.position += next.len_utf8();
            Some(next)
        })
    }

    /// The same without the pods' logs, which `kubectl cluster-info dump` puts between its lists.
    /// Their lines stay, empty.
    pub fn without_logs<'a>(
        &'a mut self,
        held: &'a Cell<usize>,
    ) -> impl Iterator<Item = char> + 'a {
        let (mut chars, mut ready) = (self.metered(held), VecDeque::new());
        let (mut starts_line, mut is_in_log) = (true, false);
        std::iter::from_fn(move || {
            let next = ready.pop_front().map_or_else(
                || chars.next().map(|next| (next, starts_line)),
                |next| Some((next, false)),
            )?;
            starts_line = next.0 == '\n';
            if !next.1 || !(is_in_log || next.0 == '=') {
                return Some(next.0);
            }
            let mut line = String::from(next.0);
            line.extend(
                chars
                    .by_ref()
                    .take(if starts_line { 0 } else { usize::MAX })
                    .take_while(|c| *c != '\n'),
            );
            if is_in_log || line.starts_with("==== START logs for ") {
                (is_in_log, starts_line) = (!line.contains("==== END logs for "), true);
                held.set(0);
                return Some('\n');
            }
            ready.extend(line.chars().skip(1).chain(['\n']));
            Some(next.0)
        })
    }

    /// The next line, without its end.
    pub fn line(&mut self) -> Option<String> {
        let mut line = String::new();
        loop {
            let rest = &self.chunk[self.position..];
            if let Some((end, _)) = rest.split_once('\n') {
                self.position += end.len() + 1;
                return Some(line + end);
            }
            line += rest;
            if line.len() > HELD_BYTES_MAX {
                self.fail_too_long("one line");
            }
            if !self.refill() {
                return (!line.is_empty() && self.failure.is_none()).then_some(line);
            }
        }
    }

    /// All that is left.
    pub fn rest(&mut self) -> String {
        self.metered(&Cell::new(0)).collect()
    }

    /// Whether a NUL was found, which no text has.
    pub fn is_binary(&self) -> bool {
        self.binary
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// The reader's result, unless the text ended early: then that is the cause of its trouble.
    pub fn finish<T>(self, result: Parsed<T>) -> Parsed<T> {
        self.failure.map_or(result, Err)
    }

    fn fail_too_long(&mut self, what: &str) {
        let cause = format!("{what} is over {} MiB", HELD_BYTES_MAX >> 20);
        self.fail(Problem::new(self.last_line, cause));
    }

    fn fail(&mut self, problem: Problem) {
        self.failure.get_or_insert(problem);
        self.ended = true;
    }

    fn refill(&mut self) -> bool {
        self.chunk.clear();
        self.position = 0;
        if self.ended {
            return false;
        }
        let mut bytes = std::mem::take(&mut self.undecoded);
        match self.bytes.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes) {
            Ok(read) => self.ended = (read as u64) < CHUNK_BYTES,
            Err(error) => self.fail(super::unreadable(error)),
        }
        if let Some(at) = bytes.iter().position(|byte| *byte == 0) {
            self.fail_binary(&bytes[..at]);
            return true;
        }
        let Some(piece) = bytes.utf8_chunks().next() else { return true };
        self.push(piece.valid());
        let rest = &bytes[piece.valid().len()..];
        if rest.len() < 4 && !self.ended {
            self.undecoded = rest.to_vec();
        } else if !rest.is_empty() {
            let problem = Problem::new(self.last_line, "this is not UTF-8");
            self.fail(
                problem.fix("save the file as UTF-8; a spreadsheet calls that \"CSV UTF-8\""),
            );
        } else if self.ended && self.chunk.ends_with(char::REPLACEMENT_CHARACTER) {
            self.fail(Problem::new(0, "the text is cut off inside a character"));
        }
        true
    }

    fn fail_binary(&mut self, before: &[u8]) {
        let line = self.last_line as usize + before.iter().filter(|byte| **byte == b'\n').count();
        let cause =
            format!("this is binary data, or UTF-16 without its mark: line {line} has a NUL byte");
        self.fail(
            Problem::new(0, cause)
                .fix("unpack it, or save it as UTF-8; only gzip is unpacked here"),
        );
        self.binary = true;
    }

    fn push(&mut self, text: &str) {
        let start = self.chunk.len();
        if self.after_return || text.contains('\r') || text.contains('\u{feff}') {
            for c in text.chars() {
                match c {
                    '\u{feff}' => {}
                    '\n' if self.after_return => {}
                    '\r' => self.chunk.push('\n'),
                    c => self.chunk.push(c),
                }
                self.after_return = c == '\r';
            }
        } else {
            self.chunk += text;
        }
        let lines = self.chunk[start..].bytes().filter(|&byte| byte == b'\n').count();
        self.last_line = self.last_line.saturating_add(lines as u32);
    }
}

impl BufRead for Text {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.position == self.chunk.len() && self.refill() {}
        Ok(&self.chunk.as_bytes()[self.position..])
    }

    fn consume(&mut self, bytes: usize) {
        self.position += bytes;
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&read| self.consume(read))
    }
}
