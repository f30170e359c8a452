//! The rows of a table of jobs.

use std::time::Duration;

use longshore_engine::{GangSpec, Name, Resources};

use super::cells::{self, Per};
use super::columns::{Column, Columns, Field};
use super::dates::{Dates, Readings};
use super::history::{History, Job};
use super::table::{Row, Table};
use longshore_documents::report::{Parsed, Problem, Report, quoted};
use longshore_documents::scalar::{InvalidValue, parse_name};
use longshore_documents::timeline::Timeline;

/// A job's submit time, start and end.
type Times = [Option<Readings>; 3];

struct Reader {
    columns: Columns,
    dates: Dates,
    /// The id of the last job, whose steps may follow, and whether it had a user.
    last: (String, bool),
}

pub(super) fn read_list(
    table: &mut Table<'_>,
    timeline: &mut Timeline,
    report: &mut Report,
) -> Parsed<History> {
    let mut reader = Reader {
        columns: Columns::of(table, report)?,
        dates: Dates::default(),
        last: Default::default(),
    };
    let (mut jobs, mut times, header) = (Vec::new(), Vec::new(), table.header_line);
    while let Some(row) = table.next_row()?.filter(|_| !report.is_full()) {
        if row.is_total(report) || reader.is_step(&row) {
            continue;
        }
        match report.ok(row.check_width().and_then(|()| reader.job(&row))) {
            Some(Some((job, its_times))) => {
                timeline.count_asks(1, row.line)?;
                jobs.push(job);
                times.push(its_times);
            }
            Some(None) => report.warn_once(
                "never ran",
                Problem::new(row.line, "a job that never ran, or has no end, is skipped"),
            ),
            None => {}
        }
    }
    if jobs.is_empty() && report.error_count() == 0 {
        report.warn(Problem::new(header, "the table has no jobs"));
    }
    if let Some(number) = reader.dates.suspect() {
        let cause = format!(
            "times such as {} may be seconds, or dates that have lost their format",
            quoted(number)
        );
        let fix = "write them as dates, or give their unit, as in --columns submit=TITLE:s, or :days for a spreadsheet's";
        return Err(Problem::new(header, cause).fix(fix));
    }
    let reading = reading_of(&times, header)?;
    for (job, times) in jobs.iter_mut().zip(times) {
        report.ok(set_times(job, times.map(|time| time.and_then(|readings| readings[reading]))));
    }
    Ok(History { file: report.file.clone(), jobs, repeats_ids: reader.columns.is_slurm })
}

/// Whether the day or the month comes first. That is one choice for a whole table.
fn reading_of(times: &[Times], header: u32) -> Parsed<usize> {
    let all = || times.iter().flatten().flatten();
    let since_first = |reading: usize| {
        let first = all().filter_map(|readings| readings[reading]).min();
        all().map(move |readings| Some(readings[reading]? - first?))
    };
    let refuse = |cause| Err(Problem::new(header, cause).fix("write dates as in 2025-01-06"));
    match [0, 1].map(|reading| all().all(|readings| readings[reading].is_some())) {
        [false, false] => refuse("some dates have the day first, and some the month"),
        [true, true] if !since_first(0).eq(since_first(1)) => {
            refuse("the dates may have the day first, or the month")
        }
        [is_day_first, _] => Ok(usize::from(!is_day_first)),
    }
}

fn set_times(job: &mut Job, [submit, start, end]: [Option<Duration>; 3]) -> Parsed<()> {
    job.submitted = submit.unwrap_or_default();
    job.recorded_wait = start.and_then(|start| start.checked_sub(job.submitted));
    if job.run_for.is_none() {
        let span = end.zip(start).and_then(|(end, start)| end.checked_sub(start));
        job.run_for =
            Some(span.ok_or_else(|| Problem::new(job.line, "the job ends before it starts"))?);
    }
    Ok(())
}

impl Reader {
    /// The first of a field's cells that has a value.
    fn cell<'r>(&self, row: &'r Row<'_>, field: Field) -> Option<(&'r str, &Column)> {
        let cells = self.columns.all(field).iter().map(|column| (row.at(column.place), column));
        cells.into_iter().find(|(cell, _)| !cells::is_blank(cell))
    }

    fn read<T>(
        &self,
        row: &Row<'_>,
        field: Field,
        read: impl FnOnce(&str, Option<u64>) -> Result<T, InvalidValue>,
    ) -> Parsed<Option<T>> {
        let read = |(cell, column): (_, &Column)| {
            read(cell, column.unit).map_err(|it| it.at(row.line, &quoted(&column.title)))
        };
        self.cell(row, field).map(read).transpose()
    }

    /// Slurm lists a job's steps after it, as `501.batch` and `501.0`. A spreadsheet makes `501` of that.
    fn is_step(&mut self, row: &Row<'_>) -> bool {
        let Some((id, _)) = self.cell(row, Field::Id) else { return false };
        let (has_user, (last, had_user)) = (self.cell(row, Field::User).is_some(), &self.last);
        let is_step = match id.split_once('.') {
            Some((_, "batch" | "extern" | "interactive")) => true,
            Some((job, _)) => job == last && job.starts_with(|c: char| c.is_ascii_digit()),
            None => id == last && *had_user && !has_user,
        };
        if !is_step {
            self.last = (id.into(), has_user);
        }
        is_step
    }

    /// `None` if the table does not say for how long it ran.
    fn job(&mut self, row: &Row<'_>) -> Parsed<Option<(Job, Times)>> {
        let mut dates = std::mem::take(&mut self.dates);
        let times = [Field::Submit, Field::Start, Field::End]
            .map(|it| self.read(row, it, |cell, unit| dates.read(cell, unit)));
        self.dates = dates;
        let [submit, start, end] = times;
        let times @ [submit, start, end] = [submit?, start?, end?];
        let span = |field| {
            self.read(row, field, |cell, unit| cells::span(cell, unit, self.columns.is_slurm))
        };
        let (run_for, state) =
            (span(Field::Duration)?, self.cell(row, Field::State).map_or("", |(state, _)| state));
        let is_instant = run_for.map_or(start == end, |span| span.is_zero());
        let never_ran =
            ["PENDING", "CANCELLED"].iter().any(|it| state.to_ascii_uppercase().starts_with(it))
                || (start.is_none() && self.columns.has(Field::Start));
        if (is_instant && never_ran) || (run_for.is_none() && start.and(end).is_none()) {
            return Ok(None);
        }
        submit.ok_or_else(|| Problem::new(row.line, "the job has no submit time"))?;
        let name = |field| self.read(row, field, |cell, _| parse_name(cell));
        let (total, nodes) = self.size(row)?;
        let job = Job {
            line: row.line,
            id: name(Field::Id)?,
            user: name(Field::User)?,
            queue: name(Field::Queue)?.map(queue_name),
            submitted: Duration::ZERO,
            run_for,
            recorded_wait: None,
            estimate: span(Field::Limit)?.filter(|limit| !limit.is_zero()),
            total,
            nodes,
        };
        Ok(Some((job, times)))
    }

    /// What the whole job holds, and on how many nodes if the table says.
    fn size(&self, row: &Row<'_>) -> Parsed<(Resources, Option<u32>)> {
        let (mut total, listed) =
            self.read(row, Field::Tres, |cell, _| cells::tres(cell))?.unwrap_or_default();
        let nodes = self
            .read(row, Field::Nodes, |cell, _| cells::count(cell, GangSpec::MEMBERS_MAX))?
            .unwrap_or(listed);
        let each = nodes.max(1) as i64;
        for (resource, field, times) in [
            (Resources::CPU, Field::Cpus, 1),
            (Resources::CPU, Field::CpusPerNode, each),
            (Resources::GPU, Field::Gpus, 1),
            (Resources::GPU, Field::GpusPerNode, each),
        ] {
            if total.get(resource) == 0 {
                let amount = self.read(row, field, |cell, _| cells::thousandths(resource, cell))?;
                total.set(resource, amount.unwrap_or(0).saturating_mul(times));
            }
        }
        let memory = self.read(row, Field::Memory, |cell, unit| {
            cells::memory(cell, unit, self.columns.is_slurm)
        })?;
        if let Some((bytes, per)) = memory.filter(|_| total.get(Resources::MEMORY) == 0) {
            let times = match per {
                Per::Job => 1,
                Per::Node => each,
                Per::Cpu => (total.get(Resources::CPU) / 1000).max(1),
            };
            total.set(Resources::MEMORY, bytes.saturating_mul(times));
        }
        Ok((total, (nodes > 0).then_some(nodes as u32)))
    }
}

/// An account may have any name, and a queue may not.
fn queue_name(name: Name) -> Name {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "_:#/@-.".contains(c);
    name.chars()
        .map(|c| {
            if is_legal(c) {
                c.to_string()
            } else if c.is_ascii() {
                "_".into()
            } else {
                format!("_{:x}", u32::from(c))
            }
        })
        .collect::<String>()
        .into()
}
