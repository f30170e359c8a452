//! `longshore simulate`.

mod args;
mod comparison;
mod listen;
mod paths;
mod plan;
mod report;
mod rows;
mod tables;
mod verdict;
mod watcher;

use std::path::Path;
use std::time::Duration;

pub use args::Args;
use longshore_engine::Config;
use longshore_formats::printable;
use longshore_sim::{Difference, History, Observer, Outcome, Summary};

use self::listen::Listener;
use self::plan::{Plan, name_of};
use self::report::ReportFile;
use self::watcher::Watcher;
use crate::exit::{Fault, Finding};

use crate::terminal::{self, units};

/// Refused steps that get a warning each. `--json` has more, and the event log every rejection.
const REFUSALS_SHOWN: usize = 10;

/// A simulation that has ended.
struct Run {
    /// `Before` or `After` in a comparison, and otherwise empty.
    side: &'static str,
    /// What sets it apart in a comparison.
    label: String,
    config: Config,
    summary: Summary,
    /// Only for a report.
    history: Option<History>,
    took: Duration,
}

pub fn run(args: Args) -> Result<Finding, Fault> {
    paths::check(&args)?;
    let plans = plan::read(&args)?;
    let report = args.report.as_deref().map(ReportFile::prepare).transpose()?;
    let listen = |address| Listener::start(address, args.token_file.as_deref());
    let listener = args.listen.map(listen).transpose()?;

    let runs = carry_out(plans, &args, listener.as_ref())?;
    runs.iter().for_each(Run::warn);
    let pair = <&[Run; 2]>::try_from(runs.as_slice()).ok();
    let difference = pair.map(|[one, other]| Difference::between(one.outcome(), other.outcome()));
    let printed = terminal::print(match (pair.zip(difference.as_ref()), args.json) {
        (None, false) => tables::describe(&runs[0]),
        (None, true) => terminal::json(&runs[0].summary),
        (Some((pair, difference)), false) => comparison::describe(pair, difference),
        (Some((pair, difference)), true) => comparison::json(pair, difference),
    });
    let page = || report::page(&describe_inputs(&args), &runs, difference.as_ref());
    let written = report.map_or(Ok(()), |file| file.write(&page()));
    // Last, so that they are what stays on the screen.
    runs.iter().for_each(|run| run.tell_failures(args.json));
    printed.map_err(Fault::new).and(written)?;
    if let Some((listener, last)) = listener.zip(runs.last()) {
        listener.serve(&last.summary.audit);
    }
    Ok(Finding::passed_if(runs.iter().all(|run| run.summary.passed())))
}

fn carry_out(
    mut plans: Vec<Plan>,
    args: &Args,
    listener: Option<&Listener>,
) -> Result<Vec<Run>, Fault> {
    // The last run is the one that is logged and served. Its log is opened first, so that it can fail early.
    let keeps_history = args.report.is_some();
    let mut watchers =
        vec![Watcher::start(args.events.as_deref(), keeps_history, listener.map(Listener::feed))?];
    let sides: &[_] = if args.compares() { &["Before", "After"] } else { &[""] };
    if args.compares() {
        watchers.insert(0, Watcher::start(None, keeps_history, None)?);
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
        let (history, took) = watcher.finish(summary.window_seconds)?;
        Ok(Run { side, label, config, summary, history, took })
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

impl Run {
    fn title(&self) -> String {
        format!("{}: {}", self.side, self.label)
    }

    fn history(&self) -> &History {
        self.history.as_ref().expect("a report asks for a history")
    }

    fn outcome(&self) -> Outcome<'_> {
        Outcome::new(&self.config, &self.summary)
    }

    /// In a comparison, it says which run is meant.
    fn remark(&self, kind: &str, text: impl std::fmt::Display) {
        match self.side {
            "" => terminal::remark(format_args!("{kind}: {text}")),
            _ => terminal::remark(format_args!("{kind}: with {}: {text}", printable(&self.label))),
        }
    }

    fn warn(&self) {
        let Summary { refused, expectations, total, peak_allocated, .. } = &self.summary;
        if total.apps.submitted == 0 && total.asks.submitted == 0 && expectations.checked == 0 {
            self.remark("warning", "no work was submitted");
        } else if peak_allocated.is_empty() && total.asks.pending > 0 {
            let text = "there are no nodes\n  fix: add some, as in --nodes 10:cpu=32,memory=128Gi";
            self.remark("warning", text);
        }
        for refusal in refused.first.iter().take(REFUSALS_SHOWN) {
            self.remark("warning", refusal);
        }
        if refused.count > REFUSALS_SHOWN as u64 {
            let all = units::count(refused.count);
            self.remark("warning", format_args!("{all} steps were refused in all"));
        }
        if expectations.skipped > 0 {
            let skipped = units::counted(expectations.skipped, "expectation");
            self.remark("warning", format_args!("--until left {skipped} unchecked"));
        }
    }

    fn tell_failures(&self, with_audit: bool) {
        for failure in &self.summary.expectations.failed {
            self.remark("failed", failure);
        }
        if with_audit && !self.summary.audit.clean {
            self.remark("failed", crate::audit::describe(&self.summary.audit));
        }
    }
}
