//! Delimited rows under a header, as spreadsheets save them.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Read};
use std::time::Duration;

use csv::{Reader, ReaderBuilder, StringRecord, Trim};

use super::columns::{Mapping, column_key};
use longshore_documents::report::{Parsed, Problem, Report, quoted};
use longshore_documents::scalar::{InvalidValue, parse_count, parse_duration, suggestion};
use longshore_documents::source::{Text, is_swf_job};

/// Titles and blank rows that may come before the header.
const TITLE_LINES_MAX: usize = 50;

pub(super) struct Table<'a> {
    pub mapping: &'a Mapping,
    reader: Reader<Lines<'a>>,
    /// Those above the first header, which the reader never sees.
    title_lines: u32,
    /// Each column's key, and its title as written.
    pub columns: Vec<(String, String)>,
    pub header_line: u32,
    record: StringRecord,
    next_header: Option<StringRecord>,
}

pub(super) struct Row<'a> {
    pub line: u32,
    columns: &'a [(String, String)],
    cells: &'a StringRecord,
}

impl<'a> Table<'a> {
    /// Skips titles and blank rows up to the first header.
    pub fn find(text: &'a mut Text, mapping: &'a Mapping) -> Parsed<Self> {
        let (header_line, header, delimiter) = (1..)
            .zip(std::iter::from_fn(|| text.line()))
            .find_map(|(number, line)| delimiter(&line, mapping).map(|found| (number, line, found)))
            .ok_or_else(|| Problem::new(0, "no row has the titles that --columns names"))?;
        let mut builder = ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
        let reader =
            builder.from_reader(Lines { text, ready: (header + "\n").into_bytes().into() });
        let (columns, record, next_header) = Default::default();
        let title_lines = header_line - 1;
        let mut table =
            Self { mapping, reader, title_lines, columns, header_line, record, next_header };
        table.advance()?;
        table.next_header = Some(table.record.clone());
        Ok(table)
    }

    pub fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|(key, _)| is_column(key, column))
    }

    /// A problem with the header.
    pub fn problem(&self, cause: impl fmt::Display) -> Problem {
        Problem::new(self.header_line, cause)
    }

    /// Warns of columns that are not known, and refuses a known one that is there twice.
    pub fn check_columns(&self, known: &[&str], report: &mut Report) -> Parsed<()> {
        for (key, title) in self.columns.iter().filter(|(key, _)| !key.is_empty()) {
            if !known.iter().any(|column| is_column(key, column)) {
                let cause = format!("the column {} is ignored", quoted(title));
                report.warn(self.problem(cause).fix(suggestion(title, known)));
            }
        }
        let count = |column| self.columns.iter().filter(|(key, _)| is_column(key, column)).count();
        match known.iter().find(|column| count(column) > 1) {
            Some(column) => Err(self.problem(format!("two columns are named `{column}`"))),
            None => Ok(()),
        }
    }

    /// Takes the columns from the next header, if there is one. Joined files have several.
    pub fn next_list(&mut self) -> bool {
        let Some(header) = self.next_header.take() else { return false };
        self.header_line = self.line();
        self.columns = header.iter().map(|title| (column_key(title), title.into())).collect();
        true
    }

    /// Skips blank rows, and stops at a header.
    pub fn next_row(&mut self) -> Parsed<Option<Row<'_>>> {
        while self.advance()? {
            // Every job has a time or a size in figures, which spares its row the test.
            let has_figures =
                self.record.iter().any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()));
            if !has_figures && self.mapping.is_header(self.record.iter()) {
                self.next_header = Some(self.record.clone());
                break;
            }
            if !self.record.iter().all(str::is_empty) {
                let (line, columns, cells) = (self.line(), &self.columns, &self.record);
                return Ok(Some(Row { line, columns, cells }));
            }
        }
        Ok(None)
    }

    fn advance(&mut self) -> Parsed<bool> {
        self.reader.read_record(&mut self.record).map_err(|error| Problem::new(self.line(), error))
    }

    /// Where the last record ended. Its recorded start lies before any blank lines above it.
    fn line(&self) -> u32 {
        let lines_read = self.reader.position().line().saturating_sub(1) as u32;
        self.title_lines.saturating_add(lines_read)
    }
}

impl Row<'_> {
    pub fn check_width(&self) -> Parsed<()> {
        let (cells, columns) = (self.cells.len(), self.columns.len());
        let titled =
            self.columns.iter().rposition(|(key, _)| !key.is_empty()).map_or(0, |at| at + 1);
        if cells < titled || self.cells.iter().skip(columns).any(|cell| !cell.is_empty()) {
            let cause = format!("the header has {columns} cells and this row has {cells}");
            return Err(Problem::new(self.line, cause));
        }
        Ok(())
    }

    /// Says so, if it sums up the others.
    pub fn is_total(&self, report: &mut Report) -> bool {
        let first = self.cells.iter().find(|cell| !cell.is_empty()).unwrap_or_default();
        let is_total = first.starts_with(['t', 'T', 's', 'S', 'g', 'G'])
            && ["total", "totals", "subtotal", "grandtotal", "sum"]
                .contains(&column_key(first).as_str());
        if is_total {
            report.warn(Problem::new(self.line, "a row of totals is skipped"));
        }
        is_total
    }

    pub fn at(&self, place: usize) -> &str {
        self.cells.get(place).unwrap_or("")
    }

    pub fn cell(&self, column: &str) -> &str {
        let place = self.columns.iter().position(|(key, _)| is_column(key, column));
        place.and_then(|place| self.cells.get(place)).unwrap_or("")
    }

    pub fn is_empty(&self, column: &str) -> bool {
        self.cell(column).is_empty()
    }

    pub fn parse<T>(
        &self,
        column: &str,
        parse: impl FnOnce(&str) -> Result<T, InvalidValue>,
    ) -> Parsed<T> {
        parse(self.cell(column)).map_err(|invalid| invalid.at(self.line, &quoted(column)))
    }

    pub fn count(&self, column: &str, most: i64) -> Parsed<i64> {
        self.refuse_grouping(column)?;
        self.parse(column, |text| parse_count(text, most as u64)).map(|count| count as i64)
    }

    pub fn seconds(&self, column: &str) -> Parsed<Option<Duration>> {
        self.refuse_grouping(column)?;
        if self.is_empty(column) { Ok(None) } else { self.parse(column, parse_duration).map(Some) }
    }

    fn refuse_grouping(&self, column: &str) -> Parsed<()> {
        self.parse(column, super::cells::refuse_grouping)
    }
}

/// Whether one of the first lines is the header of a table.
pub(crate) fn has_header(head: &str, mapping: &Mapping) -> bool {
    let mut lines = head.lines().filter(|line| !line.trim().is_empty()).take(TITLE_LINES_MAX);
    // A log in the Standard Workload Format is read by place, whatever titles it was given.
    let has_swf_rows = lines.clone().any(is_swf_job);
    let is_swf = |line: &str, delimiter: u8| {
        has_swf_rows
            && line
                .split(char::from(delimiter))
                .nth(2)
                .is_some_and(|it| column_key(it).starts_with("wait"))
    };
    lines.any(|line| delimiter(line, mapping).is_some_and(|it| !is_swf(line, it)))
}

/// What separates the cells of the line, if it is a header.
fn delimiter(line: &str, mapping: &Mapping) -> Option<u8> {
    let is_other = line.contains(": ")
        || ["# ", "; ", "- ", "{", "["].iter().any(|it| line.trim_start().starts_with(it));
    let splits = |&delimiter: &u8| {
        line.contains(char::from(delimiter)) && mapping.is_header(line.split(char::from(delimiter)))
    };
    (*b"|\t;,").into_iter().find(splits).filter(|_| !is_other)
}

fn is_column(key: &str, column: &str) -> bool {
    key.bytes().eq(column.bytes().filter(|&byte| byte != b'_'))
}

/// The text as bytes, with every line ended.
struct Lines<'a> {
    text: &'a mut Text,
    ready: VecDeque<u8>,
}

impl Read for Lines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty()
            && let Some(line) = self.text.line()
        {
            self.ready = (line + "\n").into_bytes().into();
        }
        self.ready.read(buffer)
    }
}
