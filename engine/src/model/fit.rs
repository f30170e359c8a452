//! The one fit function. Search, commit and explanations all call it, so they cannot disagree.

use super::room::DEVICE;
use super::{
    Constraints, GPU_POSITION, Hold, Load, NodeSpec, Resources, Room, Shape, Ticket, Time,
};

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
    /// The GPU that its fraction must go on. With `None`, the fit chooses.
    pub device: Option<u16>,
}

impl<'a> Want<'a> {
    /// An ask that has no estimate and no claim on reserved room.
    pub fn plain(shape: &'a Shape) -> Self {
        Self { shape, ends: Time::NEVER, ticket: Ticket::MAX, overrides: &[], device: None }
    }

    /// What it takes once the fit has named its device.
    pub fn load(&self, device: Option<u16>) -> Load<'a> {
        Load { request: &self.shape.request, device, ends: self.ends }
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
    Short,
    /// Enough GPU is free in total, but not on one device, or not as whole devices.
    Fragmented,
    Reserved,
}

/// Whether the ask fits the node, and on which GPU if it wants a fraction of one.
#[inline]
pub(crate) fn fit(node: &NodeSpec, room: &Room, want: Want<'_>) -> Result<Option<u16>, Misfit> {
    permits(node, want.shape)?;
    let request = &want.shape.request;
    if !request.fits(&room.used, &node.capacity) {
        return Err(Misfit::Short);
    }
    let device = fit_gpus(node, room, want)?;
    if !room.holds().is_empty() {
        let spare = spare(node, room, |hold| want.is_held_back_by(hold));
        if request.iter().any(|(name, amount)| spare(name).is_some_and(|spare| amount > spare)) {
            return Err(Misfit::Reserved);
        }
    }
    Ok(device)
}

/// Whether this resource of the ask's is a reason why it does not fit.
pub(crate) fn lacks(node: &NodeSpec, room: &Room, want: Want<'_>, name: &str) -> bool {
    let amount = want.shape.request.get(name);
    let reserved = || spare(node, room, |hold| want.is_held_back_by(hold))(name);
    amount > node.capacity.get(name) - room.used.get(name)
        || (name == Resources::GPU && fit_gpus(node, room, want).is_err())
        || (!room.holds().is_empty() && reserved().is_some_and(|spare| amount > spare))
}

#[inline]
fn fit_gpus(node: &NodeSpec, room: &Room, want: Want<'_>) -> Result<Option<u16>, Misfit> {
    match want.shape.request.gpu() {
        0 => Ok(None),
        1..DEVICE => device_for(node, room, want).map(Some).ok_or(Misfit::Fragmented),
        whole if whole <= node.capacity.gpu() - room.gpus_occupied() => Ok(None),
        _ => Err(Misfit::Fragmented),
    }
}

/// The tests that do not depend on what the node holds.
#[inline]
pub(crate) fn permits(node: &NodeSpec, shape: &Shape) -> Result<(), Misfit> {
    match shape.constraints.as_deref() {
        Some(constraints) if !constraints.selects(node) => Err(Misfit::Unselected),
        Some(constraints) if !constraints.tolerates(node) => Err(Misfit::Tainted),
        None if !node.taints.is_empty() && !Constraints::default().tolerates(node) => {
            Err(Misfit::Tainted)
        }
        _ if !node.schedulable && shape.required_node().is_none() => Err(Misfit::Cordoned),
        Some(constraints) if !constraints.reaches(node) => Err(Misfit::Unreachable),
        _ => Ok(()),
    }
}

/// Whether the node could take the shape if it were empty.
pub(crate) fn could_hold(node: &NodeSpec, shape: &Shape) -> bool {
    shape.request.within(&node.capacity) && permits(node, shape).is_ok()
}

/// Whether a load that `room` already includes would be let in if it came now.
pub(crate) fn still_fits(node: &NodeSpec, room: &Room, shape: &Shape, device: Option<u16>) -> bool {
    let want = Want { device, ..Want::plain(shape) };
    let mut without = room.without_holds();
    without.remove(want.load(device));
    fit(node, &without, want).is_ok()
}

/// For each inline resource, a bound on what a plain ask can get. It never hides a fit.
#[inline]
pub(crate) fn open_room(node: &NodeSpec, room: &Room) -> [i64; 4] {
    let (capacity, used) = (node.capacity.inline(), room.used.inline());
    let mut open = std::array::from_fn(|i| (capacity[i] - used[i]).max(0));
    if !room.shares().is_empty() {
        let widest_share = room.shares().iter().map(|(_, taken)| DEVICE - taken).max();
        let whole = node.capacity.gpu() - room.gpus_occupied();
        open[GPU_POSITION] = whole.max(widest_share.unwrap_or(0)).max(0);
    }
    if !room.holds().is_empty() {
        let spare = spare(node, room, |_| true);
        for (open, name) in open.iter_mut().zip(super::INLINE) {
            *open = spare(name).map_or(*open, |spare| spare.clamp(0, *open));
        }
    }
    open
}

/// The fullest GPU that has room for the fraction, so that empty ones stay whole.
fn device_for(node: &NodeSpec, room: &Room, want: Want<'_>) -> Option<u16> {
    let exists = |device: u16| i64::from(device) * DEVICE < node.capacity.gpu();
    let has_room = |taken: i64| taken + want.shape.request.gpu() <= DEVICE;
    let one_is_empty = room.gpus_occupied() < node.capacity.gpu();
    let shares = room.shares().iter().copied();
    match want.device {
        Some(wanted) => {
            let taken = shares.clone().find(|&(device, _)| device == wanted);
            let open = taken.map_or(one_is_empty, |(_, taken)| has_room(taken));
            (open && exists(wanted)).then_some(wanted)
        }
        None => (shares.filter(|&(device, taken)| exists(device) && has_room(taken)))
            .min_by_key(|&(device, taken)| (-taken, device))
            .map(|(device, _)| device)
            .or_else(|| one_is_empty.then(|| room.unshared_device())),
    }
}

impl Room {
    /// Where a fraction that is already running counts: where it fits, else on the emptiest GPU.
    pub fn device_for_fact(&self, node: &NodeSpec, shape: &Shape) -> Option<u16> {
        let emptiest = || self.shares().iter().min_by_key(|(_, taken)| *taken).map(|share| share.0);
        (1..DEVICE).contains(&shape.request.gpu()).then(|| {
            device_for(node, self, Want::plain(shape)).or_else(emptiest).unwrap_or_default()
        })
    }
}

/// By resource, what the counted reservations will leave over; `None` where they need nothing.
/// GPUs count as whole devices, or a trickle of fractions could keep every one of them shared.
fn spare<'a>(
    node: &'a NodeSpec,
    room: &'a Room,
    counts: impl Fn(&Hold) -> bool,
) -> impl Fn(&str) -> Option<i64> + 'a {
    let counted = || room.holds().iter().filter(|hold| counts(hold));
    let need = counted().fold(Resources::new(), |need, hold| need.plus(&hold.need));
    let leaving = counted().map(|hold| hold.leaving.clone()).reduce(|a, b| a.min(&b));
    let staying = room.used.clone().with_gpu(room.gpus_occupied());
    let staying = staying.beyond(&leaving.unwrap_or_default());
    move |name| {
        let spare = (node.capacity.get(name) - staying.get(name)).saturating_sub(need.get(name));
        let unit = if name == Resources::GPU { DEVICE } else { 1 };
        (need.get(name) > 0).then_some(spare / unit * unit)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn shape(name: &str, amount: i64) -> Shape {
        Shape { id: 0, request: Resources::new().with(name, amount), constraints: None }
    }

    fn place(node: &NodeSpec, room: &mut Room, gpu: i64) -> Result<Option<u16>, Misfit> {
        let shape = shape(Resources::GPU, gpu);
        let want = Want::plain(&shape);
        fit(node, room, want).inspect(|&device| room.add(want.load(device)))
    }

    #[test]
    fn a_fraction_must_fit_one_device_and_takes_the_fullest() {
        let node = NodeSpec::new("n", Resources::new().with(Resources::GPU, 2000));
        let room = &mut Room::default();
        assert_eq!(place(&node, room, 600), Ok(Some(0)));
        assert_eq!(place(&node, room, 700), Ok(Some(1)));
        assert_eq!(place(&node, room, 500), Err(Misfit::Fragmented));
        assert_eq!(open_room(&node, room)[GPU_POSITION], 400);
        assert_eq!(place(&node, room, 300), Ok(Some(1)));
    }

    #[test]
    fn a_shared_device_is_not_a_whole_one() {
        let node = NodeSpec::new("n", Resources::new().with(Resources::GPU, 3000));
        let room = &mut Room::default();
        assert_eq!(place(&node, room, 1000), Ok(None));
        assert_eq!(place(&node, room, 510), Ok(Some(0)));
        assert_eq!(place(&node, room, 490), Ok(Some(0)));
        assert_eq!(place(&node, room, 100), Ok(Some(1)));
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
        assert_eq!(fit(&node, &room, Want::plain(&shape("memory", 8))), Ok(None));
        assert_eq!(fit(&node, &room, Want { ticket: 7, ..Want::plain(&two) }), Ok(None));

        room.schedule_hold(7, Some(Time::from_secs(10)), &cpu(4));
        let ending = |at| Want { ends: Time::from_secs(at), ..Want::plain(&two) };
        assert_eq!(fit(&node, &room, Want::plain(&one)), Ok(None));
        assert_eq!(fit(&node, &room, ending(10)), Ok(None));
        assert_eq!(fit(&node, &room, ending(11)), Err(Misfit::Reserved));
    }
}
