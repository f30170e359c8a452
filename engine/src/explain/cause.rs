//! The main reason that a demand waits: its limits first, then the nodes.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::cluster::rules::{Asker, LazyRuleCounts, Likeness, RuleCounts};
use crate::cluster::{Index, NodeView, Overlay, PoolMap, WhatIf};
use crate::demand::{Demand, Group};
use crate::model::{
    Allowance, DomainShortfall, Misfit, Name, NodeTally, Quota, Resources, Rule, Shape, ShapeId,
    Ticket, Time, Wait, Want, could_hold,
};
use crate::placing::{Access, Blocker, OwnSeats, Sleepers, best_domain, blocker, try_packings};
use crate::state::queues::QueueTree;
use crate::state::{App, Ask, Charge, Phase, QuotaHold, leaves_room_for};
use crate::sync::{Guard, Mutex, lock};

type Books<'a> = (&'a Index, Option<&'a RuleCounts>, Option<&'a Allowance>);

pub(super) struct Causes {
    pub pools: PoolMap,
    /// A backlog has many asks and few shapes. `None` means that a node fits.
    tallies: Mutex<HashMap<(ShapeId, Likeness), Option<NodeTally>>>,
}

impl Causes {
    pub fn new() -> Self {
        Self { pools: PoolMap::default(), tallies: Mutex::new(HashMap::default()) }
    }

    pub fn of(
        &self,
        (index, rules, tree): (&Index, &LazyRuleCounts, &QueueTree),
        demand: &Demand,
        guard: &Guard,
    ) -> Wait {
        let app = &demand.lead().app;
        if let Some(highest) = tree.lineage(&app.queue).take_while(|queue| queue.is_paused()).last()
        {
            return Wait::Paused { queue: highest.path.clone() };
        }
        let payer = &app.record.load(guard).payer;
        let least = if payer.is_pooled {
            self.pools.least_charge(index, demand)
        } else {
            demand.total().clone()
        };
        let allowance = payer.is_pooled.then(|| {
            let left = payer.accounts.iter().fold(Quota::new(), |left, account| {
                let older = account.holds(guard).take_while(|held| held.demand != demand.id());
                account.cap.left_in_pools(
                    &older.fold(account.used(guard).resources.clone(), |sum, it| {
                        sum.plus(&it.hold.need)
                    }),
                    left,
                )
            });
            Allowance { left, ..Allowance::default() }
        });
        let by_nodes = || {
            rules.consult(index, demand, |rules| match demand {
                _ if demand.requires_domains() => {
                    by_domains((index, rules, allowance.as_ref()), demand, guard)
                }
                Demand::Ask(..) => {
                    self.ask_by_nodes((index, rules.as_deref(), allowance.as_ref()), demand, guard)
                }
                Demand::Gang(_) => gang_by_nodes((index, rules, allowance.as_ref()), demand, guard),
            })
        };
        self.by_limit(app, (demand, least), guard).or_else(by_nodes).unwrap_or(Wait::Turn)
    }

    pub fn quota_holds_of<'a>(
        &'a self,
        demand: &'a Demand,
        guard: &'a Guard,
    ) -> impl Iterator<Item = &'a QuotaHold> {
        let accounts = demand.lead().app.record.load(guard).payer.accounts.iter();
        accounts.flat_map(|account| account.holds(guard)).filter(|held| held.demand == demand.id())
    }

    fn by_limit(
        &self,
        app: &App,
        (demand, least): (&Demand, Resources),
        guard: &Guard,
    ) -> Option<Wait> {
        let record = app.record.load(guard);
        let charge = Charge::of(least);
        let accounts =
            || record.payer.accounts.iter().map(|account| (account, account.used(guard)));
        let at_limit = accounts().find_map(|(account, used)| {
            let (queue, subject) = (account.cap.queue.clone(), account.cap.subject.clone());
            let full = |max: &u64| !record.admitted && used.slots >= *max;
            if let Some(max) = account.cap.max_applications.filter(full) {
                return Some(Wait::Applications { queue, subject, max });
            }
            let (resource, needs, max, used) =
                charge.resources.iter().find_map(|(name, needs)| {
                    let (max, used) = (account.cap.max.get(name)?, used.resources.get(name));
                    (needs > max - used).then(|| (name.into(), needs, max, used))
                })?;
            Some(Wait::Limit { queue, subject, resource, max, used, needs })
        });
        at_limit.or_else(|| {
            let own = self.quota_holds_of(demand, guard).next();
            let ticket = own.map_or(Ticket::MAX, |held| held.hold.ticket);
            accounts().find_map(|(account, used)| {
                let older = || account.holds(guard).take_while(|held| held.hold.ticket < ticket);
                let holder = older().next()?.holder.clone();
                let reserved = !leaves_room_for(older().map(|it| &it.hold), account, used, &charge);
                reserved.then(|| Wait::QuotaReserved { queue: account.cap.queue.clone(), holder })
            })
        })
    }

    fn ask_by_nodes(
        &self,
        books @ (_, rules, allowance): Books<'_>,
        demand: &Demand,
        guard: &Guard,
    ) -> Option<Wait> {
        let (group @ (shape, _), ask) = (demand.groups()[0], demand.lead());
        let seat = ask.seat.load(guard).filter(|_| ask.word.load().phase == Phase::Reserved);
        let nodes = match seat {
            Some(seat) => tally(books, group, seat.ticket),
            None if allowance.is_some() => tally(books, group, Ticket::MAX),
            None => {
                let mut known = lock(&self.tallies);
                let key = (shape.id, rules.map(|rules| rules.likeness(demand)).unwrap_or_default());
                known.entry(key).or_insert_with(|| tally(books, group, Ticket::MAX)).clone()
            }
        }?;
        let reserved = seat.map(|seat| seat.node.name.clone());
        Some(Wait::Nodes { request: shape.request.clone(), nodes, reserved })
    }
}

fn gang_by_nodes(
    (index, rules, allowance): (&Index, Option<&mut RuleCounts>, Option<&Allowance>),
    demand: &Demand,
    guard: &Guard,
) -> Option<Wait> {
    let (own, mut wait) = (OwnSeats::read(demand, index, guard), None);
    let (nodes, sleepers) = (&mut Overlay::on(index), &mut Sleepers::default());
    let describe = |what_if: &WhatIf<'_>,
                    (shape, asks): Group<'_>,
                    (fit, left): (usize, Option<Allowance>)| {
        let books = (&what_if.nodes.index, what_if.rules.as_deref(), left.as_ref());
        wait.get_or_insert_with(|| Wait::Gang {
            group: asks[0].group_name().unwrap_or_default(),
            members: asks.len(),
            fit,
            request: shape.request.clone(),
            nodes: tally(books, (shape, asks), own.ticket).unwrap_or_default(),
        });
    };
    let seats = try_packings(
        &mut WhatIf::on(nodes, rules),
        sleepers,
        (demand, Access { allowance, ..own.access() }),
        Time::ZERO,
        describe,
    );
    wait.filter(|_| seats.is_none())
}

fn by_domains(
    (index, rules, allowance): (&Index, Option<&mut RuleCounts>, Option<&Allowance>),
    demand: &Demand,
    guard: &Guard,
) -> Option<Wait> {
    let (own, nodes) = (OwnSeats::read(demand, index, guard), &mut Overlay::on(index));
    let (what_if, asker) =
        (&mut WhatIf::on(nodes, rules), (demand, Access { allowance, ..own.access() }));
    if try_packings(what_if, &mut Sleepers::default(), asker, Time::ZERO, |_, _, _| {}).is_some() {
        return None;
    }
    let (shortfall, domain, group) = best_domain(what_if, asker)?;
    let index = &what_if.nodes.index;
    let views = domain.slots().iter().map(|slot| index.view(*slot));
    let nodes = tally_among(views, (what_if.rules.as_deref(), allowance), group, own.ticket);
    Some(Wait::Domain(Box::new(DomainShortfall { nodes: nodes.unwrap_or_default(), ..shortfall })))
}

/// Why no node takes a member in the stead of its group's first placeholder, if a rule is a reason.
pub(crate) fn member_by_rules(
    (index, rules): (&Index, &mut RuleCounts),
    demand: &Demand,
    guard: &Guard,
) -> Option<Wait> {
    let (member, mut asks) = (demand.lead(), demand.lead().app.asks(guard));
    let is_its_place = |ask: &Ask| {
        ask.is_placeholder()
            && ask.group() == member.group()
            && ask.word.load().phase == Phase::Placed
    };
    let placeholder = asks.find(is_its_place)?;
    let nodes = rules.what_if(|rules| {
        rules.assume_gone(placeholder.id);
        tally((index, Some(rules), None), demand.groups()[0], Ticket::MAX)
    });
    let nodes = nodes.filter(|nodes| !nodes.rules.is_empty())?;
    Some(Wait::Nodes { request: demand.total().clone(), nodes, reserved: None })
}

/// The position of a resource of which there is too little. A device goes first, as whoever holds
/// that mostly holds the node's cores too.
fn lacking(request: &Resources, available: impl Fn(&str) -> i64) -> Option<usize> {
    let short = request.iter().enumerate().filter(|(_, (name, amount))| *amount > available(name));
    short.min_by_key(|(_, (name, _))| !name.contains('/')).map(|(position, _)| position)
}

/// A reservation's ticket counts only on the nodes that it has reserved.
fn want_on<'a>(view: NodeView<'_>, shape: &'a Shape, ticket: Ticket) -> Want<'a> {
    let is_own = view.room.holds().iter().any(|hold| hold.ticket == ticket);
    Want { ticket: if is_own { ticket } else { Ticket::MAX }, ..Want::plain(shape) }
}

/// Counts the nodes by the test that they fail, unless one fits.
fn tally(
    (index, rules, allowance): Books<'_>,
    group: Group<'_>,
    ticket: Ticket,
) -> Option<NodeTally> {
    tally_among(index.views(), (rules, allowance), group, ticket)
}

fn tally_among<'v>(
    views: impl Iterator<Item = NodeView<'v>>,
    (rules, allowance): (Option<&RuleCounts>, Option<&Allowance>),
    (shape, asks): Group<'_>,
    ticket: Ticket,
) -> Option<NodeTally> {
    let mut tally = NodeTally::default();
    let request = &shape.request;
    tally.short = request.iter().map(|(name, _)| (name.into(), 0)).collect();
    tally.small.clone_from(&tally.short);
    let (asker, mut by_rule) = (Asker::new(&asks[0], shape), BTreeMap::new());
    let judge = rules.map(|rules| rules.judge(&asker, &|held| held >= ticket));
    let mut at_limit = BTreeMap::<Name, usize>::new();
    for view in views {
        tally.total += 1;
        if let Some(name) = allowance
            .and_then(|it| it.bars(&view.spec.pools, request))
            .filter(|_| could_hold(view.spec, shape))
        {
            *at_limit.entry(name.into()).or_default() += 1;
            continue;
        }
        let misfit = match blocker(view, want_on(view, shape, ticket), judge.as_ref())? {
            Blocker::Node(misfit) => misfit,
            Blocker::Rule(rule) => {
                *by_rule.entry(rule).or_default() += 1;
                continue;
            }
        };
        match misfit {
            Misfit::Unreachable => *by_rule.entry(Rule::VolumeAffinity).or_default() += 1,
            Misfit::Unselected | Misfit::Filtered => tally.unselected += 1,
            Misfit::NoDevice(at) => {
                *by_rule
                    .entry(Rule::Device(shape.devices()[usize::from(at)].name.clone()))
                    .or_default() += 1
            }
            Misfit::Tainted => tally.tainted += 1,
            Misfit::Cordoned => tally.cordoned += 1,
            Misfit::Fragmented => tally.fragmented += 1,
            Misfit::Reserved => tally.reserved += 1,
            Misfit::Short => {
                let size = |name: &str| view.spec.capacity.get(name);
                let free = |name: &str| size(name) - view.room.used.get(name);
                let small = lacking(request, size);
                let short = lacking(request, free);
                match small {
                    Some(small) => tally.small[small].1 += 1,
                    None => tally.short[short.expect("a resource is short")].1 += 1,
                }
            }
        }
    }
    tally.short.retain(|(_, count)| *count > 0);
    tally.small.retain(|(_, count)| *count > 0);
    tally.rules.extend(by_rule);
    tally.at_limit.extend(at_limit);
    Some(tally)
}
