//! What is taken on one node: amounts, shares of single GPUs, and reservations.

use std::sync::Arc;

use super::{Resources, Time};

/// One GPU, in the thousandths that it is counted in.
pub(crate) const DEVICE: i64 = 1000;

/// Identifies a reservation. A smaller ticket is an older one.
pub(crate) type Ticket = u64;

/// One task's part of a node.
#[derive(Clone, Copy)]
pub(crate) struct Load<'a> {
    pub request: &'a Resources,
    /// The GPU that a fraction is on.
    pub device: Option<u16>,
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
    /// By device index, the thousandths taken of each GPU that holds fractions. Never empty.
    shares: Option<Arc<Vec<(u16, i64)>>>,
    /// Never empty.
    holds: Option<Arc<Vec<Hold>>>,
}

impl Room {
    #[inline]
    pub fn add(&mut self, load: Load<'_>) {
        self.used = self.used.plus(load.request);
        if let Some(device) = load.device {
            self.change_share(device, load.request.gpu());
        }
        self.change_leaving(load, Resources::plus);
    }

    #[inline]
    pub fn remove(&mut self, load: Load<'_>) {
        self.used = self.used.refunded(load.request);
        if let Some(device) = load.device {
            self.change_share(device, -load.request.gpu());
        }
        self.change_leaving(load, Resources::beyond);
    }

    /// Whether the load could be removed.
    pub fn has(&self, load: Load<'_>) -> bool {
        let on = |device| self.shares().iter().any(|s| s.0 == device && s.1 >= load.request.gpu());
        load.request.within(&self.used) && load.device.is_none_or(on)
    }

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
        Self { used: self.used.clone(), shares: self.shares.clone(), holds: None }
    }

    pub fn shares(&self) -> &[(u16, i64)] {
        self.shares.as_deref().map_or(&[], Vec::as_slice)
    }

    /// GPUs in use, in thousandths, counting each shared one as whole.
    #[inline]
    pub fn gpus_occupied(&self) -> i64 {
        let idle_parts: i64 = self.shares().iter().map(|(_, taken)| DEVICE - taken).sum();
        self.used.gpu().saturating_add(idle_parts)
    }

    /// The lowest index that holds no fraction. Whole GPUs are counted, not numbered.
    pub(super) fn unshared_device(&self) -> u16 {
        let shares = self.shares().iter().enumerate();
        shares.take_while(|(at, (device, _))| *at == usize::from(*device)).count() as u16
    }

    fn change_share(&mut self, device: u16, by: i64) {
        let shares = Arc::make_mut(self.shares.get_or_insert_default());
        match shares.binary_search_by_key(&device, |(device, _)| *device) {
            Ok(at) => shares[at].1 += by,
            Err(at) => shares.insert(at, (device, by)),
        }
        shares.retain(|(_, taken)| *taken != 0);
        self.shares.take_if(|shares| shares.is_empty());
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
        match self.device {
            Some(_) => self.request.clone().with_gpu(0),
            None => self.request.clone(),
        }
    }
}
