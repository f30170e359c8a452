use std::collections::BTreeMap;
use std::sync::Arc;

use super::roster::Listed;
use super::{Ask, Phase};
use crate::model::{
    Constraints, Devices, ForeignSpec, Identity, Load, Name, NodeSpec, Refusal, Resources, Room,
    Time,
};
use crate::sync::{AtomicU64, Counter, Guard, List, Mutex, Ordering, Swap};

/// What a commit reads comes first, so that it lies in two cache lines.
#[repr(C)]
pub(crate) struct Node {
    pub record: Swap<NodeRecord>,
    /// A [roster](super::roster).
    holders: List<Holder>,
    pub id: u64,
    pub name: Name,
    first_capacity: Resources,
    first_spec: Arc<NodeSpec>,
    /// Which engine it belongs to.
    pub engine: u64,
    /// Updates and foreign tasks take turns. Commits, releases and removal never take this.
    pub edits: Mutex<()>,
    /// Not zero once a round has helped to sweep it.
    pub helped: Counter,
    /// Where the round has it in its index. A hint, as an old snapshot may have it elsewhere.
    pub filed: Counter,
    gone: AtomicU64,
}

/// Everything about a node that a commit reads or writes, replaced in one compare-and-swap.
///
/// On most nodes it is plain data, so that neither copying nor freeing one touches other memory.
#[derive(Clone)]
pub(crate) struct NodeRecord {
    /// Grows with every change, from 1.
    pub generation: u64,
    /// The generation since which the spec is what it is.
    pub specified: u64,
    /// Once set, `pins` only falls, and whoever takes it to zero announces the removal.
    pub stopping: bool,
    /// Allocations, reserved asks, commits in flight and edits in flight.
    pub pins: usize,
    pub listed: Listed,
    /// Only if it is no longer the first.
    pub updated: Option<Arc<NodeSpec>>,
    pub room: Room,
    pub foreign: Option<Arc<BTreeMap<Name, ForeignTask>>>,
    pub unshown: Option<Arc<Vec<Unshown>>>,
}

/// A placeholder that another planner commits, node by node. Snapshots leave it out until a round
/// has read the marks of that commit, which name all its nodes at once.
#[derive(Clone)]
pub(crate) struct Unshown {
    pub commit: u64,
    pub ask: u64,
    pub request: Resources,
}

#[derive(Clone)]
pub(crate) struct Holder {
    pub ask: Ask,
    pub attempt: u64,
}

#[derive(Clone, PartialEq)]
pub(crate) struct ForeignTask {
    pub request: Resources,
    pub devices: Devices,
    pub since: Time,
    pub identity: Option<Arc<Identity>>,
    /// Its constraints, if any bears on other tasks.
    pub rules: Option<Arc<Constraints>>,
}

impl Node {
    pub fn new(id: u64, engine: u64, spec: NodeSpec) -> Self {
        let (name, first_capacity) = (spec.name.clone(), spec.capacity.clone());
        let record = Swap::new(NodeRecord {
            generation: 1,
            specified: 1,
            stopping: false,
            pins: 0,
            listed: Listed::default(),
            updated: None,
            room: Room::default(),
            foreign: None,
            unshown: None,
        });
        let (edits, helped, gone) = (Mutex::new(()), Counter::default(), AtomicU64::new(0));
        let (holders, first_spec, filed) = (List::new(), Arc::new(spec), Counter::default());
        Self {
            record,
            holders,
            id,
            name,
            first_capacity,
            first_spec,
            engine,
            edits,
            helped,
            filed,
            gone,
        }
    }

    #[inline]
    pub fn spec<'a>(&'a self, record: &'a NodeRecord) -> &'a Arc<NodeSpec> {
        record.updated.as_ref().unwrap_or(&self.first_spec)
    }

    #[inline]
    pub fn capacity<'a>(&'a self, record: &'a NodeRecord) -> &'a Resources {
        record.updated.as_ref().map_or(&self.first_capacity, |spec| &spec.capacity)
    }

    /// Swaps the record for one with these holders, unless `change` declines.
    #[inline]
    pub fn admit(
        &self,
        holders: impl ExactSizeIterator<Item = Holder>,
        guard: &Guard,
        change: impl Fn(&NodeRecord) -> Result<NodeRecord, Refusal>,
    ) -> Result<(), Refusal> {
        let (count, mut unlisted, mut tidies) = (holders.len(), holders.fuse(), false);
        self.record.update(guard, |record| {
            let mut next = change(record)?;
            unlisted.by_ref().for_each(|holder| self.holders.push(holder, guard));
            next.listed.add(count);
            tidies = next.listed.claim_tidying(next.pins);
            Ok(next)
        })?;
        self.tidy_if(tidies, guard);
        Ok(())
    }

    /// Takes pins off, and returns the record after that and `change`.
    #[inline]
    pub fn unpin<'g>(
        &'g self,
        pins: usize,
        guard: &'g Guard,
        change: impl Fn(&mut NodeRecord),
    ) -> &'g NodeRecord {
        let mut tidies = false;
        let (_, after) = self.record.change(guard, |record| {
            let pins = record.pins.checked_sub(pins).expect("a node was unpinned twice");
            let mut next = NodeRecord { pins, ..record.next() };
            change(&mut next);
            tidies = next.listed.claim_tidying(pins);
            next
        });
        self.tidy_if(tidies, guard);
        after
    }

    /// Newest first. Some may have gone.
    pub fn holders<'g>(&'g self, guard: &'g Guard) -> impl Iterator<Item = &'g Holder> {
        self.holders.iter(guard)
    }

    /// The asks that are placed here, newest first.
    pub fn running<'g>(&'g self, guard: &'g Guard) -> impl Iterator<Item = &'g Ask> {
        self.holders(guard).filter_map(|holder| {
            let state = holder.ask.word.load();
            (state.attempt == holder.attempt && state.is_running()).then_some(&holder.ask)
        })
    }

    #[inline]
    fn tidy_if(&self, is_due: bool, guard: &Guard) {
        if is_due {
            self.holders.retain(guard, |holder| holder.is_current().then(|| holder.clone()));
        }
    }

    /// Whether its removal has been announced, which frees its name.
    pub fn is_gone(&self) -> bool {
        self.gone.load(Ordering::Acquire) != 0
    }

    /// Only for an engine that is being dropped.
    pub fn forget_holders(&self, guard: &Guard) {
        self.holders.retain(guard, |_| None);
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

    /// This generation, as the first with a new spec.
    pub fn respecified(self, spec: &Arc<NodeSpec>) -> Self {
        Self { specified: self.generation, updated: Some(Arc::clone(spec)), ..self }
    }

    /// Takes an ask's load off the node.
    #[inline]
    pub fn vacate(&mut self, ask: u64, load: Load<'_>) {
        self.room.remove(load);
        self.forget_unshown(|unshown| unshown.ask == ask);
    }

    #[inline]
    pub fn forget_unshown(&mut self, is_done: impl Fn(&Unshown) -> bool) {
        if let Some(unshown) = &mut self.unshown {
            Arc::make_mut(unshown).retain(|unshown| !is_done(unshown));
            self.unshown.take_if(|unshown| unshown.is_empty());
        }
    }

    /// What a snapshot says is used, if that is not all of it.
    pub fn shown(&self) -> Option<Resources> {
        let unshown = self.unshown.as_ref()?.iter();
        Some(unshown.fold(self.room.used.clone(), |used, it| used.beyond(&it.request)))
    }

    pub fn is_finished(&self) -> bool {
        self.stopping && self.pins == 0
    }

    pub fn foreign(&self) -> impl Iterator<Item = (&Name, &ForeignTask)> {
        self.foreign.iter().flat_map(|tasks| tasks.iter())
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
    pub fn new(spec: &ForeignSpec, since: Time) -> Self {
        let rules = spec.constraints.clone().filter(|constraints| constraints.has_rules());
        Self {
            request: spec.request.clone(),
            devices: Devices::found(&spec.devices, &spec.claimed),
            since,
            identity: spec.identity.clone(),
            rules,
        }
    }

    pub fn load(&self) -> Load<'_> {
        Load { request: &self.request, devices: &self.devices, ends: Time::NEVER }
    }
}
