//! The GPUs of one node. A task names those that it is on, or else is only counted.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use longshore_engine::Resources;

use super::ledger::{Entry, shown};
use crate::violation::{Findings, broken};

/// GPUs are counted in thousandths.
const ONE_DEVICE: i64 = 1000;

#[derive(Debug, Default)]
pub(crate) struct Devices {
    /// Whole GPUs, and fractions that each count as one.
    unnamed: i128,
    /// What is taken of each device that is not idle.
    named: BTreeMap<u16, i128>,
}

/// The figures that one allocation can raise.
pub(crate) struct DeviceUse {
    /// The GPUs that are not idle.
    occupied: i128,
    /// What is taken of each of the allocation's own devices.
    taken: Vec<i128>,
}

impl Devices {
    pub fn post(&mut self, entry: Entry, request: &Resources, devices: &[u16]) {
        let gpu = request.get(Resources::GPU);
        if devices.is_empty() {
            self.unnamed += entry.signed(touched_by(gpu));
        }
        for device in devices {
            let taken = self.named.entry(*device).or_default();
            *taken += entry.signed(gpu.min(ONE_DEVICE));
            if *taken == 0 {
                self.named.remove(device);
            }
        }
    }

    pub fn usage(&self, devices: &[u16]) -> DeviceUse {
        let taken = devices.iter().map(|device| self.named.get(device).copied().unwrap_or(0));
        DeviceUse { occupied: self.unnamed + self.named.len() as i128, taken: taken.collect() }
    }

    /// Checks whichever figures have grown since `before`.
    pub fn check(
        &self,
        before: &DeviceUse,
        devices: &[u16],
        capacity: &Resources,
        what: impl fmt::Display,
        findings: &mut Findings,
    ) {
        let gpus = i128::from(capacity.get(Resources::GPU) / ONE_DEVICE);
        let after = self.usage(devices);
        for ((device, before), after) in devices.iter().zip(&before.taken).zip(after.taken) {
            if *before == 0 && i128::from(*device) >= gpus {
                broken!(
                    findings,
                    NoOvercommit,
                    "{what} to device {device}, but it has {gpus} GPUs"
                );
            } else if after > i128::max(*before, ONE_DEVICE.into()) {
                let shares = shown(Resources::GPU, after);
                broken!(findings, NoOvercommit, "{what} to shares of {shares} on device {device}");
            }
        }
        if after.occupied > before.occupied.max(gpus) {
            let shared = self.named.values().filter(|taken| **taken < ONE_DEVICE.into()).count();
            let whole = after.occupied - shared as i128;
            broken!(
                findings,
                NoOvercommit,
                "{what} to {whole} whole and {shared} shared GPUs, but it has {gpus}"
            );
        }
    }
}

/// The devices that a task is booked on: those that it names, unless that breaks a rule. A
/// fraction's `may_be_unnamed` if it is a fact, or takes the place of one.
pub(crate) fn named_devices(
    request: &Resources,
    (devices, may_be_unnamed): (&[u16], bool),
    holder: impl fmt::Display,
    findings: &mut Findings,
) -> Box<[u16]> {
    let gpu = request.get(Resources::GPU);
    let is_fraction = (1..ONE_DEVICE).contains(&gpu);
    let is_complete =
        || [devices.len(), BTreeSet::from_iter(devices).len()] == [touched_by(gpu) as usize; 2];
    let rule = match devices {
        _ if !is_fraction && gpu % ONE_DEVICE != 0 => {
            "a request is whole GPUs or a fraction of one"
        }
        [] if may_be_unnamed || !is_fraction => return Box::default(),
        _ if is_complete() => return devices.into(),
        _ if is_fraction => "a fraction names exactly one",
        _ => "whole GPUs name one device each, or none",
    };
    let gpu = shown(Resources::GPU, gpu);
    broken!(findings, NoOvercommit, "{holder} holds {gpu} GPUs on devices {devices:?}, but {rule}");
    Box::default()
}

fn touched_by(gpu: i64) -> i64 {
    gpu / ONE_DEVICE + i64::from(gpu % ONE_DEVICE > 0)
}
