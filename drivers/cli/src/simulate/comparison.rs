//! The difference between two runs, in words and rounded numbers.

use longshore_engine::{Name, Resources, Subject};
use longshore_formats::printable;
use longshore_sim::{Change, Difference, Figure, Summary};
use serde::Serialize;

use super::{Run, tables};
use crate::terminal::units::{amount, count, counted, decimals, percent, span};
use crate::terminal::{self, Table};

const CHANGES_SHOWN: usize = 60;
const APPS_SHOWN: usize = 5;

pub const SAME_LIMITS: &str = "The limits are the same.";

pub fn json([before, after]: &[Run; 2], difference: &Difference) -> String {
    #[derive(Serialize)]
    struct Comparison<'a> {
        before: &'a Summary,
        after: &'a Summary,
        difference: &'a Difference,
    }
    terminal::json(&Comparison { before: &before.summary, after: &after.summary, difference })
}

pub fn describe(runs: &[Run; 2], difference: &Difference) -> String {
    let Difference { limits, results, newly_waiting, no_longer_waiting, .. } = difference;
    let mut sections = Vec::from(runs.each_ref().map(|run| {
        let Summary { seconds, nodes, .. } = run.summary;
        let (length, nodes) = (span(seconds.as_secs_f64()), counted(nodes as u64, "node"));
        let verdicts = tables::verdicts(&run.summary).replace('\n', "\n  ");
        let (title, took) = (run.title(), span(run.took.as_secs_f64()));
        format!("{}\n  Simulated {length} on {nodes} in {took}\n  {verdicts}", printable(&title))
    }));
    sections.push(table("LIMIT", Vec::from_iter(limits)).unwrap_or(SAME_LIMITS.into()));
    sections.push(table("RESULT", notable(results)).unwrap_or(match results.len() {
        0 => "The results are the same.".into(),
        _ => "The results differ only in details, which --json lists.".into(),
    }));
    let apps = [("Newly waiting", newly_waiting), ("No longer waiting", no_longer_waiting)];
    for (title, apps) in apps {
        sections.extend(some_of(apps).map(|apps| format!("{title}: {}", printable(&apps))));
    }
    let still_waiting = tables::waiting(&runs[1].summary);
    sections.extend(still_waiting.map(|list| format!("After the change:\n{list}")));
    sections.join("\n\n")
}

fn table(what: &str, changes: Vec<&Change>) -> Option<String> {
    let mut table = Table::new(2, ["QUEUE", what, "BEFORE", "AFTER", "CHANGE"]);
    for change in changes.iter().take(CHANGES_SHOWN) {
        let Row { owner, figure, before, after, delta, .. } = Row::of(change);
        table.row([owner, figure, before, after, delta]);
    }
    (!changes.is_empty()).then(|| format!("{table}{}", tables::rest(changes.len(), CHANGES_SHOWN)))
}

/// Leaves out what vanishes in rounding, and of a queue's figures those that follow from others.
pub fn notable(results: &[Change]) -> Vec<&Change> {
    let is_notable = |change: &&Change| {
        let is_detail = matches!(
            change.figure,
            Figure::Apps("completed") | Figure::Asks("placed") | Figure::Wait("p50" | "max")
        );
        let row = Row::of(change);
        row.before != row.after && !(is_detail && change.queue.is_some())
    };
    results.iter().filter(is_notable).collect()
}

/// The first few, and how many more there are.
pub fn some_of(apps: &[Name]) -> Option<String> {
    let first = Vec::from_iter(apps.iter().take(APPS_SHOWN).map(Name::as_str)).join(", ");
    match apps.len() {
        0 => None,
        1..=APPS_SHOWN => Some(first),
        all => Some(format!("{first} and {} more", count((all - APPS_SHOWN) as u64))),
    }
}

/// A change as it is shown.
pub struct Row {
    pub owner: String,
    pub figure: String,
    pub before: String,
    pub after: String,
    pub delta: String,
    /// `None` where that depends on what is wanted.
    pub is_better: Option<bool>,
}

impl Row {
    pub fn of(Change { queue, subject, figure, before, after, .. }: &Change) -> Self {
        let queue = queue.as_deref().unwrap_or("(all)");
        let owner = match subject {
            None => queue.into(),
            Some(Subject::User(user)) => format!("{queue}, user {user}"),
            Some(Subject::Group(group)) => format!("{queue}, group {group}"),
        };
        let growth = before.zip(*after).map(|(before, after)| after - before);
        let delta = growth.map_or(String::new(), |growth| {
            let size = match figure {
                Figure::MeanAllocated(_) | Figure::Allocated(_) => {
                    decimals(growth.abs() * 100.0, 2) + " pt"
                }
                _ => value(figure, growth.abs()),
            };
            format!("{}{size}", if growth < 0.0 { '-' } else { '+' })
        });
        let more_is_better = match figure {
            Figure::Apps("started" | "completed") | Figure::Asks("placed") => Some(true),
            Figure::Apps(_) | Figure::Asks(_) | Figure::Wait(_) => Some(false),
            _ => None,
        };
        let is_better = growth.zip(more_is_better).map(|(growth, more)| (growth > 0.0) == more);
        let [before, after] =
            [before, after].map(|it| it.map_or("-".into(), |it| value(figure, it)));
        Self { owner, figure: title(figure), before, after, delta, is_better }
    }
}

fn title(figure: &Figure) -> String {
    match figure {
        Figure::Guaranteed(resource) => format!("guaranteed {resource}"),
        Figure::Max(resource) => format!("max {resource}"),
        Figure::MaxApplications => "max running apps".into(),
        Figure::Seconds => "length of the run".into(),
        Figure::Apps(what) => format!("apps {what}"),
        Figure::Asks(what) => format!("asks {what}"),
        Figure::Wait("p50") => "median wait".into(),
        Figure::Wait(statistic) => format!("{statistic} wait"),
        Figure::MeanAllocated(resource) => format!("mean use of {resource}"),
        Figure::Allocated(resource) => format!("{resource} at end"),
        other => other.to_string(),
    }
}

fn value(figure: &Figure, value: f64) -> String {
    match figure {
        Figure::Guaranteed(resource) | Figure::Max(resource) => {
            amount(resource, (value * Resources::scale(resource) as f64).round() as i64)
        }
        Figure::MaxApplications | Figure::Apps(_) | Figure::Asks(_) => count(value as u64),
        Figure::Seconds | Figure::Wait(_) => span(value),
        Figure::MeanAllocated(_) | Figure::Allocated(_) => percent(value),
        _ => value.to_string(),
    }
}
