//! One worker's part of the index.

use std::sync::Arc;

use rpds::StackSync;

use triomphe::Arc as Cow;

use super::bucket::{Bucket, Tag};
use super::cursors::ShapeCursors;
use super::pages::{Pages, private};
use super::scan::{self, Amounts, Columns, LANES, NO_ROW};
use super::{NodeView, Scoring, Slot};
use crate::model::{
    NodePolicy, NodeSpec, Resources, Room, Shape, Time, Want, has_room, open_room, permits,
    set_bits,
};
use crate::state::{Node, NodeRecord};
use crate::sync::prefetch;

/// How many rows ahead of their use a search fetches.
const LOOK_AHEAD: u64 = 3;

/// Nodes that are copied together when one of them changes.
const PAGE: usize = 16;

/// In a bucket this small the very best node is found. In a larger one the first that fits is
/// taken, whose load is within 1/63 of the best.
const EXACT_UP_TO: usize = 32;

/// Holds the nodes without any load, so that bin packing opens one only as a last resort.
const EMPTY_NODES: usize = 0;

/// What seldom changes about a node. Copying it means counting references, so it has its own pages.
#[derive(Clone)]
pub(super) struct Machine {
    node: Arc<Node>,
    spec: Arc<NodeSpec>,
    /// The spec's, so that a search for a plain ask need not follow the pointer.
    capacity: Resources,
    joined: u32,
    /// It is neither cordoned nor tainted.
    is_open: bool,
}

impl Machine {
    pub fn new(node: &Arc<Node>, record: &NodeRecord, joined: u32) -> Self {
        let spec = node.spec(record);
        let is_open = spec.schedulable && spec.taints.is_empty();
        let (node, capacity, spec) = (Arc::clone(node), spec.capacity.clone(), Arc::clone(spec));
        Self { node, spec, capacity, joined, is_open }
    }
}

/// What changes with each placement. It is plain data on most nodes.
#[derive(Clone, Default)]
pub(super) struct Usage {
    pub room: Room,
    shown: Option<Arc<Resources>>,
    generation: u64,
    freed: Time,
    /// Its bucket and position there.
    place: Option<(u8, u32)>,
}

impl Usage {
    pub fn read(&mut self, record: &NodeRecord, freed: Time) {
        let (room, shown) = (record.room.clone(), record.shown().map(Arc::new));
        *self = Self { room, shown, generation: record.generation, freed, place: self.place };
    }
}

#[derive(Clone)]
pub(super) struct Shard {
    number: u32,
    machines: Pages<[Option<Machine>; PAGE]>,
    usages: Pages<[Usage; PAGE]>,
    pub rows: u32,
    vacant: StackSync<u32>,
    buckets: [Option<Cow<Bucket>>; LANES],
    /// For each bucket, no less than the most that any of its rows has open.
    ceilings: Columns,
    /// What its nodes have free in all, of each inline resource.
    pub free: [i128; 4],
}

/// A node that fits, with what is needed to compare it with another.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub slot: Slot,
    tag: Tag,
}

impl Hit {
    #[inline]
    pub fn beats(&self, other: &Self, policy: NodePolicy) -> bool {
        prefers(policy, self.tag, other.tag)
    }

    /// The better of the two.
    #[inline]
    pub fn or(self, other: Self, policy: NodePolicy) -> Self {
        if other.beats(&self, policy) { other } else { self }
    }

    pub fn is_empty_node(&self) -> bool {
        self.tag.load == 0.0
    }
}

#[inline]
fn prefers(policy: NodePolicy, this: Tag, other: Tag) -> bool {
    match policy {
        _ if this.load == other.load => this.joined < other.joined,
        NodePolicy::Fair => this.load < other.load,
        NodePolicy::BinPacking | NodePolicy::Defrag => this.load > other.load,
    }
}

impl Shard {
    pub fn new(number: u32) -> Self {
        let (machines, usages, rows, vacant) = Default::default();
        let (buckets, ceilings) = ([const { None }; LANES], Columns::EMPTY);
        Self { number, machines, usages, rows, vacant, buckets, ceilings, free: [0; 4] }
    }

    #[inline]
    pub fn view(&self, row: u32) -> NodeView<'_> {
        self.get(row).expect("a vacant slot")
    }

    #[inline]
    pub fn get(&self, row: u32) -> Option<NodeView<'_>> {
        let (Machine { node, spec, joined, .. }, usage) = self.row(row)?;
        let Usage { room, generation, freed, .. } = usage;
        let shown = usage.shown.as_deref().unwrap_or(&room.used);
        Some(NodeView {
            node,
            spec,
            room,
            shown,
            generation: *generation,
            freed: *freed,
            joined: *joined,
        })
    }

    pub fn views(&self) -> impl Iterator<Item = NodeView<'_>> {
        (0..self.rows).filter_map(|row| self.get(row))
    }

    pub fn slots_in(&self, bucket: usize) -> impl Iterator<Item = Slot> {
        self.buckets[bucket].iter().flat_map(|rows| rows.tags()).map(|tag| self.hit(tag).slot)
    }

    /// The buckets in which something may cover `need`, as bits.
    #[inline]
    pub fn promising(&self, need: &Amounts) -> u64 {
        self.ceilings.covering(need)
    }

    /// `sieve` must say the same of a node for as long as these cursors last.
    #[inline]
    pub fn best_in(
        &self,
        bucket: usize,
        (shape, need): (&Shape, &Amounts),
        policy: NodePolicy,
        cursors: &mut ShapeCursors,
        (sieve, admits): (&impl Fn(Slot) -> bool, &impl Fn(NodeView<'_>) -> bool),
    ) -> Option<Hit> {
        let rows = self.buckets[bucket].as_ref()?;
        let (mut best, mut first_fit) = (None::<Hit>, rows.end());
        rows.scan(need, cursors.get(bucket), |cursor, tag| {
            if best.is_none_or(|best| prefers(policy, tag, best.tag))
                && sieve(self.hit(tag).slot)
                && self.fits(tag.row, shape)
            {
                // A cursor is about room alone: `admits` may say otherwise for the shape's next ask.
                first_fit = first_fit.min(cursor);
                if admits(self.view(tag.row)) {
                    best = Some(self.hit(tag));
                }
            }
            best.is_none() || rows.live <= EXACT_UP_TO
        });
        cursors.set(bucket, first_fit);
        // The next asks mostly take the rows that follow.
        rows.tag_at(first_fit + LOOK_AHEAD).inspect(|later| self.prefetch(later.row));
        best
    }

    #[inline]
    pub fn prefetch(&self, row: u32) {
        let (page, at) = (row as usize / PAGE, row as usize % PAGE);
        if let Some((machines, usages)) = self.machines.get(page).zip(self.usages.get(page)) {
            prefetch(&machines[at]);
            prefetch(&usages[at]);
        }
    }

    /// Offers `visit` each node of the bucket that fits, until it returns `false`.
    #[inline]
    pub fn fits_in(
        &self,
        bucket: usize,
        (shape, need): (&Shape, &Amounts),
        cursors: &mut ShapeCursors,
        mut visit: impl FnMut(Hit) -> bool,
    ) {
        let Some(rows) = &self.buckets[bucket] else { return };
        let mut first_fit = rows.end();
        rows.scan(need, cursors.get(bucket), |cursor, tag| {
            !self.fits(tag.row, shape) || {
                first_fit = first_fit.min(cursor);
                visit(self.hit(tag))
            }
        });
        cursors.set(bucket, first_fit);
    }

    /// Offers `visit` each node that fits, the least loaded first, until it returns `false`.
    pub fn each_fit(&self, shape: &Shape, visit: &mut impl FnMut(Slot) -> bool) -> bool {
        let (need, mut goes_on) = (&scan::amounts(shape.request.inline()), true);
        set_bits(self.promising(need)).filter_map(|bucket| self.buckets[bucket].as_ref()).all(
            |rows| {
                rows.scan(need, 0, |_, tag| {
                    goes_on = !self.fits(tag.row, shape) || visit(self.hit(tag).slot);
                    goes_on
                });
                goes_on
            },
        )
    }

    /// How many nodes that are in use fit the shape, counting no further than `enough`.
    pub fn count_opened(&self, (shape, need): (&Shape, &Amounts), enough: usize) -> usize {
        let mut count = 0;
        let buckets = set_bits(self.promising(need) & !(1 << EMPTY_NODES));
        for rows in buckets.filter_map(|bucket| self.buckets[bucket].as_ref()) {
            rows.scan(need, 0, |_, tag| {
                count += usize::from(self.fits(tag.row, shape));
                count < enough
            });
        }
        count
    }

    /// The node is in no bucket until its usage is [set](Self::change).
    pub fn insert(&mut self, machine: Machine) -> Slot {
        let row = self.vacant.peek().copied().unwrap_or(self.rows);
        if !self.vacant.pop_mut() {
            self.rows += 1;
        }
        self.set_machine(row, Some(machine));
        Slot { shard: self.number, row }
    }

    pub fn set_machine(&mut self, row: u32, machine: Option<Machine>) {
        edit(&mut self.usages, row);
        self.count_free(row, -1);
        self.machines.edit(row as usize / PAGE, Default::default)[row as usize % PAGE] = machine;
        self.count_free(row, 1);
    }

    fn count_free(&mut self, row: u32, sign: i128) {
        if let Some((Machine { capacity, .. }, Usage { room, .. })) = self.row(row) {
            let free: [i64; 4] =
                std::array::from_fn(|i| capacity.inline()[i] - room.used.inline()[i]);
            (0..4).for_each(|i| self.free[i] += sign * i128::from(free[i].max(0)));
        }
    }

    pub fn remove(&mut self, row: u32) {
        self.set_machine(row, None);
        let usage = std::mem::take(edit(&mut self.usages, row));
        self.unfile(usage.place);
        self.vacant.push_mut(row);
        if self.vacant.size() == self.rows as usize {
            (self.machines, self.usages, self.rows, self.vacant) = Default::default();
        }
    }

    /// Plans a request on a node that it fits.
    #[inline]
    pub fn take(&mut self, row: u32, shape: &Shape, ends: Time, scoring: &Scoring) {
        let request = &shape.request;
        (0..4).for_each(|i| self.free[i] -= i128::from(request.inline()[i]));
        self.refile(row, scoring, true, |it, node| drop(it.room.take(node, shape, ends)));
    }

    /// Changes a node in any way, which makes searches look at it afresh.
    pub fn change(&mut self, row: u32, scoring: &Scoring, change: impl FnOnce(&mut Usage)) {
        self.count_free(row, -1);
        self.refile(row, scoring, false, |usage, _| change(usage));
        self.count_free(row, 1);
    }

    #[inline]
    fn refile(
        &mut self,
        row: u32,
        scoring: &Scoring,
        only_shrinks: bool,
        change: impl FnOnce(&mut Usage, &NodeSpec),
    ) {
        let Machine { capacity, joined, spec, .. } =
            machine(&self.machines, row).expect("a vacant slot");
        let usage = edit(&mut self.usages, row);
        change(usage, spec);
        let tag = Tag { row, joined: *joined, load: scoring.load(&usage.room.used, capacity) };
        let open = scan::amounts(&open_room(capacity, &usage.room));
        let bucket = scoring.bucket(&usage.room, tag.load, &open);
        let (old, rows) = (usage.place, private(self.buckets[bucket].get_or_insert_default()));
        match old {
            Some((same, position)) if only_shrinks && usize::from(same) == bucket => {
                return rows.shrink(position, open, tag);
            }
            _ => {
                usage.place = Some((bucket as u8, rows.push(open, tag)));
                self.ceilings.raise(bucket, open);
            }
        }
        self.unfile(old);
    }

    #[inline]
    fn unfile(&mut self, place: Option<(u8, u32)>) {
        let Some((bucket, position)) = place else { return };
        let number = usize::from(bucket);
        let rows = private(self.buckets[number].get_or_insert_default());
        rows.remove(position);
        if rows.live == 0 || rows.is_mostly_dead() {
            self.ceilings.set(number, NO_ROW);
        }
        if rows.is_mostly_dead() {
            for (open, tag) in rows.drain() {
                edit(&mut self.usages, tag.row).place = Some((bucket, rows.push(open, tag)));
                self.ceilings.raise(number, open);
            }
        }
    }

    #[inline]
    fn row(&self, row: u32) -> Option<(&Machine, &Usage)> {
        let usage = &self.usages.get(row as usize / PAGE)?[row as usize % PAGE];
        Some((machine(&self.machines, row)?, usage))
    }

    #[inline]
    fn fits(&self, row: u32, shape: &Shape) -> bool {
        let (machine, usage) = self.row(row).expect("a vacant slot");
        let is_open = shape.constraints.is_none() && machine.is_open;
        (is_open || permits(&machine.spec, shape).is_ok())
            && has_room((&machine.capacity, &machine.spec), &usage.room, Want::plain(shape)).is_ok()
    }

    #[inline]
    fn hit(&self, tag: Tag) -> Hit {
        Hit { slot: Slot { shard: self.number, row: tag.row }, tag }
    }
}

#[inline]
fn machine(machines: &Pages<[Option<Machine>; PAGE]>, row: u32) -> Option<&Machine> {
    machines.get(row as usize / PAGE)?[row as usize % PAGE].as_ref()
}

#[inline]
fn edit(usages: &mut Pages<[Usage; PAGE]>, row: u32) -> &mut Usage {
    &mut usages.edit(row as usize / PAGE, Default::default)[row as usize % PAGE]
}
