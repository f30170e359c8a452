//! What topology and preferences cost, and what topology buys on a seeded load of training jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use longshore_engine::{
    AppSpec, AskSpec, Config, Constraints, Engine, Event, EventKind, GangSpec, Identity, Labels,
    Name, NodeSpec, NodeTerm, Operator, Requirement, Resources, Spread, TaskGroup, TaskSelector,
    TaskTerm, Topology,
};
use longshore_formats::{Options, Source};
use longshore_sim::{Observer, Settings};
use rand::prelude::*;
use serde::Serialize;

use crate::measure::audit;
use crate::workload::{Kind, Scale};

const LEVELS: [&str; 3] = ["zone", "block", "rack"];
/// The nodes in one domain of each level.
const DOMAIN_SIZES: [usize; 3] = [5000, 1000, 20];
const NODES: usize = 20_000;
const MEMBERS: usize = 512;
/// A block holds only one, and there are 20.
const GANGS: usize = 19;

/// Every figure of the benchmark.
#[derive(Debug, Serialize)]
pub struct Figures {
    /// Large gangs, without a topology first.
    pub gangs: Vec<GangRow>,
    /// The asks of `mixed` placed in a second, without preferences first.
    pub rates: Vec<(&'static str, f64)>,
    /// The load of training jobs, without a topology first.
    pub loads: Vec<LoadRow>,
}

/// From the submission of a gang and its members until they all run.
#[derive(Debug, Serialize)]
pub struct GangRow {
    /// What the gangs ask.
    pub topology: &'static str,
    /// For the first, which also sorts the nodes into domains and counts their room.
    pub first_seconds: f64,
    /// The median.
    pub seconds: f64,
}

/// One replay of the load.
#[derive(Debug, Serialize)]
pub struct LoadRow {
    /// What its gangs ask.
    pub topology: &'static str,
    /// The mean number of blocks, and of racks, that a gang took.
    pub spans: [f64; 2],
    /// The mean over all jobs.
    pub mean_wait_seconds: f64,
    /// The 99th percentile.
    pub p99_wait_seconds: f64,
}

/// Runs the variants of each measure in turn, on one thread, and keeps the best of each.
pub fn run(scale: Scale, repeat: NonZeroUsize) -> Result<Figures> {
    let all = || Topology::new(LEVELS);
    let topologies = [
        ("none", None),
        ("required block", Some(all().requiring("block"))),
        ("preferred rack", Some(all().preferring("rack"))),
        ("slices of 16 in racks", Some(all().requiring("zone").in_slices("rack", 16))),
    ];
    let wishes =
        [("none", None), ("two node terms", Some(near_nodes())), ("two pod terms", Some(apart()))];
    let mut gangs = Vec::from_iter(topologies.iter().map(|(topology, _)| GangRow {
        topology,
        first_seconds: f64::MAX,
        seconds: f64::MAX,
    }));
    let mut rates = Vec::from_iter(wishes.iter().map(|(name, _)| (*name, 0.0)));
    for _ in 0..repeat.get() {
        for (row, (_, topology)) in gangs.iter_mut().zip(&topologies) {
            let mut times = time_gangs(scale, topology.as_ref())?;
            row.first_seconds = row.first_seconds.min(times[0]);
            times.sort_by(f64::total_cmp);
            row.seconds = row.seconds.min(times[GANGS / 2]);
        }
        for ((_, best), (_, wish)) in rates.iter_mut().zip(&wishes) {
            *best = mixed_rate(scale, wish.as_ref())?.max(*best);
        }
    }
    let loads = ["off", "preferred", "required"].map(|mode| replay(scale, mode));
    Ok(Figures { gangs, rates, loads: loads.into_iter().collect::<Result<_>>()? })
}

fn labels(number: usize) -> Labels {
    let label = |(level, size): (&str, usize)| (level.into(), (number / size).to_string().into());
    LEVELS.into_iter().zip(DOMAIN_SIZES).map(label).chain([label(("host", 1))]).collect()
}

fn time_gangs(scale: Scale, topology: Option<&Topology>) -> Result<Vec<f64>> {
    let engine = Engine::builder(Config::default()).threads(1).build()?;
    let size = Resources::new().with(Resources::CPU, 96_000).with(Resources::GPU, 8000);
    for number in 0..scale.of(NODES) {
        let mut node = NodeSpec::new(format!("node-{number}"), size.clone());
        node.labels = labels(number);
        engine.add_node(node)?;
    }
    engine.schedule();
    let count = scale.of(MEMBERS).min(MEMBERS).next_multiple_of(16);
    let members = Vec::from_iter((0..count as u32).map(|rank| {
        let mut member = AskSpec::new(rank.to_string(), size.clone());
        (member.task_group, member.rank) = (Some("all".into()), Some(rank));
        member
    }));
    let mut gang = GangSpec::new(vec![TaskGroup::new("all", count as u32, size)]);
    gang.topology = topology.cloned().map(Arc::new);
    let (mut events, mut times) = (engine.take_events(), Vec::new());
    for number in 0..GANGS {
        let mut spec = AppSpec::new(format!("gang-{number}"));
        spec.gang = Some(gang.clone());
        let start = Instant::now();
        let app = engine.add_app(spec)?;
        engine.add_asks(&app, &members);
        let placed = engine.schedule().placed;
        times.push(start.elapsed().as_secs_f64());
        ensure!(placed == 2 * count as u64, "gang {number} did not start");
        engine.drain_events(|event| events.push(event));
    }
    audit(&events)?;
    Ok(times)
}

/// A third of the nodes have the one label, and a quarter the other.
fn near_nodes() -> Constraints {
    let term = |key: &str| NodeTerm {
        labels: vec![Requirement { key: key.into(), operator: Operator::In(vec!["0".into()]) }],
        name: Vec::new(),
    };
    let mut constraints = Constraints::default();
    constraints.preferences.nodes = vec![(80, term("disk")), (20, term("model"))];
    constraints
}

/// Away from its own app on each host, and even over the blocks.
fn apart() -> Constraints {
    let tasks = TaskSelector { scopes: None, labels: Vec::new() };
    let term = |topology: &str| TaskTerm { tasks: tasks.clone(), topology: topology.into() };
    let mut constraints = Constraints::default();
    constraints.preferences.tasks.push((-100, term("host")));
    constraints.preferences.spread.push(Spread::new(term("block"), 1));
    constraints
}

fn mixed_rate(scale: Scale, wish: Option<&Constraints>) -> Result<f64> {
    let workload = Kind::Mixed.generate(scale);
    let engine = Engine::builder(workload.config()).threads(1).build()?;
    for number in 0..workload.nodes {
        let mut node = workload.node_spec(number);
        node.labels = labels(number);
        node.labels.extend(
            [("disk", 3), ("model", 4)]
                .map(|(key, of)| (key.into(), (number % of).to_string().into())),
        );
        engine.add_node(node)?;
    }
    engine.schedule();
    let apps = Vec::from_iter(workload.apps.iter().map(|app| {
        let (mut wish, mut identity) = (wish.cloned(), None);
        if let Some(wish) =
            wish.as_mut().map(|it| &mut it.preferences).filter(|it| !it.tasks.is_empty())
        {
            let own = vec![Requirement {
                key: "app".into(),
                operator: Operator::In(vec![app.id.as_str().into()]),
            }];
            (wish.tasks[0].1.tasks.labels, wish.spread[0].term.tasks.labels) = (own.clone(), own);
            identity =
                Some(Arc::new(Identity::new("", [("app".into(), app.id.as_str().into())].into())));
        }
        let (wish, mut asks) = (wish.map(Arc::new), app.ask_specs());
        asks.iter_mut()
            .for_each(|ask| (ask.constraints, ask.identity) = (wish.clone(), identity.clone()));
        (app.spec(), asks)
    }));
    let (mut events, start) = (engine.take_events(), Instant::now());
    for (spec, asks) in &apps {
        engine.add_asks(&engine.add_app(spec.clone())?, asks);
    }
    while engine.schedule().more | (engine.drain_events(|event| events.push(event)) > 0) {}
    let (seconds, placed) = (start.elapsed().as_secs_f64(), engine.counters().placed);
    ensure!(placed == workload.timed_asks() as u64, "only {placed} asks were placed");
    audit(&events)?;
    Ok(placed as f64 / seconds)
}

/// 256 nodes of 8 GPUs, in racks of 8 and blocks of 64, kept about 80% busy. Most jobs take part of a
/// node and a few take many, and run times spread over two orders of magnitude.
fn replay(scale: Scale, mode: &'static str) -> Result<LoadRow> {
    let (rng, mut text, mut at) = (&mut StdRng::seed_from_u64(1), "steps:\n".to_owned(), 0.0);
    for rack in 0..32 {
        let labels = format!("{{block: b{}, rack: r{rack}}}", rack / 8);
        let node =
            format!("name: r{rack}, count: 8, capacity: {{nvidia.com/gpu: 8}}, labels: {labels}");
        writeln!(text, "- {{at: 0s, addNode: {{{node}}}}}")?;
    }
    for job in 0..scale.of(5000) {
        let sizes = [(1, 45), (2, 10), (4, 10), (8, 15), (16, 8), (32, 6), (64, 4), (128, 2)];
        let (gpus, _): (u32, _) = *sizes.choose_weighted(rng, |(_, weight)| *weight)?;
        let (seconds, members) = (600.0 * 100f64.powf(rng.random()), gpus.div_ceil(8));
        at += -85.0 * rng.random::<f64>().ln();
        let size = format!("{{nvidia.com/gpu: {}}}", gpus.min(8));
        let level = if members > 8 { "block" } else { "rack" };
        let topology = match mode {
            "off" => String::new(),
            "preferred" => "topology: {levels: [block, rack], preferred: rack}, ".into(),
            _ => {
                format!("topology: {{levels: [block, rack], preferred: rack, required: {level}}}, ")
            }
        };
        let group = format!("groups: [{{name: all, minMember: {members}, minResource: {size}}}]");
        let (gang, role) = match members {
            1 => Default::default(),
            _ => (format!(", gang: {{timeout: never, {topology}{group}}}"), ", taskGroup: all"),
        };
        let ask = format!(
            "count: {members}, request: {size}, runFor: {seconds:.0}s, estimate: {seconds:.0}s"
        );
        writeln!(text, "- {{at: {at:.0}s, addApp: {{id: j{job}{gang}}}}}")?;
        writeln!(text, "- {{at: {at:.0}s, addAsk: {{app: j{job}, name: t, {ask}{role}}}}}")?;
    }
    let mut settings = Settings::default();
    settings.threads = Some(1);
    let sources = vec![Source::from_bytes("load.yaml", text.into())];
    let workload = settings.load(sources, Options::default())?.workload;
    let mut spans = Spans::default();

    let summary = longshore_sim::run(workload, &settings, &mut spans)?;
    ensure!(summary.passed() && summary.waiting.is_empty(), "the load did not run to its end");
    let waits = summary.total.wait_seconds;
    Ok(LoadRow {
        topology: mode,
        spans: spans.means(),
        mean_wait_seconds: waits.mean,
        p99_wait_seconds: waits.p99,
    })
}

/// By gang, its racks. A summary counts them only where the engine knows the levels.
#[derive(Default)]
struct Spans(BTreeMap<Name, BTreeSet<u32>>);

impl Observer for Spans {
    fn event(&mut self, event: Event) -> io::Result<()> {
        if let EventKind::Allocated { app, node, placeholder: true, .. } = event.kind {
            let rack = node[1..].split('-').next().and_then(|rack| rack.parse::<u32>().ok());
            self.0.entry(app).or_default().extend(rack);
        }
        Ok(())
    }
}

impl Spans {
    fn means(&self) -> [f64; 2] {
        [8, 1].map(|size| {
            let each = self
                .0
                .values()
                .map(|racks| BTreeSet::from_iter(racks.iter().map(|it| it / size)).len());
            each.sum::<usize>() as f64 / self.0.len() as f64
        })
    }
}
