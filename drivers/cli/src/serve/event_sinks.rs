//! Passes what each engine does to the HTTP view, the event log and the recording.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use longshore_audit::Line;
use longshore_engine::{Engine, Event};
use longshore_http::{Feed, View};
use longshore_kube::{Finding, Observer};
use serde_json::Value;
use tracing::error;

use super::journal::Journal;

pub struct EventSinks {
    view: View,
    current: Mutex<Current>,
}

struct Current {
    feed: Feed,
    log: Option<Journal>,
    recording: Option<Journal>,
    has_recorded: bool,
}

impl EventSinks {
    pub fn new(view: View, log: Option<Journal>, recording: Option<Journal>) -> Self {
        let feed = view.feed(SystemTime::UNIX_EPOCH);
        Self { view, current: Mutex::new(Current { feed, log, recording, has_recorded: false }) }
    }

    fn current(&self) -> MutexGuard<'_, Current> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn log(&self, write: impl FnOnce(&mut Journal) -> io::Result<()>) {
        write_or_end(&mut self.current().log, "event log", write);
    }
}

/// A full disk must not stop a cluster's scheduler, and a file with a gap is of no use.
fn write_or_end(
    journal: &mut Option<Journal>,
    name: &str,
    write: impl FnOnce(&mut Journal) -> io::Result<()>,
) {
    if let Some(Err(error)) = journal.as_mut().map(write) {
        error!(%error, "cannot write the {name}, which ends here");
        *journal = None;
    }
}

impl Observer for EventSinks {
    fn started(&self, engine: &Arc<Engine>) {
        // Each engine numbers its events from 1.
        self.log(Journal::start_anew);
        self.current().feed.set_engine(Arc::clone(engine));
    }

    fn stopped(&self) {
        self.log(|log| log.append(&[serde_json::json!({"event": "end", "last": true})]));
        self.current().feed = self.view.feed(SystemTime::UNIX_EPOCH);
    }

    fn events(&self, events: Vec<Event>) {
        self.log(|log| log.append(&Vec::from_iter(events.iter().map(|it| Line::new(it, false)))));
        self.current().feed.events(events);
    }

    fn round(&self, took: Duration, placed: u64) {
        self.current().feed.round(took, placed);
    }

    fn finding(&self, finding: &Finding) {
        let mut line = serde_json::json!(finding);
        (line["event"], line["t"]) = ("shadow".into(), line["time"].clone());
        self.log(|log| log.append(&[line]));
    }

    fn recorded(&self, lines: &[Value]) {
        let Current { recording, has_recorded, .. } = &mut *self.current();
        if !std::mem::replace(has_recorded, true) {
            write_or_end(recording, "recording", Journal::start_anew);
        }
        write_or_end(recording, "recording", |recording| recording.append(lines));
    }
}
