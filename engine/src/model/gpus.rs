//! Which of a node's devices are taken, and which GPUs a task gets.

use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::DevicePick;

/// One GPU, in the thousandths that it is counted in.
pub(crate) const DEVICE: i64 = 1000;

/// How many GPUs a request touches.
#[inline]
pub(crate) fn devices_in(amount: i64) -> i64 {
    amount / DEVICE + i64::from(amount % DEVICE > 0)
}

/// What one task is on. It derefs to the indexes of its GPUs, which are empty if nobody knows them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Devices(Option<Arc<(Vec<u16>, Vec<DevicePick>)>>);

impl Devices {
    pub fn new(gpus: Vec<u16>, picks: Vec<DevicePick>) -> Self {
        Self((gpus.len() + picks.len() > 0).then(|| Arc::new((gpus, picks))))
    }

    /// Those of a task that was found running.
    pub fn found(gpus: &[u16], claimed: &[u16]) -> Self {
        let pick =
            |number: &u16| DevicePick { number: *number, is_taken: true, ..DevicePick::default() };
        Self::new(gpus.to_vec(), claimed.iter().map(pick).collect())
    }

    #[inline]
    pub fn picks(&self) -> &[DevicePick] {
        self.0.as_deref().map_or(&[], |(_, picks)| picks)
    }

    /// The numbers of the listed devices that it uses up.
    pub fn claimed(&self) -> impl Iterator<Item = u16> {
        self.picks().iter().filter(|pick| pick.is_taken).map(|pick| pick.number)
    }
}

impl Deref for Devices {
    type Target = [u16];

    #[inline]
    fn deref(&self) -> &[u16] {
        self.0.as_deref().map_or(&[], |(gpus, _)| gpus)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Gpus {
    /// By index, the thousandths taken. It never ends in zero.
    taken: SmallVec<[i64; 8]>,
    /// Tasks that were found running on GPUs that nobody named. Two such fractions may lie on two
    /// GPUs, so each counts as a whole one.
    unnamed: i64,
    /// The GPUs in `taken` that are not idle.
    named: i64,
    /// The numbers of the [listed devices](super::Device) in use, sorted. Facts can repeat one.
    pub claimed: Vec<u16>,
}

impl Gpus {
    pub const IDLE: Self =
        Self { taken: SmallVec::new_const(), unnamed: 0, named: 0, claimed: Vec::new() };

    /// The GPUs that are not idle.
    pub fn occupied(&self) -> i64 {
        self.named + self.unnamed
    }

    /// The idle part of each GPU that holds fractions, with its index.
    pub fn idle_parts(&self) -> impl Iterator<Item = (u16, i64)> + Clone {
        let shared = self.taken.iter().enumerate().filter(|(_, taken)| (1..DEVICE).contains(taken));
        shared.map(|(device, taken)| (device as u16, DEVICE - taken))
    }

    /// The fullest shared GPU that has room for a fraction, so that idle ones stay whole.
    pub fn best_shared(&self, amount: i64, installed: i64) -> Option<(u16, i64)> {
        let roomy = |(device, idle): &(u16, i64)| i64::from(*device) < installed && amount <= *idle;
        self.idle_parts().filter(roomy).min_by_key(|&(device, idle)| (idle, device))
    }

    /// A node that is over takes nothing, not even on a shared GPU: the fraction that opened that
    /// one may belong to a commit that will be undone.
    pub fn has_room(&self, amount: i64, installed: i64) -> bool {
        let idle = installed - self.occupied();
        devices_in(amount) <= idle || (idle == 0 && self.best_shared(amount, installed).is_some())
    }

    /// The GPUs for a request that has room.
    pub fn choose(&self, amount: i64, installed: i64) -> Vec<u16> {
        if amount == 0 {
            return Vec::new();
        }
        if let Some((device, _)) = self.best_shared(amount, installed) {
            return vec![device];
        }
        let idle = (0..=u16::MAX).filter(|device| self.on(*device) == 0);
        Vec::from_iter(idle.take(devices_in(amount) as usize))
    }

    /// Whether these GPUs exist, and neither they nor the node hold too much.
    pub fn are_within(&self, devices: &[u16], installed: i64) -> bool {
        let is_within = |&device: &u16| i64::from(device) < installed && self.on(device) <= DEVICE;
        self.occupied() <= installed && devices.iter().all(is_within)
    }

    /// Whether a task of this size could be taken off these GPUs.
    pub fn hold(&self, amount: i64, devices: &[u16]) -> bool {
        match devices {
            [] => devices_in(amount) <= self.unnamed,
            _ => devices.iter().all(|device| amount.min(DEVICE) <= self.on(*device)),
        }
    }

    /// Adds a task, or with `sign` negative takes it off.
    pub fn count(&mut self, amount: i64, devices: &[u16], sign: i64) {
        if devices.is_empty() {
            self.unnamed += sign * devices_in(amount);
        }
        for device in devices.iter().map(|device| usize::from(*device)) {
            self.taken.resize(self.taken.len().max(device + 1), 0);
            self.named -= i64::from(self.taken[device] != 0);
            self.taken[device] += sign * amount.min(DEVICE);
            self.named += i64::from(self.taken[device] != 0);
        }
        self.taken
            .truncate(self.taken.iter().rposition(|taken| *taken != 0).map_or(0, |at| at + 1));
    }

    pub fn count_claimed(&mut self, number: u16, sign: i64) {
        match self.claimed.binary_search(&number) {
            Ok(at) | Err(at) if sign > 0 => self.claimed.insert(at, number),
            Ok(at) => drop(self.claimed.remove(at)),
            Err(_) => {}
        }
    }

    pub fn holders_of(&self, number: u16) -> usize {
        self.claimed.iter().filter(|other| **other == number).count()
    }

    fn on(&self, device: u16) -> i64 {
        self.taken.get(usize::from(device)).copied().unwrap_or(0)
    }
}
