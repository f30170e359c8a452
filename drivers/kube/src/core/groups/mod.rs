//! The pods of PodGroups. They stay out of the engine until enough are there, and then enter it as
//! one gang. While none has a node, any change to them or to their group forms that gang anew.

mod finished;
mod phases;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foldhash::HashMap;
use longshore_engine::{AppSpec, Error, Name};
use longshore_objects::{Formed, Place, PodContext};

use self::finished::Finished;
use self::phases::Phases;
use super::Core;
use super::books::{Role, Stage, Tracked};
use super::timers::Timer;

/// The engine frees the id of a removed app in its next round.
const REOPEN_AFTER: Duration = Duration::from_millis(50);

/// All by the id of their app.
#[derive(Default)]
pub(super) struct Groups {
    /// Those that have pods.
    all: HashMap<Name, Group>,
    /// Ordered, so that of the gangs that are complete at once the same goes first each time.
    touched: BTreeSet<Name>,
    arrivals: u64,
    phases: Phases,
}

#[derive(Default)]
struct Group {
    /// In the order of their arrival.
    pods: BTreeMap<u64, Name>,
    /// The app that it last opened, and its priority.
    opened: Option<(AppSpec, i32)>,
    finished: Finished,
}

/// What the pods of a group make now.
struct Forming {
    keys: Vec<Name>,
    formed: Formed,
    priority: i32,
}

impl Groups {
    pub fn touch(&mut self, app: &Name) {
        self.touched.insert(app.clone());
    }

    pub fn forget_touches(&mut self) {
        self.touched.clear();
    }

    pub fn touch_all(&mut self) {
        self.touched.extend(self.all.keys().cloned());
    }

    fn pods_of(&self, app: &Name) -> impl Iterator<Item = &Name> {
        self.all.get(app).into_iter().flat_map(|group| group.pods.values())
    }

    fn remove(&mut self, (app, number): &(Name, u64)) {
        self.touch(app);
        if self
            .all
            .get_mut(app)
            .is_some_and(|group| group.pods.remove(number).is_some() && group.pods.is_empty())
        {
            self.all.remove(app);
        }
    }
}

impl Core {
    /// A pod's labels can move it to another group only until it has joined an app.
    pub(super) fn join_group(&mut self, key: &Name) {
        let pod = self.pods.get_mut(key).expect("the caller has it");
        let named = (pod.role == Role::Task && self.context.names_a_group(&pod.spec))
            .then(|| self.context.app_id(&pod.spec));
        if pod.app.is_some() || named.as_ref() == pod.group.as_ref().map(|(app, _)| app) {
            return;
        }
        pod.group.as_ref().inspect(|old| self.groups.remove(old));
        self.groups.arrivals += 1;
        pod.group = named.map(|app| (app, self.groups.arrivals));
        if let Some((app, number)) = pod.group.clone() {
            self.groups.all.entry(app).or_default().pods.insert(number, key.clone());
        }
    }

    pub(super) fn leave_group(&mut self, pod: &Tracked, has_succeeded: bool) {
        if let Some(entry) = &pod.group {
            self.groups.remove(entry);
            self.groups.phases.pod_ended(&entry.0, has_succeeded);
        }
    }

    pub(super) fn awaits_its_group(&self, key: &Name) -> bool {
        let pod = &self.pods[key];
        pod.group.as_ref().is_some_and(|(app, _)| !self.apps.contains_key(app))
            && self.context.is_in_a_gang(&pod.spec)
    }

    /// The task group of a pod, if its app is the gang of a PodGroup.
    pub(super) fn place_in_group(&mut self, app: &Name, key: &Name) -> Option<Place> {
        let gang = self.gangs.get(app).filter(|gang| gang.is_pod_group())?;
        let pod = self.pods.get_mut(key)?;
        pod.place
            .take_if(|place| gang.spec.groups.iter().all(|group| group.name != place.task_group));
        Some(pod.place.get_or_insert_with(|| PodContext::late_place(&gang.spec, &pod.spec)).clone())
    }

    /// The app to open, if its pods are those of a PodGroup that is a gang. They get their places.
    pub(super) fn app_of_group(&mut self, app: &Name) -> Option<AppSpec> {
        let Forming { keys, formed, priority } = self.form(app)?;
        for (key, place) in keys.iter().zip(formed.places) {
            self.pods.get_mut(key).expect("the group has it").place = Some(place);
        }
        self.groups.all.get_mut(app)?.opened = Some((formed.app.clone(), priority));
        Some(formed.app)
    }

    pub(super) fn tend_groups(&mut self) {
        for app in std::mem::take(&mut self.groups.touched) {
            self.tend_group(&app);
            // Its own work is no news to it.
            self.groups.touched.remove(&app);
            self.groups.phases.touch(&app);
        }
    }

    fn tend_group(&mut self, app: &Name) {
        let keys = Vec::from_iter(self.groups.pods_of(app).cloned());
        if keys.iter().any(|key| self.pods[key].destination().is_some()) {
            self.groups.forget_finished(app);
            if self.apps.contains_key(app) {
                return self.release(&keys);
            }
        }
        let forming = self.form(app);
        if !keys.is_empty() && self.is_outdated(app, forming.as_ref()) {
            self.dissolve(app, &keys);
        }
        let Some(Forming { keys: ready, formed, .. }) =
            forming.filter(|_| !self.apps.contains_key(app))
        else {
            return self.release(&keys);
        };
        let why = match formed.lack {
            Some(lack) => {
                self.note_lack(app);
                lack
            }
            None => match self.open_app(&ready[0], false) {
                Ok(_) => return self.release(&keys),
                Err(refusal @ (Error::Rejected(_) | Error::Invalid { .. })) => {
                    self.would_refuse(&ready[0], &refusal.to_string());
                    refusal.to_string()
                }
                Err(_) => return self.timers.after(REOPEN_AFTER, Timer::Group(app.clone())),
            },
        };
        for key in ready {
            if matches!(self.pods[&key].stage(), Some(Stage::Waiting | Stage::Withheld(_))) {
                self.set_stage(&key, Stage::Withheld(why.clone()));
            }
        }
    }

    fn form(&mut self, app: &Name) -> Option<Forming> {
        let group = self.groups.all.get(app)?;
        let (mut keys, mut pods) = (Vec::new(), Vec::new());
        for key in group.pods.values() {
            let pod = &self.pods[key].spec;
            if pod.gates.is_empty()
                && !pod.terminating
                && self.namespaces.contains(&pod.namespace)
                && let Ok(ask) = self.context.ask(pod)
            {
                keys.push(key.clone());
                pods.push((pod, ask));
            }
        }
        let formed = self.context.form(&pods, group.finished.roles())?;
        Some(Forming { keys, formed, priority: pods[0].1.priority })
    }

    /// Whether the live app of a group without a placed pod is other than its pods would make now.
    /// Pods that come after all others have ended start together again.
    fn is_outdated(&self, app: &Name, now: Option<&Forming>) -> bool {
        let Some(gang) = self.gangs.get(app) else {
            return now.is_some() && self.apps.contains_key(app);
        };
        let opened = self.groups.all.get(app).and_then(|group| group.opened.as_ref());
        let is_same = |now: &Forming| {
            now.formed.lack.is_none()
                && opened.is_some_and(|(app, priority)| {
                    (app, *priority) == (&now.formed.app, now.priority)
                })
        };
        gang.has_started || !now.is_some_and(is_same)
    }

    fn dissolve(&mut self, app: &Name, keys: &[Name]) {
        for key in keys {
            self.withdraw(key);
            self.pods.get_mut(key).expect("the group has it").place = None;
        }
        self.engine.remove_app(&self.apps[app].handle);
        self.follow_events();
        self.close_app(app);
    }

    /// Offers the engine those that it does not have.
    fn release(&mut self, keys: &[Name]) {
        for key in keys {
            let pod = &self.pods[key];
            if pod.ask().is_none()
                && matches!(pod.stage(), Some(Stage::Waiting | Stage::Withheld(_)))
            {
                self.settle(key);
            }
        }
    }
}
