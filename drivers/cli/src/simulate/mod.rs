//! `longshore simulate`.

mod args;
mod comparison;
mod listen;
mod paths;
mod plan;
mod remarks;
mod report_file;
mod tables;
mod watcher;

use std::path::Path;

pub use args::Args;
use longshore_report::Run;
use longshore_sim::{Difference, Observer};

use self::listen::Listener;
use self::plan::{Plan, name_of};
use self::report_file::ReportFile;
use self::watcher::Watcher;
use crate::exit::{Fault, Finding};

use crate::terminal;

pub fn run(args: Args) -> Result<Finding, Fault> {
    paths::check(&args)?;
    let plans = plan::read(&args)?;
    let report = args.report.as_deref().map(ReportFile::prepare).transpose()?;
    let listen = |address| Listener::start(address, args.token_file.as_deref());
    let listener = args.listen.map(listen).transpose()?;

    let runs = carry_out(plans, &args, listener.as_ref())?;
    runs.iter().for_each(remarks::warn);
    let pair = <&[Run; 2]>::try_from(runs.as_slice()).ok();
    let difference = pair.map(|[one, other]| Difference::between(one.outcome(), other.outcome()));
    let printed = terminal::print(match (pair.zip(difference.as_ref()), args.json) {
        (None, false) => tables::describe(&runs[0]),
        (None, true) => terminal::json(&runs[0].summary),
        (Some((pair, difference)), false) => comparison::describe(pair, difference),
        (Some((pair, difference)), true) => comparison::json(pair, difference),
    });
    let page = || {
        longshore_report::page(
            &describe_inputs(&args),
            &runs,
            difference.as_ref(),
            longshore_http::THEME,
        )
    };
    let written = report.map_or(Ok(()), |file| file.write(&page()));
    // Last, so that they are what stays on the screen.
    runs.iter().for_each(|run| remarks::tell_failures(run, args.json));
    printed.map_err(Fault::new).and(written)?;
    if let Some((listener, last)) = listener.zip(runs.last()) {
        listener.serve(&last.summary.audit)?;
    }
    Ok(Finding::passed_if(runs.iter().all(|run| run.summary.passed())))
}

fn carry_out(
    mut plans: Vec<Plan>,
    args: &Args,
    listener: Option<&Listener>,
) -> Result<Vec<Run>, Fault> {
    // The last run is the one that is logged and served. Its log is opened first, so that it can fail early.

    let mut watchers = vec![Watcher::start(args.events.as_deref(), listener.map(Listener::feed))?];
    let sides: &[_] = if args.compares() { &["Before", "After"] } else { &[""] };
    if args.compares() {
        watchers.insert(0, Watcher::start(None, None)?);
    }
    let configs = plans
        .iter()
        .map(|plan| plan.settings.applied_to(plan.workload.config.clone().unwrap_or_default()));
    let configs = Vec::from_iter(configs);
    let runs = plans.iter_mut().zip(&mut watchers).map(|(plan, watcher)| {
        watcher.begin();
        (std::mem::take(&mut plan.workload), &plan.settings, watcher as &mut dyn Observer)
    });
    let summaries =
        longshore_sim::run_each(runs).map_err(|error| watchers[watchers.len() - 1].fault(error))?;
    let each = plans.into_iter().zip(configs).zip(watchers).zip(summaries).zip(sides);
    each.map(|((((Plan { label, .. }, config), watcher), summary), side)| {
        Ok(Run { side, label, config, summary, took: watcher.finish()? })
    })
    .collect()
}

fn describe_inputs(args: &Args) -> String {
    // Reports get passed around, and the folders mean nothing to their readers.
    let name_of = |path: &Path| name_of(path.file_name().map_or(path, Path::new));
    match args.inputs.as_slice() {
        [] => "The built-in demo".into(),
        [first, _, _, _, ..] => format!("{} and {} more", name_of(first), args.inputs.len() - 1),
        few => Vec::from_iter(few.iter().map(|path| name_of(path))).join(", "),
    }
}
