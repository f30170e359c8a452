//! Numbers rounded for reading. `--json` has the exact ones.

use indicatif::HumanCount;
use longshore_engine::Resources;

/// `12,345`.
pub fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

/// `1 node`, `2 nodes`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// To a tenth, but never `0%` for something or `100%` for less than all.
pub fn percent(fraction: f64) -> String {
    match fraction * 100.0 {
        percent if percent > 0.0 && percent < 0.1 => "<0.1%".into(),
        percent if percent > 99.9 && percent < 100.0 => "99.9%".into(),
        percent => format!("{}%", decimals(percent, 1)),
    }
}

/// The two largest units, as in `1h05m`. Under a minute, seconds to a hundredth.
pub fn span(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole {
        0..60 => format!("{}s", decimals(seconds, 2)),
        60..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        3600..86_400 => format!("{}h{:02}m", whole / 3600, whole / 60 % 60),
        _ => format!("{}d{:02}h", whole / 86_400, whole / 3600 % 24),
    }
}

/// A large amount of a resource, in stored units.
pub fn amount(resource: &str, stored: i64) -> String {
    let unit = Some(byte_unit(stored as f64))
        .filter(|(size, _)| Resources::is_bytes(resource) && *size > 1.0);
    match (unit, Resources::scale(resource)) {
        (Some((size, suffix)), _) => decimals(stored as f64 / size, 1) + suffix,
        (None, scale) if stored % scale == 0 => count((stored / scale).unsigned_abs()),
        (None, _) => Resources::display_amount(resource, stored).to_string(),
    }
}

/// The largest unit that so many bytes reach: its size and its suffix.
pub(crate) fn byte_unit(bytes: f64) -> (f64, &'static str) {
    largest_unit(bytes, 1024.0, &["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"])
}

/// The same for a count.
pub(crate) fn metric_unit(count: f64) -> (f64, &'static str) {
    largest_unit(count, 1000.0, &["", "k", "M", "G", "T", "P"])
}

fn largest_unit(value: f64, base: f64, suffixes: &[&'static str]) -> (f64, &'static str) {
    let units = (0..).map(|power| base.powi(power)).zip(suffixes.iter().copied());
    units.take_while(|(size, _)| *size <= value).last().unwrap_or((1.0, ""))
}

/// With no trailing zeros. `most` is at least 1.
pub fn decimals(number: f64, most: usize) -> String {
    format!("{number:.most$}").trim_end_matches('0').trim_end_matches('.').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_show_their_two_largest_units() {
        let spans = [0.0, 0.25, 10.0, 59.7, 3599.0, 3900.0, 90_000.0].map(span);
        assert_eq!(spans, ["0s", "0.25s", "10s", "1m00s", "59m59s", "1h05m", "1d01h"]);
    }

    #[test]
    fn rounding_never_claims_none_or_all() {
        let percents = [0.0, 0.0001, 0.5, 0.9999, 1.0, 1.25].map(percent);
        assert_eq!(percents, ["0%", "<0.1%", "50%", "99.9%", "100%", "125%"]);
    }

    #[test]
    fn only_bytes_get_a_suffix() {
        assert_eq!(amount("memory", 1536 << 30), "1.5Ti");
        assert_eq!(amount("pods", 2048), "2,048");
        assert_eq!(amount("cpu", 2500), "2.5");
    }
}
