//! Reads a file that is meant as a queue configuration, and picks the partition to run.

use longshore_engine::{Config, Name};

use super::kind::Kind;

use crate::queues::{Dialect, Judge, Partitions, Settings, partitions, unconfigured};
use crate::yarn::{self, Properties};
use longshore_documents::diagnostic::{Diagnostic, Severity};
use longshore_documents::report::{Parsed, Problem, Report, quoted};
use longshore_documents::source::{Source, Syntax, Text};
use longshore_documents::tree::{self, Part};

/// A queue configuration, and all that is wrong with it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QueueFile {
    /// By name, in the order of the file. Empty if there is an error.
    pub partitions: Vec<(Name, Config)>,
    /// Errors and warnings, in the order of their lines.
    pub diagnostics: Vec<Diagnostic>,
}

impl QueueFile {
    /// Whether the configuration is refused.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|found| found.severity == Severity::Error)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// Refuses all that `serve` would.
    Check,
    /// Needs only the queues.
    Simulate,
}

/// Reads `queues.yaml`, a ConfigMap, its data or Helm values that hold one, or YARN's
/// `capacity-scheduler.xml`.
pub fn read_queues(source: Source, dialect: Dialect) -> QueueFile {
    let mut report = Report::default();
    report.file = source.name.clone();
    let partitions = read(source, dialect, Purpose::Check, &mut report).unwrap_or_default();
    let mut diagnostics = report.into_list();
    diagnostics.sort_by_key(|found| found.origin.line);
    QueueFile { partitions, diagnostics }
}

/// `None` after an error.
pub(super) fn one_partition(
    source: Source,
    wanted: Option<&str>,
    report: &mut Report,
) -> Option<Config> {
    report.in_file(&source.name.clone(), |report| {
        let all = read(source, Dialect::Longshore, Purpose::Simulate, report)?;
        choose(all, wanted, 0, report)
    })
}

/// The partition that an engine runs. `None` after an error.
pub(super) fn choose(
    mut all: Partitions,
    wanted: Option<&str>,
    line: u32,
    report: &mut Report,
) -> Option<Config> {
    let names =
        |all: &Partitions| all.iter().map(|(name, _)| quoted(name)).collect::<Vec<_>>().join(", ");
    let name = wanted.unwrap_or("default");
    let place = all.iter().position(|(other, _)| other.to_lowercase() == name.to_lowercase());
    let Some(place) = place.or((wanted.is_none() && all.len() == 1).then_some(0)) else {
        if !all.is_empty() {
            let problem = Problem::new(line, format!("there is no partition {}", quoted(name)));
            let fix = format!(
                "give one that name, or choose for `simulate` with --partition: {}",
                names(&all)
            );
            report.error(problem.fix(fix));
        }
        return None;
    };
    let (name, config) = all.remove(place);
    if !all.is_empty() {
        let cause = format!("only the partition {} is run, not {}", quoted(&name), names(&all));
        report.warn(Problem::new(line, cause).fix("choose another with --partition"));
    }
    Some(config)
}

fn read(
    source: Source,
    dialect: Dialect,
    purpose: Purpose,
    report: &mut Report,
) -> Option<Partitions> {
    let errors = report.error_count();
    let all = source.into_text().and_then(|mut text| {
        let is_table = crate::tables::has_header(text.head(), &Default::default());
        let all = match Syntax::of(text.head()) {
            Syntax::Xml | Syntax::Properties => read_properties(&mut text, dialect, report),
            Syntax::Tree | Syntax::Other if !is_table => {
                read_documents(&mut text, dialect, purpose, report)
            }
            _ => Err(Problem::new(0, "this is a trace, not a queue configuration")),
        };
        text.finish(all)
    });
    report.ok(all).filter(|_| report.error_count() == errors)
}

fn read_properties(text: &mut Text, dialect: Dialect, report: &mut Report) -> Parsed<Partitions> {
    from_yarn(Properties::read(&text.rest(), report)?, dialect, report)
}

fn from_yarn(properties: Properties, dialect: Dialect, report: &mut Report) -> Parsed<Partitions> {
    if let Some(problem) = properties.other_purpose() {
        return Err(problem);
    }
    if dialect == Dialect::YuniKorn {
        report.error(Problem::new(0, "YuniKorn does not read capacity-scheduler.xml"));
    }
    Ok(vec![("default".into(), yarn::config(properties, report))])
}

fn read_documents(
    text: &mut Text,
    dialect: Dialect,
    purpose: Purpose,
    report: &mut Report,
) -> Parsed<Partitions> {
    let (mut settings, mut bare, mut other) = (Settings::default(), None, None);
    let mut unread = Vec::new();
    tree::stream(text, &mut |Part { node, preceding, repeated_keys, runs_on }| {
        runs_on.into_iter().for_each(|problem| report.warn_once("runs on", problem));
        if bare.is_some() && Settings::holds_queues(&node) {
            return Err(node
                .problem("this is a second queue configuration")
                .fix("give only one of them"));
        }
        if bare.is_some() && !matches!(Kind::of(&node), Kind::Yarn) {
            report.warn_once(
                "later document",
                node.problem("only the first document of a queue configuration is read"),
            );
            return Ok(());
        }
        let not_queues = |what| node.problem(format!("this is {what}, not a queue configuration"));
        match Kind::of(&node) {
            Kind::Queues if preceding.is_none() && settings.is_empty() => {
                bare = Some(partitions(&node, &mut Judge::new(report, Some(dialect))));
            }
            Kind::Settings => settings.add(&node, report)?,
            Kind::Yarn => {
                if let Some(properties) = Properties::within(&node, report)? {
                    bare = Some(from_yarn(properties, dialect, report)?);
                }
            }
            Kind::Object if Settings::is_scheduler_map(&node) || Settings::is_release(&node) => {
                settings.add(&node, report)?
            }
            _ if Settings::holds_queues(&node) && !node.has("steps") && !node.has("queues") => {
                return Err(node
                    .problem("this holds queues where no scheduler reads them")
                    .fix(Settings::PLACES));
            }
            kind => {
                unread.extend((!node.has("items")).then_some(node.line));
                other.get_or_insert(match kind {
                    _ if preceding.is_some() && node.key == "steps" => not_queues("a scenario"),
                    Kind::Object => not_queues("a Kubernetes object without `queues.yaml`"),
                    Kind::Unused(problem)
                        if problem.fix.as_ref().is_some_and(|fix| fix.contains("partition")) =>
                    {
                        problem
                    }
                    _ => not_queues("something else").fix("start it with `partitions:`"),
                });
                return Ok(());
            }
        }
        repeated_keys.into_iter().for_each(|problem| report.error(problem));
        Ok(())
    })?;
    let is_for_serve = purpose == Purpose::Check && !settings.is_empty();
    if is_for_serve {
        settings.judge_as_serve(report);
    }
    let judge = &mut Judge::new(report, Some(dialect));
    match (bare.or_else(|| Some(settings.finish(judge)?.1)), other) {
        (Some(all), _) => {
            if is_for_serve && all.len() > 1 {
                choose(all.clone(), None, 0, report);
            }
            let cause = "this is skipped, since the queue configuration is elsewhere in the file";
            unread.into_iter().for_each(|line| report.warn_once(cause, Problem::new(line, cause)));
            Ok(all)
        }
        (None, Some(problem)) => Err(problem),
        (None, None) if text.has_failed() => Ok(Vec::new()),
        (None, None) => {
            let problem = Problem::new(0, "the input is empty");
            report.warn(problem.fix("if a command wrote it, see whether that failed"));
            Ok(unconfigured(0, &mut Judge::new(report, Some(dialect))))
        }
    }
}
