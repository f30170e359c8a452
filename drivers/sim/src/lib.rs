//! Replays a [`Workload`] on the engine with a virtual clock, and audits every event.
//!
//! ```
//! use longshore_formats::{Options, Source};
//! use longshore_sim::Settings;
//!
//! let scenario = "
//! steps:
//!   - {at: 0s, addNode: {name: n, capacity: {cpu: 1}}}
//!   - {at: 0s, addApp: {id: etl}}
//!   - {at: 0s, addAsk: {app: etl, name: w, count: 2, request: {cpu: 1}, runFor: 1m}}
//!   - {at: 1m, expect: {asks: {etl/w-0: gone, etl/w-1: running}}}
//! ";
//! let mut settings = Settings::default();
//! settings.threads = Some(1);
//! let sources = vec![Source::from_bytes("etl.yaml", scenario.into())];
//! let workload = settings.load(sources, Options::default())?.workload;
//!
//! let mut events = Vec::new();
//! let summary = longshore_sim::run(workload, &settings, &mut events)?;
//! assert!(summary.passed());
//! assert_eq!(summary.total.asks.placed, 2);
//! assert_eq!(summary.audit.events, events.len() as u64);
//! # Ok::<(), longshore_sim::Error>(())
//! ```
//!
//! Imports run one way: `simulation`, then `expect`, then `books`, then `history` and the value
//! types. `difference` needs only results.

#![forbid(unsafe_code)]

mod books;
mod demo;
mod difference;
mod expect;
mod history;
mod observer;
mod settings;
mod simulation;
mod summary;

use std::io;
use std::path::Path;

pub use demo::demo;
pub use difference::{Change, Difference, Effect, Figure, Outcome, SettingChange};
pub use history::{Beneficiary, Evictions, History, QueueHistory, Series};
use longshore_formats::{Diagnostics, Options, Origin, Source, Workload};
pub use observer::{EventLog, Observer, Status};
pub use settings::Settings;
pub use summary::{
    Amounts, AppCounts, AskCounts, Cut, Distribution, Expectations, Figures, Fractions, Note,
    Refusals, Span, Summary, Waiting,
};

/// Why a simulation has no result. A failed expectation or promise is a result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input is bad.
    #[error(transparent)]
    Input(#[from] Diagnostics),
    /// The engine refused the settings or the first queue configuration.
    #[error(transparent)]
    Start(#[from] longshore_engine::Error),
    /// A step would pass [`Settings::live_limit`].
    #[error("{origin}: more than {limit} apps, asks and gang members would exist at once")]
    #[allow(missing_docs, reason = "the message covers its fields")]
    TooLarge { origin: Origin, limit: u64 },
    /// The observer could not take an event.
    #[error(transparent)]
    Observer(io::Error),
}

/// Runs a workload to its end. The observer may be `()`, a `Vec` of events or an [`EventLog`].
pub fn run(
    workload: Workload,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<Summary, Error> {
    let ended = simulation::run(workload, settings, observer)?;
    let window = ended.at;
    Ok(ended.summarize(window))
}

/// Runs workloads in turn, and takes the figures of all over the time of the longest, so that they
/// can be [compared](Difference).
pub fn run_each<'a>(
    runs: impl IntoIterator<Item = (Workload, &'a Settings, &'a mut dyn Observer)>,
) -> Result<Vec<Summary>, Error> {
    let runs = runs
        .into_iter()
        .map(|(workload, settings, observer)| simulation::run(workload, settings, observer));
    let ended = runs.collect::<Result<Vec<_>, _>>()?;
    let window = ended.iter().map(|run| run.at).max().unwrap_or_default();
    Ok(ended.into_iter().map(|run| run.summarize(window)).collect())
}

/// Loads files and directories, and runs them. To see the warnings, call [`Settings::load`].
pub fn run_files(
    paths: &[impl AsRef<Path>],
    options: Options,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<Summary, Error> {
    let mut sources = Vec::new();
    for path in paths {
        sources.extend(Source::open(path.as_ref()).map_err(Diagnostics::from)?);
    }
    run(settings.load(sources, options)?.workload, settings, observer)
}
