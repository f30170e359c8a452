//! How a log shows that it is whole. One that lost its last lines would otherwise pass.

use longshore_engine::Event;
use serde::{Deserialize, Serialize};

/// The fields that a writer adds to its first line and to its last.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Marks {
    /// On the first line: the last line of this log says that it is the last.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub marks_last: bool,
    /// Nothing follows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub last: bool,
}

/// An event as a line of a log that marks its end.
#[derive(Debug, Serialize)]
pub struct Line<'a> {
    #[serde(flatten)]
    event: &'a Event,
    #[serde(flatten)]
    marks: Marks,
}

impl<'a> Line<'a> {
    /// The log must begin with the engine's first event.
    pub fn new(event: &'a Event, last: bool) -> Self {
        Self { event, marks: Marks { marks_last: event.seq == 1, last } }
    }
}
