//! Tells the syntax of an input from how it starts.

/// In a row of the Standard Workload Format.
pub const SWF_FIELDS: usize = 18;
/// Lines of titles and column names that may come before the first job of a log.
const TITLE_LINES_MAX: usize = 5;

/// How an input is written. What a YAML or JSON document is shows only in its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// YAML or JSON.
    Tree,
    Xml,
    /// Rows of numbers: Standard Workload Format.
    Swf,
    /// Lines of `name=value` for YARN's capacity scheduler.
    Properties,
    /// Prose, or a table.
    Other,
}

impl Syntax {
    pub fn of(head: &str) -> Self {
        let lines =
            head.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let Some(first) = lines.clone().next() else { return Self::Tree };
        if first.starts_with('<') {
            return Self::Xml;
        }
        if first.starts_with(['{', '[', '%', '&', '!']) || first.starts_with("---") || is_json(head)
        {
            return Self::Tree;
        }
        let sets_property = |line: &str| {
            line.split_once('=')
                .is_some_and(|(name, _)| name.starts_with("yarn.") && !name.contains(':'))
        };
        if sets_property(first) || head.lines().any(sets_property) {
            return Self::Properties;
        }

        let mut rows = lines.clone().filter(|line| !line.starts_with(';')).take(TITLE_LINES_MAX);
        let starts_as_a_job = first.split_whitespace().take_while(is_number).count() >= 5;
        if first.starts_with(';') || starts_as_a_job || rows.any(is_swf_job) {
            return Self::Swf;
        }
        // A first line that is no key is a mistake in YAML if keys follow, and otherwise prose.
        let is_key = |line: &str| {
            let key = line.split_once(": ").map(|(key, _)| key).or(line.strip_suffix(':'));
            key.is_some_and(|key| !key.trim_start_matches("- ").trim_end().contains(' '))
        };
        if first == "-" || first.starts_with("- ") || lines.take(3).any(is_key) {
            return Self::Tree;
        }
        Self::Other
    }
}

/// Whether a tree starts as JSON does. YAML in flow style seldom quotes its first key.
pub fn is_json(head: &str) -> bool {
    let mut inner = head.trim_start();
    // JSON has no comments, but its reader is the one to say so.
    while let Some((_, after)) = inner.strip_prefix("//").and_then(|rest| rest.split_once('\n')) {
        inner = after.trim_start();
    }
    let inner = inner.trim_start_matches(|c: char| c == '[' || c.is_ascii_whitespace());
    inner.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
}

/// The fields of a job's row. Blanks separate them, or else what a spreadsheet put in their place.
pub fn swf_fields(row: &str) -> impl Iterator<Item = &str> {
    let first = row.split_whitespace().next().unwrap_or_default();
    let delimiter = [';', ','].into_iter().find(|&delimiter| first.contains(delimiter));
    let separates = move |c: char| delimiter.map_or(c.is_whitespace(), |delimiter| c == delimiter);
    // An empty cell keeps its place, so that it cannot shift the fields after it.
    row.split(separates)
        .map(str::trim)
        .filter(move |field| delimiter.is_some() || !field.is_empty())
}

fn is_number(field: &&str) -> bool {
    field.parse::<f64>().is_ok()
}

pub fn is_swf_job(row: &str) -> bool {
    swf_fields(row).take_while(is_number).count() == SWF_FIELDS
}
