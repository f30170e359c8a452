//! Tells the syntax of an input from how it starts.

/// How an input is written. What a YAML or JSON document is shows only in its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// YAML or JSON.
    Tree,
    Xml,
    /// Rows of numbers: Standard Workload Format.
    Swf,
    /// Delimited rows under a header that names the column `cpu_milli`.
    Openb,
    /// The machine list of the Alea simulator: id, name, nodes, processors, speed, memory.
    AleaMachines,
    /// Prose, or a table of another kind.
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
        if first.starts_with(['{', '[', '%', '&', '!']) || first.starts_with("---") {
            return Self::Tree;
        }
        if lines.clone().take(50).any(|line| openb_delimiter(line).is_some()) {
            return Self::Openb;
        }
        if first.starts_with(';') || first.split_whitespace().take(5).filter(is_number).count() == 5
        {
            return Self::Swf;
        }
        let numbers: Vec<bool> = first.split_whitespace().map(|field| is_number(&field)).collect();
        if numbers == [true, false, true, true, true, true] {
            return Self::AleaMachines;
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
pub(crate) fn is_json(head: &str) -> bool {
    let inner = head.trim_start_matches(|c: char| c == '[' || c.is_ascii_whitespace());
    inner.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
}

fn is_number(field: &&str) -> bool {
    field.parse::<f64>().is_ok()
}

/// A column's title without letter case, blanks and punctuation.
pub(crate) fn column_key(title: &str) -> String {
    title.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// What separates the cells of the line, if it is the header of an openb list.
pub(crate) fn openb_delimiter(line: &str) -> Option<u8> {
    let splits = |&delimiter: &u8| {
        let delimiter = char::from(delimiter);
        line.contains(delimiter) && line.split(delimiter).any(|cell| column_key(cell) == "cpumilli")
    };
    (*b",;\t|").into_iter().find(splits).filter(|_| !line.contains(": "))
}
