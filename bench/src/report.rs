//! Tables for people.

use comfy_table::{CellAlignment, Table, presets};

use crate::measure::Measurement;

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

/// One line for each run, after its labels.
pub fn runs<'a, const N: usize>(
    labels: [&str; N],
    runs: impl IntoIterator<Item = ([String; N], &'a Measurement)>,
) -> String {
    let line = |(labels, run): ([String; N], _)| labels.into_iter().chain(figures(run)).collect();
    table(&[&labels[..], &FIGURES].concat(), N, runs.into_iter().map(line))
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

fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

fn or_dash(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "-".into())
}
