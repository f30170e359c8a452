//! Round numbers at which to label a chart.

use longshore_engine::Resources;

use crate::units::{byte_unit, decimals, metric_unit};

/// What a chart's values are.
#[derive(Clone, Copy)]
pub enum Unit<'a> {
    Fraction,
    Count,
    /// The stored units of this resource.
    Amount(&'a str),
}

/// Labelled values from zero to the first that is at least `peak`.
pub fn values(unit: Unit<'_>, peak: f64) -> Vec<(f64, String)> {
    let (size, suffix) = match unit {
        Unit::Fraction => (0.01, "%"),
        Unit::Count => metric(peak, 1.0),
        Unit::Amount(resource) if Resources::is_bytes(resource) => byte_unit(peak),
        Unit::Amount(resource) => metric(peak, Resources::scale(resource) as f64),
    };
    // A mean can pass the level that it is of by a rounding error.
    let peak = if peak > 0.0 { peak / size * (1.0 - 1e-9) } else { 1.0 };
    let is_whole = matches!(unit, Unit::Count) && suffix.is_empty();
    let step = round_up(peak / 5.0).max(if is_whole { 1.0 } else { 0.001 });
    let label = |value: f64| match value {
        0.0 => "0".into(),
        _ => decimals(value, 3) + suffix,
    };
    let ticks = (0..=(peak / step).ceil() as u32).map(|place| f64::from(place) * step);
    ticks.map(|value| (value * size, label(value))).collect()
}

/// Labelled instants from zero to at most `seconds`.
pub fn times(seconds: f64) -> Vec<(f64, String)> {
    const MINUTE: f64 = 60.0;
    const HOUR: f64 = 60.0 * MINUTE;
    const DAY: f64 = 24.0 * HOUR;
    let least = seconds / 6.0;
    let of_sixty = [1.0, 2.0, 5.0, 10.0, 15.0, 30.0];
    let mut on_a_clock = (of_sixty.into_iter().chain(of_sixty.map(|count| count * MINUTE)))
        .chain([1.0, 2.0, 3.0, 6.0, 12.0, 24.0].map(|count| count * HOUR));
    let step = match least < 0.5 {
        true => round_up(least),
        false => on_a_clock.find(|step| *step >= least).unwrap_or(round_up(least / DAY) * DAY),
    };
    let label = |time: f64| {
        let (mut left, mut text) = (time, String::new());
        for (size, suffix) in [(DAY, "d"), (HOUR, "h"), (MINUTE, "m")] {
            if left >= size {
                text += &format!("{}{suffix}", (left / size).floor());
                left %= size;
            }
        }
        if left > 0.0 || text.is_empty() { text + &decimals(left, 10) + "s" } else { text }
    };
    let ticks = (0..=(seconds / step) as u32).map(|place| f64::from(place) * step);
    ticks.map(|time| (time, label(time))).collect()
}

fn metric(peak: f64, one: f64) -> (f64, &'static str) {
    let (size, suffix) = metric_unit(peak / 2.0 / one);
    (size * one, suffix)
}

/// The next of 1, 2, 5, 10, 20 and so on.
fn round_up(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
    steps.find(|step| *step >= least).unwrap_or(10.0 * power)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(ticks: Vec<(f64, String)>) -> String {
        Vec::from_iter(ticks.into_iter().map(|(_, label)| label)).join(" ")
    }

    #[test]
    fn values_are_round_in_the_unit_that_is_shown() {
        assert_eq!(labels(values(Unit::Fraction, 1.0 + 1e-15)), "0 20% 40% 60% 80% 100%");
        assert_eq!(labels(values(Unit::Count, 0.3)), "0 1");
        assert_eq!(labels(values(Unit::Count, 0.0)), "0 1");
        assert_eq!(labels(values(Unit::Amount("cpu"), 128e6)), "0 50k 100k 150k");
        assert_eq!(labels(values(Unit::Amount("cpu"), 500.0)), "0 0.1 0.2 0.3 0.4 0.5");
        assert_eq!(labels(values(Unit::Amount("memory"), 3e12)), "0 1Ti 2Ti 3Ti");
    }

    #[test]
    fn times_are_round_on_a_clock() {
        assert_eq!(labels(times(0.25)), "0s 0.05s 0.1s 0.15s 0.2s 0.25s");
        assert_eq!(labels(times(160.0)), "0s 30s 1m 1m30s 2m 2m30s");
        assert_eq!(labels(times(7000.0)), "0s 30m 1h 1h30m");
        assert_eq!(labels(times(29e6)), "0s 100d 200d 300d");
    }
}
