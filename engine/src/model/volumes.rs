//! Storage that an ask needs on its node.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::{Name, NodeSpec, NodeTerm};

/// A volume that counts against a node's [limit](NodeSpec::attachment_limits) for its driver, once
/// however many tasks there use it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Attachment {
    /// What attaches it.
    pub driver: Name,
    /// Unique among the driver's volumes.
    pub volume: Name,
}

/// A need for a volume that has none yet. It takes one from its pool, or else has one made.
///
/// Asks that name the same claim share its volume: the first to be placed decides, and that stands
/// while any placed task names the claim.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct VolumeClaim {
    /// Unique in the cluster.
    pub name: Name,
    /// The existing volumes that would do.
    pub pool: VolumePool,
    /// Where a new one can be made: on the nodes for which some term of every list holds. So
    /// `Some` of no lists is everywhere, and `None` is nowhere.
    pub provision: Option<Vec<Vec<NodeTerm>>>,
    /// If the pool is of devices that several nodes reach, what explanations call the request.
    pub device_request: Option<Name>,
}

impl VolumeClaim {
    /// A claim for which no volume can be made.
    pub fn new(name: impl Into<Name>, pool: VolumePool) -> Self {
        Self { name: name.into(), pool, provision: None, device_request: None }
    }

    pub(crate) fn can_provision_on(&self, node: &NodeSpec) -> bool {
        self.provision.as_ref().is_some_and(|lists| NodeTerm::each_holds(lists, node))
    }
}

/// An existing volume that no claim has.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Volume {
    /// Unique in the cluster. One claim gets it, however many pools list it.
    pub name: Name,
    /// The nodes that reach it: those for which any term holds, or with `None` all.
    pub nodes: Option<Vec<NodeTerm>>,
}

impl Volume {
    pub(crate) fn reaches(&self, node: &NodeSpec) -> bool {
        self.nodes.as_ref().is_none_or(|any| any.iter().any(|term| term.holds(node)))
    }
}

/// What the engine chose for a [`VolumeClaim`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VolumeChoice {
    /// The claim's name.
    pub claim: Name,
    /// The volume from its pool, or `None` if one is to be made on the ask's node.
    pub volume: Option<Name>,
}

/// A [`VolumeChoice`] with the whole volume, which those who share the claim must reach.
#[derive(PartialEq, Eq)]
pub(crate) struct Binding {
    pub claim: Name,
    pub volume: Option<Volume>,
}

impl Binding {
    pub fn choice(&self) -> VolumeChoice {
        let volume = self.volume.as_ref().map(|volume| volume.name.clone());
        VolumeChoice { claim: self.claim.clone(), volume }
    }
}

/// Volumes in order of preference. Making one indexes it by node; a clone costs nothing.
#[derive(Clone, Default)]
pub struct VolumePool(Arc<Pool>);

#[derive(Default)]
struct Pool {
    volumes: Vec<Volume>,
    hash: u64,
    /// By a label's key and value, the positions of volumes that only such nodes may reach.
    by_label: HashMap<Name, HashMap<Name, Vec<usize>>>,
    others: Vec<usize>,
}

impl VolumePool {
    /// A claim takes the first of these that is free and that its node reaches.
    pub fn new(volumes: Vec<Volume>) -> Self {
        if volumes.is_empty() {
            return Self::default();
        }
        let mut pool = Pool { hash: FixedState::default().hash_one(&volumes), ..Pool::default() };
        for (position, volume) in volumes.iter().enumerate() {
            let terms = volume.nodes.as_ref();
            match terms.and_then(|any| any.iter().map(narrowest).collect::<Option<Vec<_>>>()) {
                None => pool.others.push(position),
                Some(tests) => tests.into_iter().for_each(|(key, values)| {
                    let by_value = pool.by_label.entry(key.clone()).or_default();
                    for value in values {
                        by_value.entry(value.clone()).or_default().push(position);
                    }
                }),
            }
        }
        Self(Arc::new(Pool { volumes, ..pool }))
    }

    /// The volumes, as given.
    pub fn volumes(&self) -> &[Volume] {
        &self.0.volumes
    }

    /// The first volume that the node reaches and `is_free` accepts.
    pub(crate) fn first_for(
        &self,
        node: &NodeSpec,
        is_free: impl Fn(&Name) -> bool,
    ) -> Option<&Volume> {
        let Pool { volumes, by_label, others, .. } = &*self.0;
        let near = by_label.iter().filter_map(|(key, values)| values.get(node.labels.get(key)?));
        let suits = |at: &&usize| is_free(&volumes[**at].name) && volumes[**at].reaches(node);
        let firsts = near.chain([others]).filter_map(|positions| positions.iter().find(suits));
        firsts.min().map(|at| &volumes[*at])
    }
}

/// The label that a term allows the fewest values of, if it lists any.
fn narrowest(term: &NodeTerm) -> Option<(&Name, &Vec<Name>)> {
    term.listed().min_by_key(|(_, values)| values.len())
}

impl PartialEq for VolumePool {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.0.hash == other.0.hash && self.0.volumes == other.0.volumes)
    }
}

impl Eq for VolumePool {}

impl Hash for VolumePool {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl fmt::Debug for VolumePool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.volumes()).finish()
    }
}
