//! Hands each change in the cluster to the code that books it, and reloads the ConfigMaps.

use longshore_engine::{Config, Name};
use longshore_formats::ObjectKind;
use tracing::{error, info, warn};

use super::books::Stage;
use super::outbox::Outbox;
use super::sources::{Input, Kind, Sources};
use super::{Memory, Scheduler, Surroundings};
use crate::api::{Change, Object, split_key};
use crate::capture::{Dumper, Recorder};
use crate::settings::{Configuration, Reloaded};
use crate::writes::{Notice, Target};

/// Waits for the ConfigMaps, and for as long as they have never held valid queues. The default
/// queues are no stand-in: they would lift every quota and access list.
pub(super) async fn first_queues(
    around: &Surroundings,
    Memory { configuration, .. }: &mut Memory,
    sources: &mut Sources,
    outbox: &mut Outbox,
) -> Config {
    configuration.forget_maps();
    let mut has_changed = true;
    loop {
        if let Some(lag) = sources.lag() {
            around.monitor.board().status.unready = Some(lag);
        } else if std::mem::take(&mut has_changed) {
            let reloaded = reload(around, configuration, outbox);
            if let Some(queues) = &configuration.queues {
                return queues.clone();
            }
            let why = Some(format!("there are no valid queues: {}", reloaded.errors.join("; ")));
            let status = &mut around.monitor.board().status;
            // It stays ready, so that the admission controller can check the next attempt.
            (status.unready, status.unhealthy) = (None, why);
        }
        outbox.send(std::time::Instant::now(), false, false);
        tokio::select! {
            _ = outbox.next_outcome() => {}
            input = sources.next() => if let Input::Objects(kind, update) = input {
                for change in sources.changes(kind.resource(), update) {
                    has_changed |= configuration.note(change);
                }
            },
        }
    }
}

fn reload(around: &Surroundings, all: &mut Configuration, outbox: &mut Outbox) -> Reloaded {
    let reloaded = all.reload();
    around.monitor.board().settings.clone_from(&all.keys);
    around.monitor.board().dumper =
        all.queues.as_ref().map(|_| Dumper::new(&around.api, &around.options, all));
    reloaded.warnings.iter().for_each(|warning| warn!(warning, "configuration warning"));
    let errors = reloaded.errors.join("; ");
    match errors.is_empty() {
        true => info!("configuration loaded"),
        false => error!(errors, "configuration rejected"),
    }
    for map in all.maps() {
        let map = Target { key: map.key.clone(), uid: map.uid.clone() };
        let notice = match errors.is_empty() {
            true => Notice::normal(map, "ConfigLoaded", "the configuration is in force".into()),
            false => Notice::warning(map, "ConfigRejected", errors.clone()),
        };
        outbox.tell(notice.of_kind("v1", "ConfigMap"));
    }
    reloaded
}

impl Scheduler<'_> {
    pub(super) fn take_in(&mut self, input: Input) {
        match input {
            Input::Pods(update) => {
                for change in self.sources.pod_changes(update) {
                    self.record(|recorder| recorder.pod(&change));
                    match change {
                        Change::Set(pod) => self.pod_changed(pod),
                        Change::Removed(key) => self.pod_ended(&key, None),
                    }
                }
            }
            Input::Objects(kind, update) => {
                let changes = self.sources.changes(kind.resource(), update);
                match kind {
                    Kind::ConfigMap => self.maps_changed(changes),
                    Kind::Node => changes.into_iter().for_each(|change| {
                        self.record(|recorder| recorder.node(&change));
                        match change {
                            Change::Set(node) => self.node_changed(&node),
                            Change::Removed(name) => self.node_removed(&name),
                        }
                    }),
                    Kind::Context(kind) => {
                        changes.into_iter().for_each(|change| self.context_changed(kind, change));
                    }
                }
            }
        }
        if !self.is_synced {
            self.sources.follow_pods_when_ready();
            if self.sources.are_current() {
                self.record(Recorder::lists_end);
                self.recover();
            }
        }
        if let Some(recorder) = &mut self.memory.recorder {
            self.around.observer.recorded(&recorder.take_lines());
        }
    }

    fn record(&mut self, note: impl FnOnce(&mut Recorder)) {
        self.memory.recorder.as_mut().map(note);
    }

    fn maps_changed(&mut self, changes: Vec<Change<Object>>) {
        let configuration = &mut self.memory.configuration;
        let mut has_changed = false;
        changes.into_iter().for_each(|change| has_changed |= configuration.note(change));
        if !has_changed {
            return;
        }
        let drill = configuration.settings.audit_drill.clone();
        if reload(self.around, configuration, &mut self.outbox).new_queues
            && let Some(Err(error)) =
                configuration.queues.clone().map(|new| self.engine.reload(new))
        {
            error!(errors = %error, "configuration rejected");
        }
        self.context.set_unique_app_ids(self.settings().unique_app_ids);
        self.context.set_ignores_groups(self.settings().disable_gangs);
        self.groups.touch_all();
        if self.settings().audit_drill.is_some() && self.settings().audit_drill != drill {
            self.audit.drill();
        }
        self.survey_at = self.now;
    }

    fn context_changed(&mut self, kind: ObjectKind, change: Change<Object>) {
        self.record(|recorder| recorder.referent(kind, &change));
        if kind == ObjectKind::VolcanoPodGroup {
            self.volcano_group_changed(&change);
        }
        let is_namespace = kind == ObjectKind::Namespace;
        match change {
            Change::Removed(key) => {
                let (namespace, name) = split_key(&key);
                self.context.remove(kind, namespace, name);
                if is_namespace {
                    self.namespaces.remove(&key);
                }
            }
            Change::Set(Object { key, json, .. }) => {
                for found in self.context.set(kind, &json).unwrap_or_else(|error| vec![error]) {
                    warn!(kind = kind.name(), name = %key, cause = found.cause, "ignored");
                }
                if is_namespace && self.namespaces.insert(key.clone()) && self.is_synced {
                    self.namespace_arrived(&key);
                }
            }
        }
        if kind.describes_network() {
            self.set_levels(self.context.levels());
        }
    }

    /// Its pods can be seen first, and must not start an app without its quota.
    fn namespace_arrived(&mut self, namespace: &Name) {
        let early = self.unbound.iter().filter(|key| {
            *namespace == split_key(key).0
                && matches!(self.pods[*key].stage(), Some(Stage::Withheld(_)))
        });
        early.cloned().collect::<Vec<_>>().iter().for_each(|key| self.settle(key));
    }

    /// Follows up on changes to namespaces and volumes.
    pub(super) fn refresh_stale(&mut self) {
        if !self.is_synced {
            return;
        }
        // A pod's new answer can outdate its node's, which outdates nothing.
        for _ in 0..2 {
            let stale = self.context.take_stale();
            for uid in stale.pods {
                if let Some(key) = self.keys_by_uid.get(&uid).cloned() {
                    self.settle(&key);
                }
            }
            stale.nodes.iter().for_each(|name| self.refresh_node(name));
        }
    }
}
