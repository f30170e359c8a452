//! Label selectors, as `kubectl --selector` and API objects write them.

use std::str::FromStr;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use longshore_engine::{Labels, Name, Operator, Requirement};
use longshore_formats::parse_selector;

/// Tests of labels that must all hold, such as `pool=batch,zone in (a,b),!spot`. The default has
/// none, and matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(Vec<Requirement>);

/// A part of a selector that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSelector(String);

impl Selector {
    pub(crate) fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|test| test.holds(labels))
    }
}

impl FromStr for Selector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, InvalidSelector> {
        parse_selector(text).map(Self).map_err(|invalid| InvalidSelector(invalid.to_string()))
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
