//! Reads an event log in JSON Lines.

use std::io::{self, BufRead, Read};

use longshore_engine::Event;
use serde::Deserialize;
use serde_json::Value;

use crate::marks::Marks;
use crate::{Auditor, dialect};

/// The longest line that is read, with its ending. A `config` of 100,000 queues fits, and a file
/// that is no log at all cannot fill memory.
const LINE_BYTES_MAX: usize = 32 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A log that cannot be read. A log that reads but breaks a promise is not an error.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
#[non_exhaustive]
pub struct LogError {
    /// The line, counted from 1.
    pub line: u64,
    /// What is wrong with it.
    pub cause: LogCause,
}

/// Why a log cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LogCause {
    /// The line is not JSON, or not a well-formed event.
    #[error("malformed event: {0}")]
    Malformed(String),
    /// The line stops in the middle of its JSON.
    #[error("the event is cut short; a log has one whole JSON object on each line")]
    Truncated,
    /// The line's `event` is none that this version knows.
    #[error("unknown event {0:?}")]
    UnknownEvent(String),
    /// The line is longer than 32 MiB.
    #[error("the line is longer than {} MiB", LINE_BYTES_MAX >> 20)]
    TooLong,
    /// There is no event at all, so a clean verdict would mean nothing.
    #[error("the log holds no events")]
    Empty,
    /// The reader failed.
    #[error("cannot read the log: {0}")]
    Io(io::Error),
}

/// Audits a whole log, and returns the finished auditor.
///
/// A byte order mark, CRLF line endings, blank lines and unknown fields are accepted.
pub fn replay(mut reader: impl BufRead) -> Result<Auditor, LogError> {
    let mut auditor = Auditor::new();
    let (mut buffer, mut last_text, mut first_marks) = (Vec::new(), Vec::new(), None);
    let marks = |text: &[u8]| serde_json::from_slice::<Marks>(text).unwrap_or_default();
    for line in 1.. {
        let error = |cause| LogError { line, cause };
        buffer.clear();
        let mut bounded = reader.by_ref().take(LINE_BYTES_MAX as u64 + 1);
        match bounded.read_until(b'\n', &mut buffer).map_err(|io| error(LogCause::Io(io)))? {
            0 => break,
            length if length > LINE_BYTES_MAX => return Err(error(LogCause::TooLong)),
            _ => {}
        }
        let text = buffer.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&buffer).trim_ascii_end();
        if !text.is_empty() {
            first_marks.get_or_insert_with(|| marks(text));
            text.clone_into(&mut last_text);
            let read = serde_json::from_slice(text).map(Some).or_else(|_| reread(text));
            read.map_err(error)?.inspect(|event| auditor.apply(event));
        }
    }
    if auditor.event_count() == 0 {
        return Err(LogError { line: 1, cause: LogCause::Empty });
    }
    auditor.finish();
    if first_marks.is_some_and(|first| first.marks_last) && !marks(&last_text).last {
        auditor.note_missing_end();
    }
    Ok(auditor)
}

/// The slow path: reads another program's form of an event, or finds out what is wrong.
/// `None` is a shadow's finding or the closing line of `serve`, which are no part of the engine's stream.
fn reread(text: &[u8]) -> Result<Option<Event>, LogCause> {
    let mut json: Value = serde_json::from_slice(text).map_err(|error| {
        if error.is_eof() {
            return LogCause::Truncated;
        }
        // The parser saw only this line, so its own line number would mislead.
        LogCause::Malformed(error.to_string().replace(" at line 1 column ", " at column "))
    })?;
    let Some(fields) = json.as_object_mut() else {
        return Err(LogCause::Malformed("expected a JSON object".into()));
    };
    if fields.get("event").is_some_and(|kind| kind == "shadow" || kind == "end")
        && !fields.contains_key("seq")
    {
        return Ok(None);
    }
    dialect::normalize(fields);
    Event::deserialize(&json).map(Some).map_err(|error| {
        let message = error.to_string();
        match json["event"].as_str() {
            Some(name) if message.starts_with(&format!("unknown variant `{name}`")) => {
                LogCause::UnknownEvent(name.into())
            }
            _ => LogCause::Malformed(message),
        }
    })
}
