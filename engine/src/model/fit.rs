//! The one fit function. Search, commit and explanations all call it, so they cannot disagree.

use super::{
    Constraints, DEVICE, GPU_POSITION, GangSpec, Hold, NodeSpec, Resources, Room, Shape, Ticket,
    Time,
};

/// No gang is larger.
const SEATS_MAX: i64 = GangSpec::MEMBERS_MAX as i64;
/// Where seats must be counted one by one, a node is taken to have no more.
const SEATS_TRIED_MAX: usize = 4096;

/// An ask, as a node sees it.
#[derive(Clone, Copy)]
pub(crate) struct Want<'a> {
    pub shape: &'a Shape,
    /// When its estimate would end.
    pub ends: Time,
    /// Reservations with this ticket or a younger one do not hold it back.
    pub ticket: Ticket,
    /// Nor do these.
    pub overrides: &'a [Ticket],
}

impl<'a> Want<'a> {
    /// An ask that has no estimate and no claim on reserved room.
    pub fn plain(shape: &'a Shape) -> Self {
        Self { shape, ends: Time::NEVER, ticket: Ticket::MAX, overrides: &[] }
    }

    fn is_held_back_by(&self, hold: &Hold) -> bool {
        hold.ticket < self.ticket
            && !self.overrides.contains(&hold.ticket)
            && !hold.lends_until(self.ends)
    }
}

/// The first test that a node fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Misfit {
    Unselected,
    Tainted,
    Cordoned,
    /// It cannot reach the ask's volumes.
    Unreachable,
    /// An embedder's filter refuses it.
    Filtered,
    Short,
    /// Enough GPU is free in total, but not on one device, or not as whole devices.
    Fragmented,
    /// The request at this position finds no devices.
    NoDevice(u16),
    Reserved,
}

/// Whether the ask fits the node.
#[inline]
pub(crate) fn fit(node: &NodeSpec, room: &Room, want: Want<'_>) -> Result<(), Misfit> {
    permits(node, want.shape)?;
    has_room((&node.capacity, node), room, want)
}

/// The tests that depend on what the node holds. Its capacity comes apart, as most asks read no more.
#[inline]
pub(crate) fn has_room(
    (capacity, node): (&Resources, &NodeSpec),
    room: &Room,
    want: Want<'_>,
) -> Result<(), Misfit> {
    let request = &want.shape.request;
    if !request.fits(&room.used, capacity) {
        return Err(Misfit::Short);
    }
    if !has_gpus(capacity, room, request) {
        return Err(Misfit::Fragmented);
    }
    if !room.holds().is_empty() {
        let spare = spare(capacity, room, |hold| want.is_held_back_by(hold));
        if request.iter().any(|(name, amount)| spare(name).is_some_and(|spare| amount > spare)) {
            return Err(Misfit::Reserved);
        }
    }
    if want.shape.devices().is_empty() { Ok(()) } else { has_devices(node, room, want) }
}

fn has_devices(node: &NodeSpec, room: &Room, want: Want<'_>) -> Result<(), Misfit> {
    let wanted = want.shape.devices();
    super::devices::pick(&node.devices, &room.gpus().claimed, wanted)
        .map_err(|at| Misfit::NoDevice(at as u16))?;
    // A reservation names no devices, so any of its kind may be the one that it needs.
    let mut needs = room
        .holds()
        .iter()
        .filter(|hold| want.is_held_back_by(hold))
        .flat_map(|hold| hold.need.iter());
    if needs.any(|(name, _)| wanted.iter().any(|request| request.is_counted_by(name))) {
        Err(Misfit::Reserved)
    } else {
        Ok(())
    }
}

/// How many such asks fit the node together.
pub(crate) fn seats(node: &NodeSpec, room: &Room, want: Want<'_>) -> u64 {
    let (capacity, request) = (&node.capacity, &want.shape.request);
    if has_room((capacity, node), room, want).is_err() || permits(node, want.shape).is_err() {
        return 0;
    }
    if room.holds().is_empty() && request.gpu() % DEVICE == 0 && want.shape.devices().is_empty() {
        let used =
            |name| if name == Resources::GPU { room.gpus_occupied() } else { room.used.get(name) };
        let each = request.iter().map(|(name, amount)| (capacity.get(name) - used(name)) / amount);
        return each.min().map_or(0, |least| least.clamp(0, SEATS_MAX) as u64);
    }
    let mut room = room.clone();
    let mut take =
        || has_room((capacity, node), &room, want).map(|()| room.take(node, want.shape, want.ends));
    (0..SEATS_TRIED_MAX).take_while(|_| take().is_ok()).count() as u64
}

/// Whether this resource of the ask's is a reason why it does not fit.
pub(crate) fn lacks(node: &NodeSpec, room: &Room, want: Want<'_>, name: &str) -> bool {
    let amount = want.shape.request.get(name);
    let reserved = || spare(&node.capacity, room, |hold| want.is_held_back_by(hold))(name);
    amount > node.capacity.get(name) - room.used.get(name)
        || (name == Resources::GPU && !has_gpus(&node.capacity, room, &want.shape.request))
        || (want.shape.devices().iter().any(|it| it.is_counted_by(name))
            && has_devices(node, room, want).is_err())
        || (!room.holds().is_empty() && reserved().is_some_and(|spare| amount > spare))
}

#[inline]
fn has_gpus(capacity: &Resources, room: &Room, request: &Resources) -> bool {
    request.gpu() == 0 || room.gpus().has_room(request.gpu(), capacity.gpu() / DEVICE)
}

/// The tests that do not depend on what the node holds.
#[inline]
pub(crate) fn permits(node: &NodeSpec, shape: &Shape) -> Result<(), Misfit> {
    meets_constraints(node, shape)?;
    shape.refusal(node).map_or(Ok(()), |_| Err(Misfit::Filtered))
}

#[inline]
fn meets_constraints(node: &NodeSpec, shape: &Shape) -> Result<(), Misfit> {
    match shape.constraints.as_deref() {
        Some(constraints) if !constraints.selects(node) => Err(Misfit::Unselected),
        Some(constraints) if !constraints.tolerates(node) => Err(Misfit::Tainted),
        None if !node.taints.is_empty() && !Constraints::none().tolerates(node) => {
            Err(Misfit::Tainted)
        }
        _ if !node.schedulable && !shape.may_use_cordoned() => Err(Misfit::Cordoned),
        Some(constraints) if !constraints.reaches(node) => Err(Misfit::Unreachable),
        _ => Ok(()),
    }
}

/// Whether the node could take the shape if it were empty.
pub(crate) fn could_hold(node: &NodeSpec, shape: &Shape) -> bool {
    shape.request.within(&node.capacity)
        && permits(node, shape).is_ok()
        && (shape.devices().is_empty()
            || super::devices::pick(&node.devices, &[], shape.devices()).is_ok())
}

/// Whether the node is within its capacity in all that a task takes, which `room` includes.
pub(crate) fn still_fits(
    node: &NodeSpec,
    room: &Room,
    shape: &Shape,
    devices: &super::Devices,
) -> bool {
    let is_within = |(name, _)| room.used.get(name) <= node.capacity.get(name);
    meets_constraints(node, shape).is_ok()
        && shape.request.iter().all(is_within)
        && devices.claimed().all(|number| room.gpus().holders_of(number) == 1)
        && (devices.is_empty() || room.gpus().are_within(devices, node.capacity.gpu() / DEVICE))
}

/// For each inline resource, a bound on what a plain ask can get. It never hides a fit.
#[inline]
pub(crate) fn open_room(capacity: &Resources, room: &Room) -> [i64; 4] {
    let mut open = std::array::from_fn(|i| (capacity.inline()[i] - room.used.inline()[i]).max(0));
    if room.used.gpu() > 0 {
        let widest_part = room.gpus().idle_parts().map(|(_, idle)| idle).max();
        let whole = capacity.gpu() - room.gpus_occupied();
        open[GPU_POSITION] = whole.max(widest_part.unwrap_or(0));
    }
    if !room.holds().is_empty() {
        let spare = spare(capacity, room, |_| true);
        for (open, name) in open.iter_mut().zip(super::INLINE) {
            *open = spare(name).map_or(*open, |spare| spare.clamp(0, *open));
        }
    }
    open
}

/// By resource, what the counted reservations will leave over; `None` where they need nothing.
/// GPUs count as whole devices, or a trickle of fractions could keep every one of them shared.
fn spare<'a>(
    capacity: &'a Resources,
    room: &'a Room,
    counts: impl Fn(&Hold) -> bool,
) -> impl Fn(&str) -> Option<i64> + 'a {
    let counted = || room.holds().iter().filter(|hold| counts(hold));
    let need = counted().fold(Resources::new(), |need, hold| need.plus(&hold.need));
    let leaving = counted().map(|hold| hold.leaving.clone()).reduce(|a, b| a.min(&b));
    let staying = room.used.clone().with_gpu(room.gpus_occupied());
    let staying = staying.beyond(&leaving.unwrap_or_default());
    move |name| {
        let spare = (capacity.get(name) - staying.get(name)).saturating_sub(need.get(name));
        let unit = if name == Resources::GPU { DEVICE } else { 1 };
        (need.get(name) > 0).then_some(spare / unit * unit)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn shape(name: &str, amount: i64) -> Shape {
        Shape {
            id: 0,
            request: Resources::new().with(name, amount),
            constraints: None,
            hooks: None,
        }
    }

    fn place(node: &NodeSpec, room: &mut Room, gpu: i64) -> Result<Vec<u16>, Misfit> {
        let shape = shape(Resources::GPU, gpu);
        fit(node, room, Want::plain(&shape))?;
        Ok(room.take(node, &shape, Time::NEVER).to_vec())
    }

    #[test]
    fn a_fraction_must_fit_one_device_and_takes_the_fullest() {
        let node = NodeSpec::new("n", Resources::new().with(Resources::GPU, 2000));
        let room = &mut Room::default();
        assert_eq!(place(&node, room, 600), Ok(vec![0]));
        assert_eq!(place(&node, room, 700), Ok(vec![1]));
        assert_eq!(place(&node, room, 500), Err(Misfit::Fragmented));
        assert_eq!(open_room(&node.capacity, room)[GPU_POSITION], 400);
        assert_eq!(place(&node, room, 300), Ok(vec![1]));
    }

    #[test]
    fn a_shared_device_is_not_a_whole_one() {
        let node = NodeSpec::new("n", Resources::new().with(Resources::GPU, 3000));
        let room = &mut Room::default();
        assert_eq!(place(&node, room, 1000), Ok(vec![0]));
        assert_eq!(place(&node, room, 510), Ok(vec![1]));
        assert_eq!(place(&node, room, 490), Ok(vec![1]));
        assert_eq!(place(&node, room, 100), Ok(vec![2]));
        assert_eq!(place(&node, room, 1000), Err(Misfit::Short));
    }

    #[test]
    fn reserved_room_is_lent_only_to_work_that_is_out_of_the_way() {
        let cpu = |amount| Resources::new().with("cpu", amount);
        let node = NodeSpec::new("n", cpu(8).with("memory", 8));
        let mut room = Room::default();
        room.used = cpu(4);
        room.hold(7, &cpu(7));
        let (one, two) = (shape("cpu", 1), shape("cpu", 2));
        assert_eq!(fit(&node, &room, Want::plain(&one)), Err(Misfit::Reserved));
        assert_eq!(fit(&node, &room, Want::plain(&shape("memory", 8))), Ok(()));
        assert_eq!(fit(&node, &room, Want { ticket: 7, ..Want::plain(&two) }), Ok(()));

        room.schedule_hold(7, Some(Time::from_secs(10)), &cpu(4));
        let ending = |at| Want { ends: Time::from_secs(at), ..Want::plain(&two) };
        assert_eq!(fit(&node, &room, Want::plain(&one)), Ok(()));
        assert_eq!(fit(&node, &room, ending(10)), Ok(()));
        assert_eq!(fit(&node, &room, ending(11)), Err(Misfit::Reserved));
    }
}
