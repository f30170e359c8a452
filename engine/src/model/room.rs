//! What is taken on one node: amounts, shares of single GPUs, and reservations.

use std::sync::Arc;

use super::gpus::Gpus;
use super::{DEVICE, Devices, NodeSpec, Resources, Shape, Time};

/// Identifies a reservation. A smaller ticket is an older one.
pub(crate) type Ticket = u64;

/// One task's part of a node.
#[derive(Clone, Copy)]
pub(crate) struct Load<'a> {
    pub request: &'a Resources,
    pub devices: &'a Devices,
    /// When its estimate ends.
    pub ends: Time,
}

/// Room that one reservation is gathering.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hold {
    pub ticket: Ticket,
    pub need: Resources,
    /// When estimates say that the holder can start.
    pub start: Option<Time>,
    /// What is in use now and should be gone by `start`.
    pub leaving: Resources,
}

impl Hold {
    /// Whether work that ends then is out of the holder's way.
    pub fn lends_until(&self, ends: Time) -> bool {
        self.start.is_some_and(|start| ends <= start)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Room {
    /// Allocations, placeholders and foreign tasks.
    pub used: Resources,
    /// `None` while all are idle.
    gpus: Option<Arc<Gpus>>,
    /// Never empty.
    holds: Option<Arc<Vec<Hold>>>,
}

impl Room {
    #[inline]
    pub fn add(&mut self, load: Load<'_>) {
        self.used.grow(load.request);
        self.count_gpus(load, 1);
        self.change_leaving(load, Resources::plus);
    }

    /// Adds an ask that fits the node, and returns the devices that it gets.
    #[inline]
    pub fn take(&mut self, node: &NodeSpec, shape: &Shape, ends: Time) -> Devices {
        let (request, wanted) = (&shape.request, shape.devices());
        let devices = match request.gpu() == 0 && wanted.is_empty() {
            true => Devices::default(),
            false => Devices::new(
                self.gpus().choose(request.gpu(), node.capacity.gpu() / DEVICE),
                super::devices::pick(&node.devices, &self.gpus().claimed, wanted)
                    .unwrap_or_default(),
            ),
        };
        self.add(Load { request, devices: &devices, ends });
        devices
    }

    #[inline]
    pub fn remove(&mut self, load: Load<'_>) {
        self.used = self.used.refunded(load.request);
        self.count_gpus(load, -1);
        self.change_leaving(load, Resources::beyond);
    }

    /// Whether the load could be removed.
    pub fn has(&self, load: Load<'_>) -> bool {
        load.request.within(&self.used)
            && self.gpus().hold(load.request.gpu(), load.devices)
            && load.devices.claimed().all(|number| self.gpus().holders_of(number) > 0)
    }

    #[inline]
    pub fn holds(&self) -> &[Hold] {
        self.holds.as_deref().map_or(&[], Vec::as_slice)
    }

    /// Adds one ask to a reservation.
    pub fn hold(&mut self, ticket: Ticket, request: &Resources) {
        let holds = Arc::make_mut(self.holds.get_or_insert_default());
        match holds.iter_mut().find(|hold| hold.ticket == ticket) {
            Some(hold) => hold.need = hold.need.plus(request),
            None => {
                let (need, leaving) = (request.clone(), Resources::new());
                holds.push(Hold { ticket, need, start: None, leaving });
            }
        }
    }

    /// Takes one ask out of a reservation.
    pub fn unhold(&mut self, ticket: Ticket, request: &Resources) {
        self.change_hold(ticket, |hold| hold.need = hold.need.refunded(request));
    }

    /// Says when a reservation's holder should start.
    pub fn schedule_hold(&mut self, ticket: Ticket, start: Option<Time>, leaving: &Resources) {
        self.change_hold(ticket, |hold| (hold.start, hold.leaving) = (start, leaving.clone()));
    }

    pub fn without_holds(&self) -> Self {
        Self { used: self.used.clone(), gpus: self.gpus.clone(), holds: None }
    }

    #[inline]
    pub fn gpus(&self) -> &Gpus {
        static IDLE: Gpus = Gpus::IDLE;
        self.gpus.as_deref().unwrap_or(&IDLE)
    }

    /// GPUs in use, in thousandths, counting each shared one as whole.
    #[inline]
    pub fn gpus_occupied(&self) -> i64 {
        self.gpus().occupied().saturating_mul(DEVICE)
    }

    #[inline]
    fn count_gpus(&mut self, load: Load<'_>, sign: i64) {
        if load.request.gpu() > 0 || !load.devices.picks().is_empty() {
            let gpus = Arc::make_mut(self.gpus.get_or_insert_default());
            gpus.count(load.request.gpu(), load.devices, sign);
            load.devices.claimed().for_each(|number| gpus.count_claimed(number, sign));
            self.gpus.take_if(|gpus| gpus.occupied() == 0 && gpus.claimed.is_empty());
        }
    }

    fn change_hold(&mut self, ticket: Ticket, change: impl FnOnce(&mut Hold)) {
        let Some(holds) = self.holds.as_mut().map(Arc::make_mut) else { return };
        holds.iter_mut().find(|hold| hold.ticket == ticket).map(change);
        holds.retain(|hold| !hold.need.is_zero());
        self.holds.take_if(|holds| holds.is_empty());
    }

    #[inline]
    fn change_leaving(&mut self, load: Load<'_>, by: fn(&Resources, &Resources) -> Resources) {
        let Some(holds) = self.holds.as_mut() else { return };
        for hold in Arc::make_mut(holds).iter_mut().filter(|hold| hold.lends_until(load.ends)) {
            hold.leaving = by(&hold.leaving, &load.frees());
        }
    }
}

impl Load<'_> {
    /// What is sure to be free once it ends. A fraction may leave its GPU shared.
    pub fn frees(&self) -> Resources {
        match self.request.gpu() {
            1..DEVICE => self.request.clone().with_gpu(0),
            _ => self.request.clone(),
        }
    }
}
