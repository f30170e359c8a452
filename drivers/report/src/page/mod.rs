//! `--report`: one HTML page that needs no script and no other file. Every list in it is cut and
//! every chart has a fixed resolution, so its size is bounded.

mod axis;
mod changes;
mod chart;

mod lists;
mod parts;
mod timelines;

use longshore_sim::{Difference, Summary};

use self::parts::{card, each, empty, joined, text};
use self::timelines::Timelines;
use crate::units::{count, counted, span};
use crate::{Run, figures};
use maud::{DOCTYPE, Markup, PreEscaped, html};

const STYLE: &str = include_str!("report.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// The page for one run, or for two and their difference. `inputs` names the workload, and
/// `theme` is the style sheet that the page shares with the dashboard.
pub fn page(inputs: &str, runs: &[Run], difference: Option<&Difference>, theme: &str) -> String {
    let is_clean = runs.iter().all(|run| lists::problems(&run.summary).0.is_empty());
    let problems = (!is_clean).then(|| {
        card("Problems", "", each(runs, |run| or(lists::problems(&run.summary), "None.")))
    });
    // A failure comes before the results, and refused steps, which are results, after them.
    let has_failed = runs.iter().any(|run| !run.summary.passed());
    let (early, late) = if has_failed { (problems, None) } else { (None, problems) };
    let body = html! {
        (masthead(inputs, runs))
        (difference.map(changes::verdict).unwrap_or_default())
        @if let Some(cut) = figures::cut(runs) { p.soft { (cut) } }
        (tiles(runs))
        (early.unwrap_or_default())
        (difference.map(changes::cards).unwrap_or_default())
        (sections(runs))
        (late.unwrap_or_default())
        footer {
            "Simulated by Longshore " (env!("CARGO_PKG_VERSION")) ". All times are virtual. "
            code { "--json" } " has the exact figures and the whole lists."
        }
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (text(inputs)) " · Longshore report" }
                link rel="icon" href="data:,";
                style { (PreEscaped(theme)) (PreEscaped(STYLE)) }
            }
            body { main.page { (body) } }
        }
        "\n"
    };
    page.into_string()
}

fn masthead(inputs: &str, runs: &[Run]) -> Markup {
    let subject = match runs {
        [before, after] => format!("{inputs} · from {} to {}", before.label, after.label),
        _ => {
            let Summary { seconds, nodes, .. } = runs[0].summary;
            let nodes = counted(nodes as u64, "node");
            format!("{inputs} · {} on {nodes}", span(seconds.as_secs_f64()))
        }
    };
    let badge = |what: &str, passed: &dyn Fn(&Summary) -> bool| {
        let passed = runs.iter().all(|run| passed(&run.summary));
        let (class, verdict) = if passed { ("good", "passed") } else { ("bad", "failed") };
        html! { span.badge.(class) { (what) " " (verdict) } }
    };
    let expectations = (runs.iter().any(|run| run.summary.expectations.checked > 0))
        .then(|| badge("Expectations", &|summary| summary.expectations.failed.is_empty()));
    html! {
        header.masthead {
            h1 { "Longshore " span.soft { "report" } }
            p.soft { (text(&subject)) }
            p.badges {
                (expectations.unwrap_or_default())
                (badge("Audit", &|summary| summary.audit.clean))
            }
        }
    }
}

/// The main figures of the last run. The small print adds to them, or has those of the first.
fn tiles(runs: &[Run]) -> Markup {
    let figures = Vec::from_iter(runs.iter().map(|run| headlines(&run.summary)));
    let (first, last) = (&figures[0], &figures[runs.len() - 1]);
    let tiles = first.iter().zip(last).map(|((_, before, _), (title, value, remark))| {
        let remark = match runs.len() {
            1 => remark.clone(),
            _ if before == value => "as before".into(),
            _ => format!("{before} before"),
        };
        html! { div.tile { (title) strong { (value) } (remark) } }
    });
    html! { div.tiles { (joined(tiles)) } }
}

fn headlines(summary: &Summary) -> [(&'static str, String, String); 6] {
    let (apps, asks, wait) = (summary.total.apps, summary.total.asks, summary.total.wait_seconds);
    let time = |seconds| figures::time(&summary.total, seconds);
    let of = |all, lost, how| match lost {
        0 => format!("of {}", count(all)),
        _ => format!("of {}; {} {how}", count(all), count(lost)),
    };
    let waiting = counted(summary.waiting.len() as u64, "app");
    [
        ("Apps started", count(apps.started), of(apps.submitted, apps.rejected, "rejected")),
        ("Asks placed", count(asks.placed), of(asks.submitted, asks.dropped, "dropped")),
        ("Mean wait", time(wait.mean), format!("median {}", time(wait.p50))),
        ("p99 wait", time(wait.p99), format!("longest {}", time(wait.max))),
        ("Preempted", count(asks.preempted), "asks told to stop".into()),
        ("Left waiting", waiting, counted(asks.pending, "ask")),
    ]
}

fn sections(runs: &[Run]) -> Markup {
    let timelines = Timelines::of(runs);
    let summaries = || runs.iter().map(|run| &run.summary);
    let longest_wait = summaries().map(|it| it.total.wait_seconds.max).fold(0.0, f64::max);
    let slice = span(runs[0].history().slice_seconds);
    let unless_blank = |title, remark: &str, charts: Markup| match charts.0.is_empty() {
        true => charts,
        false => card(title, remark, charts),
    };

    let (used, resources) =
        (timelines.utilisation(), each(runs, |run| lists::resources(&run.summary)));
    let used = if used.0.is_empty() { resources } else { used };
    let utilisation = card("Utilisation", "The part of the cluster that was allocated", used);
    let shares = "What each queue held, and its mean share of the cluster";
    let shares = unless_blank("Queue shares", shares, timelines.shares());
    let backlog = unless_blank("Backlog", "Asks that were waiting", timelines.backlog());
    let waits = each(runs, |run| lists::queues(&run.summary, &timelines, longest_wait));
    let waits = card(
        "Waits by queue",
        "From an app's submission to its first allocation, or to the end if it had none",
        waits,
    );
    let work = each(runs, |run| lists::work(&run.summary));
    let work = card(
        "Work by queue and user",
        "Means; turnaround is from an app's submission to its last task's end",
        work,
    );
    let has_pools = summaries().any(|summary| !lists::pools(summary).0.is_empty());
    let pools =
        if has_pools { each(runs, |run| lists::pools(&run.summary)) } else { Markup::default() };
    let preemptions = match summaries().any(|summary| summary.total.asks.preempted > 0) {
        true => {
            let victims = each(runs, |run| lists::evictions(run.history()));
            let victims = html! { div.charts { (victims) } };
            let body = pair(runs, timelines.preemptions(), victims);
            card("Preemptions", &format!("Asks told to stop in each {slice}"), body)
        }
        false => card("Preemptions", "", empty("Nothing was preempted.")),
    };
    let waiting = card("Left waiting", "", each(runs, |run| lists::waiting(&run.summary)));
    joined([
        pair(runs, utilisation, backlog),
        shares,
        waits,
        work,
        unless_blank(
            "Pools and past use",
            "What each queue held in each pool, as a mean over the run, and its decayed share at the end",
            pools,
        ),
        waiting,
        preemptions,
    ])
}

/// Side by side, unless each already has two charts.
fn pair(runs: &[Run], one: Markup, other: Markup) -> Markup {
    match runs.len() {
        1 => html! { div.halves { (one) (other) } },
        _ => joined([one, other]),
    }
}

fn or(part: Markup, if_none: &str) -> Markup {
    if part.0.is_empty() { empty(if_none) } else { part }
}
