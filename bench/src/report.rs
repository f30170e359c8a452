//! Tables for people.

use comfy_table::{CellAlignment, Table, presets};

use crate::compare::{Row, VariantRun};
use crate::drive::Variant;
use crate::measure::Measurement;
use crate::workload::Kind;
use crate::{cliffs, pack, polling, topology};

const FIGURES: [&str; 9] = [
    "placed",
    "a second",
    "p50",
    "p99",
    "refused",
    "memory",
    "nodes used",
    "their load",
    "deviation",
];

const KEY: &str = "Ratios are ours over theirs. On backlog, speed is by the median latency.";

/// One line for each run, after its labels.
pub fn runs<'a, const N: usize>(
    labels: [&str; N],
    runs: impl IntoIterator<Item = ([String; N], &'a Measurement)>,
) -> String {
    let line = |(labels, run): ([String; N], _)| labels.into_iter().chain(figures(run)).collect();
    table(&[&labels[..], &FIGURES].concat(), N, runs.into_iter().map(line))
}

/// Every run of a comparison, then the ratios between them, then the notes.
pub fn comparison(rows: &[Row]) -> String {
    let all_runs = runs(["workload", "scheduler"], rows.iter().flat_map(runs_of));
    let ratios = rows.iter().flat_map(|row| ratios_of(row, rows));
    let ratios = table(&["workload", "Longshore against", "speed", "p99", "memory"], 2, ratios);
    let note = |row: &Row| Some(format!("\n {}: {}.", row.workload, row.note.as_ref()?));
    let notes: String = rows.iter().filter_map(note).collect();
    format!("{all_runs}\n\n{ratios}\n\n {KEY}{notes}")
}

/// One line for each pod list and node policy.
pub fn packing(rows: &[pack::Row]) -> String {
    let header = ["list", "policy", "GPU allocated", "least", "most", "FGD", "asks a second"];
    let line = |row: &pack::Row| {
        let shares = [row.allocated, row.least, row.most, row.published_fgd].map(percent);
        let labels = [row.list.to_owned(), row.policy.clone()];
        labels.into_iter().chain(shares).chain([count(row.rate as usize)]).collect()
    };
    table(&header, 2, rows.iter().map(line))
}

/// A table for each measure, with ratios to its first line.
pub fn topology(topology::Figures { gangs, rates, loads }: &topology::Figures) -> String {
    let gang = |row: &topology::GangRow| {
        vec![
            row.topology.into(),
            time(row.first_seconds),
            time(row.seconds),
            times(row.seconds / gangs[0].seconds),
        ]
    };
    let rate = |(name, rate): &(&str, f64)| {
        vec![(*name).into(), count(*rate as usize), percent(rate / rates[0].1)]
    };
    let load = |row: &topology::LoadRow| {
        let spans = row.spans.map(|span| format!("{span:.2}"));
        let waits = [row.mean_wait_seconds, row.p99_wait_seconds].map(time);
        [row.topology.into()].into_iter().chain(spans).chain(waits).collect()
    };
    [
        table(&["gang", "first", "median", "against none"], 1, gangs.iter().map(gang)),
        table(&["preferences", "asks a second", "against none"], 1, rates.iter().map(rate)),
        table(&["topology", "blocks", "racks", "mean wait", "p99 wait"], 1, loads.iter().map(load)),
    ]
    .join("\n\n")
}

/// One line for each mix, with how its costs grow at twice the size.
pub fn cliffs(rows: &[cliffs::Row]) -> String {
    let header =
        ["seed", "features", "larger run", "time", "events", "waiters tried", "nodes visited", ""];
    let line = |row: &cliffs::Row| {
        let features = Vec::from_iter(row.features.iter().map(ToString::to_string)).join(" ");
        let seconds = row.growth(|cost| cost.seconds);
        let counts: [fn(&cliffs::Cost) -> u64; 3] =
            [|it| it.events, |it| it.waiters_tried, |it| it.nodes_visited];
        let counts = counts.map(|count| times(row.growth(|cost| count(cost).max(1) as f64)));
        let verdict = if seconds > cliffs::GROWTH_MAX { "CLIFF" } else { "" };
        let start = [row.seed.to_string(), features, time(row.costs[1].seconds), times(seconds)];
        start.into_iter().chain(counts).chain([verdict.into()]).collect()
    };
    table(&header, 2, rows.iter().map(line))
}

/// One line for each kind of trial.
pub fn polling(rows: &[polling::Row]) -> String {
    let header = ["churn", "a second", "least", "most", "of bare", "of served", "polls"];
    let line = |row: &polling::Row| {
        let rates = [row.rate, row.least, row.most].map(|rate| count(rate as usize));
        let shares = [row.of_bare, row.of_served].map(percent);
        [row.trial.to_string()]
            .into_iter()
            .chain(rates)
            .chain(shares)
            .chain([count(row.polls)])
            .collect()
    };
    table(&header, 1, rows.iter().map(line))
}

fn runs_of(row: &Row) -> impl Iterator<Item = ([String; 2], &Measurement)> {
    let main = (format!("Longshore, {}", threads(row.threads.get())), &row.longshore);
    let variants =
        row.variants.iter().map(|other| (format!("Longshore, {}", variant(other)), &other.run));
    let peers = row.yunikorn.iter().map(|peer| (peer.to_string(), &peer.run));
    let earlier = row.against.iter().map(|it| (format!("Longshore at {}", it.commit), &it.run));
    let all = [main].into_iter().chain(variants).chain(earlier).chain(peers);
    all.map(|(scheduler, run)| ([row.workload.to_string(), scheduler], run))
}

fn ratios_of(row: &Row, all: &[Row]) -> Vec<Vec<String>> {
    let ours = &row.longshore;
    let line = |against: String, speed: Option<f64>, other: &Measurement, bytes: Option<u64>| {
        let p99 = ours.latency.zip(other.latency).map(|(ours, other)| ours.p99 / other.p99);
        let memory = ours.peak_bytes.zip(bytes).map(|(ours, other)| ours as f64 / other as f64);
        let ratios = [speed, p99, memory].map(|ratio| or_dash(ratio.map(times)));
        [row.workload.to_string(), against].into_iter().chain(ratios).collect()
    };
    // The tuned settings buy speed with memory, so the peer has the better of each.
    let least_bytes = row.yunikorn.iter().filter_map(|peer| peer.run.peak_bytes).min();
    let peer = row.yunikorn.first();
    let peer = peer.map(|best| line("YuniKorn".into(), row.speedup, &best.run, least_bytes));
    let variants = row
        .variants
        .iter()
        .map(|other| line(variant(other), other.relative_speed.map(f64::recip), &other.run, None));
    let easier = all.iter().find(|other| Some(other.workload) == easier_kin(row.workload));
    let easier = easier.map(|Row { workload, longshore: other, .. }| {
        line(format!("itself on {workload}"), Some(ours.rate / other.rate), other, other.peak_bytes)
    });
    let earlier = row
        .against
        .iter()
        .map(|it| line(it.commit.clone(), it.speedup, &it.run, it.run.peak_bytes));
    peer.into_iter().chain(earlier).chain(variants).chain(easier).collect()
}

/// The workload that shows what this one's difficulty costs.
fn easier_kin(kind: Kind) -> Option<Kind> {
    match kind {
        Kind::Large | Kind::Churn => Some(Kind::Mixed),
        Kind::LargePacked => Some(Kind::Packed),
        Kind::Unique => Some(Kind::Large),
        _ => None,
    }
}

fn variant(run: &VariantRun) -> String {
    match run.variant {
        Variant::Shipped => threads(run.threads.get()),
        changed => changed.to_string(),
    }
}

fn threads(count: usize) -> String {
    format!("{count} thread{}", if count == 1 { "" } else { "s" })
}

fn figures(run: &Measurement) -> [String; FIGURES.len()] {
    let placed = count(run.placed);
    [
        if run.placed == run.asks { placed } else { format!("{placed} of {}", count(run.asks)) },
        count(run.rate.round() as usize),
        or_dash(run.latency.map(|latency| time(latency.p50))),
        or_dash(run.latency.map(|latency| time(latency.p99))),
        or_dash(run.conflict_rate.map(percent)),
        or_dash(run.peak_bytes.map(|bytes| format!("{} MiB", bytes >> 20))),
        count(run.quality.nodes_used),
        percent(run.quality.used_node_load),
        percent(run.quality.load_deviation),
    ]
}

/// The first `labels` columns are text, and the rest figures.
fn table(header: &[&str], labels: usize, lines: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(lines);
    for column in table.column_iter_mut().skip(labels) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt()
}

fn count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

fn time(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

fn times(ratio: f64) -> String {
    match ratio {
        ..0.1 => format!("{ratio:.4}x"),
        ..100.0 => format!("{ratio:.2}x"),
        _ => format!("{}x", count(ratio.round() as usize)),
    }
}

fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

fn or_dash(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "-".into())
}
