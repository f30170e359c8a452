//! Whether the rules let one ask onto a node.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::counters::Counter;
use super::holdings::Holdings;
use super::repellers::Repeller;
use super::resident::{Reach, selects};
use super::{Asker, RuleCounts};
use crate::cluster::NodeView;
use crate::model::{Constraints, Name, NodeSpec, Rule, Ticket};

/// Whether the reservation with this ticket is no obstacle.
pub(crate) type Passes<'a> = &'a dyn Fn(Ticket) -> bool;

pub(crate) enum Objection {
    Rule(Rule),
    /// The ask would make a rule refuse another its reserved seat.
    Reserved,
}

impl Objection {
    /// Whether placing the ask's equals elsewhere could lift it.
    pub fn may_lift(&self) -> bool {
        matches!(self, Self::Rule(Rule::Spread(_)))
    }
}

pub(crate) struct Judge<'a> {
    rules: Option<&'a Constraints>,
    holdings: &'a Holdings,
    affinity: SmallVec<[&'a Counter; 2]>,
    anti_affinity: SmallVec<[&'a Counter; 2]>,
    /// Each with the most tasks that the ask's domain may have before it comes.
    spread: SmallVec<[(&'a Counter, i64); 2]>,
    repellers: SmallVec<[&'a Repeller; 2]>,
    is_founder: bool,
    reserved: Reserved<'a>,
}

/// Where reservations keep the ask out.
#[derive(Default)]
struct Reserved<'a> {
    everywhere: bool,
    nodes: HashSet<u64>,
    domains: HashMap<&'a Name, HashSet<&'a Name>>,
}

impl RuleCounts {
    /// The ask's demand must have been [prepared](Self::prepare).
    pub fn judge<'a>(&'a self, asker: &'a Asker, passes: Passes<'_>) -> Judge<'a> {
        let (rules, me) = (asker.rules(), &asker.identity);
        let (together, apart, spreads) = rules.map_or_else(Default::default, |rules| {
            (&rules.affinity[..], &rules.anti_affinity[..], &rules.spread[..])
        });
        let mut counters = self.counters.of(&asker.shape).expect("the demand was prepared");
        let affinity: SmallVec<[_; 2]> = counters.by_ref().take(together.len()).collect();
        let anti_affinity = counters.by_ref().take(apart.len()).collect();
        let spread = counters.zip(spreads).map(|(counter, spread)| {
            let fewest = i64::from(self.counters.fewest(counter, spread.min_domains));
            (counter, fewest + i64::from(spread.max_skew) - i64::from(selects(&spread.term, me)))
        });
        let is_founder = !together.is_empty()
            && affinity.iter().all(|counter| counter.is_empty())
            && together.iter().all(|term| selects(term, me));
        let mut repellers: SmallVec<[_; 2]> =
            me.iter().flat_map(|me| self.repellers.selecting(me)).collect();
        repellers.sort_by_key(|repeller| &repeller.term.topology);
        Judge {
            rules,
            holdings: &self.holdings,
            affinity,
            anti_affinity,
            spread: spread.collect(),
            repellers,
            is_founder,
            reserved: self.reserved_against(asker, passes),
        }
    }

    fn reserved_against<'a>(&'a self, asker: &'a Asker, passes: Passes<'_>) -> Reserved<'a> {
        let mut reserved = Reserved::default();
        let parties = self.expected.iter().filter(|(ticket, _)| !passes(**ticket));
        for task in parties.flat_map(|(_, ids)| ids).map(|id| &self.residents[id]) {
            for reach in task.clashes(asker) {
                match reach {
                    Reach::Cluster => reserved.everywhere = true,
                    Reach::Node => drop(reserved.nodes.insert(task.node)),
                    Reach::Domain(key) => {
                        let domain = self.sites[&task.node].spec.labels.get(key);
                        reserved.domains.entry(key).or_default().extend(domain);
                    }
                }
            }
        }
        reserved
    }
}

impl Judge<'_> {
    /// Whether the ask would be the first that its own affinity selects, and so picks the domain.
    pub fn is_founder(&self) -> bool {
        self.is_founder
    }

    pub fn allows(&self, view: NodeView<'_>) -> bool {
        self.objection(view.node.id, view.spec).is_none()
    }

    /// The first objection to the node with this id. Affinity is first, as no eviction lifts it.
    pub fn objection(&self, node: u64, spec: &NodeSpec) -> Option<Objection> {
        let Reserved { everywhere, nodes, domains } = &self.reserved;
        let in_domain = |(key, values): (&&Name, &HashSet<&Name>)| {
            spec.labels.get(*key).is_some_and(|value| values.contains(value))
        };
        self.refusal(node, spec).map(Objection::Rule).or_else(|| {
            let is_reserved = *everywhere || nodes.contains(&node) || domains.iter().any(in_domain);
            is_reserved.then_some(Objection::Reserved)
        })
    }

    fn refusal(&self, node: u64, spec: &NodeSpec) -> Option<Rule> {
        let lacks = |it: &&&Counter| it.near(spec).is_none_or(|near| near == 0 && !self.is_founder);
        if let Some(counter) = self.affinity.iter().find(lacks) {
            return Some(Rule::Affinity(counter.topology().clone()));
        }
        if let Some(Err(rule)) = self.rules.map(|rules| self.holdings.check(rules, (node, spec))) {
            return Some(rule);
        }
        if let Some(counter) = self.anti_affinity.iter().find(|it| it.near(spec) > Some(0)) {
            return Some(Rule::AntiAffinity(counter.topology().clone()));
        }
        if let Some(repeller) = self.repellers.iter().find(|repeller| repeller.covers(spec)) {
            return Some(Rule::Repelled(repeller.term.topology.clone()));
        }
        let is_uneven = |(it, most): &&(&Counter, i64)| {
            it.near(spec).is_none_or(|near| i64::from(near) > *most)
        };
        self.spread.iter().find(is_uneven).map(|(it, _)| Rule::Spread(it.topology().clone()))
    }
}
