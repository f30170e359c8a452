//! One run of Longshore in a child process: both the parent's side and the child's.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;

use super::answer_of;
use crate::drive::{self, Setup, Variant};
use crate::measure::Measurement;
use crate::workload::Workload;

/// The arguments of the hidden `trial` command, which `compare` starts.
#[derive(Args)]
pub struct Trial {
    workload: PathBuf,
    variant: Variant,
    threads: NonZeroUsize,
    /// Drop the events, and print only the peak memory
    #[arg(long)]
    memory: bool,
}

impl Trial {
    pub(super) fn new(workload: &Path, variant: Variant, threads: NonZeroUsize) -> Self {
        Self { workload: workload.into(), variant, threads, memory: false }
    }

    pub(super) fn run(&self, program: &Path) -> Result<Measurement> {
        answer_of(&mut self.command(program))
    }

    /// From a run of its own, as the events that an audit needs would outweigh the engine.
    pub(super) fn peak_bytes(&self, program: &Path) -> Result<Option<u64>> {
        answer_of(self.command(program).arg("--memory"))
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.arg("trial").arg(&self.workload);
        command.args([self.variant.to_string(), self.threads.to_string()]);
        command
    }

    /// The child's side: runs the workload and prints the answer.
    pub fn carry_out(&self) -> Result<()> {
        let Self { variant, threads, memory, .. } = *self;
        let workload = load(&self.workload).with_context(|| format!("{:?}", self.workload))?;
        let trace = drive::run(&workload, Setup { threads, variant, keep_events: !memory })?;
        if memory {
            serde_json::to_writer(io::stdout(), &own_peak_bytes())?;
        } else {
            serde_json::to_writer(io::stdout(), &Measurement::of(&workload, &trace)?)?;
        }
        Ok(())
    }
}

fn load(file: &Path) -> Result<Workload> {
    Ok(serde_json::from_reader(BufReader::new(File::open(file)?))?)
}

/// Linux only. `getrusage` would not do: there, a child starts with its parent's peak.
fn own_peak_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}
