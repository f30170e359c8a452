//! Where a pod or a task group may go, as far as its own spec says.

use longshore_engine::{
    Constraints, Identity, Labels, Name, Operator, Requirement, Spread, Taint, TaintEffect,
    TaskSelector, TaskTerm,
};

use super::ports::host_ports;
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;
use longshore_documents::values::{PREFERRED, REQUIRED, constraints, label_selector, weight};

const TERM_KEYS: [&str; 6] = [
    "labelSelector",
    "namespaces",
    "namespaceSelector",
    "topologyKey",
    "matchLabelKeys",
    "mismatchLabelKeys",
];
const SPREAD_KEYS: [&str; 8] = [
    "maxSkew",
    "topologyKey",
    "whenUnsatisfiable",
    "labelSelector",
    "minDomains",
    "nodeAffinityPolicy",
    "nodeTaintsPolicy",
    "matchLabelKeys",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Placement {
    /// The part that depends on neither the pod's labels nor other objects.
    pub fixed: Constraints,
    affinity: Vec<Term>,
    anti_affinity: Vec<Term>,
    spread: Vec<SpreadRule>,
    /// Those of anti-affinity have a negative weight.
    preferred: Vec<(i32, Term)>,
}

/// Which pods a rule is about, and over what.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Term {
    /// `None` selects no pod.
    selector: Option<Vec<Requirement>>,
    namespaces: Vec<Name>,
    namespace_selector: Option<Vec<Requirement>>,
    /// The keys at which other pods must have this pod's own value, and those at which they must not.
    same: Vec<Name>,
    different: Vec<Name>,
    topology: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct SpreadRule {
    is_required: bool,
    term: Term,
    max_skew: u32,
    min_domains: u32,
    only_selected: bool,
    only_tolerated: bool,
}

/// Finds the namespaces whose labels pass some tests.
pub(super) type FindNamespaces<'a> = &'a mut dyn FnMut(&[Requirement]) -> Vec<Name>;

impl Placement {
    /// `admitted` says that the API server has folded the label keys into the affinity terms.
    pub fn read(spec: &Node, admitted: bool) -> Parsed<Self> {
        let affinity = spec.map("affinity")?;
        affinity.only(&["nodeAffinity", "podAffinity", "podAntiAffinity"])?;
        let term = |node: &Node| {
            node.only(&TERM_KEYS)?;
            let term = Term::read(node)?;
            Ok(if admitted {
                Term { same: Vec::new(), different: Vec::new(), ..term }
            } else {
                term
            })
        };
        let terms =
            |key| affinity.map(key)?.maps(REQUIRED)?.iter().map(term).collect::<Parsed<_>>();
        let spread = spec.maps("topologySpreadConstraints")?.iter().map(SpreadRule::read);
        let mut fixed = constraints(spec)?;
        fixed.tokens = host_ports(spec)?;
        let (key, effect) = ("node.kubernetes.io/unschedulable".into(), TaintEffect::NoSchedule);
        fixed.tolerates_cordon = fixed.accepts(&Taint { key, value: Name::default(), effect });
        let mut preferred = Vec::new();
        for (key, sign) in [("podAffinity", 1), ("podAntiAffinity", -1)] {
            for wish in affinity.map(key)?.maps(PREFERRED)? {
                preferred.push((sign * weight(wish)?, term(wish.need("podAffinityTerm")?)?));
            }
        }
        Ok(Self {
            fixed,
            affinity: terms("podAffinity")?,
            anti_affinity: terms("podAntiAffinity")?,
            spread: spread.collect::<Parsed<_>>()?,
            preferred,
        })
    }

    /// The constraints of a pod with this namespace and these labels.
    pub fn resolve(&self, own: &Identity, find: FindNamespaces<'_>) -> Constraints {
        let mut all = self.fixed.clone();
        all.affinity = self.affinity.iter().map(|term| term.resolve(own, find)).collect();
        all.anti_affinity = self.anti_affinity.iter().map(|term| term.resolve(own, find)).collect();
        all.preferences.tasks =
            self.preferred.iter().map(|(weight, it)| (*weight, it.resolve(own, find))).collect();
        for rule in &self.spread {
            let list = if rule.is_required { &mut all.spread } else { &mut all.preferences.spread };
            list.push(rule.resolve(own, find));
        }
        all
    }
}

impl Term {
    fn read(term: &Node) -> Parsed<Self> {
        let names = |key| Ok(term.optional(key, Node::names)?.unwrap_or_default());
        Ok(Self {
            selector: term.optional("labelSelector", label_selector)?,
            namespaces: names("namespaces")?,
            namespace_selector: term.optional("namespaceSelector", label_selector)?,
            same: names("matchLabelKeys")?,
            different: names("mismatchLabelKeys")?,
            topology: term.need("topologyKey")?.name()?,
        })
    }

    fn resolve(&self, own: &Identity, find: FindNamespaces<'_>) -> TaskTerm {
        let scopes = match (&self.selector, self.namespace_selector.as_deref()) {
            (None, _) => Some(Vec::new()),
            (_, Some([])) => None,
            (_, None) if self.namespaces.is_empty() => Some(vec![own.scope.clone()]),
            (_, tests) => {
                let mut scopes = tests.map(find).unwrap_or_default();
                scopes.extend_from_slice(&self.namespaces);
                scopes.sort();
                scopes.dedup();
                Some(scopes)
            }
        };
        let mut labels = self.selector.clone().unwrap_or_default();
        let same = own_values(&self.same, &own.labels, Operator::In);
        for test in same.chain(own_values(&self.different, &own.labels, Operator::NotIn)) {
            if !labels.contains(&test) {
                labels.push(test);
            }
        }
        TaskTerm { tasks: TaskSelector { scopes, labels }, topology: self.topology.clone() }
    }
}

/// A key that the pod lacks is ignored.
fn own_values(
    keys: &[Name],
    labels: &Labels,
    operator: fn(Vec<Name>) -> Operator,
) -> impl Iterator<Item = Requirement> {
    keys.iter().filter_map(move |key| {
        Some(Requirement { key: key.clone(), operator: operator(vec![labels.get(key)?.clone()]) })
    })
}

impl SpreadRule {
    fn read(rule: &Node) -> Parsed<Self> {
        rule.only(&SPREAD_KEYS)?;
        let modes = [("DoNotSchedule", true), ("ScheduleAnyway", false)];
        let is_required =
            rule.optional("whenUnsatisfiable", |mode| mode.choice(&modes))? != Some(false);
        let honours =
            |key| rule.optional(key, |policy| policy.choice(&[("Honor", true), ("Ignore", false)]));
        Ok(Self {
            is_required,
            term: Term::read(rule)?,
            max_skew: positive(rule.need("maxSkew")?)?,
            min_domains: rule.optional("minDomains", positive)?.unwrap_or(1),
            only_selected: honours("nodeAffinityPolicy")?.unwrap_or(true),
            only_tolerated: honours("nodeTaintsPolicy")?.unwrap_or(false),
        })
    }

    fn resolve(&self, own: &Identity, find: FindNamespaces<'_>) -> Spread {
        let mut term = self.term.resolve(own, find);
        if term.tasks.labels.is_empty() {
            // Here, and only here, kube-scheduler takes an empty selector to count no pod.
            term.tasks.scopes = Some(Vec::new());
        }
        let mut spread = Spread::new(term, self.max_skew);
        spread.min_domains = self.min_domains;
        (spread.only_selected, spread.only_tolerated) = (self.only_selected, self.only_tolerated);
        spread
    }
}

fn positive(number: &Node) -> Parsed<u32> {
    match number.count(u32::MAX)? {
        0 => Err(number.problem(format!("`{}` must be at least 1", number.key))),
        count => Ok(count),
    }
}
