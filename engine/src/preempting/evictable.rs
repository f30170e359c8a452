//! What each node's tasks hold, by leaf and priority. It rules a node out before any victim is listed.

use super::Rights;
use crate::cluster::{Index, NodeView, Slot};
use crate::model::{GPU_POSITION, Resources};
use crate::order::{Order, QueueKey};
use crate::state::Phase;
use crate::sync::Guard;

/// Amounts of the inline resources.
pub(super) type Amounts = [i64; 4];

/// By [number](Index::number). Filled in as searches come to the nodes.
#[derive(Default)]
pub(crate) struct Evictable(Vec<Tasks>);

#[derive(Default)]
struct Tasks {
    /// The node's id, and the generation of its record that was read.
    read: (u64, u64),
    /// Sorted.
    held: Vec<(QueueKey, i32, Amounts)>,
}

/// What one leaf's tasks must keep within to be evicted.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub priority_max: i64,
    /// The least that any of its guarded queues has above its guarantee.
    pub surplus: Amounts,
    /// One of these must be lacking, unless it is `None`.
    pub claimed: Option<[bool; 4]>,
}

impl Evictable {
    pub fn shrink_to(&mut self, index: &Index) {
        if self.0.len() > 4 * index.len() {
            self.0 = Vec::new();
        }
    }

    /// `false` if no evictions under these rights could free what `request` is `missing` there.
    pub(super) fn may_free(
        &mut self,
        (order, index, rights): (&Order, &Index, &Rights),
        slot: Slot,
        (request, missing): (&Resources, Amounts),
        guard: &Guard,
    ) -> bool {
        let (number, view) = (index.number(slot), index.view(slot));
        self.0.resize_with(self.0.len().max(number + 1), Tasks::default);
        let (tasks, now) =
            (&mut self.0[number], (view.node.id, view.node.record.load(guard).generation));
        if tasks.read != now {
            let Some(held) = held_on(view, order, guard) else { return true };
            *tasks = Tasks { read: now, held };
        }
        // Where devices lack, guarantees are judged in them alone.
        let has_devices = request.gpu() > 0 || !request.others().is_empty();
        let is_judged = |i: usize| missing[i] > 0 && (!has_devices || i == GPU_POSITION);
        let mut freed = [0; 4];
        for of_leaf in tasks.held.chunk_by(|one, next| one.0 == next.0) {
            let Some(Bounds { priority_max, surplus, claimed }) = rights.bounds_in(of_leaf[0].0)
            else {
                continue;
            };
            if !has_devices
                && claimed.is_some_and(|claimed| !(0..4).any(|i| claimed[i] && missing[i] > 0))
            {
                continue;
            }
            let most: Amounts =
                std::array::from_fn(|i| if is_judged(i) { surplus[i] } else { i64::MAX });
            let open =
                of_leaf.iter().take_while(|(_, priority, _)| i64::from(*priority) <= *priority_max);
            let open = open.filter(|(.., amounts)| (0..4).all(|i| amounts[i] <= most[i]));
            let open = open.fold([0; 4], |sum, (.., amounts)| plus(sum, *amounts));
            freed = plus(freed, std::array::from_fn(|i| open[i].min(most[i])));
        }
        (0..4).all(|i| missing[i] <= freed[i])
    }
}

/// `None` if the round has yet to learn of one of the apps.
fn held_on(
    view: NodeView<'_>,
    order: &Order,
    guard: &Guard,
) -> Option<Vec<(QueueKey, i32, Amounts)>> {
    let holders = view.node.holders(guard).filter(|holder| holder.is_current());
    let asks =
        holders.map(|holder| &holder.ask).filter(|ask| ask.word.load().phase != Phase::Reserved);
    let mut held = Vec::with_capacity(view.node.record.load(guard).pins);
    for ask in asks {
        let leaf = order.apps[order.key_of(&ask.app)?].queue;
        held.push((leaf, ask.priority, *ask.shape(guard).request.inline()));
    }
    held.sort_unstable();
    Some(held)
}

fn plus(one: Amounts, other: Amounts) -> Amounts {
    std::array::from_fn(|i| one[i].saturating_add(other[i]))
}
