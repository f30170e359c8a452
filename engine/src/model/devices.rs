//! Devices that differ from each other, and the search for those that an ask claims. The engine knows
//! only the names of sets: what puts a device in one is the driver's business.

use super::{Labels, Name};

/// A search that takes more steps than this finds nothing, so that a commit stays short.
const STEPS_MAX: u32 = 20_000;

/// One device of a node.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Device {
    /// Unique on its node, and the same for as long as a task may hold it.
    pub number: u16,
    /// The sets from which it can be given.
    pub sets: Vec<Name>,
    /// The sets that it is in, but from which it cannot be given. Nobody gets all of such a set.
    pub barred: Vec<Name>,
    /// What [`DeviceChoice::alike`] compares.
    pub attributes: Labels,
}

/// Something that an ask needs of its node's devices.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DeviceRequest {
    /// What explanations call it.
    pub name: Name,
    /// The first that can be had is taken.
    pub choices: Vec<DeviceChoice>,
    /// It may have devices that are in use, and does not use them up.
    pub only_watches: bool,
}

/// One way to meet a [`DeviceRequest`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DeviceChoice {
    /// Where the devices come from.
    pub set: Name,
    /// How many, or `None` for all that the node has, and at least one.
    pub count: Option<u16>,
    /// The resource that counts such devices. Reservations and preemption go by it, so the ask should
    /// request as much of it as it is sure to take.
    pub resource: Name,
    /// Groups, each with an attribute. All the ask's devices in a group have one value of it.
    pub alike: Vec<(u16, Name)>,
}

/// A device that an ask has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DevicePick {
    /// The device's number.
    pub number: u16,
    /// The position of the request that it meets. Zero for an ask that was found running.
    pub request: u16,
    /// That of the request's choice.
    pub choice: u16,
    /// Whether it is used up.
    pub is_taken: bool,
}

impl Device {
    /// One without attributes.
    pub fn new(number: u16, sets: Vec<Name>) -> Self {
        Self { number, sets, ..Self::default() }
    }
}

impl DeviceRequest {
    /// One that uses its devices up.
    pub fn new(name: impl Into<Name>, choices: Vec<DeviceChoice>) -> Self {
        Self { name: name.into(), choices, only_watches: false }
    }

    /// The resource and the amount that it takes whichever choice is met, if it is sure to take any.
    pub fn least(&self) -> Option<(&Name, u16)> {
        let resource = &self.choices.first()?.resource;
        let counts = self.choices.iter().map(|choice| choice.count.unwrap_or(1));
        (!self.only_watches && self.choices.iter().all(|choice| choice.resource == *resource))
            .then(|| (resource, counts.min().unwrap_or(0)))
    }

    /// Whether only its placement shows how much it takes.
    pub fn is_open_ended(&self) -> bool {
        !self.only_watches
            && (self.choices.len() > 1 || self.choices.iter().any(|it| it.count.is_none()))
    }

    pub(crate) fn is_counted_by(&self, resource: &str) -> bool {
        !self.only_watches && self.choices.iter().any(|choice| choice.resource == resource)
    }
}

impl DeviceChoice {
    /// One whose devices need not be alike.
    pub fn new(set: impl Into<Name>, count: Option<u16>, resource: impl Into<Name>) -> Self {
        Self { set: set.into(), count, resource: resource.into(), alike: Vec::new() }
    }
}

/// The first devices, in their order, that meet all the requests. `taken` is sorted. An error is the
/// position of the request that the search could not get past.
pub(crate) fn pick(
    devices: &[Device],
    taken: &[u16],
    requests: &[DeviceRequest],
) -> Result<Vec<DevicePick>, usize> {
    let mut search = Search { devices, taken, requests, picked: Vec::new(), steps: 0, furthest: 0 };
    match search.meet(0) {
        true => Ok(search.picked.into_iter().map(|(pick, _)| pick).collect()),
        false => Err(search.furthest),
    }
}

struct Search<'a> {
    devices: &'a [Device],
    taken: &'a [u16],
    requests: &'a [DeviceRequest],
    picked: Vec<(DevicePick, &'a Device)>,
    steps: u32,
    furthest: usize,
}

impl<'a> Search<'a> {
    /// Meets this request and all that follow it.
    fn meet(&mut self, position: usize) -> bool {
        let Some(request) = self.requests.get(position) else { return true };
        self.furthest = self.furthest.max(position);
        request.choices.iter().zip(0..).any(|(choice, number)| {
            let all = self.devices.iter().filter(|device| device.sets.contains(&choice.set));
            let barred =
                || self.devices.iter().filter(|device| device.barred.contains(&choice.set));
            let count = choice
                .count
                .map_or_else(|| all.clone().chain(barred()).count().max(1), usize::from);
            let is_free = |device: &&Device| {
                (request.only_watches || self.taken.binary_search(&device.number).is_err())
                    && self.picked.iter().all(|(pick, _)| pick.number != device.number)
            };
            let pick = DevicePick {
                number: 0,
                request: position as u16,
                choice: number,
                is_taken: !request.only_watches,
            };
            self.take(&Vec::from_iter(all.filter(is_free)), count, pick)
        })
    }

    fn take(&mut self, free: &[&'a Device], count: usize, pick: DevicePick) -> bool {
        if count == 0 {
            return self.meet(usize::from(pick.request) + 1);
        }
        for at in 0..(free.len() + 1).saturating_sub(count) {
            self.steps += 1;
            if self.steps > STEPS_MAX {
                return false;
            }
            self.picked.push((DevicePick { number: free[at].number, ..pick }, free[at]));
            if self.is_alike(&pick, free[at]) && self.take(&free[at + 1..], count - 1, pick) {
                return true;
            }
            self.picked.pop();
        }
        false
    }

    fn is_alike(&self, pick: &DevicePick, device: &Device) -> bool {
        let groups = |pick: &DevicePick| {
            &self.requests[usize::from(pick.request)].choices[usize::from(pick.choice)].alike
        };
        groups(pick).iter().all(|group| {
            let value = device.attributes.get(&group.1);
            let first = self.picked.iter().find(|(other, _)| groups(other).contains(group));
            value.is_some()
                && first.is_none_or(|(_, other)| other.attributes.get(&group.1) == value)
        })
    }
}
