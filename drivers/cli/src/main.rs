//! The `longshore` command. Each subcommand is a module with its `Args` and a `run`.
#![forbid(unsafe_code)]

mod audit;
mod check;
mod exit;
mod input;
mod simulate;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A lock-free cluster scheduler with hierarchical queues, gangs and preemption.
#[derive(Parser)]
#[command(name = "longshore", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Start with `longshore simulate`, which runs a built-in demo.

Exit status:
  0  done, even if work is left pending
  1  an expectation or a promise failed
  2  bad input or usage";

#[derive(Subcommand)]
enum Command {
    /// Replay workloads on a virtual clock; with no file, the built-in demo
    Simulate(simulate::Args),
    /// Validate a queue configuration and show its tree
    Check(check::Args),
    /// Replay an event log against the engine's promises
    Audit(audit::Args),
}

fn main() -> ExitCode {
    exit::status(match Cli::parse().command {
        Command::Simulate(args) => simulate::run(args),
        Command::Check(args) => check::run(args),
        Command::Audit(args) => audit::run(args),
    })
}
