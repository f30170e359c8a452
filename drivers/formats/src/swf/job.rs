//! One row of a log.

use std::time::Duration;

use longshore_engine::{GangSpec, Name};

use longshore_documents::report::{Parsed, Problem, Report};
use longshore_documents::scalar::{InvalidValue, parse_count, parse_duration, parse_name};
use longshore_documents::source::{SWF_FIELDS, swf_fields};

pub(super) struct Job {
    pub line: u32,
    pub number: u64,
    pub submitted: Duration,
    pub run_for: Duration,
    pub estimate: Option<Duration>,
    pub recorded_wait: Option<Duration>,
    pub processors: u32,
    pub user: Option<Name>,
    pub group: Option<Name>,
    pub queue: Option<Name>,
    /// The row is one part of a job that was checkpointed or swapped out.
    pub is_partial: bool,
}

struct Row<'a> {
    line: u32,
    fields: Vec<&'a str>,
}

impl Job {
    /// `None`, with a warning, if the log does not know enough about the job to replay it.
    pub fn read(text: &str, line: u32, report: &mut Report) -> Parsed<Option<Self>> {
        let text = text.split_once(" ;").map_or(text, |(data, _comment)| data);
        let row = Row { line, fields: swf_fields(text).take(32).collect() };
        if row.fields.len() < SWF_FIELDS {
            let cause =
                format!("the row has {} fields, and SWF has {SWF_FIELDS}", row.fields.len());
            return Err(
                Problem::new(line, cause).fix("write -1 for what is unknown; `;` starts a comment")
            );
        }
        let count = |number, what| {
            let count = row.field(number, what, |text| parse_count(text, GangSpec::MEMBERS_MAX))?;
            Ok(count.filter(|&count| count > 0))
        };
        let processors = match count(8, "processors asked")? {
            Some(asked) => Some(asked),
            None => count(5, "processors given")?,
        };
        let submitted = row.field(2, "submit time", parse_duration)?;
        let (Some(processors), Some(submitted)) = (processors, submitted) else {
            let cause = "a job without a processor count or a submit time is skipped";
            report.warn_once(cause, Problem::new(line, cause));
            return Ok(None);
        };
        // Converters subtract a start from an end that was never recorded.
        let is_negative = row.fields[3].parse().is_ok_and(|seconds: f64| seconds < 0.0);
        let run_for = if is_negative { None } else { row.field(4, "run time", parse_duration)? };
        let run_for = run_for.unwrap_or_else(|| {
            let cause = "a job whose run time is unknown or negative ends as soon as it starts";
            report.warn_once(cause, Problem::new(line, cause));
            Duration::ZERO
        });
        let number = row.field(1, "job number", |text| parse_count(text, u64::MAX))?;
        // Logs with hosts in field 19 have the queue's name in field 20.
        let has_hosts = row.fields.get(SWF_FIELDS).is_some_and(|hosts| hosts.starts_with('{'));
        Ok(Some(Self {
            line,
            number: number.ok_or_else(|| Problem::new(line, "the job has no number"))?,
            submitted,
            run_for,
            estimate: row.field(9, "time asked", parse_duration)?.filter(|asked| !asked.is_zero()),
            recorded_wait: parse_duration(row.fields[2]).ok(),
            processors: processors as u32,
            user: row.name(12, "user")?,
            group: row.name(13, "group")?,
            queue: row.name(if has_hosts && row.fields.len() >= 20 { 20 } else { 15 }, "queue")?,
            is_partial: matches!(row.fields[10], "2" | "3" | "4"),
        }))
    }
}

impl Row<'_> {
    /// Fields are numbered from 1, and -1 is unknown.
    fn field<T>(
        &self,
        number: usize,
        what: &str,
        parse: impl FnOnce(&str) -> Result<T, InvalidValue>,
    ) -> Parsed<Option<T>> {
        let text = self.fields[number - 1];
        if text.starts_with('-') && text.parse() == Ok(-1.0) {
            return Ok(None);
        }
        parse(text)
            .map(Some)
            .map_err(|invalid| invalid.at(self.line, &format!("field {number} ({what})")))
    }

    /// A number gets a prefix, since a queue configuration allows no name that starts with a digit.
    fn name(&self, number: usize, what: &str) -> Parsed<Option<Name>> {
        self.field(number, what, |text| match parse_count(text, u64::MAX) {
            Ok(id) => Ok(format_args!("{what}-{id}").into()),
            Err(_) => parse_name(text),
        })
    }
}
