//! Which column of a table of jobs holds what.

use std::collections::BTreeMap;
use std::time::Duration;

use super::table::Table;
use longshore_documents::report::{Parsed, Problem, Report, quoted};
use longshore_documents::scalar::suggestion;

pub(crate) const COLUMNS_NEEDED: &str = "a table of jobs needs a submit time, and a duration or a start and an end; \
     name its columns as in --columns submit=Queued,duration=Minutes:min";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Id,
    Submit,
    Duration,
    Start,
    End,
    User,
    Queue,
    Nodes,
    Cpus,
    Memory,
    Gpus,
    CpusPerNode,
    GpusPerNode,
    Limit,
    Tres,
    State,
}

/// Each field's name in `--columns`, and its usual titles. Those after a `;` count only where the
/// ones before it are absent or empty.
const FIELDS: [(Field, &str, &str); 16] = [
    (Field::Id, "id", "jobid id jobnumber job;jobidraw"),
    (
        Field::Submit,
        "submit",
        "submit submittime submitdate submitted submittedat submittedtime submission submissiontime \
        timesubmit arrival arrivaltime queuedat;creationtime created createdat",
    ),
    (
        Field::Duration,
        "duration",
        "duration runtime elapsed elapsedtime executiontime walltimeused;elapsedraw",
    ),
    (Field::Start, "start", "start starttime startdate started startedat timestart"),
    (
        Field::End,
        "end",
        "end endtime enddate ended endedat timeend finish finishtime finished finishedat completiontime",
    ),
    (Field::User, "user", "user username owner;userid uid"),
    (Field::Queue, "queue", "queue queuename;account;partition;project vc team"),
    (Field::Nodes, "nodes", "nodes nnodes numnodes nodenum nodecount;allocnodes;reqnodes"),
    (
        Field::Cpus,
        "cpus",
        "cpus cpu numcpus numcpu cpunum cpucount cores cpucores processors procs;alloccpus;ncpus;reqcpus",
    ),
    (Field::Memory, "memory", "memory mem ram;reqmem"),
    (Field::Gpus, "gpus", "gpus gpu ngpus numgpus numgpu gpunum gpucount"),
    (Field::CpusPerNode, "cpus-per-node", "cpuspernode corespernode ppn"),
    (Field::GpusPerNode, "gpus-per-node", "gpuspernode"),
    (Field::Limit, "limit", "timelimit walltimelimit requestedtime reqtime estimate;timelimitraw"),
    (Field::Tres, "tres", "alloctres;reqtres;allocgres;reqgres"),
    (Field::State, "state", "state;status"),
];

/// Those of a sacct table alone.
const SLURM_TITLES: [&str; 9] = [
    "jobidraw",
    "elapsed",
    "elapsedraw",
    "alloccpus",
    "ncpus",
    "nnodes",
    "reqmem",
    "alloctres",
    "reqtres",
];

/// The spellings of each unit, with its milliseconds.
const TIME_UNITS: [(&str, u64); 5] = [
    ("ms millis milliseconds", 1),
    ("s sec secs seconds", 1000),
    ("m min mins minutes", 60_000),
    ("h hr hrs hours", 3_600_000),
    ("d days", 86_400_000),
];
/// The same with bytes.
const MEMORY_UNITS: [(&str, u64); 9] = [
    ("b bytes", 1),
    ("k kb", 1000),
    ("m mb", 1_000_000),
    ("g gb", 1_000_000_000),
    ("t tb", 1_000_000_000_000),
    ("ki kib", 1 << 10),
    ("mi mib", 1 << 20),
    ("gi gib", 1 << 30),
    ("ti tib", 1 << 40),
];

/// What `--columns` says: for some fields a title's key, and maybe a unit.
#[derive(Default)]
pub(crate) struct Mapping(BTreeMap<Field, (String, Option<u64>)>);

pub(super) struct Column {
    pub place: usize,
    pub title: String,
    /// What a bare number counts, in milliseconds or bytes.
    pub unit: Option<u64>,
}

/// By field, the best first.
pub(super) struct Columns {
    found: BTreeMap<Field, Vec<Column>>,
    /// Its durations and sizes follow Slurm's rules.
    pub is_slurm: bool,
}

/// A title without letter case, blanks and punctuation.
pub(super) fn column_key(title: &str) -> String {
    title.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Field {
    fn name(self) -> &'static str {
        FIELDS[self as usize].1
    }

    pub(super) fn unit(self, spelling: &str) -> Option<u64> {
        let units: &[_] = match self {
            Self::Submit | Self::Duration | Self::Start | Self::End | Self::Limit => &TIME_UNITS,
            Self::Memory => &MEMORY_UNITS,
            _ => &[],
        };
        let spelling = spelling.strip_prefix("in").unwrap_or(spelling);
        units
            .iter()
            .find(|(spellings, _)| spellings.split(' ').any(|it| it == spelling))
            .map(|it| it.1)
    }

    /// The rank of a title among the usual ones, and the unit that it ends in.
    fn rank_of(self, key: &str) -> Option<(usize, Option<u64>)> {
        let ranked = FIELDS[self as usize].2.split(';').enumerate();
        let mut titles =
            ranked.flat_map(|(rank, titles)| titles.split_whitespace().map(move |it| (rank, it)));
        titles.find_map(|(rank, title)| match key.strip_prefix(title)? {
            "" => Some((
                rank,
                (title == "timelimitraw").then(|| Duration::from_secs(60).as_millis() as u64),
            )),
            unit => Some((rank, Some(self.unit(unit)?))),
        })
    }
}

impl Mapping {
    /// Each flag is a list of `FIELD=TITLE` or `FIELD=TITLE:UNIT`.
    pub fn read(flags: &[String], report: &mut Report) -> Self {
        report.file = "--columns".into();
        let pair = |pair: &str| {
            let malformed = || {
                Problem::new(0, format!("{} names no column", quoted(pair)))
                    .fix("write it as in submit=Queued")
            };
            let (name, title) = pair
                .split_once('=')
                .filter(|(_, it)| !column_key(it).is_empty())
                .ok_or_else(malformed)?;
            let (field, ..) = FIELDS
                .iter()
                .find(|it| it.1.eq_ignore_ascii_case(name.trim()))
                .ok_or_else(|| {
                    Problem::new(0, format!("there is no field {}", quoted(name)))
                        .fix(suggestion(name, &FIELDS.map(|it| it.1)))
                })?;
            let with_unit = title
                .rsplit_once(':')
                .and_then(|(title, unit)| Some((title, field.unit(&column_key(unit))?)));
            let (title, unit) =
                with_unit.map_or((title, None), |(title, unit)| (title, Some(unit)));
            Ok((*field, (column_key(title), unit)))
        };
        Self(
            flags
                .iter()
                .flat_map(|flag| flag.split(','))
                .filter_map(|it| report.ok(pair(it)))
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A header has a title of openb or of `--columns`, or two usual ones.
    pub(super) fn is_header<'a>(&self, cells: impl Iterator<Item = &'a str>) -> bool {
        let keys = Vec::from_iter(cells.take(1000).map(column_key));
        let is_named =
            |key: &String| key == "cpumilli" || self.0.values().any(|(named, _)| named == key);
        let usual =
            FIELDS.iter().filter(|(field, ..)| keys.iter().any(|key| field.rank_of(key).is_some()));
        keys.iter().any(is_named) || usual.count() >= 2
    }
}

impl Columns {
    pub fn of(table: &Table<'_>, report: &mut Report) -> Parsed<Self> {
        let mut found = BTreeMap::new();
        for (field, ..) in FIELDS {
            found.insert(field, find(table, field)?);
        }
        let has = |key: &str| table.columns.iter().any(|(own, _)| own == key);
        let is_slurm = (has("jobid") || has("jobidraw")) && SLURM_TITLES.into_iter().any(has);
        let columns = Self { found, is_slurm };
        let is_used = |place| columns.found.values().flatten().any(|column| column.place == place);
        let unused = table
            .columns
            .iter()
            .enumerate()
            .filter(|(place, (key, _))| !key.is_empty() && !is_used(*place));
        let unused =
            Vec::from_iter(unused.take(30).map(|(_, (_, title))| quoted(title))).join(", ");
        let missing = match (columns.has(Field::Submit), columns.has(Field::Duration)) {
            (false, _) => "the submit time",
            (_, false) if !(columns.has(Field::Start) && columns.has(Field::End)) => "the duration",
            _ if unused.is_empty() => return Ok(columns),
            _ => {
                let problem = table.problem(format!("these columns are ignored: {unused}"));
                report.warn_once(
                    &unused,
                    problem.fix("if one of them matters, name it with --columns"),
                );
                return Ok(columns);
            }
        };
        let others = if unused.is_empty() { unused } else { format!("; not known are {unused}") };
        Err(table
            .problem(format!("no column is known to hold {missing}{others}"))
            .fix(COLUMNS_NEEDED))
    }

    pub fn has(&self, field: Field) -> bool {
        !self.all(field).is_empty()
    }

    pub fn all(&self, field: Field) -> &[Column] {
        &self.found[&field]
    }
}

fn find(table: &Table<'_>, field: Field) -> Parsed<Vec<Column>> {
    let named = table.mapping.0.get(&field);
    let candidate = |(place, (key, title)): (usize, &(String, String))| {
        let in_brackets = || field.unit(&column_key(title.rsplit_once(['(', '[', '_', ' '])?.1));
        let (rank, unit) = match named {
            Some((wanted, unit)) => (wanted == key).then(|| (0, unit.or_else(in_brackets)))?,
            None if table.mapping.0.values().any(|(taken, _)| taken == key) => return None,
            None => field.rank_of(key)?,
        };
        Some((rank, Column { place, title: title.clone(), unit }))
    };
    let mut candidates = Vec::from_iter(table.columns.iter().enumerate().filter_map(candidate));
    candidates.sort_by_key(|(rank, _)| *rank);
    match (&candidates[..], named) {
        ([], Some(_)) => Err(table.problem(format!(
            "no column has the title that --columns gives for `{}`",
            field.name()
        ))),
        ([(first, one), (second, other), ..], _) if first == second => {
            let cause = format!(
                "both {} and {} could be `{}`",
                quoted(&one.title),
                quoted(&other.title),
                field.name()
            );
            Err(table.problem(cause).fix(format!(
                "choose one, as in --columns {}={}",
                field.name(),
                one.title
            )))
        }
        _ => Ok(candidates.into_iter().map(|(_, column)| column).collect()),
    }
}
