//! Instants in a table of jobs: numbers, or dates in the spellings that spreadsheets use.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::cells::scaled;
use longshore_documents::scalar::InvalidValue;

/// An instant if dates have the day first, and if they have the month first.
pub(super) type Readings = [Option<Duration>; 2];

/// Each with its spelling under the second reading.
const DATES: [[&str; 2]; 12] = [
    ["%Y-%m-%d"; 2],
    ["%Y/%m/%d"; 2],
    ["%d.%m.%Y"; 2],
    ["%d.%m.%y"; 2],
    ["%d/%m/%Y", "%m/%d/%Y"],
    ["%d/%m/%y", "%m/%d/%y"],
    ["%d-%m-%Y", "%m-%d-%Y"],
    ["%d %b %Y"; 2],
    ["%d-%b-%Y"; 2],
    ["%d-%b-%y"; 2],
    ["%b %d %Y"; 2],
    ["%a %b %d %Y"; 2],
];
const CLOCKS: [&str; 8] = [
    "T%H:%M:%S%.f",
    " %H:%M:%S%.f",
    "T%H:%M",
    " %H:%M",
    " %I:%M:%S %p",
    " %I:%M %p",
    " %H.%M.%S",
    "",
];
const ZONES: [&str; 5] = ["", "%:z", "%z", " %:z", " %z"];
/// As Unix times these are milliseconds from 1973 on, and as seconds thousands of years.
const MILLISECONDS_FROM: f64 = 1e11;

/// Reads a table's instants, which mostly have one spelling.
#[derive(Default)]
pub(super) struct Dates {
    last: Option<[String; 2]>,
    /// A bare number that may be a date, and whether all have been like it.
    suspect: Option<(String, bool)>,
}

impl Dates {
    /// `unit` is the milliseconds that a bare number counts.
    pub fn read(&mut self, cell: &str, unit: Option<u64>) -> Result<Readings, InvalidValue> {
        if let Ok(number) = cell.parse::<f64>()
            && let Some(nanos) =
                scaled(cell, unit.unwrap_or(if number < MILLISECONDS_FROM { 1000 } else { 1 }), 6)
        {
            let all_alike = &mut self.suspect.get_or_insert_with(|| (cell.into(), true)).1;
            *all_alike &= unit.is_none() && may_be_a_date(cell, number);
            return Ok([Some(Duration::from_nanos(nanos?)); 2]);
        }
        let text = cell.trim_end_matches(" UTC").trim_end_matches('Z').replace(", ", " ");
        let read = |[day_first, month_first]: &[String; 2]| {
            let first = instant(day_first, &text);
            Some([
                first,
                if day_first == month_first { first } else { instant(month_first, &text) },
            ])
            .filter(|it| *it != [None; 2])
        };
        if let Some(readings) = self.last.as_ref().and_then(read) {
            return Ok(readings);
        }
        let ends = ZONES.iter().flat_map(|zone| CLOCKS.map(|clock| [clock, zone].concat()));
        let mut spellings =
            ends.flat_map(|end| DATES.map(|dates| dates.map(|date| [date, &end].concat())));
        let (readings, spelling) =
            spellings.find_map(|it| Some((read(&it)?, it))).ok_or_else(|| {
                InvalidValue::new(cell, "is not a time")
                    .fix("write it as in 2025-01-06T08:00:00, or in seconds")
            })?;
        self.last = Some(spelling);
        Ok(readings)
    }

    /// The first bare number, if every one may be a date that has lost its format.
    pub fn suspect(&self) -> Option<&str> {
        self.suspect.as_ref().filter(|(_, all_alike)| *all_alike).map(|(first, _)| first.as_str())
    }
}

/// A spreadsheet's days since 1900, for the years from 1995 to 2050, or a date without separators.
fn may_be_a_date(cell: &str, number: f64) -> bool {
    (34_700.0..55_000.0).contains(&number)
        || (cell.len() == 8
            && (19_900_101.0..20_510_101.0).contains(&number)
            && instant("%Y%m%d", cell).is_some())
}

/// A time without a zone is taken as UTC, since only differences count.
fn instant(spelling: &str, text: &str) -> Option<Duration> {
    let parsed = BrokenDownTime::parse(spelling, text).ok()?;
    let civil = parsed.to_date().ok()?.to_datetime(parsed.to_time().unwrap_or_default());
    let at = parsed.offset().unwrap_or(Offset::UTC).to_timestamp(civil).ok()?;
    at.duration_since(Timestamp::UNIX_EPOCH).try_into().ok()
}
