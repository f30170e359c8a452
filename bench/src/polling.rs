//! What the HTTP view, and a client that polls it once a second, cost the `churn` workload.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, io, thread};

use anyhow::{Context, Result, ensure};
use longshore_engine::{Event, EventKind};
use longshore_http::{Options, Server, Status, View};
use serde::Serialize;
use serde_json::Value;

use crate::drive::{self, Setup, Trace};
use crate::measure::Measurement;
use crate::workload::{Kind, Scale, Workload};

const PERIOD: Duration = Duration::from_secs(1);
const ROUTES: [&str; 8] = [
    "/metrics",
    "/api/v1/overview",
    "/api/v1/queues",
    "/api/v1/apps",
    "/api/v1/heatmap",
    "/api/v1/events",
    "/ws/v1/partitions",
    "/ws/v1/partition/default/queues",
];

/// What runs beside the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trial {
    /// Nothing.
    Bare,
    /// A view that is fed every event, and its server.
    Served,
    /// Those, and a client.
    Polled,
}

const TRIALS: [Trial; 3] = [Trial::Bare, Trial::Served, Trial::Polled];

/// The trials of one kind.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// Which kind.
    pub trial: Trial,
    /// The median of their allocations a second.
    pub rate: f64,
    /// The slowest trial's.
    pub least: f64,
    /// The fastest trial's.
    pub most: f64,
    /// The median ratio of a trial's rate to that of the bare one beside it.
    pub of_bare: f64,
    /// Likewise, to that of the served one.
    pub of_served: f64,
    /// The polls that began while a clock ran.
    pub polls: usize,
}

#[derive(Clone, Copy, Default)]
struct Outcome {
    rate: f64,
    polls: usize,
}

/// Runs each kind of trial `repeat` times. `also` lists more routes to poll.
pub fn run(
    scale: Scale,
    threads: NonZeroUsize,
    repeat: NonZeroUsize,
    also: &[String],
) -> Result<Vec<Row>> {
    let (workload, setup) = (Kind::Churn.generate(scale), Setup::new(threads));
    let routes: Vec<_> = ROUTES.into_iter().chain(also.iter().map(String::as_str)).collect();
    let mut sets = vec![[Outcome::default(); TRIALS.len()]; repeat.get()];
    for (number, set) in sets.iter_mut().enumerate() {
        // Each kind goes first equally often, and polls fall at every point of a second.
        let delay = PERIOD.mul_f64(number as f64 / repeat.get() as f64);
        for trial in TRIALS.into_iter().cycle().skip(number).take(TRIALS.len()) {
            let (trace, polls) = match trial {
                Trial::Bare => (drive::run(&workload, setup)?, Vec::new()),
                Trial::Served => served(&workload, setup, &[], delay)?,
                Trial::Polled => served(&workload, setup, &routes, delay)?,
            };
            let started = trace.started.context("the clock never started")?;
            let timed = started..started + trace.elapsed();
            let polls = polls.iter().filter(|poll| timed.contains(poll)).count();
            set[trial as usize] = Outcome { rate: Measurement::of(&workload, &trace)?.rate, polls };
        }
    }
    Ok(TRIALS.map(|trial| Row::of(trial, &sets)).into())
}

/// Also returns when each poll began.
fn served(
    workload: &Workload,
    setup: Setup,
    routes: &[&str],
    delay: Duration,
) -> Result<(Trace, Vec<Instant>)> {
    let (view, mut options) = (View::new(Arc::new(Status::default())), Options::default());
    options.address.set_port(0);
    let server = Server::start(view.clone(), options)?;
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let get = |route: &str| {
        let reply = agent.get(format!("http://{}{route}", server.address())).call();
        reply.map(ureq::http::Response::into_body).with_context(|| format!("cannot get {route}"))
    };
    let feed = view.feed(SystemTime::now());
    // So that the first poll finds queues, even if it comes before the workload's engine.
    feed.set_engine(Arc::new(longshore_engine::Engine::new(workload.config())?));
    let (trace, polls) = thread::scope(|scope| {
        let (running, stop) = channel();
        let client = scope.spawn(move || poll(get, routes, delay, &stop));
        let trace = drive::play(workload, setup, Some(feed));
        drop(running);
        anyhow::Ok((trace?, client.join().expect("the client does not panic")?))
    })?;

    let is_placement = |event: &&Event| matches!(event.kind, EventKind::Allocated { .. });
    let placed = trace.events.iter().filter(is_placement).count();
    let seen = get("/api/v1/overview")?.read_json::<Value>()?["placed"].take();
    ensure!(seen == placed, "the view saw {seen} of {placed} placements");
    Ok((trace, polls))
}

fn poll(
    get: impl Fn(&str) -> Result<ureq::Body>,
    routes: &[&str],
    delay: Duration,
    stop: &Receiver<()>,
) -> Result<Vec<Instant>> {
    let (mut polls, mut next) = (Vec::new(), Instant::now() + delay);
    let until = |next: Instant| next.saturating_duration_since(Instant::now());
    while !routes.is_empty() && stop.recv_timeout(until(next)) == Err(RecvTimeoutError::Timeout) {
        polls.push(Instant::now());
        for route in routes {
            io::copy(&mut get(route)?.into_reader(), &mut io::sink())?;
        }
        next += PERIOD;
    }
    Ok(polls)
}

impl Row {
    fn of(trial: Trial, sets: &[[Outcome; TRIALS.len()]]) -> Self {
        let own = trial as usize;
        let against =
            |other: Trial| median(sets.iter().map(|set| set[own].rate / set[other as usize].rate));
        let rates = sets.iter().map(|set| set[own].rate);
        Self {
            trial,
            rate: median(rates.clone()),
            least: rates.clone().fold(f64::INFINITY, f64::min),
            most: rates.fold(0.0, f64::max),
            of_bare: against(Trial::Bare),
            of_served: against(Trial::Served),
            polls: sets.iter().map(|set| set[own].polls).sum(),
        }
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
