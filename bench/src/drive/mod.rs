//! Plays a workload against the engine, through its public API.

mod churn;
mod commit;
mod harness;
mod trace;

use std::num::NonZeroUsize;
use std::time::Duration;
use std::{fmt, thread};

use anyhow::{Result, ensure};
use clap::ValueEnum;
pub use commit::Plan;
pub use harness::Harness;
use longshore_engine::Engine;
use longshore_http::Feed;
use serde::Serialize;
pub use trace::Trace;

use crate::workload::{Pace, Workload};

/// How long a backlog has waited when the clock starts: enough for it to have made reservations.
const BACKLOG_AGE: Duration = Duration::from_secs(5);

/// The default for `preemption.delay`.
const PREEMPTION_DELAY: Duration = Duration::from_secs(30);

/// How the engine is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup {
    /// How many threads submit, and how many search.
    pub threads: NonZeroUsize,
    /// What is changed for comparison, if anything.
    pub variant: Variant,
    /// Without the events there is no audit and no figure, but the memory is the engine's own.
    pub keep_events: bool,
}

/// The engine, or something to hold it against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// The engine as it ships
    #[default]
    Shipped,
    /// Every call behind one mutex
    GlobalMutex,
    /// Only the commits, of proposals that were prepared before the clock started
    CommitOnly,
    /// With one call of `add_ask` for each ask
    SingleAsks,
    /// Without the workload's backlog
    NoBacklog,
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no variant is hidden").get_name())
    }
}

impl Setup {
    /// The shipped engine on so many threads, with its events kept.
    pub fn new(threads: NonZeroUsize) -> Self {
        Self { threads, variant: Variant::Shipped, keep_events: true }
    }
}

/// Runs a workload once, on a new engine.
pub fn run(workload: &Workload, setup: Setup) -> Result<Trace> {
    if setup.variant == Variant::CommitOnly {
        ensure!(workload.pace == Pace::Burst, "commit-only needs a burst of ordinary asks");
        return Plan::learn(workload, setup.threads)?.commit(workload, setup);
    }
    play(workload, setup, None)
}

/// The same for a variant that runs rounds, with a view that is fed the events that are kept.
pub(crate) fn play(workload: &Workload, setup: Setup, feed: Option<Feed>) -> Result<Trace> {
    let harness = Harness::feeding(workload, setup, feed)?;
    Ok(match workload.pace {
        Pace::Burst => burst(harness, workload, setup.threads),
        Pace::Gangs => gangs(harness, workload, setup.threads),
        Pace::OneByOne => one_by_one(harness, workload, setup.variant),
        Pace::Reclaim => reclaim(harness, workload),
        Pace::Churn(asks) => churn::run(harness, workload, asks),
    })
}

/// Rounds begin once everything is submitted, so they face the whole demand at any thread count.
fn burst(harness: Harness, workload: &Workload, threads: NonZeroUsize) -> Trace {
    harness.start_clock();
    let submissions = share_out(&workload.apps, threads, |apps| {
        let mut submissions = Vec::new();
        for app in apps {
            harness.stamp(&mut submissions, &app.id, None);
            harness.submit(app);
            harness.try_consume();
        }
        submissions
    });
    harness.settle();
    harness.finish(submissions.into_iter().flatten())
}

/// A member's latency counts from the submission of its gang.
fn gangs(harness: Harness, workload: &Workload, threads: NonZeroUsize) -> Trace {
    let mut submissions = Vec::new();
    let mut gangs = Vec::new();
    harness.start_clock();
    for app in &workload.apps {
        harness.stamp(&mut submissions, &app.id, None);
        gangs.push((app, harness.add_app(&app.gang_spec())));
    }
    harness.settle();
    share_out(&gangs, threads, |gangs| {
        for (app, handle) in gangs {
            harness.add_asks(handle, &app.member_specs());
            harness.try_consume();
        }
    });
    harness.settle();
    harness.finish(submissions)
}

fn reclaim(mut harness: Harness, workload: &Workload) -> Trace {
    workload.resident.iter().for_each(|app| drop(harness.submit(app)));
    harness.settle();
    let mut submissions = Vec::new();
    harness.start_clock();
    for app in &workload.apps {
        harness.stamp(&mut submissions, &app.id, None);
        harness.submit(app);
    }
    harness.skip(PREEMPTION_DELAY);
    while !harness.call(Engine::is_idle) {
        harness.settle();
    }
    harness.finish(submissions)
}

fn one_by_one(mut harness: Harness, workload: &Workload, variant: Variant) -> Trace {
    let backlog = if variant == Variant::NoBacklog { &[] } else { &workload.backlog[..] };
    for apps in [&workload.resident[..], backlog] {
        apps.iter().for_each(|app| drop(harness.submit(app)));
        harness.settle();
    }
    let handles: Vec<_> = workload.apps.iter().map(|app| harness.add_app(&app.spec())).collect();
    harness.skip(BACKLOG_AGE);

    let mut submissions = Vec::new();
    harness.start_clock();
    for (app, handle) in workload.apps.iter().zip(&handles) {
        for ask in app.ask_specs() {
            harness.stamp(&mut submissions, &app.id, Some(&ask.name));
            harness.add_ask(handle, &ask);
            harness.settle();
        }
    }
    harness.finish(submissions)
}

/// Gives each thread an equal run of the items. The calling thread is one of them.
fn share_out<T: Sync, R: Send>(
    items: &[T],
    threads: NonZeroUsize,
    work: impl Fn(&[T]) -> R + Sync,
) -> Vec<R> {
    let mut shares = items.chunks(items.len().div_ceil(threads.get()).max(1));
    let own = shares.next();
    thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        own.map(&work).into_iter().chain(others.into_iter().map(join)).collect()
    })
}

fn join<R>(thread: thread::ScopedJoinHandle<'_, R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
