//! `longshore simulate`.

mod args;
mod comparison;
mod listen;
mod paths;
mod report;
mod tables;
mod watcher;

use std::path::Path;
use std::time::{Duration, Instant};

pub use args::Args;
use longshore_formats::{Action, Options, Source, Workload, printable};
use longshore_sim::{Difference, History, Outcome, Settings, Summary};

use self::listen::Listener;
use self::report::ReportFile;
use self::watcher::Watcher;
use crate::exit::{Fault, Finding};
use crate::input;
use crate::terminal::{self, units};

/// Refused steps that get a warning each. `--json` has more, and the event log every rejection.
const REFUSALS_SHOWN: usize = 10;

/// A simulation that has ended.
struct Run {
    /// `Before` or `After` in a comparison, and otherwise empty.
    side: &'static str,
    /// What `--queues` named, if anything.
    queues: String,
    summary: Summary,
    /// Only for a report or a comparison.
    history: Option<History>,
    took: Duration,
}

pub fn run(args: Args) -> Result<Finding, Fault> {
    paths::check(&args)?;
    let settings = args.settings();
    let workloads = load(&args, &settings)?;
    let report = args.report.as_deref().map(ReportFile::prepare).transpose()?;
    let listen = |address| Listener::start(address, args.token_file.as_deref());
    let listener = args.listen.map(listen).transpose()?;

    // The last run is the one that is logged and served. Its log is opened first, so that it can fail early.
    let feed = listener.as_ref().map(Listener::feed);
    let mut watchers = vec![Watcher::start(args.events.as_deref(), args.needs_history(), feed)?];
    let sides: &[_] = if args.compares() { &["Before", "After"] } else { &[""] };
    if args.compares() {
        watchers.insert(0, Watcher::start(None, true, None)?);
    }
    let mut runs = Vec::new();
    for (place, (workload, mut watcher)) in workloads.into_iter().zip(watchers).enumerate() {
        let started = Instant::now();
        let result = longshore_sim::run(workload, &settings, &mut watcher);
        let (summary, history) = watcher.finish(result)?;
        let queues = args.queues.get(place).map(|path| name_of(path)).unwrap_or_default();
        runs.push(Run { side: sides[place], queues, summary, history, took: started.elapsed() });
    }

    runs.iter().for_each(Run::warn);
    let pair = <&[Run; 2]>::try_from(runs.as_slice()).ok();
    let difference = pair.map(|[one, other]| Difference::between(one.outcome(), other.outcome()));
    let printed = terminal::print(match (pair.zip(difference.as_ref()), args.json) {
        (None, false) => tables::describe(&runs[0].summary, runs[0].took),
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

/// One workload, or two that differ only in their queues. Each input is read once.
fn load(args: &Args, settings: &Settings) -> Result<Vec<Workload>, Fault> {
    let mut sources = Vec::new();
    for path in &args.inputs {
        sources.extend(Source::open(path)?);
    }
    if args.inputs.is_empty() {
        terminal::remark("No file was given, so this is the built-in demo. See --help for inputs.");
        sources.push(longshore_sim::demo());
    }
    let read = |sources, mut options: Options, place: usize| {
        options.queues = args.queues.get(place).map(|path| input::queue_file(path)).transpose()?;
        options.partition = args.partition.clone();
        let loaded = settings.load(sources, options)?;
        input::report(&loaded.warnings);
        Ok::<_, Fault>(loaded.workload)
    };
    let mut options = Options::default();
    options.nodes = args.nodes.clone();
    options.user = args.user.clone();
    let first = read(sources, options, 0)?;
    if !args.compares() {
        return Ok(vec![first]);
    }
    let mut second = read(Vec::new(), Options::default(), 1)?;
    second.steps = first.steps.clone();
    if let Some(step) = first.steps.iter().find(|step| matches!(step.action, Action::Reload(_))) {
        let warning = format!("{}: this reload replaces the queues of both runs", step.origin);
        terminal::remark(format_args!("warning: {}", printable(&warning)));
    }
    if args.events.is_some() {
        let note = format!("the event log is that of the run with {}", name_of(&args.queues[1]));
        terminal::remark(format_args!("note: {}", printable(&note)));
    }
    Ok(vec![first, second])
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

fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() }
}

impl Run {
    fn title(&self) -> String {
        format!("{}: {}", self.side, self.queues)
    }

    fn history(&self) -> &History {
        self.history.as_ref().expect("reports and comparisons ask for a history")
    }

    fn outcome(&self) -> Outcome<'_> {
        Outcome::new(&self.history().limits, &self.summary)
    }

    /// In a comparison, it says which run is meant.
    fn remark(&self, kind: &str, text: impl std::fmt::Display) {
        match self.side {
            "" => terminal::remark(format_args!("{kind}: {text}")),
            _ => terminal::remark(format_args!("{kind}: with {}: {text}", printable(&self.queues))),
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
