//! The packing experiment of Weng et al. (USENIX ATC 2023), on Alibaba's openb trace.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use longshore_engine::{
    AppSpec, AskSpec, AskStatus, Config, Engine, NodePolicy, NodeSpec, Resources,
};
use longshore_formats::{Action, Options, Source};
use rand::prelude::*;
use serde::Serialize;

use crate::measure::audit;

/// As many shuffles as the published means have.
pub const SEEDS: NonZeroU32 = NonZeroU32::new(10).unwrap();

/// The pod lists, each with the share of GPUs that the authors' policy FGD allocates.
const LISTS: [(&str, f64); 3] =
    [("default", 0.9539), ("gpuspec33", 0.9455), ("multigpu50", 0.9718)];

const DEMAND_PERCENT: i64 = 130;

/// One pod list under one node policy.
#[derive(Debug, Serialize)]
pub struct Row {
    /// The pod list.
    pub list: &'static str,
    /// The node policy.
    pub policy: String,
    /// The share of all GPU that is allocated at the end, as a mean over the shuffles.
    pub allocated: f64,
    /// That of the worst shuffle.
    pub least: f64,
    /// That of the best.
    pub most: f64,
    /// The published mean of FGD on this list.
    pub published_fgd: f64,
    /// Asks offered in a second, whether or not they fit.
    pub rate: f64,
}

struct Trace {
    nodes: Vec<NodeSpec>,
    pods: Vec<AskSpec>,
    /// Of all nodes, in thousandths.
    gpu: i64,
}

struct Outcome {
    allocated: f64,
    offered: usize,
    elapsed: Duration,
}

/// Where the trace is under `LONGSHORE_DATA`.
pub fn default_directory() -> Result<PathBuf> {
    let data = std::env::var_os("LONGSHORE_DATA")
        .context("name the directory with the openb trace, or set LONGSHORE_DATA")?;
    Ok(Path::new(&data).join("traces/alibaba-gpu-2023"))
}

/// Runs every list under each policy. Policies take turns on each shuffle, so their rates compare.
pub fn run(directory: &Path, policies: &[NodePolicy], seeds: NonZeroU32) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (list, published_fgd) in LISTS {
        let trace = Trace::read(directory, list)?;
        let mut outcomes: Vec<_> = policies.iter().map(|_| Vec::new()).collect();
        for seed in 0..seeds.get() {
            let arrivals = trace.arrivals(seed.into());
            for (&policy, outcomes) in policies.iter().zip(&mut outcomes) {
                let outcome = trace.offer(arrivals.clone(), policy);
                outcomes.push(outcome.with_context(|| format!("{list}, {policy}, seed {seed}"))?);
            }
        }
        rows.extend(policies.iter().zip(outcomes).map(|(policy, outcomes)| {
            let shares = || outcomes.iter().map(|outcome| outcome.allocated);
            let offered: usize = outcomes.iter().map(|outcome| outcome.offered).sum();
            let elapsed: Duration = outcomes.iter().map(|outcome| outcome.elapsed).sum();
            Row {
                list,
                policy: policy.to_string(),
                allocated: shares().sum::<f64>() / outcomes.len() as f64,
                least: shares().fold(f64::INFINITY, f64::min),
                most: shares().fold(0.0, f64::max),
                published_fgd,
                rate: offered as f64 / elapsed.as_secs_f64(),
            }
        }));
    }
    Ok(rows)
}

impl Trace {
    fn read(directory: &Path, list: &str) -> Result<Self> {
        let mut sources = Vec::new();
        for file in ["openb_node_list_gpu_node.csv", &format!("openb_pod_list_{list}.csv")] {
            let opened = Source::open(&directory.join(file));
            sources.extend(opened.map_err(longshore_formats::Diagnostics::from)?);
        }
        let mut options = Options::default();
        options.ignore_times = true;
        let (mut nodes, mut pods) = (Vec::new(), Vec::new());
        for step in longshore_formats::load(sources, options)?.workload.steps {
            match step.action {
                Action::AddNode(node) => nodes.push(*node),
                Action::AddAsk(task) => pods.push(task.ask),
                _ => {}
            }
        }
        let gpu = nodes.iter().map(|node| node.capacity.get(Resources::GPU)).sum();
        ensure!(gpu > 0, "no node in {} has a GPU", directory.display());
        ensure!(pods.iter().any(|pod| gpu_of(pod) > 0), "no pod of the list {list} wants a GPU");
        Ok(Self { nodes, pods, gpu })
    }

    /// The pods in a random order and then random copies, until one would pass the demand.
    fn arrivals(&self, seed: u64) -> Vec<AskSpec> {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut shuffled: Vec<_> = self.pods.iter().collect();
        shuffled.shuffle(rng);
        let copies = std::iter::from_fn(|| self.pods.choose(rng));
        let mut unasked = self.gpu * DEMAND_PERCENT / 100;
        let within_demand = shuffled.into_iter().chain(copies).take_while(|pod| {
            unasked -= gpu_of(pod);
            unasked >= 0
        });
        let numbered = |(number, pod): (usize, &AskSpec)| {
            let mut pod = pod.clone();
            pod.name = format!("pod-{number}").into();
            pod
        };
        within_demand.enumerate().map(numbered).collect()
    }

    /// Gives each pod one chance on an empty cluster, and audits the result.
    fn offer(&self, pods: Vec<AskSpec>, policy: NodePolicy) -> Result<Outcome> {
        let mut config = Config::default();
        (config.node_policy, config.preemption) = (policy, false);
        let engine = Engine::builder(config).threads(1).build()?;
        for node in &self.nodes {
            engine.add_node(node.clone())?;
        }
        let app = engine.add_app(AppSpec::new("openb"))?;
        engine.schedule();

        let (offered, mut events, start) = (pods.len(), Vec::new(), Instant::now());
        for pod in pods {
            let ask = engine.add_ask(&app, pod)?;
            engine.schedule();
            if ask.status() == AskStatus::Pending {
                engine.remove_ask(&ask);
            }
            engine.drain_events(|event| events.push(event));
        }
        let elapsed = start.elapsed();

        audit(&events)?;
        let allocated = app.used().get(Resources::GPU) as f64 / self.gpu as f64;
        Ok(Outcome { allocated, offered, elapsed })
    }
}

fn gpu_of(pod: &AskSpec) -> i64 {
    pod.request.get(Resources::GPU)
}
