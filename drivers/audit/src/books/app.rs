//! A live app and its asks. Every charge and refund goes through [`App::post`], so the books of
//! nodes and queues always equal the sum of the allocations recorded here.

use std::borrow::Cow;

use foldhash::HashMap;
use longshore_engine::{AppState, Name, Pools, Resources, Time};

use super::accounts::{Account, Owner};
use super::forget;
use super::gang::Gang;
use super::ledger::Entry;
use super::nodes::{History, NodeRef, Nodes};
use super::queues::{QueueId, Queues};

/// The books that apps share.
#[derive(Debug, Default)]
pub(crate) struct Cluster {
    pub nodes: Nodes,
    pub queues: Queues,
    /// That of the log, which says what it promises.
    pub version: u32,
    /// Facts that may have taken quota.
    pub upsets: u64,
}

#[derive(Debug)]
pub(crate) struct App {
    pub state: AppState,
    pub queue: QueueId,
    pub owner: Owner,
    pub gang: Option<Box<Gang>>,
    pub asks: HashMap<Name, Ask>,
    /// Apart from `asks`, because a placeholder reserves before any event has announced it.
    pub reservations: HashMap<Name, NodeRef>,
    pub pending: u64,
    pub running: u64,
    pub placeholders: u64,
    pub ever_allocated: bool,
    /// Its part of each account on its path.
    account: Account,
}

#[derive(Debug, Default)]
pub(crate) struct Ask {
    pub request: Resources,
    pub task_group: Option<Name>,
    /// `None` while it is pending.
    pub allocation: Option<Allocation>,
    /// The fall of its gang during which it was added.
    pub came_in_fall: Option<u32>,
    pub freed: Option<Box<Freed>>,
}

/// The moment at which enough was evicted from a node for a waiting ask.
#[derive(Debug)]
pub(crate) struct Freed {
    pub node: Name,
    pub history: History,
    pub upsets: u64,
}

impl Freed {
    /// Whether other work has started there since, and nothing else explains a new lack of room.
    pub fn was_given_away(&self, now: &Self) -> bool {
        (&self.node, self.history.upsets, self.upsets)
            == (&now.node, now.history.upsets, now.upsets)
            && self.history.starts < now.history.starts
    }
}

#[derive(Debug)]
pub(crate) struct Allocation {
    pub node: NodeRef,
    pub devices: Box<[u16]>,
    pub placeholder: bool,
    pub notice: Option<Notice>,
    pub pools: Pools,
    /// Not known of a recovered one.
    pub started: Option<Time>,
}

impl Ask {
    /// What it counts as in queues: its request, and the same again in each of its pools.
    pub fn charge(&self) -> Cow<'_, Resources> {
        charge(&self.request, self.allocation.as_ref().map_or(&[], |it| it.pools.names()))
    }
}

pub(crate) fn charge<'a>(request: &'a Resources, pools: &[Name]) -> Cow<'a, Resources> {
    let mut charge = Cow::Borrowed(request);
    for (pool, (name, amount)) in
        pools.iter().flat_map(|pool| request.iter().map(move |it| (pool, it)))
    {
        charge.to_mut().set(&format!("{name}@{pool}"), amount);
    }
    charge
}

/// The engine's word that an allocation is to go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Notice {
    Preempting,
    ReleaseRequested,
}

impl Notice {
    pub fn event(self) -> &'static str {
        match self {
            Self::Preempting => "preempting",
            Self::ReleaseRequested => "release_requested",
        }
    }
}

impl App {
    pub fn new(queue: QueueId, owner: Owner, gang: Option<Gang>) -> Self {
        Self {
            state: AppState::New,
            queue,
            owner,
            gang: gang.map(Box::new),
            asks: HashMap::default(),
            reservations: HashMap::default(),
            pending: 0,
            running: 0,
            placeholders: 0,
            ever_allocated: false,
            account: Account::default(),
        }
    }

    /// Records and charges an ask. No live ask may have its name.
    pub fn insert(&mut self, name: &Name, ask: Ask, cluster: &mut Cluster) {
        self.post(Entry::Charge, &ask, cluster);
        self.asks.insert(name.clone(), ask);
    }

    /// Forgets and refunds an ask.
    pub fn take(&mut self, name: &str, cluster: &mut Cluster) -> Option<Ask> {
        let ask = forget(&mut self.asks, name)?;
        self.post(Entry::Refund, &ask, cluster);
        Some(ask)
    }

    /// Records a reservation. The ask may have no other.
    pub fn reserve(&mut self, ask: &Name, node: NodeRef, cluster: &mut Cluster) {
        post_reservation(Entry::Charge, &node, cluster);
        if self.asks.get(ask).is_none_or(|ask| ask.freed.is_none()) {
            cluster.nodes.upset(&node);
        }
        self.reservations.insert(ask.clone(), node);
    }

    pub fn unreserve(&mut self, ask: &str, cluster: &mut Cluster) -> Option<NodeRef> {
        let node = forget(&mut self.reservations, ask)?;
        post_reservation(Entry::Refund, &node, cluster);
        Some(node)
    }

    /// Takes or gives back its place under `max_applications`. Repeating either does nothing.
    pub fn hold_slot(&mut self, holds: bool, cluster: &mut Cluster) {
        if self.account.slots != u64::from(holds) {
            let entry = if holds { Entry::Charge } else { Entry::Refund };
            entry.count(&mut self.account.slots);
            cluster.queues.post(self.queue, &self.owner, |account| entry.count(&mut account.slots));
        }
    }

    pub fn recharge(&mut self, group: Option<&Name>, cluster: &mut Cluster) {
        let owner = self.owner.in_group(group);
        for (entry, owner) in [(Entry::Refund, &self.owner), (Entry::Charge, &owner)] {
            cluster.queues.post(self.queue, owner, |account| {
                account.held.post_ledger(entry, &self.account.held);
                if self.account.slots > 0 {
                    entry.count(&mut account.slots);
                }
            });
        }
        self.owner = owner;
    }

    /// Refunds whatever it still holds, so that one leak is not blamed on later allocations.
    pub fn close(mut self, cluster: &mut Cluster) {
        for ask in std::mem::take(&mut self.asks).values() {
            self.post(Entry::Refund, ask, cluster);
        }
        for node in self.reservations.values() {
            post_reservation(Entry::Refund, node, cluster);
        }
        self.hold_slot(false, cluster);
        cluster.queues.leave(self.queue);
    }

    fn post(&mut self, entry: Entry, ask: &Ask, cluster: &mut Cluster) {
        let Some(allocation) = &ask.allocation else { return entry.count(&mut self.pending) };
        if allocation.placeholder {
            entry.count(&mut self.placeholders);
            if let Some(gang) = &mut self.gang {
                gang.post_placeholder(entry, ask.task_group.as_ref());
            }
        } else {
            entry.count(&mut self.running);
            if let Some(gang) = &mut self.gang {
                gang.post_member(entry, ask.task_group.as_ref());
            }
        }
        let is_leaving = allocation.notice == Some(Notice::Preempting);
        if let Some(node) = cluster.nodes.resolve(&allocation.node) {
            node.post(entry, &ask.request, &allocation.devices);
            if is_leaving {
                node.leaving.post(entry, &ask.request);
            }
        }
        let charge = ask.charge();
        if is_leaving {
            cluster.queues.with_guarantees(self.queue, |it| it.leaving.post(entry, &charge));
        }
        self.account.held.post(entry, &charge);
        cluster.queues.post(self.queue, &self.owner, |sum| sum.held.post(entry, &charge));
    }
}

fn post_reservation(entry: Entry, node: &NodeRef, cluster: &mut Cluster) {
    if let Some(node) = cluster.nodes.resolve(node) {
        entry.count(&mut node.reservations);
    }
}
