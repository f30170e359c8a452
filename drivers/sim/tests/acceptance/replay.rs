//! Runs files through the simulator.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use longshore_engine::{Event, EventKind, Time};
use longshore_formats::{Options, Source, Workload};
use longshore_sim::{Settings, Summary};

use crate::cluster::show_last;

/// A run that kept every promise and met every expectation.
pub struct Replay {
    pub summary: Summary,
    pub events: Vec<Event>,
}

impl Replay {
    #[track_caller]
    pub fn of(workload: Workload, threads: usize) -> Self {
        let mut settings = Settings::default();
        settings.threads = Some(threads);
        let mut events = Vec::new();
        let summary = longshore_sim::run(workload, &settings, &mut events).unwrap();
        if !summary.passed() {
            show_last(&events);
            summary.expectations.failed.iter().for_each(|note| eprintln!("{note}"));
            panic!("the run on {threads} threads failed: {:#?}", summary.audit);
        }
        Self { summary, events }
    }

    /// When each real ask of each app was allocated.
    pub fn starts(&self) -> BTreeMap<&str, Vec<Time>> {
        let mut starts = BTreeMap::<_, Vec<_>>::new();
        for event in &self.events {
            if let EventKind::Allocated { app, placeholder: false, .. } = &event.kind {
                starts.entry(app.as_str()).or_default().push(event.t);
            }
        }
        starts
    }

    /// How many asks of a queue's subtree were placed and not preempted.
    pub fn kept_in(&self, queue: &str) -> u64 {
        self.summary.queues.get(queue).map_or(0, |queue| queue.asks.placed - queue.asks.preempted)
    }
}

/// The command line of a run.
#[derive(Default)]
pub struct Inputs(Vec<Source>, Options);

impl Inputs {
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.0.extend(Source::open(path.as_ref()).unwrap());
        self
    }

    pub fn queues(mut self, path: impl AsRef<Path>) -> Self {
        self.1.queues = Source::open(path.as_ref()).unwrap().pop();
        self
    }

    pub fn nodes(mut self, spec: &str) -> Self {
        self.1.nodes.push(spec.into());
        self
    }

    pub fn user(mut self, user: &str) -> Self {
        self.1.user = Some(user.into());
        self
    }

    #[track_caller]
    pub fn load(self) -> Workload {
        longshore_formats::load(self.0, self.1).unwrap_or_else(|errors| panic!("{errors}")).workload
    }

    /// Runs on one thread.
    #[track_caller]
    pub fn replay(self) -> Replay {
        Replay::of(self.load(), 1)
    }
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// Public data has terms of its own and is not in the repository. Point `LONGSHORE_DATA` at it and
/// run `cargo test -p longshore-sim -- --ignored`.
pub fn in_public_data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("LONGSHORE_DATA").expect("LONGSHORE_DATA is set")).join(path)
}

/// Runs a scenario file on one thread and on several.
///
/// A step that the engine refuses does not fail a run, but a mistyped name could make an expectation
/// true for the wrong reason. So the test says how many refusals it means.
#[track_caller]
pub fn check_scenario(path: &Path, refusals: u64) {
    let loaded = longshore_formats::load(Source::open(path).unwrap(), Options::default());
    let loaded = loaded.unwrap_or_else(|errors| panic!("{errors}"));
    assert!(loaded.warnings.is_empty(), "{:#?}", loaded.warnings);
    for threads in [1, 4] {
        let Replay { summary, .. } = Replay::of(loaded.workload.clone(), threads);
        assert!(summary.expectations.checked > 0, "the scenario expects nothing");
        assert_eq!(summary.refused.count, refusals, "{:#?}", summary.refused.first);
    }
}

/// The names of a directory's entries without their extensions, sorted.
pub fn names_in(directory: &Path) -> Vec<String> {
    let stem = |path: PathBuf| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let entries = directory.read_dir().unwrap().map(|entry| stem(entry.unwrap().path()));
    let mut names: Vec<_> = entries.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    names
}
