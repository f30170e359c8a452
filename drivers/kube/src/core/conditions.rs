//! Tells each waiting pod why it waits, and autoscalers which pods more nodes would help.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use longshore_engine::{Name, Snapshot};

use super::Core;
use super::books::{Role, Stage, Tracked};
use crate::writes::{Lane, Notice, PodStatus, Write};
use longshore_objects::Condition;

/// The one reason that makes an autoscaler add nodes.
const UNSCHEDULABLE: &str = "Unschedulable";
const WAITING: &str = "Waiting";

/// Most pods are bound sooner, and cost no write.
const FIRST_AFTER: Duration = Duration::from_millis(750);
/// Time for a write to land and for the watch to show it.
const REPEAT_AFTER: Duration = Duration::from_secs(2);
/// A message is brought up to date after a tenth of the pod's wait, within these bounds.
const REFRESH_MIN: Duration = Duration::from_secs(10);
const REFRESH_MAX: Duration = Duration::from_mins(5);
/// In one survey: all writes, and those that only change a message.
const WRITES_MAX: usize = 200;
const REFRESHES_MAX: usize = 10;

impl Core {
    pub(super) fn survey(&mut self) {
        if !self.is_current() || self.has_rival() {
            return;
        }
        let (demand, nominated) = (self.read_demand(), self.nominated_nodes());
        // What the last survey queued waits behind binds, or for the rate limit.
        let room = WRITES_MAX.saturating_sub(self.outbox.lane(Lane::Statuses).len());
        let mut due = Vec::new();
        for key in self.unbound.iter().filter(|_| room > 0) {
            let pod = &self.pods[key];
            let (Some(reason), Some(unbound)) = (self.reason(key, pod, &demand), &pod.unbound)
            else {
                continue;
            };
            let waited = self.engine.now().since(pod.since);
            let is_refresh = unbound.condition.as_ref().is_some_and(|own| own.reason == reason)
                && unbound.nominated.as_ref() == nominated.get(key);
            let gap = match is_refresh {
                true => (waited / 10).clamp(REFRESH_MIN, REFRESH_MAX),
                false => REPEAT_AFTER,
            };
            if unbound.surveyed.map_or(waited >= FIRST_AFTER, |at| at + gap <= self.now) {
                let rank = (is_refresh, reason != UNSCHEDULABLE, unbound.surveyed, pod.since);
                due.push((rank, key.clone(), reason));
            }
        }
        if due.len() > room {
            due.select_nth_unstable(room);
            due.truncate(room);
        }
        if due.is_empty() {
            return;
        }
        due.sort_unstable();
        let (snapshot, mut of_gangs) = (self.engine.snapshot(), HashMap::default());
        let mut refreshes = 0;
        for ((is_refresh, ..), key, reason) in due {
            let message = self.message(&self.pods[&key], &snapshot, &mut of_gangs);
            let is_written = self.write_status(&key, reason, message, nominated.get(&key).cloned());
            refreshes += usize::from(is_refresh && is_written);
            if refreshes == REFRESHES_MAX {
                break;
            }
        }
    }

    /// The pods that more nodes would help. Gangs learn how many placeholders are among them.
    fn read_demand(&mut self) -> HashSet<Name> {
        let (mut pods, mut places) = (HashSet::default(), HashMap::<_, Vec<_>>::default());
        let asks = if self.is_paused() { Vec::new() } else { self.engine.scale_up_demand() };
        for ask in asks {
            match ask.task_group().filter(|_| !self.pods.contains_key(ask.name())) {
                Some(group) => places.entry(ask.app().id().clone()).or_default().push(group),
                None => drop(pods.insert(ask.name().clone())),
            }
        }
        self.gangs.set_demand(places, self.now);
        pods
    }

    /// `None` for a pod that is told nothing.
    fn reason(&self, key: &Name, pod: &Tracked, demand: &HashSet<Name>) -> Option<Name> {
        let gang = pod.app.as_ref().and_then(|app| self.gangs.get(app));
        let lacks_nodes = || gang.is_some_and(|gang| gang.lacks_nodes_for(pod.task_group()));
        let is_unschedulable = match (pod.stage()?, pod.role) {
            (Stage::Failing(why), _) => return (!self.is_paused()).then(|| why.reason.clone()),
            // The API server marks a gated pod itself.
            (Stage::Withheld(_) | Stage::Rejected(_), _) if pod.spec.gates.is_empty() => false,
            (Stage::Waiting, Role::Placeholder) if !pod.is_dismissed => lacks_nodes(),
            (Stage::Waiting, Role::Task) => {
                // Where no placeholder pod shows the gang's need, its members do.
                let is_shown =
                    self.setup.options.placeholder_pods && gang.is_some_and(|gang| gang.can_create);
                demand.contains(key) || (!is_shown && lacks_nodes())
            }
            _ => return None,
        };
        Some(if is_unschedulable { UNSCHEDULABLE } else { WAITING }.into())
    }

    fn message(
        &self,
        pod: &Tracked,
        snapshot: &Snapshot,
        of_gangs: &mut HashMap<Name, Option<String>>,
    ) -> Option<String> {
        let gang = pod.app.as_ref().and_then(|app| self.gangs.get(app));
        match (pod.stage()?, gang) {
            (Stage::Withheld(why) | Stage::Rejected(why), _) => Some(why.clone()),
            (Stage::Failing(why), _) => Some(why.message.clone()),
            (_, Some(gang))
                if pod.role == Role::Placeholder
                    || (gang.is_gathering && pod.task_group().is_some()) =>
            {
                let explain = || snapshot.explain_gang(&gang.app).map(|why| why.to_string());
                of_gangs.entry(gang.app.id().clone()).or_insert_with(explain).clone()
            }
            _ => snapshot.explain(pod.ask()?).map(|why| why.to_string()),
        }
    }

    /// Returns whether the pod needed a write.
    fn write_status(
        &mut self,
        key: &Name,
        reason: Name,
        message: Option<String>,
        nominated: Option<Name>,
    ) -> bool {
        let pod = self.pods.get_mut(key).expect("the survey has it");
        let (target, role) = (pod.target(key), pod.role);
        let unbound = pod.unbound.as_mut().expect("as above");
        unbound.surveyed = Some(self.now);
        let Some(message) = message else { return false };
        let (wanted, present) = (Condition { reason, message }, unbound.condition.as_ref());
        let (version, is_new) =
            (unbound.version.clone(), present.is_none_or(|own| own.reason != wanted.reason));
        let status = match unbound.stage {
            Stage::Failing(_) => PodStatus::Failed(wanted),
            _ if present == Some(&wanted) && unbound.nominated == nominated => return false,
            _ => PodStatus::Waiting { why: wanted, is_first: present.is_none(), nominated },
        };
        if let PodStatus::Waiting { why, .. } = &status
            && role == Role::Task
            && is_new
        {
            self.tell(Notice::warning(target.clone(), "FailedScheduling", why.message.clone()));
        }
        self.outbox.lane(Lane::Statuses).push_back(Write::Status { pod: target, version, status });
        true
    }
}
