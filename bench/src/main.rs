//! The command line of the benchmarks.
#![forbid(unsafe_code)]

use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand, ValueEnum};
use longshore_bench::compare::{Comparison, Earlier, Peer, Trial};
use longshore_bench::drive::{self, Setup, Variant};
use longshore_bench::measure::Measurement;
use longshore_bench::workload::{Kind, Scale};
use longshore_bench::{cliffs, pack, polling, report, topology};
use longshore_engine::NodePolicy;
use serde::Serialize;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Times Longshore on standard workloads, and audits every run
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run Longshore alone, in this process, which suits a profiler
    Run {
        #[command(flatten)]
        common: Common,
        /// How many times to run each workload
        #[arg(long, value_name = "N", default_value = "1")]
        repeat: NonZeroUsize,
        /// Run the engine, or something to hold it against
        #[arg(long, default_value_t)]
        variant: Variant,
    },
    /// Run Longshore, variants of it and YuniKorn core in turn, each in a process of its own
    Compare {
        #[command(flatten)]
        common: Common,
        /// Report the median of this many runs of Longshore
        #[arg(long, value_name = "N", default_value = "3")]
        repeat: NonZeroUsize,
        /// Also build this commit of the project, and run it in turn
        #[arg(long, value_name = "COMMIT")]
        against: Option<String>,
        #[command(flatten)]
        peer: PeerArgs,
    },
    /// Measure how much of Alibaba's openb GPU trace each node policy fits
    Pack {
        /// The directory with the trace's CSV files [default:
        /// $LONGSHORE_DATA/traces/alibaba-gpu-2023]
        directory: Option<PathBuf>,
        /// Report the mean of this many shuffles
        #[arg(long, value_name = "N", default_value_t = pack::SEEDS)]
        seeds: NonZeroU32,
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
    /// Measure how much the HTTP view, and polling it, slow the churn workload
    Polling {
        /// Multiply nodes, quotas and demand by this, from 0.01 to 100
        #[arg(long, value_name = "FACTOR", default_value = "1")]
        scale: Scale,
        /// Longshore's threads
        #[arg(long, value_name = "N", default_value_t = cores())]
        threads: NonZeroUsize,
        /// Report the median of this many trials of each kind
        #[arg(long, value_name = "N", default_value = "9")]
        repeat: NonZeroUsize,
        /// Poll this route too; repeatable
        #[arg(long, value_name = "PATH")]
        also: Vec<String>,
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
    /// Search for mixes of features that cost over 2.6 times as much at twice the size
    Cliffs {
        /// Try only this mix [default: draw one for each seed]
        #[arg(value_name = "FEATURE")]
        features: Vec<cliffs::Feature>,
        /// How many seeds to try
        #[arg(long, value_name = "N", default_value = "16")]
        seeds: u64,
        /// The smaller of the two sizes
        #[arg(long, value_name = "N", default_value = "400", value_parser = clap::value_parser!(u32).range(16..))]
        nodes: u32,
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
    /// Measure what topology and preferences cost, and how many domains gangs span
    Topology {
        /// Multiply nodes and demand by this, from 0.01 to 100
        #[arg(long, value_name = "FACTOR", default_value = "1")]
        scale: Scale,
        /// Report the best of this many runs of each kind
        #[arg(long, value_name = "N", default_value = "5")]
        repeat: NonZeroUsize,
        /// Print JSON instead of tables
        #[arg(long)]
        json: bool,
    },
    #[command(hide = true)]
    Trial(Trial),
}

#[derive(Args)]
struct Common {
    /// The workloads [default: all]
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<Kind>,
    /// Multiply nodes, quotas and demand by this, from 0.01 to 100
    #[arg(long, value_name = "FACTOR", default_value = "1")]
    scale: Scale,
    /// Longshore's threads
    #[arg(long, value_name = "N", default_value_t = cores())]
    threads: NonZeroUsize,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct PeerArgs {
    /// A built peers/yunikorn [default: build it with Go]
    #[arg(long, value_name = "PROGRAM")]
    peer: Option<PathBuf>,
    /// Stop a run of YuniKorn this long after its first submission
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    peer_limit: NonZeroU32,
    /// Leave YuniKorn out
    #[arg(long, conflicts_with_all = ["peer", "peer_limit"])]
    no_peer: bool,
}

impl PeerArgs {
    fn find(self) -> Result<Option<Peer>> {
        let limit = Duration::from_secs(self.peer_limit.get().into());
        match self.peer {
            Some(program) => Ok(Some(Peer::at(program, limit))),
            None if self.no_peer => Ok(None),
            None => Peer::build(limit),
        }
    }
}

impl Common {
    fn kinds(&self) -> &[Kind] {
        if self.workloads.is_empty() { Kind::value_variants() } else { &self.workloads }
    }
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run { common, repeat, variant } => run(&common, repeat, variant),
        Command::Compare { common, repeat, against, peer } => {
            compare(&common, repeat, against.as_deref(), peer)
        }
        Command::Pack { directory, seeds, json } => pack(directory, seeds, json),
        Command::Polling { scale, threads, repeat, also, json } => {
            warn_of_a_debug_build();
            polling::run(scale, threads, repeat, &also)
                .and_then(|rows| print(json, &rows, || report::polling(&rows)))
        }
        Command::Cliffs { features, seeds, nodes, json } => {
            warn_of_a_debug_build();
            let row = |seed| match features.is_empty() {
                true => cliffs::Row::draw(seed, nodes as usize),
                false => cliffs::Row::of(features.clone(), nodes as usize, seed),
            };
            (0..seeds)
                .map(row)
                .collect::<Result<Vec<_>>>()
                .and_then(|rows| print(json, &rows, || report::cliffs(&rows)))
        }
        Command::Topology { scale, repeat, json } => {
            warn_of_a_debug_build();
            topology::run(scale, repeat)
                .and_then(|all| print(json, &all, || report::topology(&all)))
        }
        Command::Trial(trial) => trial.carry_out(),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(common: &Common, repeat: NonZeroUsize, variant: Variant) -> Result<()> {
    #[derive(Serialize)]
    struct Row {
        workload: Kind,
        #[serde(flatten)]
        run: Measurement,
    }

    warn_of_a_debug_build();
    let setup = Setup { variant, ..Setup::new(common.threads) };
    let mut rows = Vec::new();
    for &kind in common.kinds() {
        let workload = kind.generate(common.scale);
        for _ in 0..repeat.get() {
            let run = drive::run(&workload, setup).and_then(|run| Measurement::of(&workload, &run));
            rows.push(Row { workload: kind, run: run.context(kind)? });
        }
    }
    let lines = rows.iter().map(|row| ([row.workload.to_string()], &row.run));
    print(common.json, &rows, || report::runs(["workload"], lines))
}

fn compare(
    common: &Common,
    repeat: NonZeroUsize,
    against: Option<&str>,
    peer: PeerArgs,
) -> Result<()> {
    warn_of_a_debug_build();
    let Common { scale, threads, .. } = *common;
    let peer_runs_large = !common.workloads.is_empty();
    let earlier = against.map(Earlier::build).transpose()?;
    let comparison =
        Comparison { scale, threads, repeat, peer: peer.find()?, earlier, peer_runs_large };
    let rows = common.kinds().iter().map(|&kind| comparison.row(kind).context(kind));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    print(common.json, &rows, || report::comparison(&rows))
}

fn pack(directory: Option<PathBuf>, seeds: NonZeroU32, json: bool) -> Result<()> {
    let directory = directory.map_or_else(pack::default_directory, Ok)?;
    warn_of_a_debug_build();
    let policies = [NodePolicy::Fair, NodePolicy::BinPacking, NodePolicy::Defrag];
    let rows = pack::run(&directory, &policies, seeds)?;
    print(json, &rows, || report::packing(&rows))
}

fn print(json: bool, rows: &impl Serialize, tables: impl FnOnce() -> String) -> Result<()> {
    let text = if json { serde_json::to_string_pretty(rows)? } else { tables() };
    Ok(writeln!(io::stdout(), "{text}")?)
}

fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

fn warn_of_a_debug_build() {
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build; add --release for figures that mean something");
    }
}
