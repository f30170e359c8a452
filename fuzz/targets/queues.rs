//! Queue configurations in every wrapper, `capacity-scheduler.xml`, quantities and durations.
#![no_main]

use longshore_engine::Resources;
use longshore_formats::{Dialect, Source, parse_duration, parse_quantity, read_queues};
use longshore_fuzz::{assert_clear, assert_printable, assert_runs};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(text) = str::from_utf8(input)
        && !text.trim().contains('\n')
    {
        for resource in [Resources::CPU, Resources::MEMORY, Resources::PODS] {
            quantity(resource, text);
        }
        duration(text);
    }
    queue_file(input);
});

fn queue_file(input: &[u8]) {
    let [ours, theirs] = [Dialect::Longshore, Dialect::YuniKorn]
        .map(|dialect| read_queues(Source::from_bytes("input", input.into()), dialect));
    for file in [&ours, &theirs] {
        assert_clear(&file.diagnostics);
        assert_eq!(file.partitions.is_empty(), file.has_errors(), "{:?}", file.diagnostics);
    }
    ours.partitions.iter().for_each(|(_, config)| assert_runs(config));
    if !theirs.has_errors() {
        assert_eq!(theirs.partitions, ours.partitions, "the stricter dialect only refuses more");
    }
}

fn quantity(resource: &str, text: &str) {
    match parse_quantity(resource, text) {
        Ok(amount) => {
            let shown = Resources::display_amount(resource, amount).to_string();
            assert_eq!(parse_quantity(resource, &shown), Ok(amount));
            assert_near(
                amount as f64,
                estimate(text.trim()).map(|n| n * Resources::scale(resource) as f64),
            );
        }
        Err(error) => assert_printable(&error),
    }
}

fn duration(text: &str) {
    match parse_duration(text) {
        Ok(span) => {
            assert_eq!(parse_duration(&format!("{}ns", span.as_nanos())), Ok(span));
            assert_near(span.as_nanos() as f64, text.trim().parse().ok().map(|s: f64| s * 1e9));
        }
        Err(error) => assert_printable(&error),
    }
}

/// A second opinion on a quantity, from floating point.
fn estimate(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let power = |letters: &str, letter| letters.find(letter).map(|at| at as i32);
    let factor = match text[number.len()..].chars().collect::<Vec<_>>()[..] {
        [] => 1.0,
        [letter] => 1000_f64.powi(power("num kMGTPE", letter)? - 3),
        [letter, 'i'] => 1024_f64.powi(power(" KMGTPE", letter)?),
        _ => return None,
    };
    Some(number.trim_end().parse::<f64>().ok()? * factor)
}

/// Exact values round up to whole units, and floating point has about 15 digits.
fn assert_near(exact: f64, estimate: Option<f64>) {
    if let Some(estimate) = estimate {
        assert!((exact - estimate).abs() <= 1.0 + exact * 1e-12, "{exact} is not {estimate}");
    }
}
