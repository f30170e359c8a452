//! The `allocated` event: the one place where the engine can overcommit or split a gang.

use longshore_engine::{AppState, Name, Pools, Resources};

use super::AppAudit;
use crate::books::accounts::Growth;
use crate::books::app::{Allocation, Ask, Notice, charge};
use crate::books::devices::named_devices;
use crate::books::ledger::growing;
use crate::violation::broken;

/// The fields of an `allocated` event.
pub(super) struct Allocated<'a> {
    pub ask: &'a Name,
    pub node: &'a Name,
    pub request: &'a Resources,
    pub placeholder: bool,
    pub task_group: Option<&'a Name>,
    pub replaces: Option<&'a Name>,
    pub devices: &'a [u16],
    pub recovered: bool,
    pub pools: &'a Pools,
    pub in_batch: bool,
}

impl AppAudit<'_> {
    /// Books the allocation even where it is wrong, so that its release finds it.
    pub(super) fn allocate(&mut self, event: &Allocated<'_>) {
        let (id, Allocated { ask, request, placeholder, recovered, .. }) = (self.id, event);
        if self.app.asks.get(*ask).is_some_and(|live| live.allocation.is_some()) {
            return self.report_ask("allocated", ask, "is already placed");
        }
        let came_in_fall = self.app.asks.get(*ask).and_then(|live| live.came_in_fall);
        let task_group = self.take_pending(event).or_else(|| event.task_group.cloned());
        let group = task_group.as_ref();
        if !recovered {
            self.check_may_start(event, group, came_in_fall);
        }

        let node = self.cluster.nodes.refer(event.node, "allocated", self.findings);
        let old = event.replaces.and_then(|name| self.app.asks.get(name)?.allocation.as_ref());
        let may_be_unnamed =
            *recovered || old.is_some_and(|old| old.node == node && old.devices.is_empty());
        let devices = named_devices(
            request,
            (event.devices, may_be_unnamed),
            format_args!("{id}/{ask}"),
            self.findings,
        );
        let devices_before = self.cluster.nodes.resolve(&node).map(|on| on.devices.usage(&devices));
        let replaced = event.replaces.and_then(|name| self.take_replaced(name, event, group));

        let allocation = Some(Allocation {
            node: node.clone(),
            devices: devices.clone(),
            placeholder: *placeholder,
            notice: None,
            pools: event.pools.clone(),
            started: (!recovered).then_some(self.cluster.queues.now),
        });
        let placed = Ask {
            request: (*request).clone(),
            task_group: group.cloned(),
            allocation,
            ..Ask::default()
        };
        self.app.insert(ask, placed, self.cluster);
        self.app.hold_slot(true, self.cluster);
        let needs_slot = !std::mem::replace(&mut self.app.ever_allocated, true);
        self.count_in_gang(event, group, replaced.is_some());
        if *recovered {
            self.cluster.upsets += 1;
            return;
        }

        if let Some((live, before)) = self.cluster.nodes.resolve(&node).zip(devices_before) {
            live.history.starts += 1;
            let is_here = |old: &&Ask| old.allocation.as_ref().is_some_and(|old| old.node == node);
            let freed_here = replaced.as_ref().filter(is_here).map(|old| &old.request);
            let what = format_args!("{id}/{ask} takes node {}", node.name);
            if freed_here.is_none() && live.pools != *event.pools {
                broken!(
                    self.findings,
                    NoOvercommit,
                    "{what} and counts in the pools {:?}, not in its {:?}",
                    event.pools,
                    live.pools
                );
            }
            live.check(request, freed_here, (&devices, &before), what, self.findings);
        }
        let (request, freed) =
            (&charge(request, event.pools.names()), replaced.as_ref().map(Ask::charge));
        let growth = Growth { app: id, ask, request, freed: freed.as_deref(), needs_slot };
        self.cluster.queues.check(self.app.queue, &self.app.owner, &growth, self.findings);
    }

    /// Ends the ask's wait, and returns the task group that it asked for.
    fn take_pending(&mut self, event: &Allocated<'_>) -> Option<Name> {
        let (id, Allocated { ask, request, .. }) = (self.id, event);
        self.expect_unreserved("allocated", ask);
        match (self.app.take(ask, self.cluster), event.placeholder) {
            (Some(Ask { request: asked, task_group, .. }), false) => {
                if !asked.iter().eq(request.iter()) {
                    broken!(
                        self.findings,
                        NoOrphans,
                        "{id}/{ask} gets {request}, but asks {asked}"
                    );
                }
                return task_group;
            }
            (Some(_), true) => self.report_ask("a placeholder", ask, "is a real ask"),
            (None, false) => self.report_ask("allocated", ask, "is not live"),
            (None, true) => {}
        }
        None
    }

    fn check_may_start(
        &mut self,
        event: &Allocated<'_>,
        group: Option<&Name>,
        came_in_fall: Option<u32>,
    ) {
        let (id, ask) = (self.id, event.ask);
        if self.app.state == AppState::Failing {
            broken!(self.findings, LegalStates, "{id}/{ask} is allocated while its app is Failing");
        }
        if event.replaces.is_none() && self.cluster.queues.is_paused(self.app.queue) {
            broken!(self.findings, NoOvercommit, "{id}/{ask} starts while its queue is paused");
        }
        if let Some(gang) = &self.app.gang
            && !event.placeholder
            && (gang.has_group(group) || event.replaces.is_some())
            && !gang.lets_member_start(came_in_fall)
        {
            broken!(self.findings, WholeGangs, "member {id}/{ask} starts before its gang is whole");
        }
    }

    /// Checks a swap, and frees its placeholder if there is one.
    fn take_replaced(
        &mut self,
        name: &str,
        event: &Allocated<'_>,
        group: Option<&Name>,
    ) -> Option<Ask> {
        let (id, Allocated { ask, request, .. }) = (self.id, event);
        let swap = format_args!("{id}/{ask} replaces {name}");
        let placed = self.app.asks.get(name).and_then(|old| old.allocation.as_ref());
        let Some(placed) = placed.filter(|placed| placed.placeholder) else {
            broken!(self.findings, NoOrphans, "{swap}, which is not a placed placeholder");
            return None;
        };
        if placed.notice == Some(Notice::Preempting) {
            broken!(self.findings, NoOrphans, "{swap}, which is being preempted");
        }
        let old = self.app.take(name, self.cluster)?;
        self.note_end(&old);
        if let Some(its_group) = &old.task_group
            && group != Some(its_group)
        {
            broken!(self.findings, WholeGangs, "{swap}, but is not in its task group {its_group}");
        }
        if growing(request, Some(&old.request)).next().is_some() {
            let held = &old.request;
            broken!(
                self.findings,
                WholeGangs,
                "{swap}, but needs {request} where that held {held}"
            );
        }
        Some(old)
    }

    fn count_in_gang(&mut self, event: &Allocated<'_>, group: Option<&Name>, swapped: bool) {
        let (id, ask) = (self.id, event.ask);
        let is_new_placeholder = event.placeholder && !event.recovered;
        let Some(gang) = &mut self.app.gang else {
            if is_new_placeholder {
                broken!(self.findings, WholeGangs, "placeholder {id}/{ask} belongs to no gang");
            }
            return;
        };
        if is_new_placeholder {
            gang.check_placeholder(id, ask, group, self.findings);
            if !event.in_batch {
                broken!(self.findings, WholeGangs, "placeholder {id}/{ask} is outside any batch");
            } else if gang.begin_start() {
                self.starting.push(id.clone());
            }
        } else if !event.placeholder && (event.recovered || swapped) {
            gang.add_member(group, event.recovered);
        }
        gang.has_fallen &= event.placeholder || !gang.has_group(group);
        gang.note_if_whole();
    }
}
