//! Longshore beside YuniKorn core, beside variants of itself, and beside an earlier commit.
//!
//! Every run has a process of its own, and all of them read the workload from one file.

mod earlier;
mod peer;
mod trial;

use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
pub use earlier::Earlier;
pub use peer::{Peer, PeerRun, Settings};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
pub use trial::Trial;

use crate::drive::Variant;
use crate::measure::Measurement;
use crate::workload::{Kind, Scale, Workload};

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
    /// Another build of Longshore to run in turn.
    pub earlier: Option<Earlier>,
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
    /// Longshore at an earlier commit, if one was named and it had this workload.
    pub against: Option<EarlierRun>,
}

/// Longshore at an earlier commit.
#[derive(Clone, Debug, Serialize)]
pub struct EarlierRun {
    /// Its short hash.
    pub commit: String,
    /// The speed of the row's main run over this one's, measured as that over YuniKorn's is.
    pub speedup: Option<f64>,
    /// Its figures.
    #[serde(flatten)]
    pub run: Measurement,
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

        let (ours, main) = (std::env::current_exe()?, trial(Variant::Shipped, self.threads));
        let earlier = match &self.earlier {
            Some(earlier) if earlier.knows(kind)? => Some(earlier),
            _ => None,
        };
        let changes = self.variants(kind);
        let changed =
            Vec::from_iter(changes.iter().map(|&(variant, threads)| trial(variant, threads)));
        let mut contestants = vec![(&main, &*ours)];
        contestants.extend(changed.iter().map(|trial| (trial, &*ours)));
        contestants.extend(earlier.map(|earlier| (&main, &*earlier.program)));

        eprintln!("{kind}: Longshore");
        let mut medians = self.medians(&contestants, speed)?.into_iter();
        let longshore = medians.next().expect("the main run is first");
        let longshore = Measurement { peak_bytes: main.peak_bytes(&ours)?, ..longshore };
        let variant = |((variant, threads), run)| VariantRun {
            variant,
            threads,
            relative_speed: ratio(&run, &longshore),
            run,
        };
        let variants = changes.into_iter().zip(medians.by_ref()).map(variant).collect();
        let against = earlier.zip(medians.next()).map(|(Earlier { commit, program }, run)| {
            let run = Measurement { peak_bytes: main.peak_bytes(program)?, ..run };
            anyhow::Ok(EarlierRun { commit: commit.clone(), speedup: ratio(&longshore, &run), run })
        });
        let against = against.transpose()?;

        let (yunikorn, note) = self.peer_runs(kind, &workload, file.path())?;
        let speedup = yunikorn.first().and_then(|best| ratio(&longshore, &best.run));
        let Self { scale, threads, .. } = *self;
        Ok(Row {
            workload: kind,
            speedup,
            note,
            scale,
            threads,
            longshore,
            yunikorn,
            variants,
            against,
        })
    }

    /// Each contestant's middle run by speed; of two in the middle, the slower. They take turns, so
    /// that a slow spell of the machine falls on all alike.
    fn medians(
        &self,
        contestants: &[(&Trial, &Path)],
        speed: impl Fn(&Measurement) -> f64,
    ) -> Result<Vec<Measurement>> {
        let mut runs = vec![Vec::new(); contestants.len()];
        for _ in 0..self.repeat.get() {
            for ((trial, program), runs) in contestants.iter().zip(&mut runs) {
                runs.push(trial.run(program)?);
            }
        }
        let median = |mut runs: Vec<Measurement>| {
            runs.sort_by(|a, b| speed(b).total_cmp(&speed(a)));
            runs.swap_remove(self.repeat.get() / 2)
        };
        Ok(runs.into_iter().map(median).collect())
    }

    fn variants(&self, kind: Kind) -> Vec<(Variant, NonZeroUsize)> {
        let changed: &[_] = match kind {
            Kind::Mixed => &[Variant::GlobalMutex, Variant::CommitOnly, Variant::SingleAsks],
            Kind::Uniform | Kind::Packed | Kind::Large => {
                &[Variant::CommitOnly, Variant::SingleAsks]
            }
            Kind::Backlog => &[Variant::NoBacklog],
            Kind::Churn => &[Variant::GlobalMutex],
            Kind::Gangs
            | Kind::LargePacked
            | Kind::Unique
            | Kind::Defrag
            | Kind::Preemption
            | Kind::Pooled
            | Kind::Contended => &[],
        };
        let counts: &[_] = match kind {
            Kind::Large => &[1, 2, 16],
            Kind::Defrag | Kind::Preemption => &[1, 2],
            _ => &[],
        };
        let counts =
            counts.iter().copied().filter_map(NonZeroUsize::new).filter(|it| *it != self.threads);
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
            Some(_) if kind == Kind::Pooled => "YuniKorn has no pools",
            Some(_) if matches!(kind, Kind::Defrag | Kind::Preemption) => {
                "it compares thread counts, and is not run on YuniKorn"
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
