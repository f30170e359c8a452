//! The tables of one run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use longshore_engine::{Name, Pool, Resources};
use longshore_sim::{
    Amounts, Beneficiary, Distribution, Evictions, Figures, History, Note, Refusals, Summary,
    Waiting,
};

use super::parts::{empty, joined, length, name, numbers, rest, swatch, table, text};
use super::timelines::Timelines;
use crate::figures::{held_resources, recorded_wait, share, time, used_queues};
use crate::units::{amount, count, decimals, percent, span};
use maud::{Markup, html};

const QUEUES_SHOWN: usize = 200;
const OWNERS_SHOWN: usize = 40;
const POOLS_SHOWN: usize = 8;
const WAITING_SHOWN: usize = 200;
const RESOURCES_SHOWN: usize = 20;
const EVICTIONS_SHOWN: usize = 20;
const NOTES_SHOWN: usize = 100;

pub fn resources(summary: &Summary) -> Markup {
    let rows = Vec::from_iter(summary.capacity.iter()).into_iter().map(|(resource, capacity)| {
        let used = [&summary.mean_allocated, &summary.peak_allocated, &summary.total.allocated];
        let used = used.map(|fractions| share(fractions, resource));
        joined([name(resource), numbers([amount(resource, capacity)]), numbers(used)])
    });
    match rows.len() {
        0 => empty("There are no nodes."),
        _ => table(&["Resource", "#Capacity", "#Mean", "#Peak", "#At end"], rows, RESOURCES_SHOWN),
    }
}

/// Bars are to the scale of `longest`.
pub fn queues(summary: &Summary, timelines: &Timelines<'_>, longest: f64) -> Markup {
    let queues = used_queues(summary);
    if queues.is_empty() {
        return empty("No app was placed in a queue.");
    }
    let held = held_resources(summary);
    let at_end = Vec::from_iter(held.iter().map(|resource| format!("#{resource} at end")));
    let header = ["Queue", "#Apps", "#Asks placed", "#Pending", "#Preempted"].into_iter();
    let header = (header.chain(["#Mean wait", "#Median", "#p99", "#Longest", "Spread"]))
        .chain(at_end.iter().map(String::as_str));
    let rows = queues.into_iter().map(|(path, figures)| {
        let Figures { apps, asks, wait_seconds: wait, allocated, .. } = figures;
        let waits = [wait.mean, wait.p50, wait.p99, wait.max];
        html! {
            (queue(path, timelines.colour_of(path)))
            (numbers([apps.submitted, asks.placed, asks.pending, asks.preempted].map(count)))
            (numbers(waits.map(|wait| time(figures, wait))))
            td { (spread(wait, longest)) }
            (numbers(held.iter().map(|resource| share(allocated, resource))))
        }
    });
    table(&Vec::from_iter(header), rows, QUEUES_SHOWN)
}

/// The queues and users whose apps spent the most time in the cluster.
pub fn work(summary: &Summary) -> Markup {
    let queues =
        used_queues(summary).into_iter().map(|(path, figures)| (path.to_string(), figures));
    let users = summary.users.iter().filter(|_| summary.users.len() > 1);
    let mut owners = Vec::from_iter(
        queues.chain(users.map(|(user, figures)| (format!("user {user}"), figures))),
    );
    let weight = |of: &Figures| of.turnaround_seconds.mean * of.apps.submitted as f64;
    owners.sort_by(|(_, one), (_, other)| weight(other).total_cmp(&weight(one)));
    let has_record = summary.total.recorded_wait_seconds.is_some();
    let rows = owners.into_iter().map(|(owner, of)| {
        let cpu_hours = |seconds: &Amounts| {
            decimals(seconds.get(Resources::CPU).map_or(0.0, |it| it / 3600.0), 1)
        };
        let cells = [
            count(of.apps.unfinished),
            time(of, of.turnaround_seconds.mean),
            decimals(of.bounded_slowdown.mean, 1),
            cpu_hours(&of.resource_seconds),
            cpu_hours(&of.lost_resource_seconds),
            span(of.under_guarantee_seconds),
            time(of, of.wait_seconds.mean),
        ];
        joined([
            name(&owner),
            numbers(cells.into_iter().chain(has_record.then(|| recorded_wait(of)))),
        ])
    });
    let header = [
        "Whose",
        "#Unfinished",
        "#Turnaround",
        "#Slowdown",
        "#Cpu hours",
        "#Lost to preemption",
        "#Under guarantee",
        "#Wait",
        "#Recorded wait",
    ];
    match rows.len() {
        0 => empty("No app was submitted."),
        _ => table(&header[..header.len() - usize::from(!has_record)], rows, OWNERS_SHOWN),
    }
}

/// Empty if no queue ran in a pool or has a decayed share. Devices come first.
pub fn pools(summary: &Summary) -> Markup {
    let mut names = Vec::from_iter(
        summary.total.resource_seconds.keys().filter(|name| Pool::split(name).is_some()),
    );
    names.sort_by_key(|name| (!name.contains('/'), !name.starts_with("cpu@")));
    names.truncate(POOLS_SHOWN);
    let queues = used_queues(summary);
    if names.is_empty() && queues.iter().all(|(_, queue)| queue.decayed_share.is_none()) {
        return Markup::default();
    }
    let window = summary.window_seconds.as_secs_f64().max(f64::MIN_POSITIVE);
    let rows = queues.into_iter().map(|(path, of)| {
        let mean = |name: &&Name| {
            let natural = of.resource_seconds.get(*name).map_or(0.0, |held| held / window);
            amount(name, (natural * Resources::scale(name) as f64).round() as i64)
        };
        joined([
            name(path),
            numbers(names.iter().map(mean).chain([of.decayed_share.map_or("-".into(), percent)])),
        ])
    });
    let titles = Vec::from_iter(names.iter().map(|name| format!("#{name}")));
    let header =
        ["Queue"].into_iter().chain(titles.iter().map(String::as_str)).chain(["#Decayed share"]);
    table(&Vec::from_iter(header), rows, OWNERS_SHOWN)
}

fn queue(path: &str, colour: Option<usize>) -> Markup {
    html! {
        td.name style={ "padding-left:" (16 * path.matches('.').count()) "px" } title=(text(path)) {
            @if let Some(colour) = colour { (swatch(colour)) }
            (text(path.rsplit('.').next().unwrap_or(path)))
        }
    }
}

fn spread(wait: &Distribution, longest: f64) -> Markup {
    html! {
        div.spread title="Median, p99 and longest" {
            @for (class, seconds) in [("max", wait.max), ("p99", wait.p99), ("p50", wait.p50)] {
                @if seconds > 0.0 { i.(class) style=(length("width", seconds / longest)) {} }
            }
        }
    }
}

pub fn evictions(history: &History) -> Markup {
    let queue = |path: &Option<Name>| name(path.as_deref().unwrap_or("other queues"));
    let rows = history.evictions.iter().map(|evictions| {
        let Evictions { from, to, count: victims, lost_seconds, .. } = evictions;
        let to = match to {
            Beneficiary::Queue(path) => queue(path),
            Beneficiary::Quota => html! { td { "a lowered maximum" } },
            _ => html! { td { "something else" } },
        };
        joined([queue(from), to, numbers([count(*victims), span(*lost_seconds)])])
    });
    match rows.len() {
        0 => empty("Nothing was preempted."),
        _ => table(&["From", "For", "#Asks", "#Run time lost"], rows, EVICTIONS_SHOWN),
    }
}

pub fn waiting(summary: &Summary) -> Markup {
    if summary.waiting.is_empty() {
        return empty("Nothing was left waiting.");
    }
    // Apps with one main reason share a row, so that a crowd hides no other reason.
    let mut groups = BTreeMap::<_, Vec<&Waiting>>::new();
    for app in &summary.waiting {
        groups.entry((&app.queue, app.cause.wait.to_string())).or_default().push(app);
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|group| Reverse(group.len()));
    let rows = groups.into_iter().map(|mut group| {
        group.sort_by_key(|app| app.cause.apps_ahead);
        let Waiting { app, queue, reason, .. } = group[0];
        html! {
            td.name title=(text(app)) {
                (text(app))
                @if group.len() > 1 { " " span.soft { "and " (count(group.len() as u64 - 1)) " more" } }
            }
            td.name.whole.soft { (text(queue)) }
            (numbers([count(group.iter().map(|app| app.pending).sum())]))
            td.reason { (text(reason)) }
        }
    });
    let header = ["App", "Queue", "#Asks", "Why it waits"];
    html! { div.reasons { (table(&header, rows, WAITING_SHOWN)) } }
}

/// Broken promises, failed expectations and refused steps.
pub fn problems(Summary { audit, expectations, refused, .. }: &Summary) -> Markup {
    let failed = &expectations.failed;
    let lists = [
        notes("Broken promises", &audit.violations, audit.violation_count),
        notes(
            "Failed expectations",
            &Vec::from_iter(failed.iter().map(without_folder)),
            failed.len() as u64,
        ),
        refusals(refused),
    ];
    joined(lists)
}

/// Those that differ only in a name or a number share the line of the first.
fn refusals(refused: &Refusals) -> Markup {
    let mut groups = Vec::<(String, &Note, u64)>::new();
    for note in &refused.first {
        let cause =
            note.message.split_once("is refused").map_or(note.message.as_str(), |(_, cause)| cause);
        let kind = String::from_iter(
            cause.split(' ').filter(|word| word.chars().all(char::is_alphabetic)),
        );
        match groups.iter_mut().find(|(known, ..)| *known == kind) {
            Some((.., more)) => *more += 1,
            None => groups.push((kind, note, 0)),
        }
    }
    let lines = Vec::from_iter(groups.into_iter().map(|(_, note, more)| match more {
        0 => without_folder(note).to_string(),
        _ => format!("{}; and {} like it", without_folder(note), count(more)),
    }));
    notes("Refused steps", &lines, refused.count - (refused.first.len() - lines.len()) as u64)
}

/// Reports get passed around, and the folders mean nothing to their readers.
fn without_folder(note: &Note) -> Note {
    let mut short = note.clone();
    short.file = Path::new(&note.file).file_name().unwrap_or_default().to_string_lossy().into();
    short
}

fn notes(title: &str, first: &[impl ToString], all: u64) -> Markup {
    let shown = &first[..first.len().min(NOTES_SHOWN)];
    html! {
        @if !shown.is_empty() {
            p.bad { (title) }
            ul.notes { @for note in shown { li { (text(&note.to_string())) } } }
            (rest(all as usize, shown.len()))
        }
    }
}
