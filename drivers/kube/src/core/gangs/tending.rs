//! Makes, binds and deletes placeholder pods until they match their gang's places.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use longshore_engine::Name;
use tracing::warn;

use super::Gang;
use super::matching::{Seat, Spare, match_up};
use crate::core::Core;
use crate::core::books::Tracked;
use crate::core::timers::Timer;
use crate::pace::backoff;
use crate::watched::key_of;
use crate::writes::{Answer, Blueprint, Lane, Notice, Reply, Target, Write, placeholder_name};

/// For one gang. So a huge one does not hold up the rest, and a refusal costs few requests.
const CREATING_MAX: usize = 32;
const REST_MAX: Duration = Duration::from_secs(30);

/// A pod that its watch has not shown by then was deleted while the watch was down.
const SEEN_WITHIN: Duration = Duration::from_mins(1);

impl Core {
    pub(in crate::core) fn tend_gangs(&mut self) {
        if self.may_act() {
            std::mem::take(&mut self.gangs.touched).iter().for_each(|app| self.tend(app));
        }
    }

    fn tend(&mut self, app: &Name) {
        let spares = self.release_places(app);
        let Some(gang) = self
            .gangs
            .get(app)
            .filter(|gang| self.setup.options.placeholder_pods && !gang.is_pod_group())
        else {
            return spares.iter().for_each(|spare| self.dismiss(&spare.key));
        };
        let empty =
            gang.places.iter().filter(|(_, place)| place.pod.is_none() && !place.is_leaving);
        let (names, mut seats): (Vec<_>, Vec<_>) = empty
            .map(|(name, at)| {
                (name.clone(), Seat { group: at.group.clone(), node: at.node.clone() })
            })
            .unzip();
        let gathered = self.gathered_seats(gang);
        let waiting = without_seats(gang, &gathered);
        seats.extend(gathered);
        let is_resting = gang.rests_until.is_some_and(|until| self.now < until);

        let matching = match_up(&seats, spares, waiting);
        matching.needless.iter().for_each(|key| self.dismiss(key));
        for (position, (seat, key)) in seats.iter().zip(matching.seated).enumerate() {
            let Some(key) = key else { continue };
            if self.pods[&key].destination().is_none() {
                if is_resting {
                    continue;
                }
                let priority = self.gang_owner(app).map_or(0, |(_, owner)| owner.priority);
                self.pods.get_mut(&key).expect("it is a spare").priority = priority;
                self.place(&key, &seat.node, false);
            }
            let places = &mut self.gangs.live.get_mut(app).expect("it was just seen").places;
            if let Some(place) = names.get(position).and_then(|name| places.get_mut(name)) {
                place.pod = Some(key);
            }
        }
        if !is_resting {
            matching.missing.iter().for_each(|(group, count)| self.create(app, group, *count));
        }
    }

    /// Parts places from the pods that have left them, and gives back those that the engine wants.
    /// Returns the pods without a place.
    fn release_places(&mut self, app: &Name) -> Vec<Spare> {
        let (mut taken, mut leaving) = (HashSet::default(), Vec::new());
        for place in
            self.gangs.live.get_mut(app).into_iter().flat_map(|gang| gang.places.values_mut())
        {
            let is_there = |pod: &Tracked| pod.destination() == Some(&place.node);
            place.pod.take_if(|key| !self.pods.get(key).is_some_and(|pod| is_there(pod)));
            match (&place.pod, place.is_leaving) {
                (None, true) => drop(self.engine.confirm_release(&place.ask)),
                (Some(key), true) => leaving.push(key.clone()),
                (pod, false) => taken.extend(pod.clone()),
            }
        }
        leaving.iter().for_each(|key| self.dismiss(key));
        let spare = |key: &Name| {
            let pod = &self.pods[key];
            (!taken.contains(key) && !pod.is_dismissed).then(|| Spare {
                key: key.clone(),
                group: pod.spec.task_group().cloned().unwrap_or_default(),
                node: pod.destination().cloned(),
            })
        };
        self.gangs.pods.get(app).into_iter().flatten().filter_map(spare).collect()
    }

    /// While nodes arrive, pods sit on the room that a gang has gathered, or an autoscaler would
    /// take those nodes away again. At other times no part of a gang is bound.
    fn gathered_seats(&self, gang: &Gang) -> Vec<Seat> {
        if !gang.is_gathering || self.gangs.nodes_expected_until.is_none() {
            return Vec::new();
        }
        let gathered = self.engine.gathered(&gang.app).into_iter();
        gathered.filter_map(|(ask, node)| Some(Seat { group: ask.task_group()?, node })).collect()
    }

    fn create(&mut self, app: &Name, group: &Name, missing: usize) {
        let (Some(gang), Some((owner_key, owner))) = (self.gangs.get(app), self.gang_owner(app))
        else {
            return;
        };
        let on_their_way = gang.creating.values().filter(|other| *other == group).count();
        let most = if gang.can_create { CREATING_MAX } else { 1 };
        let count =
            missing.saturating_sub(on_their_way).min(most.saturating_sub(gang.creating.len()));
        let (origin, settings) = (&gang.origin.1, &self.settings().placeholder);
        let blueprint = Blueprint { app, group, origin, owner: &owner.spec, settings };
        let Some(pod) = (count > 0).then(|| blueprint.pod()).flatten().map(Arc::new) else {
            return;
        };
        let (owner, namespace) = (owner.target(owner_key), origin.namespace.clone());

        let gang = self.gangs.live.get_mut(app).expect("it was just seen");
        let keys =
            Vec::from_iter((0..count).map(|_| key_of(&namespace, &placeholder_name(app, group))));
        gang.creating.extend(keys.iter().map(|key| (key.clone(), group.clone())));
        if !std::mem::replace(&mut gang.has_created, true) {
            let note = format!("making placeholder pods for the gang of {app}");
            let notice = Notice::normal(owner, "GangScheduling", note);
            self.tell(notice.with_action("CreatingPlaceholders"));
        }
        for key in keys {
            let write = Write::CreatePlaceholder { app: app.clone(), key, pod: Arc::clone(&pod) };
            self.outbox.lane(Lane::Placeholders).push_back(write);
        }
    }

    pub(in crate::core) fn placeholder_created(&mut self, app: &Name, key: &Name, answer: Answer) {
        let Some(gang) = self.gangs.live.get_mut(app) else { return };
        // Its name is new, so one that exists was made by an earlier try.
        let Some(error) = answer.err().filter(|failure| failure.code() != Some(409)) else {
            gang.can_create = true;
            if gang.creating.contains_key(key) {
                self.timers.after(SEEN_WITHIN, Timer::Unseen(app.clone(), key.clone()));
            }
            return;
        };
        gang.creating.remove(key);
        if !error.is_transient() && std::mem::take(&mut gang.can_create) {
            warn!(%app, %error, "cannot make a placeholder pod");
            if let Some((key, owner)) = self.gang_owner(app) {
                let note = format!("its room is held inside the scheduler only: {error}");
                let notice = Notice::warning(owner.target(key), "GangScheduling", note);
                self.tell(notice.with_action("PlaceholderCreateFailed"));
            }
        }
        self.set_back(app);
    }

    pub(in crate::core) fn placeholder_unseen(&mut self, app: &Name, key: &Name) {
        if self.gangs.live.get_mut(app).is_some_and(|gang| gang.creating.remove(key).is_some()) {
            self.gangs.touch(app);
        }
    }

    fn dismiss(&mut self, key: &Name) {
        let pod = self.pods.get_mut(key).expect("the gang has it");
        if !std::mem::replace(&mut pod.is_dismissed, true) {
            let target = pod.target(key);
            self.delete_placeholder(target);
        }
    }

    /// Deletions free room, so they go before creations.
    pub(in crate::core) fn delete_placeholder(&mut self, pod: Target) {
        self.outbox.lane(Lane::Placeholders).push_front(Write::DeletePlaceholder(pod));
    }

    /// A shadow goes on as if the pod were gone.
    pub(in crate::core) fn placeholder_deleted(&mut self, pod: &Target, answer: &Answer) {
        if let (Ok(Reply::Unsent), Some(Tracked { app: Some(app), spec, .. })) =
            (answer, self.pods.get(&pod.key).map(Box::as_ref))
        {
            spec.node.as_ref().inspect(|node| self.ledger.refund(node, &pod.key));
            for place in
                self.gangs.live.get_mut(app).into_iter().flat_map(|gang| gang.places.values_mut())
            {
                place.pod.take_if(|key| *key == pod.key);
            }
            self.gangs.touch(app);
        }
    }

    pub(in crate::core) fn placeholder_ended(
        &mut self,
        app: &Name,
        key: &Name,
        pod: &Tracked,
        is_left_behind: bool,
    ) {
        self.gangs.touch(app);
        if self.gangs.pods.get_mut(app).is_some_and(|all| all.remove(key) && all.is_empty()) {
            self.gangs.pods.remove(app);
        }
        if !pod.is_dismissed && self.is_synced {
            self.set_back(app);
            if is_left_behind {
                self.delete_placeholder(pod.target(key));
            }
        }
    }

    /// Whatever keeps refusing or removing a gang's pods is not fought at full speed.
    pub(in crate::core) fn set_back(&mut self, app: &Name) {
        self.gangs.touch(app);
        let Some(gang) = self.gangs.live.get_mut(app) else { return };
        if gang.rests_until.is_none_or(|until| until <= self.now) {
            let rest = backoff(gang.setbacks, REST_MAX);
            (gang.setbacks, gang.rests_until) = (gang.setbacks + 1, Some(self.now + rest));
            self.timers.after(rest, Timer::Gang(app.clone()));
        }
    }
}

/// By group, the pods that should exist unbound, to show what the gang still lacks.
fn without_seats(gang: &Gang, gathered: &[Seat]) -> BTreeMap<Name, usize> {
    if !gang.is_gathering {
        return gang.demand.clone();
    }
    let seated =
        gang.places.values().map(|at| &at.group).chain(gathered.iter().map(|at| &at.group));
    let groups = gang.spec.groups.iter().map(|group| {
        let seated = seated.clone().filter(|name| **name == group.name).count();
        (group.name.clone(), (group.min_member as usize).saturating_sub(seated))
    });
    groups.collect()
}
