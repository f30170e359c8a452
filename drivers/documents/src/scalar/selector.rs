//! Label selectors, as `kubectl --selector` writes them.

use longshore_engine::{Name, Operator, Requirement};

use super::InvalidValue;

/// Reads tests of labels that must all hold, such as `pool=batch,zone in (a,b),!spot`.
pub fn parse_selector(text: &str) -> Result<Vec<Requirement>, InvalidValue> {
    let mut in_list = false;
    let parts = text.split(|next| {
        in_list = next == '(' || (in_list && next != ')');
        next == ',' && !in_list
    });
    let invalid = |part| {
        InvalidValue::new(
            part,
            "is not one of key=value, key!=value, key in (a,b), key notin (a,b), key or !key",
        )
    };
    parts.map(|part| requirement(part.trim()).ok_or_else(|| invalid(part))).collect()
}

fn requirement(text: &str) -> Option<Requirement> {
    let (key, operator) = if let Some((head, list)) = text.split_once('(') {
        let values = list.strip_suffix(')')?.split(',').map(word).collect::<Option<_>>()?;
        match head.split_whitespace().collect::<Vec<_>>()[..] {
            [key, "in"] => (key, Operator::In(values)),
            [key, "notin"] => (key, Operator::NotIn(values)),
            _ => return None,
        }
    } else if let Some((key, value)) = text.split_once("!=") {
        (key, Operator::NotIn(vec![word(value)?]))
    } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
        (key, Operator::In(vec![word(value)?]))
    } else if let Some(key) = text.strip_prefix('!') {
        (key, Operator::DoesNotExist)
    } else {
        (text, Operator::Exists)
    };
    Some(Requirement { key: word(key).filter(|key| !key.is_empty())?, operator })
}

fn word(text: &str) -> Option<Name> {
    let is_allowed = |next: char| next.is_ascii_alphanumeric() || "-_./".contains(next);
    Some(text.trim()).filter(|text| text.chars().all(is_allowed)).map(Name::from)
}
