//! What a group or a pod asks of the network, before the cluster's levels are known.

use longshore_engine::{GangSpec, Labels, Name};

use crate::metadata::Metadata;
use longshore_documents::report::Parsed;
use longshore_documents::tree::{self, Node};

const KUEUE: &str = "kueue.x-k8s.io/podset-";
const KAI: &str = "kai.scheduler/";
const JOB_INDEX: &str = "jobset.sigs.k8s.io/job-index";
const INDEXES: [&str; 5] = [
    "batch.kubernetes.io/job-completion-index",
    "training.kubeflow.org/replica-index",
    "leaderworkerset.sigs.k8s.io/worker-index",
    "volcano.sh/task-index",
    "apps.kubernetes.io/pod-index",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Wish {
    pub hierarchy: Hierarchy,
    pub required: Option<Level>,
    pub preferred: Option<Level>,
    pub slices: Option<(Level, u32)>,
}

/// Where the levels come from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Hierarchy {
    /// The labels that are named, and no others.
    Labels,
    /// The `Topology` object that has those labels, if there are any such objects.
    Kueue,
    Kai(Name),
    HyperNodes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Level {
    Label(Name),
    Tier(u32),
    NamedTier(Name),
    LowestTier,
}

/// What a pod's annotations ask.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct PodWishes {
    pub gang: Option<Wish>,
    pub role: Option<Wish>,
    /// The pods that share this are one role.
    pub joint_role: Option<Name>,
}

impl Wish {
    pub fn new(hierarchy: Hierarchy) -> Self {
        Self { hierarchy, required: None, preferred: None, slices: None }
    }

    /// Unless it asks nothing.
    pub fn some(self) -> Option<Self> {
        (self.is_binding() || self.preferred.is_some()).then_some(self)
    }

    pub fn is_binding(&self) -> bool {
        self.required.is_some() || self.slices.is_some()
    }

    /// The widest first, as far as a wish can tell.
    pub fn labels(&self) -> impl Iterator<Item = &Name> {
        let all =
            self.required.iter().chain(&self.preferred).chain(self.slices.iter().map(|it| &it.0));
        all.filter_map(|level| if let Level::Label(label) = level { Some(label) } else { None })
    }

    /// A `topologyConstraint` of KAI. One without a `topology` has that of what it is part of.
    pub fn of_kai(constraint: &Node, outer: Option<&Name>) -> Parsed<Option<Self>> {
        let name = constraint.name_at("topology")?.or(outer.cloned());
        let level = |key| Ok(constraint.name_at(key)?.map(Level::Label));
        let (required, preferred) =
            (level("requiredTopologyLevel")?, level("preferredTopologyLevel")?);
        Ok(Self {
            required,
            preferred,
            ..Self::new(name.map_or(Hierarchy::Labels, Hierarchy::Kai))
        }
        .some())
    }

    /// The `networkTopology` of a map of Volcano's. With a `size` it is for each slice.
    pub fn of_volcano(owner: &Node, size: Option<u32>) -> Parsed<Option<Self>> {
        let Some(topology) = owner.get("networkTopology") else { return Ok(None) };
        let mut wish = Self::new(Hierarchy::HyperNodes);
        let level = match topology.name_at("highestTierName")? {
            Some(name) => Level::NamedTier(name),
            None => Level::Tier(
                topology.optional("highestTierAllowed", |it| it.count(u32::MAX))?.unwrap_or(1),
            ),
        };
        let is_hard =
            topology.optional("mode", |it| it.choice(&[("hard", true), ("soft", false)]))?;
        match (is_hard.unwrap_or(true), size) {
            (false, _) => wish.preferred = Some(Level::LowestTier),
            (true, None) => wish.required = Some(level),
            (true, Some(size)) => wish.slices = Some((level, size)),
        }
        Ok(Some(wish))
    }

    /// Kueue's annotations.
    pub fn of_kueue(annotations: &Node) -> Parsed<Option<Self>> {
        let level = |key| Ok(annotations.name_at(&format!("{KUEUE}{key}"))?.map(Level::Label));
        let (required, preferred) = (level("required-topology")?, level("preferred-topology")?);
        let mut slices = slices(
            annotations,
            &format!("{KUEUE}slice-required-topology"),
            &format!("{KUEUE}slice-size"),
        )?;
        if let Some(nested) =
            annotations.get(&format!("{KUEUE}slice-required-topology-constraints"))
        {
            slices = match tree::json_in(nested)?.items()? {
                [only] => {
                    Some((Level::Label(only.need("topology")?.name()?), size(only.need("size")?)?))
                }
                _ => return Err(nested.problem("slices within slices are not supported")),
            };
        }
        Ok(Self { hierarchy: Hierarchy::Kueue, required, preferred, slices }.some())
    }
}

impl PodWishes {
    /// `outer` is that of the pod itself, or of the object that holds its template.
    pub fn read(own: Metadata<'_>, outer: Metadata<'_>) -> Parsed<Option<Self>> {
        let is_ours = |entry: &Node| entry.key.starts_with(KUEUE) || entry.key.starts_with(KAI);
        if !own.annotations.entries()?.iter().chain(outer.annotations.entries()?).any(is_ours) {
            return Ok(None);
        }
        let kai = |key: &str| {
            let key = format!("{KAI}{key}");
            own.annotation(&key).or(outer.annotation(&key)).map(Node::name).transpose()
        };
        let of_kai = Wish::new(kai("topology")?.map_or(Hierarchy::Labels, Hierarchy::Kai));
        let gang = Wish {
            required: kai("topology-required-placement")?.map(Level::Label),
            preferred: kai("topology-preferred-placement")?.map(Level::Label),
            ..of_kai.clone()
        };
        let level = format!("{KAI}segment-topology-required-placement");
        let segments = Wish {
            slices: slices(own.annotations, &level, &format!("{KAI}segment-size"))?,
            preferred: kai("segment-topology-preferred-placement")?.map(Level::Label),
            ..of_kai
        };
        let role = Wish::of_kueue(own.annotations)?.or(segments.some());
        let joint_role = own.annotations.name_at(&format!("{KUEUE}group-name"))?;
        let wishes = Self { gang: gang.some(), role, joint_role };
        Ok((wishes.gang.is_some() || wishes.role.is_some()).then_some(wishes))
    }
}

fn slices(annotations: &Node, level: &str, size_key: &str) -> Parsed<Option<(Level, u32)>> {
    let Some(name) = annotations.name_at(level)? else { return Ok(None) };
    Ok(Some((Level::Label(name), size(annotations.need(size_key)?)?)))
}

fn size(size: &Node) -> Parsed<u32> {
    size.count(GangSpec::MEMBERS_MAX as u32)
}

/// The number of a pod's Job in its JobSet, and the pod's own index.
pub(crate) fn rank_of(labels: &Labels) -> Option<(u32, u32)> {
    let number = |key: &str| labels.get(key)?.parse().ok();
    Some((number(JOB_INDEX).unwrap_or(0), INDEXES.into_iter().find_map(number)?))
}
