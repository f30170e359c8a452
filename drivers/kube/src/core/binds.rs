//! From a placement to the pod's bind.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;
use std::time::Duration;

use longshore_engine::Name;

use super::Core;
use super::books::{Binding, Role, Stage, Step, Tracked};
use super::timers::Timer;
use crate::writes::{Answer, Notice, Reply, Ticket, Write};

/// With this many queued the engine places no more. One round can add as many again.
const QUEUED_MAX: usize = 32_768;
/// How long a bind waits for a pod that should have left its node.
const ROOM_WITHIN: Duration = Duration::from_secs(30);
const ROOM_RECHECK: Duration = Duration::from_millis(100);
/// For a bind that met one by someone else, which the watch is about to show.
const WATCH_WITHIN: Duration = Duration::from_secs(10);

/// Highest priority first, then in the order of placement.
#[derive(Default)]
pub(super) struct BindQueue {
    queued: BinaryHeap<(i32, Reverse<Ticket>)>,
    placements: u64,
}

impl BindQueue {
    pub fn len(&self) -> usize {
        self.queued.len()
    }

    pub fn is_full(&self) -> bool {
        self.len() >= QUEUED_MAX
    }
}

impl Core {
    pub(super) fn place(&mut self, key: &Name, node: &Name, for_gang: bool) {
        self.binds.placements += 1;
        let (number, placed_at) = (self.binds.placements, self.now);
        let (node, step) = (node.clone(), Step::Queued);
        let binding = Binding {
            number,
            node,
            placed_at,
            for_gang,
            has_volumes: false,
            asked: self.pods[key].needs.as_ref().and_then(|needs| needs.constraints.clone()),
            step,
        };
        self.set_stage(key, Stage::Placed(binding));
        self.requeue(Ticket { number, key: key.clone() });
    }

    /// The pod, if that placement still stands.
    pub(super) fn holder_of(&self, ticket: &Ticket) -> Option<(&Tracked, &Binding)> {
        let pod = self.pods.get(&ticket.key)?;
        Some((pod, pod.binding().filter(|binding| binding.number == ticket.number)?))
    }

    pub(super) fn binding_of(&mut self, ticket: &Ticket) -> Option<&mut Binding> {
        self.pods.get_mut(&ticket.key)?.binding_mut().filter(|own| own.number == ticket.number)
    }

    pub(super) fn requeue(&mut self, ticket: Ticket) {
        let Some(binding) = self.binding_of(&ticket) else { return };
        binding.step = Step::Queued;
        self.binds.queued.push((self.pods[&ticket.key].priority, Reverse(ticket)));
    }

    pub(super) fn next_bind(&mut self) -> Option<Write> {
        loop {
            if let Some(write) = self.next_claim_write() {
                return Some(write);
            }
            let (_, Reverse(ticket)) = self.binds.queued.pop()?;
            if let Some(write) = self.check_room(&ticket).and_then(|()| self.bind_write(ticket)) {
                return Some(write);
            }
        }
    }

    /// Whether the pod is still wanted on its node, and that node still lets it in.
    pub(super) fn still_stands(&self, ticket: &Ticket) -> bool {
        let Some((pod, binding)) = self.holder_of(ticket) else { return false };
        let is_withdrawn = pod.is_dismissed || (pod.role == Role::Task && pod.ask().is_none());
        let found = self.nodes.get(&binding.node).zip(pod.needs.as_ref());
        !is_withdrawn && found.is_some_and(|(node, needs)| node.accepts(needs.constraints.as_ref()))
    }

    /// Checks the placement against the cluster as it now is, and charges the ledger.
    fn check_room(&mut self, ticket: &Ticket) -> Option<()> {
        let (key, (pod, binding)) = (&ticket.key, self.holder_of(ticket)?);
        if !self.still_stands(ticket) {
            self.place_again(key);
            return None;
        }
        let (name, needs) = (binding.node.clone(), pod.needs.as_ref()?);
        let node = &self.nodes[&name];
        if !self.ledger.admits(&name, &node.spec.capacity, key, &needs.request) {
            if self.is_overcommitted(&name) || binding.placed_at + ROOM_WITHIN <= self.now {
                self.place_again(key);
                return None;
            }
            return self.put_off(ticket, format!("it waits for pods to leave {name}"));
        }
        let app = pod.app.clone().filter(|_| pod.role == Role::Task);
        if app.as_ref().is_some_and(|app| self.awaits_placeholder_pods(app))
            && self.now - binding.placed_at < self.settings().gang_bind_deadline
        {
            return self
                .put_off(ticket, "it waits for its gang's placeholder pods to be bound".into());
        }
        let request = needs.request.clone();
        self.ledger.charge(&name, key, &request);
        app.inspect(|app| self.gangs.start(app));
        Some(())
    }

    pub(super) fn put_off(&mut self, ticket: &Ticket, why: String) -> Option<()> {
        self.note_obstacle(&ticket.key, why);
        self.timers.after(ROOM_RECHECK, Timer::Bind(ticket.clone()));
        None
    }

    /// The bind, or what must come before it. `None` while it waits for its claims.
    fn bind_write(&mut self, ticket: Ticket) -> Option<Write> {
        if !self.binding_of(&ticket)?.has_volumes && self.begin_claims(&ticket) {
            return None;
        }
        if let ControlFlow::Break(write) = self.claim_devices(&ticket) {
            return write;
        }
        let binding = self.binding_of(&ticket)?;
        binding.step = Step::Sent;
        let (node, pod) = (binding.node.clone(), self.pods.get_mut(&ticket.key)?);
        let sent_to = &mut pod.unbound.as_mut()?.sent_to;
        sent_to.extend((!sent_to.contains(&node)).then(|| node.clone()));
        Some(Write::Bind { pod: pod.target(&ticket.key), node, ticket })
    }

    pub(super) fn bind_answered(&mut self, ticket: Ticket, answer: Answer) {
        let key = &ticket.key;
        match answer {
            // The watch may have been quicker, and ended the placement.
            Ok(Reply::Done) => {
                self.setup.monitor.count(|all| all.binds += 1);
                if let Some(pod) = self.pods.get(key).filter(|pod| pod.role == Role::Task)
                    && let Some(node) = pod.destination()
                {
                    let note = format!("Successfully assigned {key} to {node}");
                    self.tell(
                        Notice::normal(pod.target(key), "Scheduled", note).with_action("Binding"),
                    );
                }
            }
            Ok(Reply::Unsent) => self.placed_in_shadow(ticket),
            Ok(_) => self.timers.after(WATCH_WITHIN, Timer::Bind(ticket)),
            Err(failure) if self.holder_of(&ticket).is_some() => {
                self.bind_failed(key, &failure.to_string())
            }
            Err(_) => {}
        }
    }
}
