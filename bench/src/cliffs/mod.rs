//! A seeded search for cliffs: it draws a mix of features, doubles the size, and compares the cost.

mod scenario;

use std::io;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use longshore_engine::{Counters, Engine, Event};
use longshore_formats::Options;
use longshore_sim::{Observer, Settings};
use rand::prelude::*;
pub use scenario::Feature;
use serde::Serialize;

/// Twice the size may cost this many times as much.
pub const GROWTH_MAX: f64 = 2.6;

/// What one simulation on one thread took.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cost {
    /// Auditing included, and reading not.
    pub seconds: f64,
    /// How many events there were.
    pub events: u64,
    /// As in [`Counters`].
    pub waiters_tried: u64,
    /// As in [`Counters`].
    pub nodes_visited: u64,
}

/// One mix at two sizes.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// What drew the mix and its scenario.
    pub seed: u64,
    /// The mix.
    pub features: Vec<Feature>,
    /// At the size that was asked for, and at twice that.
    pub costs: [Cost; 2],
}

impl Row {
    /// The mix that this seed draws: each feature one time in three.
    pub fn draw(seed: u64, nodes: usize) -> Result<Self> {
        let mut random = StdRng::seed_from_u64(seed);
        let features =
            Feature::value_variants().iter().copied().filter(|_| random.random_ratio(1, 3));
        Self::of(features.collect(), nodes, seed)
    }

    /// A given mix.
    pub fn of(features: Vec<Feature>, nodes: usize, seed: u64) -> Result<Self> {
        let costs = [cost(&features, nodes, seed)?, cost(&features, 2 * nodes, seed)?];
        Ok(Self { seed, features, costs })
    }

    /// A figure at twice the size, over that at the first.
    pub fn growth(&self, figure: impl Fn(&Cost) -> f64) -> f64 {
        figure(&self.costs[1]) / figure(&self.costs[0])
    }
}

/// Replays one scenario until its work stops arriving.
pub fn cost(features: &[Feature], nodes: usize, seed: u64) -> Result<Cost> {
    let mut settings = Settings::default();
    (settings.threads, settings.until) =
        (Some(1), Some(Duration::from_secs(scenario::SECONDS.into())));
    let loaded =
        settings.load(vec![scenario::generate(features, nodes, seed)], Options::default())?;
    let (started, mut counted) = (Instant::now(), Counted::default());
    let summary = longshore_sim::run(loaded.workload, &settings, &mut counted)?;
    ensure!(
        summary.passed(),
        "seed {seed} broke a promise: {:?}",
        summary.audit.violations.first()
    );
    let Counters { waiters_tried, nodes_visited, .. } = counted.counters;
    let seconds = counted.last_event.map_or(0.0, |at| (at - started).as_secs_f64());
    Ok(Cost { seconds, events: summary.audit.events, waiters_tried, nodes_visited })
}

#[derive(Default)]
struct Counted {
    counters: Counters,
    /// The clock stops here, before every waiting app is explained.
    last_event: Option<Instant>,
}

impl Observer for Counted {
    fn event(&mut self, _: Event) -> io::Result<()> {
        self.last_event = Some(Instant::now());
        Ok(())
    }

    fn ended(&mut self, engine: Engine) {
        self.counters = engine.counters();
    }
}
