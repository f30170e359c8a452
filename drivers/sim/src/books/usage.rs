//! The cluster's capacity, and how much of it is in use over time.

use std::collections::BTreeMap;

use foldhash::HashMap;
use longshore_audit::Auditor;
use longshore_engine::{EventKind, Name, Resources, Time};

use crate::history::HistoryBuilder;
use crate::summary::Fractions;

#[derive(Default)]
pub(crate) struct Usage {
    /// The capacity of every node that has existed. One that has left has none.
    nodes: HashMap<Name, Option<Resources>>,
    gauges: BTreeMap<Name, Gauge>,
    sampled: Time,
}

/// One resource. A million nodes' memory overflows 64 bits.
#[derive(Default)]
struct Gauge {
    capacity: i128,
    foreign: i128,
    /// The fraction in use at the last sample.
    level: f64,
    peak: f64,
    /// The integral of `level` over seconds, up to the last sample.
    area: f64,
}

impl Gauge {
    fn fraction(&self, amount: i128) -> f64 {
        if self.capacity > 0 { amount as f64 / self.capacity as f64 } else { 0.0 }
    }
}

impl Usage {
    pub fn record(&mut self, event: &EventKind, history: Option<&mut HistoryBuilder>) {
        match event {
            EventKind::NodeAdded { node, capacity, .. }
            | EventKind::NodeUpdated { node, capacity, .. } => {
                self.resize(node, Some(capacity), history)
            }
            EventKind::NodeRemoved { node, .. } => self.resize(node, None, history),
            EventKind::ForeignAdded { request, .. } => {
                self.post(request, |gauge, amount| gauge.foreign += amount);
                history.into_iter().for_each(|it| it.foreign(request, 1));
            }
            EventKind::ForeignRemoved { request, .. } => {
                self.post(request, |gauge, amount| gauge.foreign -= amount);
                history.into_iter().for_each(|it| it.foreign(request, -1));
            }
            _ => {}
        }
    }

    /// Notes what is in use from `now` until the next sample.
    pub fn sample(&mut self, now: Time, auditor: &Auditor) {
        let elapsed = now.since(std::mem::replace(&mut self.sampled, now)).as_secs_f64();
        for (resource, gauge) in &mut self.gauges {
            let allocated = auditor.queue_allocated("root", resource).unwrap_or(0);
            gauge.area += gauge.level * elapsed;
            gauge.level = gauge.fraction(allocated + gauge.foreign);
            gauge.peak = gauge.peak.max(gauge.level);
        }
    }

    pub fn has_seen(&self, node: &str) -> bool {
        self.nodes.contains_key(node)
    }

    pub fn node_count(&self) -> usize {
        self.nodes.values().flatten().count()
    }

    pub fn capacity(&self) -> Resources {
        let capped = |gauge: &Gauge| i64::try_from(gauge.capacity).unwrap_or(i64::MAX);
        self.gauges.iter().map(|(name, gauge)| (name.as_str(), capped(gauge))).collect()
    }

    pub fn latest(&self) -> Fractions {
        self.each(|_, gauge| gauge.level)
    }

    pub fn peak(&self) -> Fractions {
        self.each(|_, gauge| gauge.peak)
    }

    pub fn mean(&self) -> Fractions {
        match self.sampled {
            Time::ZERO => self.latest(),
            span => self.each(|_, gauge| gauge.area / span.as_secs_f64()),
        }
    }

    pub fn of_queue(&self, path: &str, auditor: &Auditor) -> Fractions {
        self.each(|name, gauge| gauge.fraction(auditor.queue_allocated(path, name).unwrap_or(0)))
    }

    fn each(&self, read: impl Fn(&str, &Gauge) -> f64) -> Fractions {
        self.gauges.iter().map(|(name, gauge)| (name.clone(), read(name, gauge))).collect()
    }

    fn resize(
        &mut self,
        node: &Name,
        capacity: Option<&Resources>,
        mut history: Option<&mut HistoryBuilder>,
    ) {
        let old = self.nodes.insert(node.clone(), capacity.cloned()).flatten();
        for (amounts, sign) in old.iter().map(|old| (old, -1)).chain(capacity.map(|new| (new, 1))) {
            self.post(amounts, |gauge, amount| gauge.capacity += sign * amount);
            history.iter_mut().for_each(|it| it.capacity(amounts, sign));
        }
    }

    fn post(&mut self, amounts: &Resources, change: impl Fn(&mut Gauge, i128)) {
        for (name, amount) in amounts.iter() {
            change(self.gauges.entry(name.into()).or_default(), amount.into());
        }
    }
}
