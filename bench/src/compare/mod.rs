//! Longshore beside YuniKorn core, and beside variants of itself.
//!
//! Every run has a process of its own, and all of them read the workload from one file.

mod peer;
mod trial;

use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
pub use peer::{Peer, PeerRun, Settings};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
pub use trial::Trial;

use crate::drive::Variant;
use crate::measure::Measurement;
use crate::workload::{Kind, Scale, Workload};

/// The thread counts at which `large` is also run.
const SCALING: [usize; 3] = [1, 2, 16];

/// How to compare.
pub struct Comparison {
    /// The size of the workloads.
    pub scale: Scale,
    /// Longshore's threads.
    pub threads: NonZeroUsize,
    /// Of so many runs of Longshore, the median is reported.
    pub repeat: NonZeroUsize,
    /// Without one, there are only Longshore's figures.
    pub peer: Option<Peer>,
    /// Whether the peer also gets the workloads of 100,000 nodes, which take it minutes each.
    pub peer_runs_large: bool,
}

/// All the figures of one workload.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// Which one.
    pub workload: Kind,
    /// Longshore's rate over YuniKorn's. On `backlog`, YuniKorn's median latency over Longshore's.
    pub speedup: Option<f64>,
    /// What a reader must know about the speedup, or why there is none.
    pub note: Option<String>,
    /// Its size.
    pub scale: Scale,
    /// Longshore's threads.
    pub threads: NonZeroUsize,
    /// The engine as it ships.
    pub longshore: Measurement,
    /// YuniKorn under each of its settings, the faster first.
    pub yunikorn: Vec<PeerRun>,
    /// Longshore under other conditions.
    pub variants: Vec<VariantRun>,
}

/// Longshore with one thing changed.
#[derive(Clone, Debug, Serialize)]
pub struct VariantRun {
    /// What was run.
    pub variant: Variant,
    /// On how many threads.
    pub threads: NonZeroUsize,
    /// Its speed over that of the row's main run, measured as the speedup is.
    pub relative_speed: Option<f64>,
    /// Its figures.
    #[serde(flatten)]
    pub run: Measurement,
}

impl Comparison {
    /// Generates a workload once, and gives it to each contestant in turn.
    pub fn row(&self, kind: Kind) -> Result<Row> {
        let workload = kind.generate(self.scale);
        let file = save(&workload).context("cannot write the workload to a temporary file")?;
        let trial = |variant, threads| Trial::new(file.path(), variant, threads);
        let speed = |run: &Measurement| run.speed(workload.pace);
        let ratio = |over: &Measurement, under: &Measurement| {
            Some(speed(over) / speed(under)).filter(|ratio| ratio.is_finite())
        };

        eprintln!("{kind}: Longshore");
        let main = trial(Variant::Shipped, self.threads);
        let mut longshore = main.median(self.repeat, speed)?;
        longshore.peak_bytes = main.peak_bytes()?;

        let mut variants = Vec::new();
        for (variant, threads) in self.variants(kind) {
            eprintln!("{kind}: Longshore, {variant}, threads: {threads}");
            let run = trial(variant, threads).median(self.repeat, speed)?;
            let relative_speed = ratio(&run, &longshore);
            variants.push(VariantRun { variant, threads, relative_speed, run });
        }

        let (yunikorn, note) = self.peer_runs(kind, &workload, file.path())?;
        let speedup = yunikorn.first().and_then(|best| ratio(&longshore, &best.run));
        let Self { scale, threads, .. } = *self;
        Ok(Row { workload: kind, speedup, note, scale, threads, longshore, yunikorn, variants })
    }

    fn variants(&self, kind: Kind) -> Vec<(Variant, NonZeroUsize)> {
        let changed: &[_] = match kind {
            Kind::Mixed => &[Variant::GlobalMutex, Variant::CommitOnly],
            Kind::Uniform | Kind::Packed | Kind::Large => &[Variant::CommitOnly],
            Kind::Backlog => &[Variant::NoBacklog],
            Kind::Churn => &[Variant::GlobalMutex],
            Kind::Gangs | Kind::LargePacked | Kind::Unique => &[],
        };
        let counts = SCALING.into_iter().filter_map(NonZeroUsize::new);
        let counts = counts.filter(|&count| kind == Kind::Large && count != self.threads);
        let changed = changed.iter().map(|&variant| (variant, self.threads));
        changed.chain(counts.map(|count| (Variant::Shipped, count))).collect()
    }

    fn peer_runs(
        &self,
        kind: Kind,
        workload: &Workload,
        file: &Path,
    ) -> Result<(Vec<PeerRun>, Option<String>)> {
        let is_large = matches!(kind, Kind::Large | Kind::LargePacked | Kind::Unique);
        let why_not = match &self.peer {
            None => "YuniKorn was not run",
            Some(_) if kind == Kind::Churn => {
                "YuniKorn core cannot run it: selectors and taints are its shim's work"
            }
            Some(_) if is_large && !self.peer_runs_large => {
                "YuniKorn takes minutes here, and runs only if you name the workload"
            }
            Some(peer) => {
                eprintln!("{kind}: YuniKorn");
                let runs = peer.run(workload, file)?;
                let note = runs[0].caveat();
                return Ok((runs, note));
            }
        };
        Ok((Vec::new(), Some(why_not.into())))
    }
}

fn save(workload: &Workload) -> Result<NamedTempFile> {
    let file = NamedTempFile::with_prefix("longshore-workload-")?;
    let mut writer = BufWriter::new(file.as_file());
    serde_json::to_writer(&mut writer, workload)?;
    writer.flush()?;
    drop(writer);
    Ok(file)
}

/// Runs a contestant, and reads the JSON that it prints. Its complaints go to our terminal.
fn answer_of<T: DeserializeOwned>(command: &mut Command) -> Result<T> {
    let program = command.get_program().to_owned();
    let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {program:?}"))?;
    ensure!(output.status.success(), "{program:?} ended with {}", output.status);
    serde_json::from_slice(&output.stdout).with_context(|| format!("{program:?} printed no result"))
}
