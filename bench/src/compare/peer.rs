//! YuniKorn core, by way of the Go program in `peers/yunikorn`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fmt, io};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::answer_of;
use crate::measure::{Measurement, Quality};
use crate::workload::{Size, Workload};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers/yunikorn");
/// The second of the settings gets at least this long, however soon the first was done.
const SECOND_LIMIT_MIN: Duration = Duration::from_secs(5);

/// A program that runs workloads on YuniKorn core.
pub struct Peer {
    program: PathBuf,
    limit: Duration,
}

/// How YuniKorn is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Settings {
    /// As it ships, but logging only errors.
    Default,
    /// See `peers/yunikorn/settings.go`.
    Tuned,
}

/// One run of YuniKorn.
#[derive(Clone, Debug, Serialize)]
pub struct PeerRun {
    /// The version of its Go module.
    pub version: String,
    /// How it was set.
    pub settings: Settings,
    /// The time limit in seconds, if asks were still waiting then.
    pub stopped_after: Option<f64>,
    /// Its figures.
    #[serde(flatten)]
    pub run: Measurement,
}

/// What the program prints.
#[derive(Deserialize)]
struct Outcome {
    version: String,
    timed_out: bool,
    nanos: u64,
    latency_nanos: Vec<u64>,
    used: Vec<Size>,
    peak_bytes: Option<u64>,
}

impl Peer {
    /// A program that is already built. Each of its runs ends `limit` after the first submission.
    pub fn at(program: PathBuf, limit: Duration) -> Self {
        Self { program, limit }
    }

    /// Builds the program, beside this one. Without Go, says so and returns `None`.
    pub fn build(limit: Duration) -> Result<Option<Self>> {
        let name = format!("yunikorn-peer{}", env::consts::EXE_SUFFIX);
        let program = env::current_exe()?.with_file_name(name);
        eprintln!("building the YuniKorn peer");
        match Command::new("go").args(["build", "-C", SOURCE, "-o"]).arg(&program).status() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                eprintln!("Go is not on the PATH, so there are only Longshore's figures");
                Ok(None)
            }
            status => {
                ensure!(
                    status.context("cannot start go")?.success(),
                    "cannot build {SOURCE}; pass a built one with --peer, or use --no-peer"
                );
                Ok(Some(Self::at(program, limit)))
            }
        }
    }

    /// A run under each of the settings, the faster first.
    pub(super) fn run(&self, workload: &Workload, file: &Path) -> Result<Vec<PeerRun>> {
        let tuned = self.run_once(workload, file, Settings::Tuned, self.limit)?;
        // A run that is not done in thrice the other's time has lost, and need not go on.
        let limit = match tuned.stopped_after {
            Some(_) => self.limit,
            None => Duration::from_secs((3.0 * tuned.run.seconds).ceil() as u64),
        };
        let limit = limit.max(SECOND_LIMIT_MIN).min(self.limit);
        let mut runs = vec![tuned, self.run_once(workload, file, Settings::Default, limit)?];
        runs.sort_by(|a, b| b.run.speed(workload.pace).total_cmp(&a.run.speed(workload.pace)));
        Ok(runs)
    }

    fn run_once(
        &self,
        workload: &Workload,
        file: &Path,
        settings: Settings,
        limit: Duration,
    ) -> Result<PeerRun> {
        let mut command = Command::new(&self.program);
        command.args((settings == Settings::Tuned).then_some("-tuned"));
        let outcome: Outcome =
            answer_of(command.arg(format!("-limit={}s", limit.as_secs_f64())).arg(file))?;
        let latencies = outcome.latency_nanos.into_iter().map(Duration::from_nanos).collect();
        let quality = Quality::of(&outcome.used, workload.node_size);
        let time = Duration::from_nanos(outcome.nanos);
        let run = Measurement::new(workload.admitted_asks(), time, latencies, quality);
        Ok(PeerRun {
            version: outcome.version,
            settings,
            stopped_after: outcome.timed_out.then_some(limit.as_secs_f64()),
            run: Measurement { peak_bytes: outcome.peak_bytes, ..run },
        })
    }
}

impl PeerRun {
    pub(super) fn caveat(&self) -> Option<String> {
        let Measurement { placed, asks, seconds, .. } = self.run;
        let stopped = format!("YuniKorn was stopped after {} s", self.stopped_after?);
        Some(match placed {
            0 => format!("{stopped}, and had placed nothing"),
            _ => format!(
                "{stopped}; its figures are for the {placed} of {asks} asks that it placed in \
                 {seconds:.1} s"
            ),
        })
    }
}

impl fmt::Display for PeerRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = match self.settings {
            Settings::Default => "default",
            Settings::Tuned => "tuned",
        };
        write!(f, "YuniKorn {}, {settings}", self.version.escape_debug())?;
        self.stopped_after.map_or(Ok(()), |limit| write!(f, ", first {limit} s"))
    }
}
