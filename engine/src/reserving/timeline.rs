//! When the room of one node, or under one limit, comes free as the tasks with estimates end.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::cluster::NodeView;
use crate::model::{Devices, Hold, Load, Quota, Resources, Room, Shape, Ticket, Time, Want, fit};
use crate::sync::Guard;

/// One node's future, as its tasks end and members take their room.
pub(super) struct Timeline<'a> {
    view: NodeView<'a>,
    room: Room,
    /// Tasks with an estimate, the first to end last.
    timed: SmallVec<[Load<'a>; 4]>,
    members: SmallVec<[(&'a Resources, Devices); 4]>,
    /// What the members need in all.
    need: Resources,
    at: Time,
    stays_if_before: Time,
    /// Whether it has come to tasks that are not expected to end.
    pub has_staying: bool,
    guard: &'a Guard,
}

impl<'a> Timeline<'a> {
    pub fn new(
        view: NodeView<'a>,
        (is_timed, stays_if_before): (bool, Time),
        guard: &'a Guard,
    ) -> Self {
        let mut timed: SmallVec<[Load; 4]> =
            if is_timed { timed_loads(view, guard).collect() } else { SmallVec::new() };
        timed.sort_by_key(|load| Reverse(load.ends));
        Self {
            view,
            room: view.room.without_holds(),
            timed,
            members: SmallVec::new(),
            need: Resources::new(),
            at: Time::ZERO,
            stays_if_before,
            has_staying: false,
            guard,
        }
    }

    /// Seats one more member, and returns when its room is free.
    pub fn seat(&mut self, shape: &'a Shape) -> Option<Time> {
        let want = Want::plain(shape);
        if !shape.request.fits(&self.need, &self.view.spec.capacity) {
            return None;
        }
        loop {
            if fit(self.view.spec, &self.room, want).is_ok() {
                let devices = self.room.take(self.view.spec, shape, Time::NEVER);
                self.members.push((&shape.request, devices));
                self.need = self.need.plus(&shape.request);
                return Some(self.at);
            }
            match self.timed.pop() {
                // The view is older than the node's list of tasks, and may lack one.
                Some(load) if !self.room.has(load) => {}
                Some(load) => {
                    self.room.remove(load);
                    self.at = load.ends;
                }
                None if self.at == Time::NEVER => return None,
                None => {
                    (self.room, self.at) = (Room::default(), Time::NEVER);
                    let foreign = self.view.node.record.load(self.guard).foreign();
                    let old = staying_loads(self.view, self.stays_if_before, self.guard);
                    let staying = foreign
                        .map(|(_, task)| task.load())
                        .chain(old.inspect(|_| self.has_staying = true));
                    let members = self.members.iter().map(|(request, devices)| Load {
                        request,
                        devices,
                        ends: Time::NEVER,
                    });
                    staying.chain(members).for_each(|load| self.room.add(load));
                }
            }
        }
    }

    /// By how much the members so far overfill the node as it is now.
    pub fn missing(&self) -> u64 {
        let capacity = |name: &str| Some(self.view.spec.capacity.get(name));
        (shortfall(&self.view.room.used, &self.need, capacity) * 1e6) as u64
    }
}

/// The sum, over the resources in `need`, of the fraction of the limit by which it does not fit.
pub(crate) fn shortfall(
    used: &Resources,
    need: &Resources,
    limit: impl Fn(&str) -> Option<i64>,
) -> f64 {
    let over = need.iter().filter_map(|(name, amount)| {
        let limit = limit(name)?;
        Some((used.get(name).saturating_add(amount) - limit).max(0) as f64 / limit.max(1) as f64)
    });
    over.sum()
}

fn timed_loads<'a>(view: NodeView<'a>, guard: &'a Guard) -> impl Iterator<Item = Load<'a>> {
    let running = view.node.running(guard);
    let loads = running.filter_map(|ask| Some(ask.seat.load(guard)?.load(ask.shape(guard))));
    loads.filter(|load| load.ends < Time::NEVER)
}

fn staying_loads<'a>(
    view: NodeView<'a>,
    before: Time,
    guard: &'a Guard,
) -> impl Iterator<Item = Load<'a>> {
    let running = view.node.running(guard).take_while(move |_| before > Time::ZERO);
    running.filter_map(move |ask| {
        let seat =
            ask.seat.load(guard).filter(|seat| seat.since < before && seat.ends == Time::NEVER)?;
        let stays =
            !ask.is_placeholder() && ask.word.load().fate.is_none() && !ask.is_terminating(guard);
        stays.then(|| seat.load(ask.shape(guard)))
    })
}

/// What should have left a node by `start`.
pub(crate) fn leaving_by(view: NodeView<'_>, start: Option<Time>, guard: &Guard) -> Resources {
    let Some(start) = start else { return Resources::new() };
    let leaving = timed_loads(view, guard).filter(|load| load.ends <= start);
    leaving.fold(Resources::new(), |sum, load| sum.plus(&load.frees()))
}

/// A hold on a limit. `ending` is what runs under it with an estimate, and `nodes_at` is when the
/// holder's nodes are free, which the start cannot precede.
pub(crate) fn quota_hold(
    (ticket, need): (Ticket, &Resources),
    (used, limit): (&Resources, &Quota),
    mut ending: Vec<(Time, Resources)>,
    nodes_at: Option<Time>,
) -> Hold {
    ending.sort_by_key(|(ends, _)| *ends);
    let (mut start, mut leaving) = (nodes_at, Resources::new());
    let admits = |leaving: &Resources| limit.admits(&used.beyond(leaving), need);
    for (ends, request) in ending {
        match start {
            Some(at) if ends <= at || !admits(&leaving) => start = Some(at.max(ends)),
            _ => break,
        }
        leaving = leaving.plus(&request);
    }
    let start = start.filter(|_| admits(&leaving));
    Hold { ticket, need: need.clone(), start, leaving: start.map(|_| leaving).unwrap_or_default() }
}
