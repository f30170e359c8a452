//! The cluster as it will be once the evictions under way are over.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::evictable::Evictable;
use super::rights::{self, Outline};
use super::rigid::RigidApps;
use super::{Rights, Victim};
use crate::cluster::{Index, Slot};
use crate::model::{Name, Resources, Room, Shape, ShapeId, Time, Want, fit};
use crate::order::{AppKey, Order, QueueKey};
use crate::state::{Account, Ask, AskRecord, Phase};
use crate::sync::Guard;

type Sifted = (Arc<Shape>, Arc<[Slot]>);

/// It lasts for the searches of one round, and is told of each plan that is carried out.
#[derive(Default)]
pub(crate) struct Outlook {
    /// What leaves each queue's subtree.
    departures: HashMap<QueueKey, Resources>,
    /// What is held for preemptors in each queue's subtree.
    promises: HashMap<QueueKey, Resources>,
    /// What leaves each account.
    refunds: HashMap<u64, Resources>,
    /// The asks whose room is counted on.
    leavers: HashSet<u64>,
    foreign_leavers: HashMap<u64, Vec<Name>>,
    /// The asks that no plan may evict.
    exempt: HashSet<u64>,
    /// The nodes that will differ from the index.
    rooms: HashMap<Slot, Room>,

    /// Every node.
    nodes: OnceLock<Arc<[Slot]>>,
    /// The nodes that may have more room than the index shows, again each time that one changes.
    changed: Vec<Slot>,
    sifted: HashMap<Outline, Vec<Sifted>>,
    suppliers: OnceLock<Vec<QueueKey>>,
    pub evictable: Evictable,
    /// By shape: none of `changed` before this position has room for it.
    first_roomy: HashMap<ShapeId, usize>,

    rigid_apps: RigidApps,
    /// By leaf, the first to be evicted last.
    stocks: HashMap<QueueKey, Vec<Arc<Victim>>>,
    /// How many commits of other planners had been undone when the books were read.
    pub proposals_undone: Option<u64>,
    /// Nodes and tasks looked at so far, which measures the work done.
    pub effort: usize,
    pub now: Time,
    /// The first end of a minimum run time that has been in a search's way. Workers note it.
    protection: std::sync::Mutex<Option<Time>>,
}

impl Outlook {
    /// Notes an ask whose room is being freed.
    pub fn note_leaver(&mut self, order: &Order, ask: &AskRecord, guard: &Guard) {
        let Some(app) = order.key_of(&ask.app).filter(|_| self.leavers.insert(ask.id)) else {
            return;
        };
        let (entry, request) = (&order.apps[app], &ask.charge(guard));
        order
            .lineage(entry.queue)
            .for_each(|queue| self.departures.entry(queue).or_default().grow(request));
        self.exempt.insert(ask.id);
        for account in &entry.payer.accounts {
            self.refunds.entry(account.id).or_default().grow(request);
        }
    }

    /// The same for other schedulers' tasks on the node with this id.
    pub(super) fn note_foreign_leavers(&mut self, node: u64, tasks: impl Iterator<Item = Name>) {
        self.foreign_leavers.insert(node, tasks.collect());
    }

    pub(super) fn leavers(&self) -> impl Iterator<Item = u64> {
        self.leavers.iter().copied()
    }

    pub fn exempt(&mut self, asks: impl Iterator<Item = u64>) {
        self.exempt.extend(asks);
    }

    pub(super) fn is_exempt(&self, victim: &Victim) -> bool {
        victim.tasks.iter().any(|task| self.exempt.contains(&task.ask.id))
    }

    pub(super) fn is_protected(&self, victim: &Victim) -> bool {
        let is_protected = self.now < victim.protected_until;
        if is_protected {
            victim
                .protected_until
                .bring_forward(&mut self.protection.lock().expect("another worker panicked"));
        }
        is_protected
    }

    pub(super) fn take_protection(&mut self) -> Option<Time> {
        self.protection.get_mut().expect("a worker panicked").take()
    }

    /// Notes a demand that room is held for.
    pub fn note_promise(&mut self, order: &Order, app: AppKey, total: &Resources) {
        order
            .lineage(order.apps[app].queue)
            .for_each(|queue| self.promises.entry(queue).or_default().grow(total));
    }

    /// Reads a node afresh, after its leavers have been noted or its reservations have changed.
    pub fn note_node(&mut self, index: &Index, slot: Slot, guard: &Guard) {
        let record = index.view(slot).node.record.load(guard);
        let mut room = record.room.clone();
        for ask in index.view(slot).node.running(guard).filter(|ask| self.leavers.contains(&ask.id))
        {
            let load = ask.seat.load(guard).map(|seat| seat.load(ask.shape(guard)));
            if let Some(load) = load.filter(|load| room.has(*load)) {
                room.remove(load);
            }
        }
        let leaving = self.foreign_leavers.get(&index.view(slot).node.id).into_iter().flatten();
        let tasks = leaving.filter_map(|name| record.foreign.as_ref()?.get(name));
        tasks.for_each(|task| room.remove(task.load()));
        self.rooms.insert(slot, room);
        self.changed.push(slot);
    }

    /// What a queue will have, with what it is promised. Its claims are judged by this.
    pub fn queue_use(&self, order: &Order, queue: QueueKey) -> Resources {
        let mut used = self.queue_keeps(order, queue);
        self.promises.get(&queue).inspect(|promised| used.grow(promised));
        used
    }

    /// What runs in a queue and stays. Only this can be above its guarantee, as a promise may fail.
    pub(super) fn queue_keeps(&self, order: &Order, queue: QueueKey) -> Resources {
        let used = &order.queues[queue].used;
        self.departures.get(&queue).map_or_else(|| used.clone(), |leaving| used.minus(leaving))
    }

    /// Without what is promised, which the ledger has.
    pub(super) fn account_use(&self, account: &Account, guard: &Guard) -> Resources {
        let used = &account.used(guard).resources;
        self.refunds.get(&account.id).map_or_else(|| used.clone(), |refund| used.beyond(refund))
    }

    pub(super) fn room<'a>(&'a self, index: &'a Index, slot: Slot) -> &'a Room {
        self.rooms.get(&slot).unwrap_or(index.view(slot).room)
    }

    pub(super) fn suppliers(&self, order: &Order) -> &[QueueKey] {
        self.suppliers.get_or_init(|| rights::with_surplus(order, self))
    }

    /// The nodes on which victims are sought for the shape.
    pub(super) fn nodes_for(&self, index: &Index, shape: &Shape, rights: &Rights) -> Arc<[Slot]> {
        let has_devices = shape.request.gpu() > 0 || !shape.request.others().is_empty();
        let speaks = |(other, _): &&(Arc<Shape>, _)| {
            // A larger request may lack a resource in which a smaller one has no claim.
            other.id == shape.id
                || (other.request.within(&shape.request)
                    && !has_devices
                    && rights.claim_everything())
        };
        let known = (!self.sifted.is_empty()).then(|| self.sifted.get(&rights.outline())).flatten();
        let all = || Arc::clone(self.nodes.get_or_init(|| index.by_load().collect()));
        let few = index.narrowed(shape).map(Arc::from);
        few.or_else(|| Some(Arc::clone(&known?.iter().find(speaks)?.1))).unwrap_or_else(all)
    }

    /// Notes that of all nodes only these have enough that the rights reach. That holds for the
    /// round, for every leaf with the same rights.
    pub(super) fn note_sifted(
        &mut self,
        (shape, rights): (&Arc<Shape>, &Rights),
        nodes: impl Iterator<Item = Slot>,
    ) {
        if self.rigid_apps.could_offer_more() {
            return;
        }
        let mut nodes = Vec::from_iter(nodes);
        nodes.sort_unstable();
        self.sifted.entry(rights.outline()).or_default().push((Arc::clone(shape), nodes.into()));
    }

    /// Up to `count` nodes that will have room without a further eviction. `reserved` are those of
    /// the reservations that `want` passes.
    pub(super) fn roomy_nodes(
        &mut self,
        index: &Index,
        (want, reserved): (Want<'_>, &[Slot]),
        count: usize,
    ) -> Vec<Slot> {
        let (mut roomy, mut seen, mut effort) = (Vec::new(), HashSet::default(), 0);
        let fits = |slot: Slot| {
            let (spec, room) = (index.view(slot).spec, self.room(index, slot));
            want.shape.request.fits(&room.used, &spec.capacity) && fit(spec, room, want).is_ok()
        };
        let known = self.first_roomy.get(&want.shape.id).copied().unwrap_or(0);
        let start = known + self.changed[known..].iter().take_while(|slot| !fits(**slot)).count();
        let mut wants_more = |slot: Slot| {
            effort += 1;
            roomy.extend((fits(slot) && seen.insert(slot)).then_some(slot));
            roomy.len() < count
        };
        match index.narrowed(want.shape) {
            Some(few) => _ = few.into_iter().all(wants_more),
            None if self.changed[start..].iter().chain(reserved).all(|slot| wants_more(*slot)) => {
                index.each_fit(want.shape, wants_more)
            }
            None => {}
        }
        self.effort += effort + start - known;
        self.first_roomy.insert(want.shape.id, start);
        roomy
    }

    /// The victims with a task on this node whose app and priority `is_exposed` accepts.
    pub(super) fn victims_on(
        &self,
        (order, index): (&Order, &Index),
        slot: Slot,
        is_exposed: impl Fn(AppKey, i32) -> bool,
        guard: &Guard,
    ) -> Vec<Arc<Victim>> {
        let node = index.view(slot).node;
        // A commit that may yet be undone makes a node look fuller than it is. A mark will follow.
        let is_changing = node.holders(guard).any(|holder| {
            let state = holder.ask.word.load();
            state.attempt == holder.attempt && state.phase == Phase::Claimed
        });
        if node.record.load(guard).stopping || is_changing {
            return Vec::new();
        }
        let victims = node.running(guard).filter_map(|ask| {
            let app = order.key_of(&ask.app).filter(|app| is_exposed(*app, ask.priority))?;
            self.victim(order, app, ask, guard)
        });
        let mut victims: Vec<_> = victims.collect();
        victims.sort_unstable_by_key(|victim| victim.rank);
        victims.dedup_by_key(|victim| victim.id());
        victims
    }

    /// A leaf's victims, the first to be evicted last. Some may have gone since they were listed.
    pub(super) fn stock(&mut self, order: &Order, leaf: QueueKey, guard: &Guard) -> &[Arc<Victim>] {
        if !self.stocks.contains_key(&leaf) {
            let mut stock = Vec::new();
            for &app in &order.queues[leaf].apps {
                let entry = &order.apps[app];
                let asks = entry.app.asks(guard);
                let victims = asks.filter_map(|ask| self.victim(order, app, &ask, guard));
                let is_one = entry.app.spec.rigid && !entry.app.spec.elastic;
                stock.extend(victims.take(if is_one { 1 } else { usize::MAX }));
            }
            stock.sort_unstable_by_key(|victim| std::cmp::Reverse(victim.rank));
            stock.dedup_by_key(|victim| victim.id());
            self.stocks.insert(leaf, stock);
        }
        let stock = self.stocks.get_mut(&leaf).expect("just listed");
        while stock.pop_if(|victim| !victim.is_running()).is_some() {}
        stock
    }

    fn victim(&self, order: &Order, app: AppKey, ask: &Ask, guard: &Guard) -> Option<Arc<Victim>> {
        match ask.app.spec.rigid {
            true => self.rigid_apps.victim(order, app, ask, guard),
            false => Victim::single(order, app, ask, guard).map(Arc::new),
        }
    }

    /// Searches with only the surplus of elastic gangs, and if that fails with the gangs whole.
    pub(super) fn sparing_gangs<T>(
        &mut self,
        mut search: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let found = search(self);
        if found.is_some() || !self.rigid_apps.could_offer_more() {
            return found;
        }
        let stocks = std::mem::take(&mut self.stocks);
        self.rigid_apps.takes_elastic_whole = true;
        let found = search(self);
        (self.rigid_apps.takes_elastic_whole, self.stocks) = (false, stocks);
        found
    }
}
