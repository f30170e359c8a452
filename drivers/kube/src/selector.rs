//! Label selectors, as `kubectl --selector` and API objects write them.

use std::str::FromStr;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use longshore_engine::{Labels, Name, Operator, Requirement};

/// Tests of labels that must all hold, such as `pool=batch,zone in (a,b),!spot`. The default has
/// none, and matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(Vec<Requirement>);

/// A part of a selector that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not one of key=value, key!=value, key in (a,b), key notin (a,b), key or !key")]
pub struct InvalidSelector(String);

impl Selector {
    pub(crate) fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|test| test.holds(labels))
    }
}

impl FromStr for Selector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, InvalidSelector> {
        let mut in_list = false;
        let parts = text.split(|next| {
            in_list = next == '(' || (in_list && next != ')');
            next == ',' && !in_list
        });
        let read = |part: &str| requirement(part.trim()).ok_or(InvalidSelector(part.into()));
        parts.map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl From<LabelSelector> for Selector {
    fn from(selector: LabelSelector) -> Self {
        let pairs = selector.match_labels.into_iter().flatten();
        let pairs = pairs.map(|(key, value)| (key, Operator::In(vec![value.into()])));
        let tests = selector.match_expressions.into_iter().flatten().map(|test| {
            let values = test.values.into_iter().flatten().map(Name::from).collect();
            let operator = match test.operator.as_str() {
                "NotIn" => Operator::NotIn(values),
                "Exists" => Operator::Exists,
                "DoesNotExist" => Operator::DoesNotExist,
                _ => Operator::In(values),
            };
            (test.key, operator)
        });
        let all = pairs.chain(tests);
        Self(all.map(|(key, operator)| Requirement { key: key.into(), operator }).collect())
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_kubectl_is_read() {
        let labels = Labels::from([("pool".into(), "batch".into()), ("zone".into(), "a".into())]);
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in ["pool=batch", "pool==batch", "spot!=yes", "zone in (b, a),pool, !spot"] {
            assert!(matches(text), "{text}");
        }
        for text in ["pool=web", "pool!=batch", "zone notin (a,b)", "pool,spot", "!zone"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn a_malformed_selector_is_refused_and_does_not_match_everything() {
        for text in ["", "a,", "=b", "a b", "a in (b", "a within (b)", "a=b=c", "!a=b", "a>1"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
