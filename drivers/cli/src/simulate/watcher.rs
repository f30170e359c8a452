//! What happens during a run: the event log is written,  a server is fed,
//! and a terminal shows a progress bar.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use longshore_engine::{Engine, Event};
use longshore_http::Feed;
use longshore_report::units;
use longshore_sim::{Error, EventLog, Observer, Status};

use crate::exit::Fault;
use crate::output::OutputFile;

/// Also the wait before the first drawing, so that a short run shows no bar.
const REDRAW_EVERY: Duration = Duration::from_millis(100);

pub struct Watcher<'a> {
    log: Option<(&'a Path, EventLog<OutputFile>)>,

    /// With the events of the drain in progress, which a server must get together.
    feed: Option<(Feed, Vec<Event>)>,
    /// Only if standard error is a terminal.
    bar: Option<ProgressBar>,
    drawn: Instant,
    began: Instant,
    took: Duration,
}

impl<'a> Watcher<'a> {
    pub fn start(log: Option<&'a Path>, feed: Option<Feed>) -> Result<Self, Fault> {
        let create = |path| match OutputFile::create(path) {
            Ok(file) => Ok((path, EventLog::new(file))),
            Err(error) => Err(unwritable(path, error)),
        };
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} asks, {msg}");
        let bar = ProgressBar::new(1).with_style(style.expect("a valid template"));
        let bar = (!bar.is_hidden()).then_some(bar);
        Ok(Self {
            log: log.map(create).transpose()?,

            feed: feed.map(|feed| (feed, Vec::new())),
            bar,
            drawn: Instant::now(),
            began: Instant::now(),
            took: Duration::ZERO,
        })
    }

    pub fn begin(&mut self) {
        (self.began, self.drawn) = (Instant::now(), Instant::now());
    }

    pub fn fault(&self, error: Error) -> Fault {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        match (error, &self.log) {
            (Error::Observer(error), Some((path, _))) => unwritable(path, error),
            (error @ Error::TooLarge { .. }, _) => Fault::new(error)
                .with_fix("check the counts, or raise --live-limit if there is the memory"),
            (error, _) => Fault::new(error),
        }
    }

    /// Gives how long the run took.
    pub fn finish(self) -> Result<Duration, Fault> {
        if let Some((path, log)) = self.log {
            log.finish().and_then(OutputFile::finish).map_err(|error| unwritable(path, error))?;
        }
        Ok(self.took)
    }
}

impl Observer for Watcher<'_> {
    fn event(&mut self, event: Event) -> io::Result<()> {
        self.feed.iter_mut().for_each(|(_, drain)| drain.push(event.clone()));
        self.log.as_mut().map_or(Ok(()), |(_, log)| log.event(event))
    }

    fn status(&mut self, Status { now, decided, asks, .. }: Status) {
        self.feed.iter_mut().for_each(|(feed, drain)| feed.events(std::mem::take(drain)));
        if let Some(bar) = self.bar.as_ref().filter(|_| self.drawn.elapsed() >= REDRAW_EVERY) {
            bar.set_message(format!("at {}", units::span(now.as_secs_f64())));
            bar.update(|state| {
                state.set_len(asks.max(decided));
                state.set_pos(decided);
            });
            self.drawn = Instant::now();
        }
    }

    fn ended(&mut self, engine: Engine) {
        self.took = self.began.elapsed();
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        if let Some((feed, _)) = &self.feed {
            feed.set_engine(Arc::new(engine));
        }
    }
}

fn unwritable(path: &Path, error: io::Error) -> Fault {
    Fault::in_file(path, format_args!("cannot write the event log: {error}"))
}
