//! The summary for people.

use longshore_formats::printable;
use longshore_report::Run;
use longshore_report::figures::{cut, held_resources, recorded_wait, share, time, used_queues};
use longshore_report::units::{amount, count, counted, span};
use longshore_sim::{Distribution, Figures, Summary};

use crate::audit;
use crate::terminal::Table;

/// Rows that fit a screen. `--json` has them all.
const QUEUES_SHOWN: usize = 40;
const WAITING_SHOWN: usize = 10;

pub fn describe(run @ Run { summary, .. }: &Run) -> String {
    let sections = [
        Some(totals(run)),
        cut(std::slice::from_ref(run)),
        resources(summary),
        spans(summary),
        queues(summary),
        waiting(summary),
        Some(verdicts(summary)),
    ];
    Vec::from_iter(sections.into_iter().flatten()).join("\n\n")
}

fn totals(Run { summary, took, .. }: &Run) -> String {
    let Figures { apps, asks, .. } = &summary.total;
    let nodes = counted(summary.nodes as u64, "node");
    let (virtual_time, took) = (span(summary.seconds.as_secs_f64()), span(took.as_secs_f64()));
    let mut text = format!("Simulated {virtual_time} on {nodes} in {took}\n");
    text += &list(
        "Apps",
        [(apps.submitted, "submitted"), (apps.started, "started"), (apps.completed, "completed")],
        [
            (apps.never_started, "never started"),
            (apps.failed, "failed"),
            (apps.rejected, "rejected"),
            (apps.removed, "removed"),
        ],
    );
    text += &list(
        "Asks",
        [(asks.submitted, "submitted"), (asks.placed, "placed"), (asks.pending, "pending")],
        [(asks.dropped, "dropped"), (asks.rejected, "rejected"), (asks.preempted, "preempted")],
    );
    let times = [
        ("Wait", Some(summary.total.wait_seconds)),
        ("Recorded wait", summary.total.recorded_wait_seconds),
        ("Turnaround", Some(summary.total.turnaround_seconds)),
    ];
    for (title, times) in times {
        if let Some(Distribution { mean, p50, p99, max, .. }) =
            times.filter(|_| summary.total.has_times())
        {
            let [mean, p50, p99, max] = [mean, p50, p99, max].map(span);
            text += &format!("\n{title}  mean {mean}, median {p50}, p99 {p99}, max {max}");
        }
    }
    text
}

fn list<const N: usize>(
    title: &str,
    always: [(u64, &str); 3],
    unless_zero: [(u64, &str); N],
) -> String {
    let shown = always.into_iter().chain(unless_zero.into_iter().filter(|(number, _)| *number > 0));
    let parts: Vec<_> = shown.map(|(number, what)| format!("{} {what}", count(number))).collect();
    format!("\n{title}  {}", parts.join(", "))
}

fn resources(summary: &Summary) -> Option<String> {
    let mut table = Table::new(1, ["RESOURCE", "CAPACITY", "MEAN USE", "PEAK", "AT END"]);
    for (name, capacity) in summary.capacity.iter() {
        let used = [&summary.mean_allocated, &summary.peak_allocated, &summary.total.allocated];
        let used = used.map(|fractions| share(fractions, name));
        table.row([name.into(), amount(name, capacity)].into_iter().chain(used));
    }
    (!summary.capacity.is_zero()).then(|| table.to_string())
}

fn spans(summary: &Summary) -> Option<String> {
    let mut table = Table::new(1, ["LEVEL", "GANG STARTS", "MEAN DOMAINS", "MOST"]);
    for span in &summary.spans {
        table.row([
            span.level.to_string(),
            count(span.starts),
            format!("{:.2}", span.mean),
            count(span.max),
        ]);
    }
    (!summary.spans.is_empty()).then(|| table.to_string())
}

fn queues(summary: &Summary) -> Option<String> {
    let (used, held) = (used_queues(summary), held_resources(summary));
    let header = ["QUEUE", "APPS", "PLACED", "PENDING", "PREEMPTED", "MEAN WAIT", "MAX WAIT"];
    let recorded = summary.total.recorded_wait_seconds.map(|_| "RECORDED WAIT");
    let header = header.into_iter().chain(recorded).chain(["TURNAROUND"]);
    let short = |name: &&str| name.rsplit('/').next().unwrap_or_default().to_uppercase();
    let mut table = Table::new(1, header.map(String::from).chain(held.iter().map(short)));
    for (path, figures @ Figures { apps, asks, wait_seconds: wait, allocated, .. }) in
        used.iter().take(QUEUES_SHOWN)
    {
        let counts = [apps.submitted, asks.placed, asks.pending, asks.preempted].map(count);
        let recorded = recorded.map(|_| recorded_wait(figures));
        let waits = [wait.mean, wait.max]
            .map(|it| time(figures, it))
            .into_iter()
            .chain(recorded)
            .chain([time(figures, figures.turnaround_seconds.mean)]);
        let shares = held.iter().map(|name| share(allocated, name));
        table.row([path.to_string()].into_iter().chain(counts).chain(waits).chain(shares));
    }
    (!used.is_empty()).then(|| format!("{table}{}", rest(used.len(), QUEUES_SHOWN)))
}

pub fn waiting(Summary { waiting, .. }: &Summary) -> Option<String> {
    let mut text = format!("Still waiting: {}", counted(waiting.len() as u64, "app"));
    for app in waiting.iter().take(WAITING_SHOWN) {
        let line = format!("{} ({} pending): {}", app.app, count(app.pending), app.reason);
        text += &format!("\n  {}", printable(&line));
    }
    (!waiting.is_empty()).then(|| text + &rest(waiting.len(), WAITING_SHOWN))
}

pub fn verdicts(Summary { expectations, audit, .. }: &Summary) -> String {
    let steps = counted(expectations.checked, "step");
    let expectations = match (expectations.checked, expectations.failed.len() as u64) {
        (0, _) => String::new(),
        (_, 0) => format!("Expectations passed: {steps} checked\n"),
        (_, wrong) => {
            format!("Expectations FAILED: {} in {steps}\n", counted(wrong, "wrong value"))
        }
    };
    format!("{expectations}{}", audit::describe(audit))
}

pub fn rest(all: usize, shown: usize) -> String {
    match all.saturating_sub(shown) {
        0 => String::new(),
        more => format!("\n  and {} more, which --json lists", count(more as u64)),
    }
}
