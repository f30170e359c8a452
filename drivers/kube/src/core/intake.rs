//! Hands each change in the cluster to the code that books it.

use longshore_objects::ObjectKind;
use tracing::warn;

use super::Core;
use crate::capture::Recorder;
use crate::watched::{Change, Input, Kind, Object, split_key};

impl Core {
    pub fn take_in(&mut self, input: Input) {
        match input {
            Input::Pods(changes) => {
                for change in changes {
                    self.record(|recorder| recorder.pod(&change));
                    match change {
                        Change::Set(pod) => self.pod_changed(pod),
                        Change::Removed(key) => self.pod_ended(&key, None),
                    }
                }
            }
            Input::Objects(kind, changes) => {
                changes.into_iter().for_each(|change| self.object_changed(kind, change))
            }
        }
        self.flush_recording();
    }

    fn object_changed(&mut self, kind: Kind, change: Change<Object>) {
        match kind {
            Kind::ConfigMap => {
                self.note_store(&change);
                self.kept.configuration.note(change, self.setup.options.config_map.as_deref());
            }
            Kind::Admission => self.kept.configuration.note_admission(&change),
            Kind::Node => {
                self.record(|recorder| recorder.node(&change));
                match change {
                    Change::Set(node) => self.node_changed(&node),
                    Change::Removed(name) => self.node_removed(&name),
                }
            }
            Kind::Context(kind) => self.context_changed(kind, change),
        }
    }

    pub(super) fn flush_recording(&mut self) {
        if let Some(recorder) = &mut self.kept.recorder {
            self.setup.observer.recorded(&recorder.take_lines());
        }
    }

    pub(super) fn record(&mut self, note: impl FnOnce(&mut Recorder)) {
        self.kept.recorder.as_mut().map(note);
    }

    fn context_changed(&mut self, kind: ObjectKind, change: Change<Object>) {
        self.record(|recorder| recorder.object(kind, &change));
        if kind == ObjectKind::VolcanoPodGroup {
            self.volcano_group_changed(&change);
        }
        self.claims.note(kind, &change);
        self.note_devices(kind, &change);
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
                // Its pods can be seen first, and must not start an app without its quota.
                if is_namespace {
                    self.namespaces.insert(key.clone());
                    if self.is_synced {
                        self.offer_again(Some(&key));
                    }
                }
            }
        }
        if kind.describes_network() {
            self.set_levels(&self.context.levels());
        }
    }

    /// Follows up on changes to namespaces and volumes.
    pub(super) fn refresh_stale(&mut self) {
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
