//! Everything that happens to an ask, apart from its allocation.

use longshore_engine::{Name, ReleaseReason, Resources};

use super::AppAudit;
use crate::books::app::{Allocation, Ask, Notice};
use crate::violation::broken;

impl AppAudit<'_> {
    pub(super) fn add_ask(&mut self, name: &Name, request: &Resources, task_group: Option<&Name>) {
        let id = self.id;
        if self.app.asks.contains_key(name) {
            return broken!(self.findings, NoOrphans, "{id}/{name} is added while it is live");
        }
        let ask =
            Ask { request: request.clone(), task_group: task_group.cloned(), allocation: None };
        self.app.insert(name, ask, self.cluster);
    }

    pub(super) fn resize(&mut self, name: &Name, request: &Resources) {
        match self.app.take(name, self.cluster) {
            Some(ask) => {
                self.app.insert(name, Ask { request: request.clone(), ..ask }, self.cluster)
            }
            None => self.report_ask("ask_resized", name, "is not live"),
        }
    }

    pub(super) fn withdraw(&mut self, name: &str) {
        self.expect_unreserved("ask_removed", name);
        match self.app.take(name, self.cluster) {
            Some(Ask { allocation: None, .. }) => {}
            Some(_) => self.report_ask("ask_removed", name, "is placed"),
            None => self.report_ask("ask_removed", name, "is not live"),
        }
    }

    pub(super) fn give_notice(&mut self, name: &str, node: &str, notice: Notice) {
        let (id, event) = (self.id, notice.event());
        let Some(allocation) = self.placed(event, name, node) else { return };
        let earlier = allocation.notice;
        // Being preempted sticks, so that the release which follows is not reported as well.
        if earlier != Some(Notice::Preempting) {
            allocation.notice = Some(notice);
        }
        if let Some(earlier) = earlier.map(Notice::event) {
            broken!(
                self.findings,
                NoOrphans,
                "{event} names {id}/{name} after an earlier {earlier}"
            );
        }
    }

    pub(super) fn release(&mut self, name: &str, node: &str, reason: ReleaseReason) {
        let Some(allocation) = self.placed("released", name, node) else { return };
        if reason == ReleaseReason::Preempted && allocation.notice != Some(Notice::Preempting) {
            let id = self.id;
            broken!(
                self.findings,
                NoOrphans,
                "{id}/{name} is preempted without a preempting event"
            );
        }
        self.app.take(name, self.cluster);
    }

    pub(super) fn reserve(&mut self, name: &Name, node: &Name) {
        match self.app.asks.get(name) {
            Some(Ask { allocation: Some(_), .. }) => self.report_ask("reserved", name, "is placed"),
            // In a gang, an unknown name is a placeholder: those are not announced.
            None if self.app.gang.is_none() => self.report_ask("reserved", name, "is not live"),
            _ => {}
        }
        self.expect_unreserved("reserved", name);
        let node = self.cluster.nodes.refer(node, "reserved", self.findings);
        self.app.reserve(name, node, self.cluster);
    }

    pub(super) fn unreserve(&mut self, name: &str, node: &str) {
        match self.app.unreserve(name, self.cluster) {
            Some(held) if held.name == node => {}
            Some(held) => self.report_node("unreserved", name, node, &held.name),
            None => self.report_ask("unreserved", name, "has no reservation"),
        }
    }

    /// Reports and drops a reservation that should have ended before `event`.
    pub(super) fn expect_unreserved(&mut self, event: &str, name: &str) {
        if let Some(node) = self.app.unreserve(name, self.cluster) {
            self.report_ask(event, name, format_args!("still reserves node {}", node.name));
        }
    }

    pub(super) fn report_ask(&mut self, event: &str, name: &str, fault: impl std::fmt::Display) {
        let id = self.id;
        broken!(self.findings, NoOrphans, "{event} names {id}/{name}, which {fault}");
    }

    fn report_node(&mut self, event: &str, name: &str, named: &str, actual: &str) {
        self.report_ask(event, name, format_args!("is on node {actual}, not {named}"));
    }

    /// The allocation that `event` names. One on another node is reported, but still returned.
    fn placed(&mut self, event: &str, name: &str, node: &str) -> Option<&mut Allocation> {
        match self.app.asks.get(name).map(|ask| &ask.allocation) {
            Some(Some(allocation)) if allocation.node.name == node => {}
            Some(Some(allocation)) => {
                let actual = allocation.node.name.clone();
                self.report_node(event, name, node, &actual);
            }
            Some(None) => self.report_ask(event, name, "is pending"),
            None => self.report_ask(event, name, "is not live"),
        }
        self.app.asks.get_mut(name)?.allocation.as_mut()
    }
}
