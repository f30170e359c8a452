//! The spans and sizes in a table of jobs. A number is read whole, or refused.

use std::time::Duration;

use longshore_engine::{NodeSpec, Resources};

use super::columns::{Field, column_key};
use longshore_documents::scalar::{
    Decimal, InvalidValue, parse_count, parse_duration, parse_quantity,
};

type Read<T> = Result<T, InvalidValue>;

/// What tools write where they have no value.
const BLANKS: [&str; 11] = [
    "",
    "-",
    "none",
    "unknown",
    "null",
    "nan",
    "nat",
    "n/a",
    "unlimited",
    "partition_limit",
    "invalid",
];

pub(super) fn is_blank(cell: &str) -> bool {
    BLANKS.iter().any(|blank| blank.eq_ignore_ascii_case(cell))
}

/// `32.000` is 32 in English and 32,000 in German.
pub(super) fn refuse_grouping(cell: &str) -> Read<()> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    match cell.split_once(['.', ',']) {
        Some((head, tail))
            if head.len() <= 3
                && tail.len() == 3
                && head != "0"
                && is_digits(head)
                && is_digits(tail) =>
        {
            Err(InvalidValue::new(cell, "may be in thousands or a fraction")
                .fix("write numbers without separators"))
        }
        _ => Ok(()),
    }
}

/// A bare number times its unit. `None` if the cell has more than a number.
pub(super) fn scaled(cell: &str, unit: u64, power: i32) -> Option<Read<u64>> {
    let (number, _) = Decimal::leading(cell).filter(|(_, rest)| rest.is_empty())?;
    let amount = number.times(unit, power).and_then(|(amount, _)| u64::try_from(amount).ok());
    Some(refuse_grouping(cell).and_then(|()| match amount {
        _ if number.is_negative() => Err(InvalidValue::new(cell, "is negative")),
        amount => amount.ok_or_else(|| InvalidValue::new(cell, "is too large")),
    }))
}

/// `unit` is the milliseconds that a bare number counts.
pub(super) fn span(cell: &str, unit: Option<u64>, is_slurm: bool) -> Read<Duration> {
    if let Some(nanos) = scaled(cell, unit.unwrap_or(1000), 6) {
        return parse_duration(&format!("{}ns", nanos?))
            .map_err(|_| InvalidValue::new(cell, "is too long"));
    }
    let split = [" days, ", " day, ", " days ", " day ", "-"]
        .into_iter()
        .find_map(|it| cell.split_once(it));
    let (days, clock) = split
        .filter(|(days, _)| !days.is_empty())
        .map_or((None, cell), |(days, clock)| (Some(days), clock));
    let in_units = match (days, &Vec::from_iter(clock.split(':'))[..]) {
        (None, [_]) => {
            return parse_duration(&cell.replace(' ', "")).and_then(|span| {
                let has_gap =
                    cell.split(' ').any(|part| part.ends_with(|c: char| c.is_ascii_digit()));
                if has_gap { parse_duration(cell) } else { Ok(span) }
            });
        }
        (_, [hours, minutes, seconds]) => {
            format!("{}d{hours}h{minutes}m{seconds}s", days.unwrap_or("0"))
        }
        (Some(days), [hours]) => format!("{days}d{hours}h"),
        (Some(days), [hours, minutes]) => format!("{days}d{hours}h{minutes}m"),
        (None, [minutes, seconds]) if is_slurm => format!("{minutes}m{seconds}s"),
        (None, [_, _]) => {
            return Err(InvalidValue::new(
                cell,
                "may be hours and minutes, or minutes and seconds",
            )
            .fix("write it as in 01:30:00"));
        }
        _ => String::new(),
    };
    parse_duration(&in_units).map_err(|_| {
        InvalidValue::new(cell, "is not a duration").fix("write it as in 5400, 1h30m or 1-01:30:00")
    })
}

/// Slurm shortens large counts with its binary suffixes.
pub(super) fn count(cell: &str, most: u64) -> Read<u64> {
    refuse_grouping(cell)?;
    let short = cell.strip_suffix('K').and_then(|number| scaled(number, 1024, 0)?.ok());
    short.filter(|count| *count <= most).map_or_else(|| parse_count(cell, most), Ok)
}

/// Processors or GPUs, in thousandths.
pub(super) fn thousandths(resource: &str, cell: &str) -> Read<i64> {
    refuse_grouping(cell)?;
    match cell.ends_with('K') {
        true => Ok(1000 * count(cell, u32::MAX.into())? as i64),
        false => parse_quantity(resource, cell),
    }
}

/// What an amount of memory is for.
#[derive(Clone, Copy)]
pub(super) enum Per {
    Job,
    Node,
    Cpu,
}

pub(super) fn memory(cell: &str, unit: Option<u64>, is_slurm: bool) -> Read<(i64, Per)> {
    let (amount, per) = match cell.as_bytes().last().filter(|_| is_slurm) {
        Some(b'n') => (&cell[..cell.len() - 1], Per::Node),
        Some(b'c') => (&cell[..cell.len() - 1], Per::Cpu),
        Some(b'?') => (&cell[..cell.len() - 1], Per::Job),
        _ => (cell, Per::Job),
    };
    let (number, suffix) = amount.split_at(amount.trim_end_matches(char::is_alphabetic).len());
    let unit = match column_key(suffix) {
        // Slurm's suffixes are powers of 1024, and its default is M.
        suffix if is_slurm && suffix.len() == 1 => Field::Memory.unit(&(suffix + "i")),
        suffix if suffix.is_empty() => unit.or((is_slurm || number == "0").then_some(1 << 20)),
        suffix => Field::Memory.unit(&suffix),
    };
    let unitless = || {
        InvalidValue::new(cell, "has no known unit")
            .fix("give one, as in 4Gi, or with --columns memory=TITLE:GiB")
    };
    let bytes = scaled(number.trim_end(), unit.ok_or_else(unitless)?, 0);
    let bytes = bytes.ok_or_else(|| InvalidValue::new(cell, "is not an amount of memory"))??;
    let bytes = i64::try_from(bytes).ok().filter(|bytes| *bytes <= Resources::AMOUNT_MAX);
    Ok((bytes.ok_or_else(|| InvalidValue::new(cell, "is too large"))?, per))
}

/// Slurm's list, as in `cpu=8,mem=32G,node=2,gres/gpu=4`, or the older `gpu:a100:4`. Returns the
/// sizes and the nodes.
pub(super) fn tres(cell: &str) -> Read<(Resources, u64)> {
    let (mut sizes, mut nodes, mut by_model) = (Resources::new(), 0, 0);
    for item in cell.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        let pair = item.split_once('=').or_else(|| item.rsplit_once(':'));
        let (name, amount) = pair.ok_or_else(|| InvalidValue::new(item, "has no amount"))?;
        let gpus =
            || count(amount, NodeSpec::GPUS_MAX as u64 * 1024).map(|gpus| 1000 * gpus as i64);
        match name.trim_start_matches("gres/").trim_start_matches("gres:") {
            "cpu" => sizes.set(Resources::CPU, thousandths(Resources::CPU, amount)?),
            "mem" => sizes.set(Resources::MEMORY, memory(amount, None, true)?.0),
            "node" => nodes = count(amount, u32::MAX.into())?,
            "gpu" => sizes.set(Resources::GPU, gpus()?),
            // Each model's count is part of the total, where that is listed too.
            model if model.starts_with("gpu:") => by_model += gpus()?,
            _ => {}
        }
    }
    sizes.set(Resources::GPU, sizes.get(Resources::GPU).max(by_model));
    Ok((sizes, nodes))
}
