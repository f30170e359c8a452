//! Everything that happens to an ask, apart from its allocation.

use longshore_engine::{Name, Pools, ReleaseReason, Resources};

use super::AppAudit;
use crate::books::app::{Allocation, Ask, Notice};
use crate::violation::broken;

impl AppAudit<'_> {
    pub(super) fn add_ask(&mut self, name: &Name, request: &Resources, task_group: Option<&Name>) {
        let id = self.id;
        if self.app.asks.contains_key(name) {
            return broken!(self.findings, NoOrphans, "{id}/{name} is added while it is live");
        }
        let came_in_fall = self
            .app
            .gang
            .as_ref()
            .and_then(|gang| gang.fall().filter(|_| gang.has_group(task_group)));
        let ask = Ask {
            request: request.clone(),
            task_group: task_group.cloned(),
            came_in_fall,
            ..Ask::default()
        };
        self.app.insert(name, ask, self.cluster);
    }

    pub(super) fn resize(&mut self, name: &Name, request: &Resources) {
        match self.app.take(name, self.cluster) {
            Some(ask) => {
                self.cluster.upsets += u64::from(ask.allocation.is_some());
                self.note_end(&ask);
                self.app.insert(
                    name,
                    Ask { request: request.clone(), freed: None, ..ask },
                    self.cluster,
                )
            }
            None => self.report_ask("ask_resized", name, "is not live"),
        }
    }

    pub(super) fn repool(&mut self, name: &Name, pools: &Pools) {
        let Some(mut ask) = self.app.take(name, self.cluster) else {
            return self.report_ask("ask_repooled", name, "is not live");
        };
        self.note_end(&ask);
        self.cluster.upsets += 1;
        match &mut ask.allocation {
            Some(allocation) => allocation.pools = pools.clone(),
            None => self.report_ask("ask_repooled", name, "is pending"),
        }
        self.app.insert(name, ask, self.cluster);
    }

    pub(super) fn withdraw(&mut self, name: &str) {
        self.expect_unreserved("ask_removed", name);
        match self.app.take(name, self.cluster) {
            Some(Ask { allocation: None, .. }) => {}
            Some(_) => self.report_ask("ask_removed", name, "is placed"),
            None => self.report_ask("ask_removed", name, "is not live"),
        }
    }

    pub(super) fn give_notice(&mut self, name: &Name, node: &str, notice: Notice) {
        let (id, event) = (self.id, notice.event());
        let Some(allocation) = self.placed(event, name, node) else { return };
        let earlier = allocation.notice;
        // Being preempted sticks, so that the release which follows is not reported as well.
        if earlier != Some(Notice::Preempting)
            && let Some(mut ask) = self.app.take(name, self.cluster)
        {
            ask.allocation.iter_mut().for_each(|allocation| allocation.notice = Some(notice));
            self.app.insert(name, ask, self.cluster);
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
        let Some(ask) = self.app.take(name, self.cluster) else { return };
        self.note_end(&ask);
        if let Some(gang) = &mut self.app.gang
            && self.cluster.version >= 2
            && ask.allocation.is_some_and(|it| !it.placeholder)
        {
            gang.end_member(ask.task_group.as_ref(), reason == ReleaseReason::Finished);
        }
    }

    /// A plan that was made a moment ago may have counted this as staying.
    pub(super) fn note_end(&mut self, ask: &Ask) {
        if ask.allocation.as_ref().is_some_and(|it| it.notice != Some(Notice::Preempting)) {
            let now = self.cluster.queues.now;
            self.cluster
                .queues
                .with_guarantees(self.app.queue, |it| it.note_end(&ask.charge(), now));
        }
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
        // If all the room was there, a rule kept it out, which the log does not show.
        if self.cluster.nodes.get(node).is_some_and(|node| node.leaving.is_zero())
            && let Some(ask) = self.app.asks.get_mut(name)
        {
            ask.freed = None;
        }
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
    fn placed(&mut self, event: &str, name: &str, node: &str) -> Option<&Allocation> {
        match self.app.asks.get(name).map(|ask| &ask.allocation) {
            Some(Some(allocation)) if allocation.node.name == node => {}
            Some(Some(allocation)) => {
                let actual = allocation.node.name.clone();
                self.report_node(event, name, node, &actual);
            }
            Some(None) => self.report_ask(event, name, "is pending"),
            None => self.report_ask(event, name, "is not live"),
        }
        self.app.asks.get(name)?.allocation.as_ref()
    }
}
