//! Spans of time, in Go's form.

use std::time::Duration;

use super::{Decimal, InvalidValue};
use crate::limits::YEARS_MAX;

const SECOND: u64 = 1_000_000_000;
const DAY: u64 = 86_400 * SECOND;

/// A span such as `90s`, `1h30m`, `1.5h`, `500ms` or `2d`. A bare number is seconds.
///
/// ```
/// # use longshore_documents::scalar::parse_duration;
/// assert_eq!(parse_duration("1m30s"), parse_duration("90"));
/// ```
pub fn parse_duration(text: &str) -> Result<Duration, InvalidValue> {
    let malformed = || {
        InvalidValue::new(text, "is not a duration")
            .fix("write it as in 90s, 1h30m or 1.5h; the units are ns, us, ms, s, m, h and d")
    };
    let (mut rest, mut nanos, mut first) = (text.trim(), 0_u128, true);
    while first || !rest.is_empty() {
        let (number, after) = Decimal::leading(rest).ok_or_else(malformed)?;
        let (unit, after) =
            after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            "d" => DAY,
            "" if first && after.is_empty() => SECOND,
            _ => return Err(malformed()),
        };
        if number.is_negative() {
            return Err(InvalidValue::new(text, "is negative"));
        }
        nanos = nanos.saturating_add(number.times(unit, 0).map_or(u128::MAX, |(nanos, _)| nanos));
        (rest, first) = (after, false);
    }
    match u64::try_from(nanos) {
        Ok(nanos) if nanos <= YEARS_MAX * 365 * DAY => Ok(Duration::from_nanos(nanos)),
        _ => Err(InvalidValue::new(text, format!("is more than {YEARS_MAX} years"))),
    }
}
