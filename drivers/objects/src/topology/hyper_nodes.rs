//! Volcano's HyperNodes. Each tier becomes a level, by a label that only the engine sees.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use longshore_engine::{Labels, Name, NodeSpec, Requirement};
use regex_lite::Regex;

use super::Level;
use longshore_documents::report::{Parsed, quoted};
use longshore_documents::tree::Node;
use longshore_documents::values::label_selector;

#[derive(Clone, Debug, Default)]
pub(super) struct HyperNodes {
    all: BTreeMap<Name, HyperNode>,
    /// Made when it is first needed after a change.
    parents: Option<Parents>,
}

#[derive(Clone, Debug)]
struct HyperNode {
    tier: u32,
    tier_name: Option<Name>,
    members: Vec<Member>,
}

#[derive(Clone, Debug)]
enum Member {
    HyperNode(Name),
    Node(Name),
    NodesNamed(Regex),
    NodesLabelled(Vec<Requirement>),
}

#[derive(Clone, Debug, Default)]
struct Parents {
    of_hyper_nodes: HashMap<Name, Name>,
    of_nodes: HashMap<Name, Name>,
    /// Those that find nodes by a pattern or by labels.
    selecting: Vec<Name>,
    tiers: BTreeSet<u32>,
}

fn label(tier: u32) -> Name {
    format_args!("topology.volcano.sh/tier-{tier}").into()
}

impl HyperNodes {
    pub fn set(&mut self, name: Name, object: Option<&Node>) -> Parsed<()> {
        self.parents = None;
        self.all.remove(&name);
        let Some(spec) = object.map(|object| object.need("spec")).transpose()? else {
            return Ok(());
        };
        let hyper_node = HyperNode {
            tier: spec.need("tier")?.count(u32::MAX)?,
            tier_name: spec.name_at("tierName")?,
            members: spec.maps("members")?.iter().map(Member::read).collect::<Parsed<_>>()?,
        };
        self.all.insert(name, hyper_node);
        Ok(())
    }

    pub fn levels(&self) -> Vec<Name> {
        BTreeSet::from_iter(self.all.values().map(|it| it.tier))
            .into_iter()
            .rev()
            .map(label)
            .collect()
    }

    /// The widest level that a constraint allows.
    pub fn level(&self, level: &Level) -> Result<Name, String> {
        let is_allowed = |it: &&HyperNode| match level {
            Level::Tier(highest) => it.tier <= *highest,
            Level::NamedTier(name) => it.tier_name.as_ref() == Some(name),
            Level::Label(_) | Level::LowestTier => false,
        };
        self.all.values().filter(is_allowed).map(|it| it.tier).max().map(label).ok_or_else(|| {
            match level {
                Level::NamedTier(name) => format!("no HyperNode has the tier {}", quoted(name)),
                _ => "no HyperNode is within its highest tier".into(),
            }
        })
    }

    /// For each tier, the widest HyperNode above the node that is no higher.
    pub fn labels_of(&mut self, node: &NodeSpec) -> Labels {
        let all = &self.all;
        let parents = self.parents.get_or_insert_with(|| Parents::of(all));
        let selects = |name: &&Name| all[*name].members.iter().any(|member| member.selects(node));
        let lowest =
            parents.of_nodes.get(&node.name).or_else(|| parents.selecting.iter().find(selects));
        // Tiers must rise, so a cycle ends here.
        let above = |name: &&Name| {
            parents.of_hyper_nodes.get(*name).filter(|it| all[*it].tier > all[*name].tier)
        };
        let mut labels = Labels::new();
        for name in std::iter::successors(lowest, above) {
            labels.extend(
                parents.tiers.range(all[name].tier..).map(|tier| (label(*tier), name.clone())),
            );
        }
        labels
    }
}

impl Parents {
    fn of(all: &BTreeMap<Name, HyperNode>) -> Self {
        let mut parents =
            Self { tiers: all.values().map(|it| it.tier).collect(), ..Self::default() };
        for (name, member) in
            all.iter().flat_map(|(name, it)| it.members.iter().map(move |it| (name, it)))
        {
            match member {
                Member::HyperNode(child) => {
                    drop(parents.of_hyper_nodes.insert(child.clone(), name.clone()))
                }
                Member::Node(child) => drop(parents.of_nodes.insert(child.clone(), name.clone())),
                Member::NodesNamed(_) | Member::NodesLabelled(_) => {
                    parents.selecting.push(name.clone())
                }
            }
        }
        parents
    }
}

impl Member {
    fn read(member: &Node) -> Parsed<Self> {
        let is_node = member.need("type")?.choice(&[("Node", true), ("HyperNode", false)])?;
        let selector = member.need("selector")?;
        match (selector.get("regexMatch"), selector.get("labelMatch")) {
            (Some(regex), _) if is_node => {
                let pattern = regex.need("pattern")?;
                Regex::new(pattern.text()?)
                    .map(Self::NodesNamed)
                    .map_err(|error| pattern.problem(error))
            }
            (_, Some(labels)) if is_node => label_selector(labels).map(Self::NodesLabelled),
            _ => {
                let name = selector.need("exactMatch")?.need("name")?.name()?;
                Ok(if is_node { Self::Node(name) } else { Self::HyperNode(name) })
            }
        }
    }

    fn selects(&self, node: &NodeSpec) -> bool {
        match self {
            Self::NodesNamed(pattern) => pattern.is_match(&node.name),
            Self::NodesLabelled(tests) => tests.iter().all(|test| test.holds(&node.labels)),
            Self::HyperNode(_) | Self::Node(_) => false,
        }
    }
}
