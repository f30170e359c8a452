//! `longshore simulate`.

mod args;
mod tables;
mod watcher;

use std::path::Path;
use std::time::Instant;

pub use args::Args;
use longshore_formats::{Loaded, Options, Source};
use longshore_sim::{Settings, Summary};

use self::watcher::Watcher;
use crate::exit::{Fault, Finding};
use crate::input;
use crate::terminal::{self, units};

/// Refused steps that get a warning each. `--json` has more, and the event log every rejection.
const REFUSALS_SHOWN: usize = 10;

pub fn run(args: Args) -> Result<Finding, Fault> {
    check_paths(&args)?;
    let settings = args.settings();
    let Loaded { workload, warnings, .. } = load(&args, &settings)?;
    input::report(&warnings);

    let mut watcher = Watcher::start(args.events.as_deref())?;
    let started = Instant::now();
    let result = longshore_sim::run(workload, &settings, &mut watcher);
    let summary = watcher.finish(result)?;

    warn_of(&summary);
    let text = match args.json {
        true => terminal::json(&summary),
        false => tables::describe(&summary, started.elapsed()),
    };
    terminal::print(text).map_err(Fault::new)?;
    // Last, so that they are what stays on the screen.
    for failure in &summary.expectations.failed {
        terminal::remark(format_args!("failed: {failure}"));
    }
    if args.json && !summary.audit.clean {
        terminal::remark(crate::audit::describe(&summary.audit));
    }
    Ok(Finding::passed_if(summary.passed()))
}

fn check_paths(args: &Args) -> Result<(), Fault> {
    let (stdin, named) = (Path::new("-"), || args.inputs.iter().chain(&args.queues));
    if named().filter(|path| *path == stdin).count() > 1 {
        return Err(Fault::new("standard input is named twice, and can be read only once"));
    }
    let Some(log) = &args.events else { return Ok(()) };
    if log == stdin {
        let fault = Fault::new("--events: standard output is for the summary");
        return Err(fault.with_fix("name a file"));
    }
    let is_an_input = |log| named().any(|path| path.canonicalize().is_ok_and(|path| path == log));
    if log.is_file() && log.canonicalize().is_ok_and(is_an_input) {
        let fault = Fault::in_file(log, "the event log would overwrite this input");
        return Err(fault.with_fix("give --events another file"));
    }
    Ok(())
}

fn load(args: &Args, settings: &Settings) -> Result<Loaded, Fault> {
    let mut sources = Vec::new();
    for path in &args.inputs {
        sources.extend(Source::open(path)?);
    }
    if args.inputs.is_empty() {
        terminal::remark("No file was given, so this is the built-in demo. See --help for inputs.");
        sources.push(longshore_sim::demo());
    }
    let mut options = Options::default();
    options.queues = args.queues.as_deref().map(input::queue_file).transpose()?;
    options.nodes = args.nodes.clone();
    options.user = args.user.clone();
    options.partition = args.partition.clone();
    Ok(settings.load(sources, options)?)
}

fn warn_of(Summary { refused, expectations, total, peak_allocated, .. }: &Summary) {
    if total.apps.submitted == 0 && total.asks.submitted == 0 && expectations.checked == 0 {
        terminal::remark("warning: no work was submitted");
    } else if peak_allocated.is_empty() && total.asks.pending > 0 {
        terminal::remark(
            "warning: there are no nodes\n  fix: add some, as in --nodes 10:cpu=32,memory=128Gi",
        );
    }
    for refusal in refused.first.iter().take(REFUSALS_SHOWN) {
        terminal::remark(format_args!("warning: {refusal}"));
    }
    if refused.count > REFUSALS_SHOWN as u64 {
        let all = units::count(refused.count);
        terminal::remark(format_args!("warning: {all} steps were refused in all"));
    }
    if expectations.skipped > 0 {
        let skipped = units::counted(expectations.skipped, "expectation");
        terminal::remark(format_args!("warning: --until left {skipped} unchecked"));
    }
}
