//! The `longshore` command. Each subcommand is a module with its `Args` and a `run`.
#![forbid(unsafe_code)]

mod audit;
mod check;
mod completions;
mod exit;
mod explain;
mod input;
mod interruption;
mod output;
mod serve;
mod simulate;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::exit::{Fault, Finding};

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
Examples:
  longshore simulate
  longshore check queues.yaml
  kubectl get nodes,pods -A -o yaml | longshore simulate - --queues queues.yaml

Exit status:
  0  done, even if work is left pending
  1  an expectation or a promise failed
  2  bad input or usage, or output that cannot be written";

#[derive(Subcommand)]
enum Command {
    /// Replay workloads on a virtual clock; with no file, the built-in demo
    Simulate(simulate::Args),
    /// Validate a queue configuration and show its tree
    Check(check::Args),
    /// Replay an event log against the engine's promises
    Audit(audit::Args),
    /// Schedule a Kubernetes cluster
    Serve(serve::Args),
    /// Ask a running scheduler why an app or a pod waits
    Explain(explain::Args),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(misuse) if misuse.use_stderr() => misuse.exit(),
        Err(help) => return exit::status(show(&help)),
    };
    exit::status(match command {
        Command::Simulate(args) => simulate::run(args),
        Command::Check(args) => check::run(args),
        Command::Audit(args) => audit::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
    })
}

/// Prints `--help` or `--version`. Left to itself, the parser would hide a failed write.
fn show(help: &clap::Error) -> Result<Finding, Fault> {
    terminal::printed(help.print()).map(|()| Finding::Passed).map_err(Fault::new)
}
