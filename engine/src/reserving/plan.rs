//! Where a demand that cannot start should gather room, and when it can expect to start.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::timeline::Timeline;
use crate::cluster::rules::{Asker, RuleCounts};
use crate::cluster::{DomainRef, Index, Slot};
use crate::demand::Demand;
use crate::model::{Allowance, Resources, Shape, Ticket, Time, could_hold};
use crate::placing::{Cell, Price, zonings};
use crate::state::Ask;
use crate::sync::{Counter, Guard};
use crate::workers::Workers;

/// Nodes looked at, least loaded first, beyond those that the demand needs. Reading when tasks end
/// means reading every task on a node, so a large cluster is sampled.
const SPARE_NODES: usize = 8;
const SPARE_NODES_WITH_ESTIMATES: usize = 128;
/// From this many nodes on, their futures are worked out in parallel.
const NODES_WORTH_SHARING: usize = 512;
/// What a member without a seat is missing: more than any seat that is taken.
const UNSEATED: f64 = 1e9;

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub demand: &'a Demand,
    /// The nodes that it has reserved, by ask id.
    pub current: &'a [(u64, Slot)],
    /// Whether a reservation on a node is no obstacle: its own, or one that will yield.
    pub passes: &'a (dyn Fn(Ticket) -> bool + Sync),
    /// When its last reservation lapsed. Nodes where nothing has ended since are a last resort.
    pub lapsed: Option<Time>,
    /// Nodes on which a task has just ended.
    pub freed: &'a [Slot],
    /// Whether any task has an estimate.
    pub timed: bool,
    /// Whether nodes are on their way, so that some members may go without a seat.
    pub partial: bool,
    /// Only if it has a limit in a pool.
    pub allowance: Option<&'a Allowance>,
    pub workers: &'a Workers,
    pub visited: &'a Counter,
    /// A task without an estimate that started before this is not expected to end.
    pub stays_if_before: Time,
}

pub(crate) struct Plan {
    pub seats: Vec<(Ask, Arc<Shape>, Slot)>,
    /// When estimates say that every seat is free. That is in the past if a task has overrun.
    pub start: Option<Time>,
    /// How much of its seats is still taken. It falls as the reservation makes progress.
    pub missing: f64,
    /// Whether something has ended on one of its nodes since the lapse.
    pub has_moved_on: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum NoPlan {
    /// Even an empty cluster could not hold the demand.
    Hopeless,
    /// It needs room that tasks hold which are not expected to end.
    Stuck,
    /// It needs nodes that others have reserved.
    Contested,
    /// Rules refuse it the nodes that it needs, as other tasks now lie.
    RuledOut,
    /// It has too little quota in the pools whose nodes it could use.
    OverQuota,
}

impl Plan {
    /// What the demand is charged on these seats.
    pub fn charge(&self, demand: &Demand, index: &Index) -> Resources {
        let mut charge = demand.total().clone();
        self.seats.iter().for_each(|(_, shape, slot)| {
            index.view(*slot).spec.pools.add_to(&mut charge, &shape.request)
        });
        charge
    }
}

/// The asks that have reserved each node.
type Held<'a> = HashMap<Slot, SmallVec<[&'a Ask; 2]>>;

/// One member's place on a node. Smaller is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    /// Zero if it is free now, and `NEVER` if nobody knows.
    free_at: Time,
    /// A reservation moves only to room that is known to free sooner.
    is_new: bool,
    is_stuck: bool,
    /// In millionths of the node.
    missing: u64,
    joined: u32,
    slot: Slot,
}

impl Offer {
    /// In the same order, for up to a thousand seats together.
    fn price(&self) -> Price {
        let cost = u64::from(self.is_new) << 43 | u64::from(self.is_stuck) << 33;
        Price(self.free_at, cost + self.missing.min(1 << 23))
    }
}

/// The seats that are sought for equal asks.
#[derive(Clone, Copy)]
struct Wanted<'a> {
    shape: &'a Shape,
    count: usize,
    per_node: usize,
    among: Among<'a>,
}

#[derive(Clone, Copy)]
enum Among<'a> {
    /// The least loaded nodes, and those that are known to be of interest.
    Sample,
    Domain(&'a DomainRef),
    All,
}

/// `rules` is there, prepared, if it judges the demand.
pub(crate) fn plan_reservation(
    index: &Index,
    mut rules: Option<&mut RuleCounts>,
    request: &Request<'_>,
) -> Result<Plan, NoPlan> {
    match (plan_as_tasks_lie(index, rules.as_deref_mut(), request), rules) {
        // Its tokens and anti-affinity keep later work away, so those in its way need only end.
        (Err(NoPlan::RuledOut), Some(rules)) => rules.what_if(|rules| {
            let askers = request
                .demand
                .groups()
                .into_iter()
                .map(|(shape, asks)| Asker::new(&asks[0], shape));
            let has_rivals =
                rules.assume_rivals_gone(&Vec::from_iter(askers), request.stays_if_before);
            let plan = has_rivals.then(|| plan_as_tasks_lie(index, Some(rules), request));
            plan.unwrap_or(Err(NoPlan::RuledOut)).map(|plan| Plan { start: None, ..plan })
        }),
        // One node is little to idle, and even services are replaced in time.
        (Err(NoPlan::Stuck), rules) if !request.demand.is_gang() => {
            plan_as_tasks_lie(index, rules, &Request { stays_if_before: Time::ZERO, ..*request })
        }
        (plan, _) => plan,
    }
}

fn plan_as_tasks_lie(
    index: &Index,
    mut rules: Option<&mut RuleCounts>,
    request: &Request<'_>,
) -> Result<Plan, NoPlan> {
    let request =
        &Request { partial: request.partial && !request.demand.requires_domains(), ..*request };
    let (mut failure, mut is_uncertain) = (None, false);
    let mut survey = |ask: &Ask, shape: &Arc<Shape>, count| {
        let asker = rules.is_some().then(|| Asker::new(ask, shape));
        let ruled = rules.as_deref().zip(asker.as_ref()).filter(|_| !shape.has_affinity());
        let per_node = if asker.as_ref().is_some_and(Asker::excludes_its_like) { 1 } else { count };
        let mut held = Held::default();
        request.current.iter().for_each(|(_, slot)| held.entry(*slot).or_default().push(ask));
        let wanted = Wanted { shape, count, per_node, among: Among::All };
        let (all, obstacle) = offers((index, ruled), request, wanted, &held, &HashMap::default());
        is_uncertain |= obstacle != NoPlan::Hopeless;
        failure = failure.take().or(Some(obstacle));
        Vec::from_iter(all.iter().map(|offer| (offer.price(), offer.slot)))
    };
    let mut last = None;
    for zoning in zonings(request.demand, index, &mut survey) {
        match plan_in((index, rules.as_deref_mut()), request, &zoning.cells(request.demand)) {
            Ok(plan) => return Ok(plan),
            Err(no_plan) => last = last.or(Some(no_plan)),
        }
    }
    Err(match last.or(failure).unwrap_or(NoPlan::Hopeless) {
        // Its domain is settled only for as long as others of its gang run there.
        NoPlan::Hopeless
            if request.demand.has_topology()
                && (is_uncertain
                    || request.demand.lead().app.record.load(&Guard::pin()).admitted) =>
        {
            NoPlan::Stuck
        }
        no_plan => no_plan,
    })
}

fn plan_in(
    (index, mut rules): (&Index, Option<&mut RuleCounts>),
    request: &Request<'_>,
    cells: &[Cell<'_>],
) -> Result<Plan, NoPlan> {
    // The first group has all nodes to itself, so its offers serve both arrangements.
    let first = &mut None;
    let mut arrange = |deadline| match rules.as_deref_mut() {
        Some(rules) => {
            rules.what_if(|rules| arrange((index, Some(rules)), (request, cells), deadline, first))
        }
        None => arrange((index, None), (request, cells), deadline, first),
    };
    let best = arrange(None)?;
    let Some(start) = best.start else { return Ok(best) };
    // Any seats that free by then are as good. Keep the present ones, or else take those that free
    // last, which leaves the room that is free now to work that the holder need not wait for.
    let unhurried = arrange(Some(start)).ok();
    Ok(unhurried.filter(|plan| plan.start.is_some_and(|other| other <= start)).unwrap_or(best))
}

/// Gives each group the seats that free first, or any that free by `deadline`.
fn arrange(
    (index, mut rules): (&Index, Option<&mut RuleCounts>),
    (request, cells): (&Request<'_>, &[Cell<'_>]),
    deadline: Option<Time>,
    first_offers: &mut Option<Vec<Offer>>,
) -> Result<Plan, NoPlan> {
    let mut plan = Plan { seats: Vec::new(), start: None, missing: 0.0, has_moved_on: false };
    let mut taken: HashMap<Slot, Vec<&Shape>> = HashMap::default();
    let (mut last, mut allowance) = (Time::ZERO, request.allowance.cloned());
    for (number, &Cell { shape, ref asks, domain }) in cells.iter().enumerate() {
        let mut held = Held::with_capacity_and_hasher(request.current.len(), Default::default());
        let mut homeless = Vec::new();
        for ask in asks.iter().rev() {
            match request.current.binary_search_by_key(&ask.id, |(id, _)| *id) {
                Ok(at) => held.entry(request.current[at].1).or_default().push(ask),
                Err(_) => homeless.push(ask),
            }
        }
        let asker = rules.is_some().then(|| Asker::new(&asks[0], shape));
        let mut offers = match first_offers.take_if(|_| number == 0) {
            Some(known) => known,
            None => {
                let ruled = rules.as_deref().zip(asker.as_ref());
                let (count, among) = (asks.len(), domain.map_or(Among::Sample, Among::Domain));
                let wanted = Wanted { shape, count, per_node: count, among };
                match offers((index, ruled), request, wanted, &held, &taken) {
                    (enough, _) if enough.len() >= count => enough,
                    (some, obstacle)
                        if request.partial
                            && (obstacle != NoPlan::Contested || !held.is_empty()) =>
                    {
                        some
                    }
                    (_, obstacle) => return Err(obstacle),
                }
            }
        };
        if number == 0 && deadline.is_none() {
            *first_offers = Some(offers.clone());
        }
        match deadline {
            Some(by) => {
                offers.sort_unstable_by_key(|o| (o.free_at > by, o.is_new, Reverse(o.free_at), *o))
            }
            None => offers.sort_unstable(),
        }
        if let Some(allowance) = &mut allowance {
            let (all, mut wanted) = (offers.len(), asks.len());
            offers.retain(|offer| {
                let pools = &index.view(offer.slot).spec.pools;
                let is_taken = wanted > 0 && allowance.take(pools, &shape.request);
                wanted -= usize::from(is_taken);
                // Rules pick among the spare ones. The start checks the quota again.
                is_taken || (wanted == 0 && allowance.bars(pools, &shape.request).is_none())
            });
            if offers.len() < asks.len().min(all) {
                return Err(NoPlan::OverQuota);
            }
        }
        if let Some((rules, asker)) = rules.as_deref_mut().zip(asker.as_ref()) {
            let seats = offers.iter().map(|offer| (*offer, index.view(offer.slot))).collect();
            offers = rules.pick((asker, request.passes), seats, asks.len());
            if offers.len() < asks.len() && !request.partial {
                return Err(NoPlan::RuledOut);
            }
        }
        offers.truncate(asks.len());
        if offers.len() < asks.len() {
            plan.missing += (asks.len() - offers.len()) as f64 * UNSEATED;
            last = Time::NEVER;
        }
        let staying: Vec<_> = offers.iter().map(|offer| held.get_mut(&offer.slot)?.pop()).collect();
        let mut moving: Vec<_> = held.into_values().flatten().chain(homeless).collect();
        moving.sort_by_key(|ask| Reverse(ask.id));
        for (offer, ask) in offers.iter().zip(staying) {
            let ask = ask.or_else(|| moving.pop()).expect("as many asks as offers");
            plan.seats.push((ask.clone(), Arc::clone(shape), offer.slot));
            plan.missing += offer.missing as f64;
            plan.has_moved_on |= !offer.is_stuck;
            if number + 1 < cells.len() {
                taken.entry(offer.slot).or_default().push(shape);
            }
            last = last.max(offer.free_at);
        }
    }
    if plan.seats.is_empty() {
        return Err(if rules.is_some() { NoPlan::RuledOut } else { NoPlan::Hopeless });
    }
    Ok(Plan { start: Some(last).filter(|last| *last < Time::NEVER), ..plan })
}

/// The seats, and what is to blame if they are too few.
fn offers(
    (index, ruled): (&Index, Option<(&RuleCounts, &Asker)>),
    request: &Request<'_>,
    Wanted { shape, count, per_node, among }: Wanted<'_>,
    held: &Held<'_>,
    taken: &HashMap<Slot, Vec<&Shape>>,
) -> (Vec<Offer>, NoPlan) {
    let spare_nodes = if request.timed { SPARE_NODES_WITH_ESTIMATES } else { SPARE_NODES };
    let current = request.current.iter().map(|(_, slot)| *slot);
    let known = current.chain(request.freed.iter().copied()).map(|slot| (slot, true));
    let expected = (2 * count + spare_nodes).min(index.len());
    let mut offers = Vec::with_capacity(expected);
    let mut seen = HashSet::with_capacity_and_hasher(expected, Default::default());
    let (mut spare_seen, mut contested, mut was_ruled) = (0, 0, false);
    let mut is_stuck = false;
    let judge = ruled.map(|(rules, asker)| rules.judge(asker, request.passes));
    // Members may rule out each other's seats, so no sample is sure to be enough.
    let is_sampled = matches!(among, Among::Sample)
        && ((judge.is_none() && request.allowance.is_none()) || count == 1);
    let domain = if let Among::Domain(domain) = among { Some(domain) } else { None };
    let known = known.filter(|(slot, _)| domain.is_none_or(|domain| domain.has(*slot)));
    let anywhere = domain.is_none().then(|| index.candidates(shape)).into_iter().flatten();
    let others = domain.into_iter().flat_map(DomainRef::slots).copied().chain(anywhere);
    let mut was_barred = false;
    let mut candidates = known.chain(others.map(|slot| (slot, false))).filter(|(slot, _)| {
        request.visited.set(request.visited.get() + 1);
        let view = index.view(*slot);
        if !could_hold(view.spec, shape) || !seen.insert(*slot) {
            return false;
        }
        if request.allowance.is_some_and(|it| it.bars(&view.spec.pools, &shape.request).is_some()) {
            was_barred = true;
            return false;
        }
        let objection = judge.as_ref().and_then(|judge| judge.objection(view.node.id, view.spec));
        let is_refused = objection.is_some_and(|objection| is_sampled || !objection.may_lift());
        was_ruled |= is_refused;
        !is_refused
    });
    // No batch is longer than the sample that is still wanted, so none is worked out in vain.
    while let batch = Vec::from_iter(candidates.by_ref().take(spare_nodes + count - spare_seen))
        && !batch.is_empty()
    {
        let is_long = batch.len() >= NODES_WORTH_SHARING;
        let futures = request.workers.map(is_long, batch, |(slot, is_known)| {
            let guard = &Guard::pin();
            let mut node =
                Timeline::new(index.view(slot), (request.timed, request.stays_if_before), guard);
            let earlier = taken.get(&slot).into_iter().flatten();
            let after =
                earlier.fold(Time::ZERO, |_, shape| node.seat(shape).unwrap_or(Time::NEVER));
            let seats = std::iter::from_fn(|| Some((node.seat(shape)?.max(after), node.missing())));
            let seats = SmallVec::<[_; 2]>::from_iter(seats.take(per_node));
            (slot, is_known, seats, node.has_staying)
        });
        for (slot, is_known, seats, has_staying) in futures {
            is_stuck |= has_staying;
            let view = index.view(slot);
            spare_seen += usize::from(is_sampled && !is_known && offers.len() >= count);
            if !view.room.holds().iter().all(|hold| (request.passes)(hold.ticket)) {
                contested += seats.len();
                continue;
            }
            let kept = held.get(&slot).map_or(0, SmallVec::len);
            offers.extend(seats.into_iter().enumerate().map(|(seat, (free_at, missing))| Offer {
                free_at,
                is_new: seat >= kept,
                is_stuck: request.lapsed.is_some_and(|lapsed| view.freed <= lapsed),
                missing,
                joined: view.joined,
                slot,
            }));
        }
    }
    drop(candidates);
    let needs_reserved = contested > 0 && (request.partial || offers.len() + contested >= count);
    let obstacle = match () {
        () if needs_reserved => NoPlan::Contested,
        () if was_barred => NoPlan::OverQuota,
        () if was_ruled => NoPlan::RuledOut,
        () if is_stuck => NoPlan::Stuck,
        () => NoPlan::Hopeless,
    };
    (offers, obstacle)
}

/// The share of the cluster that is free on a plan's nodes, and withheld for it.
pub(crate) fn idle_share(plan: &Plan, index: &Index) -> f64 {
    let mut needs: HashMap<Slot, Resources> = HashMap::default();
    plan.seats
        .iter()
        .for_each(|(_, shape, slot)| needs.entry(*slot).or_default().grow(&shape.request));
    let idle = needs.iter().fold(Resources::new(), |idle, (slot, need)| {
        let view = index.view(*slot);
        idle.plus(&need.min(&view.spec.capacity.beyond(&view.room.used)))
    });
    idle.share_of(&index.total)
}
