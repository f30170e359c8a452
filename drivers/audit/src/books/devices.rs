//! The GPUs of one node. Shares name their device; whole GPUs are only counted.

use std::fmt;

use longshore_engine::Resources;

use super::ledger::{Entry, shown};
use crate::violation::{Findings, broken};

/// GPUs are counted in thousandths.
const ONE_DEVICE: i64 = 1000;

#[derive(Debug, Default)]
pub(crate) struct Devices {
    whole: i128,
    /// The sum of the shares on each device that has any.
    shared: Vec<(u16, i128)>,
}

/// The figures that one allocation can raise.
#[derive(Clone, Copy)]
pub(crate) struct DeviceUse {
    /// Whole GPUs, plus devices that hold shares.
    occupied: i128,
    /// The shares on the allocation's own device.
    shares: i128,
}

impl Devices {
    pub fn post(&mut self, entry: Entry, request: &Resources, device: Option<u16>) {
        let gpu = request.get(Resources::GPU);
        let Some(device) = device.filter(|_| is_fraction(gpu)) else {
            self.whole += entry.signed(gpu / ONE_DEVICE);
            return;
        };
        match self.shared.iter_mut().find(|(index, _)| *index == device) {
            Some((_, shares)) => *shares += entry.signed(gpu),
            None => self.shared.push((device, entry.signed(gpu))),
        }
        self.shared.retain(|(_, shares)| *shares != 0);
    }

    pub fn usage(&self, device: Option<u16>) -> DeviceUse {
        let shares = self.shared.iter().find(|(index, _)| Some(*index) == device);
        DeviceUse {
            occupied: self.whole + self.shared.len() as i128,
            shares: shares.map_or(0, |(_, shares)| *shares),
        }
    }

    /// Checks whichever figures have grown since `before`.
    pub fn check(
        &self,
        before: DeviceUse,
        device: Option<u16>,
        capacity: &Resources,
        what: impl fmt::Display,
        findings: &mut Findings,
    ) {
        let gpus = i128::from(capacity.get(Resources::GPU) / ONE_DEVICE);
        let after = self.usage(device);
        if let Some(device) = device {
            if before.shares == 0 && i128::from(device) >= gpus {
                broken!(
                    findings,
                    NoOvercommit,
                    "{what} to device {device}, but it has {gpus} GPUs"
                );
            } else if after.shares > before.shares.max(ONE_DEVICE.into()) {
                let shares = shown(Resources::GPU, after.shares);
                broken!(findings, NoOvercommit, "{what} to shares of {shares} on device {device}");
            }
        }
        if after.occupied > before.occupied.max(gpus) {
            let (whole, shared) = (self.whole, self.shared.len());
            broken!(
                findings,
                NoOvercommit,
                "{what} to {whole} whole and {shared} shared GPUs, but it has {gpus}"
            );
        }
    }
}

/// The device that a fraction sits on. Any other request must name none.
pub(crate) fn named_device(
    request: &Resources,
    devices: &[u16],
    holder: impl fmt::Display,
    findings: &mut Findings,
) -> Option<u16> {
    let gpu = request.get(Resources::GPU);
    let rule = match (is_fraction(gpu), devices) {
        (true, [device]) => return Some(*device),
        (true, _) => "a fraction names exactly one",
        (false, _) if gpu % ONE_DEVICE != 0 => "a request is whole GPUs or a fraction of one",
        (false, []) => return None,
        (false, _) => "only a fraction names one",
    };
    let gpu = shown(Resources::GPU, gpu);
    broken!(findings, NoOvercommit, "{holder} holds {gpu} GPUs on devices {devices:?}, but {rule}");
    None
}

fn is_fraction(gpu: i64) -> bool {
    (1..ONE_DEVICE).contains(&gpu)
}
