//! From a placement to the pod's bind.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use longshore_engine::Name;

use super::Scheduler;
use super::books::{Abort, Binding, Role, Stage, Step, Ticket, Tracked};
use super::outbox::{Lane, Outcome};
use super::timers::Timer;
use crate::pace::{Window, backoff};
use crate::volumes;
use crate::writes::{self, Bound, Notice};

/// With this many queued the engine places no more. One round can add as many again.
const QUEUED_MAX: usize = 32_768;
/// For a bind that the server could not take. One that it refuses is not repeated.
const TRIES_MAX: u32 = 5;
/// How long a bind waits for a pod that should have left its node.
const ROOM_WITHIN: Duration = Duration::from_secs(30);
const ROOM_RECHECK: Duration = Duration::from_millis(100);
/// For a bind that met one by someone else, which the watch is about to show.
const WATCH_WITHIN: Duration = Duration::from_secs(10);

/// Highest priority first, then in the order of placement.
pub(super) struct BindQueue {
    queued: BinaryHeap<(i32, Reverse<Ticket>)>,
    placements: u64,
    rate: Window,
}

impl Default for BindQueue {
    fn default() -> Self {
        Self { queued: BinaryHeap::new(), placements: 0, rate: Window::new(Duration::from_secs(1)) }
    }
}

impl BindQueue {
    pub fn len(&self) -> usize {
        self.queued.len()
    }

    pub fn is_full(&self) -> bool {
        self.len() >= QUEUED_MAX
    }
}

impl Scheduler<'_> {
    pub(super) fn place(&mut self, key: &Name, node: &Name, for_gang: bool) {
        self.binds.placements += 1;
        let (number, placed_at) = (self.binds.placements, self.now);
        let (node, step) = (node.clone(), Step::Queued);
        let binding =
            Binding { number, node, placed_at, for_gang, has_volumes: false, tries: 0, step };
        self.set_stage(key, Stage::Placed(binding));
        let ticket = Ticket { number, key: key.clone() };
        if self.is_shadow() { self.placed_in_shadow(ticket) } else { self.requeue(ticket) }
    }

    /// The pod, if that placement still stands.
    pub(super) fn holder_of(&self, ticket: &Ticket) -> Option<(&Tracked, &Binding)> {
        let pod = self.pods.get(&ticket.key)?;
        Some((pod, pod.binding().filter(|binding| binding.number == ticket.number)?))
    }

    fn binding_of(&mut self, ticket: &Ticket) -> Option<&mut Binding> {
        self.pods.get_mut(&ticket.key)?.binding_mut().filter(|own| own.number == ticket.number)
    }

    pub(super) fn requeue(&mut self, ticket: Ticket) {
        let Some(binding) = self.binding_of(&ticket) else { return };
        binding.step = Step::Queued;
        self.binds.queued.push((self.pods[&ticket.key].priority, Reverse(ticket)));
    }

    pub(super) fn send_binds(&mut self) {
        let cap = self.settings().binds_per_second.unwrap_or(usize::MAX);
        while self.outbox.has_room(Lane::Binds)
            && self.binds.rate.room(cap, self.now) > 0
            && self.may_act()
            && let Some((_, Reverse(ticket))) = self.binds.queued.pop()
        {
            self.send_bind(ticket);
        }
    }

    /// Checks the placement against the cluster as it now is.
    fn send_bind(&mut self, ticket: Ticket) {
        let key = &ticket.key.clone();
        let Some((pod, binding)) = self.holder_of(&ticket) else { return };
        let name = binding.node.clone();
        let (Some(node), Some(needs)) = (self.nodes.get(&name), &pod.needs) else {
            return self.place_again(key);
        };
        let is_withdrawn = pod.is_dismissed || (pod.role == Role::Task && pod.ask().is_none());
        if is_withdrawn || !node.accepts(needs.constraints.as_ref()) {
            return self.place_again(key);
        }
        if !self.ledger.admits(&name, &node.spec.capacity, key, &needs.request) {
            if self.is_overcommitted(&name) || binding.placed_at + ROOM_WITHIN <= self.now {
                return self.place_again(key);
            }
            self.note_obstacle(key, format!("it waits for pods to leave {name}"));
            return self.timers.after(ROOM_RECHECK, Timer::Bind(ticket));
        }
        let app = pod.app.clone().filter(|_| pod.role == Role::Task);
        if app.as_ref().is_some_and(|app| self.awaits_placeholder_pods(app))
            && self.now - binding.placed_at < self.settings().gang_bind_deadline
        {
            self.note_obstacle(key, "it waits for its gang's placeholder pods to be bound".into());
            return self.timers.after(ROOM_RECHECK, Timer::Bind(ticket));
        }
        let plan = match pod.ask().filter(|_| !binding.has_volumes) {
            Some(ask) => self.context.volume_plan(&pod.spec, &node.spec, &ask.volume_choices()),
            None => Ok(None),
        };
        let (target, request) = (pod.target(key), needs.request.clone());
        self.ledger.charge(&name, key, &request);
        app.inspect(|app| self.gangs.start(app));

        let answer_to = ticket.clone();
        let step = match plan {
            Err(held) => return self.bind_failed(key, &held.to_string()),
            Ok(Some(plan)) => {
                self.note_obstacle(key, format!("it waits for its volumes on {name}"));
                let timeout = self.settings().volume_bind_timeout;
                Step::Claiming(Abort(self.outbox.start(None, |api| async move {
                    let result = volumes::bind(&api, &plan, timeout).await;
                    Outcome::Volumes(answer_to, result.map_err(|error| error.to_string()))
                })))
            }
            Ok(None) => {
                let unbound = self.pods.get_mut(key).and_then(|pod| pod.unbound.as_mut());
                let sent_to = &mut unbound.expect("it has a binding").sent_to;
                sent_to.extend((!sent_to.contains(&name)).then(|| name.clone()));
                self.binds.rate.count(self.now);
                self.outbox.start(Some(Lane::Binds), |api| async move {
                    Outcome::Bind(answer_to, writes::bind(&api, &target, &name).await)
                });
                Step::Sent
            }
        };
        self.binding_of(&ticket).expect("it was just seen").step = step;
    }

    pub(super) fn volumes_answered(&mut self, ticket: &Ticket, result: Result<(), String>) {
        let Some(binding) = self.binding_of(ticket) else { return };
        match result {
            Ok(()) => {
                binding.has_volumes = true;
                self.requeue(ticket.clone());
            }
            Err(cause) => self.bind_failed(&ticket.key, &cause),
        }
    }

    pub(super) fn bind_answered(&mut self, ticket: &Ticket, bound: Bound) {
        let key = &ticket.key;
        match bound {
            // The watch may have been quicker, and ended the placement.
            Bound::Yes => {
                self.around.monitor.count(|all| all.binds += 1);
                if let Some(pod) = self.pods.get(key).filter(|pod| pod.role == Role::Task)
                    && let Some(node) = pod.destination()
                {
                    let note = format!("Successfully assigned {key} to {node}");
                    let notice = Notice::normal(pod.target(key), "Scheduled", note);
                    self.outbox.tell(notice.with_action("Binding"));
                }
            }
            Bound::Overtaken => self.timers.after(WATCH_WITHIN, Timer::Bind(ticket.clone())),
            Bound::No(failure) => {
                let Some(binding) = self.binding_of(ticket) else { return };
                binding.step = Step::Queued;
                binding.tries += 1;
                if !failure.is_transient() || binding.tries >= TRIES_MAX {
                    return self.bind_failed(key, &failure.to_string());
                }
                let pause = backoff(binding.tries - 1, ROOM_WITHIN).max(failure.retry_after());
                self.timers.after(pause, Timer::Bind(ticket.clone()));
            }
        }
    }
}
