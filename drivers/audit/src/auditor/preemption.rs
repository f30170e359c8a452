//! The `preempting` event: no victim goes below its guarantee, or for room that was freed before.

use longshore_engine::{AskRef, Name};

use super::Auditor;
use crate::books::app::{Freed, Notice};
use crate::violation::broken;

impl Auditor {
    pub(super) fn preempt(
        &mut self,
        (app, ask, node): (&Name, &Name, &Name),
        by: Option<&AskRef>,
        short: &[Name],
    ) {
        let notice = Notice::Preempting;
        self.on(app, notice.event(), |on| on.give_notice(ask, node, notice));
        self.check_run_time(app, ask);
        if let Some(by) = by.filter(|_| self.cluster.version >= 2) {
            self.check_guarantees((app, ask), by, short);
            self.check_room_is_new((app, ask, node), by);
        }
    }

    fn check_run_time(&mut self, id: &Name, ask: &Name) {
        let Some(app) = self.apps.get(id) else { return };
        let Some(started) = app.asks.get(ask).and_then(|it| it.allocation.as_ref()?.started) else {
            return;
        };
        let (ran, least) =
            (self.cluster.queues.now.since(started), self.cluster.queues.min_run_time(app.queue));
        if ran < least {
            let [ran, least] = [ran, least].map(|span| span.as_secs_f64());
            broken!(
                self.findings,
                JustPreemption,
                "{id}/{ask} is evicted after {ran}s, within its minimum run time of {least}s"
            );
        }
    }

    fn check_guarantees(&mut self, (id, ask): (&Name, &Name), by: &AskRef, short: &[Name]) {
        let Some((victim, asker)) = self.apps.get(id).zip(self.apps.get(&by.app)) else { return };
        let Some(task) = victim.asks.get(ask) else { return };
        for resource in short.iter().filter(|resource| task.charge().get(resource) > 0) {
            let (queues, what) = ((victim.queue, asker.queue), format_args!("{id}/{ask}"));
            self.cluster.queues.check_guarantees(queues, resource, what, &mut self.findings);
        }
    }

    fn check_room_is_new(&mut self, (id, ask, name): (&Name, &Name, &Name), by: &AskRef) {
        let Some(asker) = self.apps.get_mut(&by.app) else { return };
        let is_reserved = asker.reservations.get(&by.ask).is_some_and(|it| it.name == *name);
        let upsets = self.cluster.upsets + asker.gang.as_ref().map_or(0, |gang| gang.upsets());
        let Some((waiting, node)) = asker.asks.get_mut(&by.ask).zip(self.cluster.nodes.get(name))
        else {
            return;
        };
        let now = Freed { node: name.clone(), history: node.history, upsets };
        if waiting.freed.take().is_some_and(|before| before.was_given_away(&now)) {
            let AskRef { app, ask: asker, .. } = by;
            broken!(
                self.findings,
                JustPreemption,
                "{id}/{ask} is evicted for {app}/{asker}, whose room on node {name} was freed before"
            );
        }
        if is_reserved && node.will_have_room(&waiting.request) {
            waiting.freed = Some(Box::new(now));
        }
    }
}
