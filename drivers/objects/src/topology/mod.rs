//! Network topology, in the forms of Kueue, KAI, Volcano and Kubernetes.

mod hyper_nodes;
mod wish;

use std::collections::BTreeMap;
use std::sync::Arc;

use longshore_engine::{Labels, Name, NodeSpec, Slices, Topology};

use self::hyper_nodes::HyperNodes;
pub(super) use self::wish::{Hierarchy, Level, PodWishes, Wish, rank_of};
use super::kind::ObjectKind;
use longshore_documents::report::{Parsed, quoted};
use longshore_documents::tree::Node;

/// The objects that say which levels a network has.
#[derive(Clone, Debug, Default)]
pub(super) struct Network {
    /// The levels of each `Topology` object.
    topologies: BTreeMap<(ObjectKind, Name), Vec<Name>>,
    hyper_nodes: HyperNodes,
}

impl Network {
    pub fn set(&mut self, kind: ObjectKind, name: Name, object: Option<&Node>) -> Parsed<()> {
        if kind == ObjectKind::HyperNode {
            return self.hyper_nodes.set(name, object);
        }
        self.topologies.remove(&(kind, name.clone()));
        let Some(object) = object else { return Ok(()) };
        let levels = object.need("spec")?.maps("levels")?.iter();
        let levels: Vec<_> =
            levels.map(|it| it.need("nodeLabel")?.name()).collect::<Parsed<_>>()?;
        Topology::validate_levels(&levels).map_err(|error| object.problem(error))?;
        self.topologies.insert((kind, name), levels);
        Ok(())
    }

    /// Those by which small work is packed and use is shown.
    pub fn levels(&self) -> Vec<Name> {
        self.topologies.values().next().cloned().unwrap_or_else(|| self.hyper_nodes.levels())
    }

    /// The labels that stand for the HyperNodes above a node.
    pub fn labels_of(&mut self, node: &NodeSpec) -> Labels {
        self.hyper_nodes.labels_of(node)
    }

    /// The engine's form of a wish. `all` are those of its gang that must share their levels.
    pub fn resolve(&self, wish: &Wish, all: &[&Wish]) -> Result<Option<Arc<Topology>>, String> {
        let levels = self.levels_for(all)?;
        let label = |level: &Level| match level {
            Level::Label(label) if levels.contains(label) => Ok(label.clone()),
            Level::Label(label) => Err(format!("its topology has no level {}", quoted(label))),
            tier => self.hyper_nodes.level(tier),
        };
        let mut topology = Topology::new(&levels);
        topology.required = wish.required.as_ref().map(label).transpose()?;
        topology.preferred = match &wish.preferred {
            // A cluster without HyperNodes has nothing to prefer.
            Some(Level::LowestTier) => levels.last().cloned(),
            level => level.as_ref().map(label).transpose()?,
        };
        if let Some((level, size)) = &wish.slices {
            topology.slices = Some(Slices { level: label(level)?, size: *size });
        }
        Ok((!levels.is_empty()).then(|| Arc::new(topology)))
    }

    fn levels_for(&self, all: &[&Wish]) -> Result<Vec<Name>, String> {
        let mut named = Vec::new();
        for label in all.iter().flat_map(|wish| wish.labels()) {
            named.extend((!named.contains(label)).then(|| label.clone()));
        }
        let of_kueue =
            self.topologies.iter().filter(|((kind, _), _)| *kind == ObjectKind::KueueTopology);
        let of_kueue = Vec::from_iter(of_kueue.map(|(_, levels)| levels));
        match &all[0].hierarchy {
            Hierarchy::HyperNodes => Ok(self.hyper_nodes.levels()),
            Hierarchy::Kai(name) => {
                let known = self.topologies.get(&(ObjectKind::KaiTopology, name.clone()));
                known
                    .cloned()
                    .ok_or_else(|| format!("there is no Topology {} of KAI", quoted(name)))
            }
            Hierarchy::Kueue if !of_kueue.is_empty() => {
                let has_all =
                    of_kueue.iter().find(|levels| named.iter().all(|it| levels.contains(it)));
                Ok(has_all.unwrap_or(&of_kueue[0]).to_vec())
            }
            Hierarchy::Kueue | Hierarchy::Labels => Ok(named),
        }
    }
}
