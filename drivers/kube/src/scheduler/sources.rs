//! The watches that feed one engine.

use std::collections::BTreeMap;

use longshore_formats::ObjectKind;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinSet;

use super::Surroundings;
use crate::api::{self, Api, Change, Object, PodObject, Route, Update, watch};
use crate::monitor::Monitor;

/// Batches that may wait for the scheduler. Beyond that a watch stops reading.
const INBOX: usize = 32;
const PODS: &str = "pods";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    ConfigMap,
    Node,
    Context(ObjectKind),
}

impl Kind {
    pub fn resource(self) -> &'static str {
        match self {
            Self::ConfigMap => "configmaps",
            Self::Node => "nodes",
            Self::Context(kind) => kind.resource(),
        }
    }
}

pub(super) enum Input {
    Pods(Update<PodObject>),
    Objects(Kind, Update<Object>),
}

/// Dropping it ends the watches.
pub(super) struct Sources {
    api: Api,
    monitor: Monitor,
    tasks: JoinSet<()>,
    sender: Sender<Input>,
    inbox: Receiver<Input>,
    /// The kinds that may have changed unseen, each with the error behind that.
    behind: BTreeMap<&'static str, Option<String>>,
    follows_pods: bool,
}

impl Sources {
    /// Follows the ConfigMaps only.
    pub fn new(around: &Surroundings) -> Self {
        let (sender, inbox) = channel(INBOX);
        let (api, monitor) = (around.api.clone(), around.monitor.clone());
        let (tasks, behind) = Default::default();
        let mut sources = Self { api, monitor, tasks, sender, inbox, behind, follows_pods: false };
        sources.follow(
            Kind::ConfigMap,
            Route::at(format!("/api/v1/namespaces/{}/configmaps", around.namespace)),
        );
        sources
    }

    pub fn follow_all_but_pods(&mut self) {
        self.follow(Kind::Node, Route::at(api::NODES));
        for kind in ObjectKind::ALL {
            self.follow(Kind::Context(kind), Route::of(kind));
        }
    }

    /// Pods are listed last, so that little has changed between their list and the first decision.
    pub fn follow_pods_when_ready(&mut self) {
        if self.behind.is_empty() && !std::mem::replace(&mut self.follows_pods, true) {
            self.behind.insert(PODS, None);
            let (api, sender) = (self.api.clone(), self.sender.clone());
            self.tasks.spawn(watch(api, Route::at(api::PODS), sender, Input::Pods));
        }
    }

    fn follow(&mut self, kind: Kind, route: Route) {
        self.behind.insert(kind.resource(), None);
        let (api, sender) = (self.api.clone(), self.sender.clone());
        let wrap = move |update| Input::Objects(kind, update);
        self.tasks.spawn(watch(api, route, sender, wrap));
    }

    pub async fn next(&mut self) -> Input {
        tokio::select! {
            Some(input) = self.inbox.recv() => input,
            // Going on without a watch would mean deciding on books that no longer change.
            Some(ended) = self.tasks.join_next() => panic!("a watch has ended: {ended:?}"),
        }
    }

    pub fn try_next(&mut self) -> Option<Input> {
        self.inbox.try_recv().ok()
    }

    pub fn pod_changes(&mut self, update: Update<PodObject>) -> Vec<Change<PodObject>> {
        self.changes(PODS, update)
    }

    /// Notes how the watch is doing.
    pub fn changes<T>(&mut self, resource: &'static str, update: Update<T>) -> Vec<Change<T>> {
        match update {
            Update::Changes(changes) => return changes,
            Update::Current => drop(self.behind.remove(resource)),
            Update::Interrupted(cause) => {
                self.monitor.count(|all| all.watch_failures += 1);
                self.behind.insert(resource, Some(cause));
            }
        }
        Vec::new()
    }

    pub fn are_current(&self) -> bool {
        self.follows_pods && self.behind.is_empty()
    }

    /// What is being waited for, if anything.
    pub fn lag(&self) -> Option<String> {
        let failed = self.behind.iter().find_map(|(kind, cause)| Some((kind, cause.as_ref()?)));
        match failed {
            Some((kind, cause)) => Some(format!("it cannot follow {kind}: {cause}")),
            None => self.behind.keys().next().map(|kind| format!("it is listing {kind}")),
        }
    }
}
