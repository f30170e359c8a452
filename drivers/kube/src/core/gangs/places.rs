//! A gang's life in the engine: its places, its members and its wait for new nodes.

use std::time::Duration;

use longshore_engine::{AppState, AskSpec, Name, Resources, TaskGroup};
use tracing::{info, warn};

use super::{Gang, Place};
use crate::core::Core;
use crate::core::books::{Node, Tracked};
use crate::writes::Notice;

/// After a node's arrival more are expected for a gang's timeout, within these bounds.
const EXPECT_MIN: Duration = Duration::from_secs(30);
const EXPECT_MAX: Duration = Duration::from_mins(10);

impl Core {
    pub(in crate::core) fn place_allocated(
        &mut self,
        app: &Name,
        name: &Name,
        group: &Name,
        node: &Name,
    ) {
        if let (Some(gang), Ok(ask)) = (self.gangs.live.get_mut(app), self.engine.ask(app, name)) {
            let (group, node) = (group.clone(), node.clone());
            gang.places
                .insert(name.clone(), Place { ask, group, node, pod: None, is_leaving: false });
            self.gangs.touch(app);
        }
    }

    /// The engine wants a place back, as soon as no pod is on it.
    pub(in crate::core) fn vacate(&mut self, app: &Name, name: &Name) {
        let Some(place) = self.gangs.live.get_mut(app).and_then(|gang| gang.places.get_mut(name))
        else {
            return;
        };
        place.is_leaving = true;
        if place.pod.is_none() {
            self.engine.confirm_release(&place.ask);
        }
        self.gangs.touch(app);
    }

    pub(in crate::core) fn gang_moved(&mut self, app: &Name, state: AppState) {
        let Some(gang) = self.gangs.live.get_mut(app) else { return };
        let was_gathering = std::mem::take(&mut gang.is_gathering);
        self.gangs.touch(app);
        if !was_gathering || !self.is_synced {
            return;
        }
        let Some(owner) = self.gang_owner(app).map(|(key, pod)| pod.target(key)) else { return };
        let failed = |then: &str| {
            info!(%app, "a gang has timed out");
            let note = format!("the gang of {app} timed out, so {then}");
            Notice::warning(owner.clone(), "GangScheduling", note)
                .with_action("GangSchedulingFailed")
        };
        self.tell(match state {
            AppState::Resuming => failed("its pods are scheduled one by one"),
            AppState::Failing => failed("its pods fail"),
            _ => Notice::normal(owner, "GangScheduling", format!("the gang of {app} has its room"))
                .with_action("GangReservationComplete"),
        });
    }

    /// A gang starts only when the cluster shows the room of its absent members. Until then another
    /// scheduler could take that room, and a restart would forget it.
    pub(in crate::core) fn awaits_placeholder_pods(&self, app: &Name) -> bool {
        let is_shown = |place: &Place| {
            let pod = place.pod.as_ref().and_then(|key| self.pods.get(key));
            pod.is_some_and(|pod| pod.spec.node.is_some())
        };
        self.setup.options.placeholder_pods
            && self.gangs.get(app).is_some_and(|gang| {
                let mut unclaimed = gang.places.values().filter(|place| !place.is_leaving);
                !gang.has_started && gang.can_create && !unclaimed.all(is_shown)
            })
    }

    /// The pod that owns a gang's placeholder pods and gets its Events.
    pub(in crate::core) fn gang_owner(&self, app: &str) -> Option<(&Name, &Tracked)> {
        let Gang { origin: (key, origin), members, .. } = self.gangs.get(app)?;
        let candidates = members.get(key).into_iter().chain(members);
        let mut pods = candidates.filter_map(|key| Some((key, &**self.pods.get(key)?)));
        pods.find(|(_, pod)| !pod.spec.terminating && pod.spec.namespace == origin.namespace)
    }

    /// A gang that has lost its last pod gives back its room at once, and its id can start another.
    /// One whose pods ran their course waits a little for more, as any app does.
    pub(in crate::core) fn member_ended(&mut self, app: &Name, key: &Name, ran: bool) {
        let Some(gang) = self.gangs.live.get_mut(app) else { return };
        if gang.members.remove(key) && gang.members.is_empty() && (gang.is_gathering || !ran) {
            self.engine.remove_app(&gang.app);
            self.follow_events();
            self.close_app(app);
        }
    }

    /// Takes over the placeholder pods that an earlier scheduler has bound.
    pub(in crate::core) fn adopt_placeholders(&mut self) {
        for (app, keys) in self.gangs.pods.clone() {
            let Some(gang) = self.gangs.get(&app) else { continue };
            for group in gang.spec.groups.clone() {
                let of_group = keys.iter().filter_map(|key| {
                    let Tracked { spec, needs, .. } = &*self.pods[key];
                    let node = spec.node.clone().filter(|node| self.nodes.contains_key(node))?;
                    (spec.task_group() == Some(&group.name) && !spec.terminating).then_some((
                        key,
                        node,
                        needs.as_ref()?.request.clone(),
                    ))
                });
                for (key, node, size) in Vec::from_iter(of_group.take(group.min_member as usize)) {
                    self.add_place(&app, key, (&group, size), node, Some(key.clone()));
                }
            }
        }
    }

    /// Puts a place where a member could not be bound, so that its gang keeps that room.
    pub(in crate::core) fn turn_into_place(&mut self, app: &Name, key: &Name) {
        let pod = &self.pods[key];
        let groups = self.gangs.get(app).into_iter().flat_map(|gang| &gang.spec.groups);
        let group = groups.into_iter().find(|group| Some(&group.name) == pod.task_group());
        let size = pod.needs.as_ref().map(|needs| needs.request.clone());
        let found = (group.cloned(), size, pod.destination().cloned());
        // No round runs in between, so nothing else can take the room.
        self.withdraw(key);
        if let (Some(group), Some(size), Some(node)) = found {
            self.gangs.kept += 1;
            let name = format_args!("placeholder-{}-kept-{}", group.name, self.gangs.kept).into();
            self.add_place(app, &name, (&group, size), node, None);
        }
    }

    fn add_place(
        &mut self,
        app: &Name,
        name: &Name,
        (group, size): (&TaskGroup, Resources),
        node: Name,
        pod: Option<Name>,
    ) {
        let Some(gang) = self.gangs.live.get_mut(app) else { return };
        let mut spec = AskSpec::new(name, size);
        (spec.constraints, spec.identity) = (group.constraints.clone(), group.identity.clone());
        (spec.placeholder, spec.task_group) = (true, Some(group.name.clone()));
        spec.bound_to = Some(node.clone());
        match self.engine.add_ask(&gang.app, spec) {
            Ok(ask) => {
                let place = Place { ask, group: group.name.clone(), node, pod, is_leaving: false };
                gang.places.insert(name.clone(), place);
                self.gangs.touch(app);
            }
            Err(error) => warn!(%app, placeholder = %name, %error, "cannot hold a gang's room"),
        }
    }

    /// A node that has just become of use to a waiting gang is taken as part of a scale-up.
    pub(in crate::core) fn expect_more_after(&mut self, before: Option<&Node>, node: &Node) {
        let suits = |node: &Node, group: &TaskGroup| {
            node.accepts(group.constraints.as_ref())
                && group.min_resource.within(&node.spec.capacity)
        };
        let gains = |group| suits(node, group) && !before.is_some_and(|old| suits(old, group));
        let waiting = self.gangs.live.values().filter(|gang| gang.is_gathering);
        let timeouts = waiting
            .filter(|gang| gang.spec.groups.iter().any(gains))
            .map(|gang| gang.spec.timeout.unwrap_or(EXPECT_MAX).clamp(EXPECT_MIN, EXPECT_MAX));
        if let Some(span) = timeouts.max().map(|span| self.settings().scale_up_wait.unwrap_or(span))
        {
            let until = self.gangs.nodes_expected_until.max(self.now.checked_add(span));
            self.gangs.nodes_expected_until = until;
            until.inspect(|until| self.engine.expect_nodes(self.clock.time(*until)));
        }
    }
}
