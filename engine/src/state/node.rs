use std::collections::BTreeMap;
use std::sync::Arc;

use super::roster::Roster;
use super::{Ask, Phase};
use crate::model::{
    Constraints, ForeignSpec, Identity, Load, Name, NodeSpec, Refusal, Resources, Room, Time,
};
use crate::sync::{AtomicU64, Counter, Guard, Mutex, Ordering, Swap};

pub(crate) struct Node {
    pub id: u64,
    pub name: Name,
    /// Which engine it belongs to.
    pub engine: u64,
    pub record: Swap<NodeRecord>,
    /// Updates and foreign tasks take turns. Commits, releases and removal never take this.
    pub edits: Mutex<()>,
    /// Not zero once a round has helped to sweep it.
    pub helped: Counter,
    /// Where the round has it in its index. A hint, as an old snapshot may have it elsewhere.
    pub filed: Counter,
    gone: AtomicU64,
}

/// Everything about a node that a commit reads or writes, replaced in one compare-and-swap.
#[derive(Clone)]
pub(crate) struct NodeRecord {
    pub generation: u64,
    /// Once set, `pins` only falls, and whoever takes it to zero announces the removal.
    pub stopping: bool,
    /// Allocations, reserved asks, commits in flight and edits in flight.
    pub pins: usize,
    pub holders: Roster<Holder>,
    pub spec: Arc<NodeSpec>,
    pub room: Room,
    pub foreign: Option<Arc<BTreeMap<Name, ForeignTask>>>,
}

#[derive(Clone)]
pub(crate) struct Holder {
    pub ask: Arc<Ask>,
    pub attempt: u64,
}

#[derive(Clone, PartialEq)]
pub(crate) struct ForeignTask {
    pub request: Resources,
    pub device: Option<u16>,
    pub since: Time,
    pub identity: Option<Arc<Identity>>,
    /// Its constraints, if any bears on other tasks.
    pub rules: Option<Arc<Constraints>>,
}

impl Node {
    pub fn new(id: u64, engine: u64, spec: NodeSpec) -> Self {
        let name = spec.name.clone();
        let record = Swap::new(NodeRecord {
            generation: 0,
            stopping: false,
            pins: 0,
            holders: Roster::default(),
            spec: Arc::new(spec),
            room: Room::default(),
            foreign: None,
        });
        let (edits, helped, gone) = (Mutex::new(()), Counter::default(), AtomicU64::new(0));
        Self { id, name, engine, record, edits, helped, filed: Counter::default(), gone }
    }

    /// Whether its removal has been announced, which frees its name.
    pub fn is_gone(&self) -> bool {
        self.gone.load(Ordering::Acquire) != 0
    }

    /// Only for an engine that is being dropped.
    pub fn forget_holders(&self, guard: &Guard) {
        self.record
            .change(guard, |record| NodeRecord { holders: Roster::default(), ..record.next() });
    }

    pub fn mark_gone(&self) {
        // Release: a successor's `node_added` must follow this node's `node_removed`.
        self.gone.fetch_add(1, Ordering::Release);
    }
}

impl NodeRecord {
    /// The next generation, to be changed by the caller.
    #[inline]
    pub fn next(&self) -> Self {
        Self { generation: self.generation + 1, ..self.clone() }
    }

    /// The next generation with more pins, unless the node is stopping.
    #[inline]
    pub fn pinned(&self, pins: usize) -> Result<Self, Refusal> {
        if self.stopping {
            return Err(Refusal::NodeStopping);
        }
        Ok(Self { pins: self.pins + pins, ..self.next() })
    }

    /// The next generation with fewer pins.
    #[inline]
    pub fn unpinned(&self, pins: usize) -> Self {
        let pins = self.pins.checked_sub(pins).expect("a node was unpinned twice");
        Self { pins, holders: self.holders.tidied(pins, Holder::is_current), ..self.next() }
    }

    pub fn is_finished(&self) -> bool {
        self.stopping && self.pins == 0
    }

    pub fn foreign(&self) -> impl Iterator<Item = (&Name, &ForeignTask)> {
        self.foreign.iter().flat_map(|tasks| tasks.iter())
    }

    /// The asks that are placed here, newest first.
    pub fn running(&self) -> impl Iterator<Item = &Arc<Ask>> {
        self.holders.iter().filter_map(|holder| {
            let state = holder.ask.word.load();
            (state.attempt == holder.attempt && state.is_running()).then_some(&holder.ask)
        })
    }
}

impl Holder {
    /// Whether the ask may still hold what this attempt took.
    pub fn is_current(&self) -> bool {
        let state = self.ask.word.load();
        state.attempt == self.attempt && !matches!(state.phase, Phase::Pending | Phase::Gone)
    }
}

impl ForeignTask {
    pub fn new(spec: &ForeignSpec, device: Option<u16>, since: Time) -> Self {
        let rules = spec.constraints.clone().filter(|constraints| constraints.has_rules());
        Self {
            request: spec.request.clone(),
            device,
            since,
            identity: spec.identity.clone(),
            rules,
        }
    }

    pub fn load(&self) -> Load<'_> {
        Load { request: &self.request, device: self.device, ends: Time::NEVER }
    }
}
