//! What the keys of a map can mean beyond themselves: a repeat, a merge, a slip of the editor.

use std::collections::HashMap;

use longshore_engine::Name;

use super::node::{Node, Value};
use crate::report::{FALSE_BLANK_FIX, Parsed, Problem, is_false_blank, quoted};

/// Keeps the last value of each key, in the place of the first.
pub(super) fn drop_repeated(entries: &mut Vec<Node>, repeated: &mut Vec<Problem>) {
    // Most maps are so small that comparing all pairs beats hashing.
    let is_new = |at: usize| entries[..at].iter().all(|other| other.key != entries[at].key);
    if entries.len() <= 16 && (1..entries.len()).all(is_new) {
        return;
    }
    let mut places: HashMap<Name, usize> = HashMap::new();
    for entry in std::mem::take(entries) {
        let place = *places.entry(entry.key.clone()).or_insert(entries.len());
        let Some(first) = entries.get_mut(place) else {
            entries.push(entry);
            continue;
        };
        let cause = format!("duplicate key {}, first on line {}", quoted(&entry.key), first.line);
        repeated.push(entry.problem(cause).fix("keep one of them"));
        *first = entry;
    }
}

/// Whether the key repeats one with which a Kubernetes object starts, after a whole such object.
pub(super) fn starts_another_object(key: &str, entries: &[Node]) -> bool {
    // An object has few keys, and searching a long map again and again would be slow.
    let has = |key: &str| entries.iter().take(32).any(|entry| entry.key == key);
    ["apiVersion", "kind"].contains(&key) && has(key) && has("kind") && has("metadata")
}

/// A line that is indented with no-break spaces is valid YAML, but its key lands in the wrong map.
pub(super) fn refuse_false_indent(key: &str, line: u32) -> Parsed<()> {
    if key.trim_start_matches('-').starts_with(is_false_blank) || key.ends_with(is_false_blank) {
        let cause = format!("the key {} has what only looks like a space", quoted(key));
        return Err(Problem::new(line, cause).fix(FALSE_BLANK_FIX));
    }
    Ok(())
}

/// What `<<` brings in: the entries of a map, or of a list of maps, of which the first wins.
pub(super) fn entries_to_merge(merge: Node) -> Parsed<Vec<Node>> {
    let maps = match merge.value {
        Value::List(maps) => maps,
        _ => vec![merge],
    };
    let mut entries = Vec::new();
    for map in maps {
        let Value::Map(more) = map.value else {
            return Err(Problem::new(map.line, "`<<` takes a map or a list of maps"));
        };
        entries.extend(more);
    }
    Ok(entries)
}
