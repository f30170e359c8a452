//! `status.phase` of Volcano's groups. Their operators make no pod until a group is admitted.

use std::collections::BTreeSet;

use foldhash::HashMap;
use longshore_engine::Name;
use longshore_objects::{ObjectKind, group_app_id};
use serde_json::Value;

use crate::core::Core;
use crate::watched::{Change, Object, split_key};
use crate::writes::{Target, Write};

const ADMITTED: &str = "Inqueue";
const RUNNING: &str = "Running";
const COMPLETED: &str = "Completed";

/// By app id.
#[derive(Default)]
pub(super) struct Phases {
    groups: HashMap<Name, Shown>,
    due: BTreeSet<Name>,
}

/// A group as the cluster last showed it.
struct Shown {
    target: Target,
    version: Name,
    phase: Name,
    /// A write for this version is under way, or has succeeded.
    is_written: bool,
    /// Whether the last of our pods to end had succeeded.
    ended_well: Option<bool>,
}

impl Phases {
    pub fn touch(&mut self, app: &Name) {
        if self.groups.contains_key(app) {
            self.due.insert(app.clone());
        }
    }

    pub fn pod_ended(&mut self, app: &Name, has_succeeded: bool) {
        if let Some(shown) = self.groups.get_mut(app) {
            shown.ended_well = Some(has_succeeded);
        }
    }
}

impl Core {
    pub(in crate::core) fn volcano_group_changed(&mut self, change: &Change<Object>) {
        let (Change::Set(Object { key, .. }) | Change::Removed(key)) = change;
        let (namespace, name) = split_key(key);
        let (app, phases) = (group_app_id(namespace, name), &mut self.groups.phases);
        let before = phases.groups.remove(&app);
        phases.due.remove(&app);
        if let Change::Set(object) = change
            && self.setup.options.covers(namespace)
        {
            let json: Value = serde_json::from_str(&object.json).unwrap_or_default();
            let shown = Shown {
                target: Target { key: key.clone(), uid: object.uid.clone() },
                version: object.version.clone(),
                phase: json["status"]["phase"].as_str().unwrap_or_default().into(),
                is_written: false,
                ended_well: before
                    .filter(|it| it.target.uid == object.uid)
                    .and_then(|it| it.ended_well),
            };
            phases.groups.insert(app.clone(), shown);
            phases.due.insert(app);
        }
    }

    /// After a success or a conflict the watch brings a new version, which is judged anew.
    pub(in crate::core) fn next_phase_write(&mut self) -> Option<Write> {
        loop {
            let app = self.groups.phases.due.pop_first()?;
            let Some(phase) = self.next_phase(&app) else { continue };
            let shown = self.groups.phases.groups.get_mut(&app)?;
            shown.is_written = true;
            return Some(Write::Phase {
                group: shown.target.clone(),
                version: shown.version.clone(),
                phase,
            });
        }
    }

    /// Limits are applied to its pods, so any group that can be read is admitted. One that has had
    /// no pod of ours may be another scheduler's, and is left as it is after that.
    fn next_phase(&self, app: &Name) -> Option<&'static str> {
        let shown = self.groups.phases.groups.get(app).filter(|shown| !shown.is_written)?;
        let minimum = self.context.group_minimum(ObjectKind::VolcanoPodGroup, app)?.max(1);
        let pods = || self.groups.pods_of(app).map(|key| &self.pods[key].spec);
        let bound = pods().filter(|pod| pod.node.is_some() && !pod.terminating).count();
        let next = match (shown.phase.as_str(), pods().next().is_some(), shown.ended_well) {
            _ if bound >= minimum as usize => RUNNING,
            (RUNNING, ..) if bound > 0 => RUNNING,
            (RUNNING | ADMITTED, false, Some(true)) => COMPLETED,
            ("" | "Pending", ..) | (_, true, _) | (RUNNING, _, Some(false)) => ADMITTED,
            _ => return None,
        };
        (shown.phase != next).then_some(next)
    }
}
