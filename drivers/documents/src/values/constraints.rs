//! Labels, taints, tolerations and node affinity, in the forms of Kubernetes.

use std::sync::Arc;

use longshore_engine::{
    Constraints, Labels, Name, NodeTerm, Operator, Requirement, Taint, TaintEffect, Toleration,
};

use super::Shared;
use crate::report::{Parsed, quoted};
use crate::scalar::parse_name;
use crate::tree::Node;

const EFFECTS: [(&str, TaintEffect); 3] = [
    ("NoSchedule", TaintEffect::NoSchedule),
    ("PreferNoSchedule", TaintEffect::PreferNoSchedule),
    ("NoExecute", TaintEffect::NoExecute),
];

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

impl Shared<Constraints> {
    pub fn share(&mut self, constraints: Constraints) -> Option<Arc<Constraints>> {
        (constraints != Constraints::default()).then(|| self.intern(constraints))
    }
}

/// The `nodeSelector`, `tolerations` and node `affinity` of a map.
pub fn constraints(spec: &Node) -> Parsed<Constraints> {
    let mut constraints = Constraints::default();
    constraints.node_selector = labels(spec.map("nodeSelector")?)?;
    constraints.tolerations =
        spec.maps("tolerations")?.iter().map(toleration).collect::<Parsed<_>>()?;
    let affinity = spec.map("affinity")?.map("nodeAffinity")?;
    constraints.node_affinity = affinity.optional(REQUIRED, node_terms)?;
    for wish in affinity.maps(PREFERRED)? {
        constraints.preferences.nodes.push((weight(wish)?, term(wish.need("preference")?)?));
    }
    Ok(constraints)
}

/// That of a preferred term.
pub fn weight(wish: &Node) -> Parsed<i32> {
    wish.need("weight")?.count(100).map(|weight| weight as i32)
}

/// A NodeSelector.
pub fn node_terms(selector: &Node) -> Parsed<Vec<NodeTerm>> {
    selector.only(&["nodeSelectorTerms"])?;
    selector.maps("nodeSelectorTerms")?.iter().map(term).collect()
}

/// A LabelSelector, as tests that must all hold.
pub fn label_selector(selector: &Node) -> Parsed<Vec<Requirement>> {
    selector.only(&["matchLabels", "matchExpressions"])?;
    let pairs = labels(selector.map("matchLabels")?)?.into_iter();
    let pairs =
        pairs.map(|(key, value)| Ok(Requirement { key, operator: Operator::In(vec![value]) }));
    pairs.chain(selector.maps("matchExpressions")?.iter().map(requirement)).collect()
}

pub fn labels(map: &Node) -> Parsed<Labels> {
    let label = |entry: &Node| {
        let key = parse_name(&entry.key).map_err(|invalid| invalid.at(entry.line, "a label"))?;
        Ok((key, label_value(entry)?))
    };
    map.entries()?.iter().map(label).collect()
}

fn label_value(value: &Node) -> Parsed<Name> {
    if value.text()?.is_empty() { Ok(Name::default()) } else { value.name() }
}

pub fn taints(list: &Node) -> Parsed<Vec<Taint>> {
    list.items()?.iter().map(taint).collect()
}

fn taint(taint: &Node) -> Parsed<Taint> {
    if taint.is_map() {
        taint.only(&["key", "value", "effect", "timeAdded"])?;
        let value = taint.name_at("value")?.unwrap_or_default();
        let effect = taint.need("effect")?.choice(&EFFECTS)?;
        return Ok(Taint { key: taint.need("key")?.name()?, value, effect });
    }
    let text = taint.name()?;
    let Some((pair, effect)) = text.rsplit_once(':') else {
        let problem = taint.problem(format!("the taint {} has no effect", quoted(&text)));
        return Err(problem.fix("write key=value:NoSchedule"));
    };
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    let key = Node::of_text("key", taint.line, key).name()?;
    let effect = Node::of_text("effect", taint.line, effect).choice(&EFFECTS)?;
    Ok(Taint { key, value: value.into(), effect })
}

pub fn toleration(toleration: &Node) -> Parsed<Toleration> {
    toleration.only(&["key", "operator", "value", "effect", "tolerationSeconds"])?;
    let (key, value) = (toleration.name_at("key")?, toleration.name_at("value")?);
    let operators = [("Equal", false), ("Exists", true), ("", false), ("Gt", false), ("Lt", false)];
    let operator = toleration.text_at("operator")?;
    let exists = match toleration.get("operator") {
        Some(given) if !operators.iter().any(|(known, _)| *known == operator) => {
            given.choice(&operators[..2])?
        }
        _ => operator == "Exists",
    };
    let effect = match toleration.text_at("effect")? {
        "" => None,
        _ => toleration.optional("effect", |effect| effect.choice(&EFFECTS))?,
    };
    if matches!(operator, "Gt" | "Lt") {
        // Without a feature gate that is off by default these match nothing, and no key is empty.
        return Ok(Toleration { key: Some(Name::default()), value, effect });
    }
    Ok(Toleration { key, value: (!exists).then(|| value.unwrap_or_default()), effect })
}

fn term(term: &Node) -> Parsed<NodeTerm> {
    term.only(&["matchExpressions", "matchFields"])?;
    let labels = term.maps("matchExpressions")?.iter().map(requirement).collect::<Parsed<_>>()?;
    let name_test = |field: &Node| match requirement(field)? {
        Requirement { key, operator } if key == "metadata.name" => Ok(operator),
        _ => Err(field.problem("`matchFields` can test only the key metadata.name")),
    };
    let name = term.maps("matchFields")?.iter().map(name_test).collect::<Parsed<_>>()?;
    Ok(NodeTerm { labels, name })
}

fn requirement(test: &Node) -> Parsed<Requirement> {
    test.only(&["key", "operator", "values"])?;
    let values: Vec<Name> = test.list("values")?.iter().map(label_value).collect::<Parsed<_>>()?;
    let names = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"].map(|name| (name, name));
    let name = test.need("operator")?.choice(&names)?;
    let bound = if let [only] = &values[..] { Some(only.parse().ok()) } else { None };
    let needs = |what| Err(test.problem(format!("the operator {name} takes {what}")));
    let operator = match (name, values.is_empty(), bound) {
        ("In", false, _) => Operator::In(values),
        ("NotIn", false, _) => Operator::NotIn(values),
        ("Exists", true, _) => Operator::Exists,
        ("DoesNotExist", true, _) => Operator::DoesNotExist,
        // The API server accepts a bound that is no number. No node passes it, but other terms count.
        ("Gt", _, Some(bound)) => Operator::Gt(bound.unwrap_or(i64::MAX)),
        ("Lt", _, Some(bound)) => Operator::Lt(bound.unwrap_or(i64::MIN)),
        ("In" | "NotIn", ..) => return needs("at least one value"),
        ("Gt" | "Lt", ..) => return needs("one whole number"),
        _ => return needs("no values"),
    };
    Ok(Requirement { key: test.need("key")?.name()?, operator })
}
