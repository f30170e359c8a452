//! One worker's part of the index.

use std::sync::Arc;

use rpds::StackSync;

use super::bucket::{Bucket, Tag};
use super::cursors::ShapeCursors;
use super::scan::{self, Amounts, Columns, LANES, NO_ROW};
use super::{Choice, NodeView, Scoring, Slot};
use crate::model::{Load, NodePolicy, Shape, Want, fit, open_room};

/// Views that are copied together when one of them changes.
const CHUNK: usize = 32;

/// In a bucket this small the very best node is found. In a larger one the first that fits is
/// taken, whose load is within 1/63 of the best.
const EXACT_UP_TO: usize = 32;

/// Holds the nodes without any load, so that bin packing opens one only as a last resort.
pub(super) const EMPTY_NODES: usize = 0;

type Chunk = [Option<NodeView>; CHUNK];

#[derive(Clone)]
pub(super) struct Shard {
    number: u32,
    chunks: Vec<Arc<Chunk>>,
    rows: u32,
    vacant: StackSync<u32>,
    buckets: [Arc<Bucket>; LANES],
    /// For each bucket, no less than the most that any of its rows has open.
    ceilings: Columns,
}

/// A choice, with what is needed to compare it with another shard's.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub choice: Choice,
    tag: Tag,
}

impl Hit {
    #[inline]
    pub fn beats(&self, other: &Self, policy: NodePolicy) -> bool {
        prefers(policy, self.tag, other.tag)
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
        let empty = Arc::<Bucket>::default();
        Self {
            number,
            chunks: Vec::new(),
            rows: 0,
            vacant: StackSync::default(),
            buckets: std::array::from_fn(|_| Arc::clone(&empty)),
            ceilings: Columns::EMPTY,
        }
    }

    #[inline]
    pub fn view(&self, row: u32) -> &NodeView {
        self.get(row).expect("a vacant slot")
    }

    #[inline]
    pub fn get(&self, row: u32) -> Option<&NodeView> {
        self.chunks.get(row as usize / CHUNK)?[row as usize % CHUNK].as_ref()
    }

    pub fn views(&self) -> impl Iterator<Item = &NodeView> {
        self.chunks.iter().flat_map(|chunk| chunk.iter().flatten())
    }

    pub fn slots_in(&self, bucket: usize) -> impl Iterator<Item = Slot> {
        self.buckets[bucket].tags().map(|tag| Slot { shard: self.number, row: tag.row })
    }

    /// The buckets in which something may cover `need`, as bits.
    #[inline]
    pub fn promising(&self, need: &Amounts) -> u64 {
        self.ceilings.covering(need)
    }

    #[inline]
    pub fn best_in(
        &self,
        bucket: usize,
        (shape, need): (&Shape, &Amounts),
        policy: NodePolicy,
        cursors: &mut ShapeCursors,
        admits: &impl Fn(&NodeView) -> bool,
    ) -> Option<Hit> {
        let rows = &self.buckets[bucket];
        let (mut best, mut first_fit) = (None::<Hit>, rows.end());
        rows.scan(need, cursors.get(bucket), |cursor, tag| {
            if best.is_none_or(|best| prefers(policy, tag, best.tag))
                && let Some(choice) = self.fit(tag.row, shape)
            {
                // A cursor is about room alone: `admits` may say otherwise for the shape's next ask.
                first_fit = first_fit.min(cursor);
                if admits(self.view(tag.row)) {
                    best = Some(Hit { choice, tag });
                }
            }
            best.is_none() || rows.live <= EXACT_UP_TO
        });
        cursors.set(bucket, first_fit);
        best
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
        let rows = &self.buckets[bucket];
        let mut first_fit = rows.end();
        rows.scan(need, cursors.get(bucket), |cursor, tag| {
            self.fit(tag.row, shape).is_none_or(|choice| {
                first_fit = first_fit.min(cursor);
                visit(Hit { choice, tag })
            })
        });
        cursors.set(bucket, first_fit);
    }

    /// How many nodes that are in use fit the shape, counting no further than `enough`.
    pub fn count_opened(&self, (shape, need): (&Shape, &Amounts), enough: usize) -> usize {
        let mut count = 0;
        for bucket in super::bucket::lanes(self.promising(need) & !(1 << EMPTY_NODES)) {
            self.buckets[bucket].scan(need, 0, |_, tag| {
                count += usize::from(self.fit(tag.row, shape).is_some());
                count < enough
            });
        }
        count
    }

    pub fn insert(&mut self, view: NodeView, scoring: &Scoring) -> Slot {
        let row = self.vacant.peek().copied().unwrap_or(self.rows);
        if !self.vacant.pop_mut() {
            self.rows += 1;
        }
        if row as usize / CHUNK == self.chunks.len() {
            self.chunks.push(Arc::new(std::array::from_fn(|_| None)));
        }
        *self.entry(row) = Some(NodeView { place: None, ..view });
        self.change(row, scoring, |_| {});
        Slot { shard: self.number, row }
    }

    pub fn remove(&mut self, row: u32) {
        let view = self.entry(row).take().expect("a vacant slot");
        self.unfile(view.place);
        self.vacant.push_mut(row);
        if self.vacant.size() == self.rows as usize {
            (self.chunks, self.rows, self.vacant) = Default::default();
        }
    }

    /// Plans a load on a node.
    #[inline]
    pub fn add(&mut self, row: u32, load: Load<'_>, scoring: &Scoring) {
        self.refile(row, scoring, true, |view| view.room.add(load));
    }

    /// Changes a node in any way, which makes searches look at it afresh.
    pub fn change(&mut self, row: u32, scoring: &Scoring, change: impl FnOnce(&mut NodeView)) {
        self.refile(row, scoring, false, change);
    }

    #[inline]
    fn refile(
        &mut self,
        row: u32,
        scoring: &Scoring,
        only_shrinks: bool,
        change: impl FnOnce(&mut NodeView),
    ) {
        let chunk = Arc::make_mut(&mut self.chunks[row as usize / CHUNK]);
        let view = chunk[row as usize % CHUNK].as_mut().expect("a vacant slot");
        change(view);
        let tag = Tag { row, joined: view.joined, load: scoring.load(view) };
        let open = scan::amounts(&open_room(&view.spec, &view.room));
        let bucket = scoring.bucket(view, tag.load, &open);
        let old = view.place;
        match old {
            Some((same, position)) if only_shrinks && usize::from(same) == bucket => {
                return Arc::make_mut(&mut self.buckets[bucket]).shrink(position, open, tag);
            }
            _ if view.spec.schedulable => {
                let position = Arc::make_mut(&mut self.buckets[bucket]).push(open, tag);
                view.place = Some((bucket as u8, position));
                self.raise_ceiling(bucket, open);
            }
            _ => view.place = None,
        }
        self.unfile(old);
    }

    #[inline]
    fn unfile(&mut self, place: Option<(u8, u32)>) {
        let Some((bucket, position)) = place else { return };
        let rows = Arc::make_mut(&mut self.buckets[usize::from(bucket)]);
        rows.remove(position);
        if rows.is_mostly_dead() {
            self.compact(bucket);
        } else if rows.live == 0 {
            self.ceilings.set(bucket.into(), NO_ROW);
        }
    }

    #[cold]
    fn compact(&mut self, bucket: u8) {
        let number = usize::from(bucket);
        self.ceilings.set(number, NO_ROW);
        for (open, tag) in Arc::make_mut(&mut self.buckets[number]).drain() {
            let position = Arc::make_mut(&mut self.buckets[number]).push(open, tag);
            self.entry(tag.row).as_mut().expect("a vacant slot").place = Some((bucket, position));
            self.raise_ceiling(number, open);
        }
    }

    #[inline]
    fn raise_ceiling(&mut self, bucket: usize, open: Amounts) {
        let ceiling = self.ceilings.get(bucket);
        self.ceilings.set(bucket, std::array::from_fn(|i| ceiling[i].max(open[i])));
    }

    #[inline]
    fn fit(&self, row: u32, shape: &Shape) -> Option<Choice> {
        let view = self.view(row);
        let device = fit(&view.spec, &view.room, Want::plain(shape)).ok()?;
        Some(Choice { slot: Slot { shard: self.number, row }, device })
    }

    fn entry(&mut self, row: u32) -> &mut Option<NodeView> {
        &mut Arc::make_mut(&mut self.chunks[row as usize / CHUNK])[row as usize % CHUNK]
    }
}
