//! The watches that feed one core.

use std::collections::BTreeMap;

use longshore_objects::ObjectKind;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinSet;

use crate::api::{self, Api, Route, Update, watch};
use crate::monitor::Monitor;
use crate::watched::{Change, Input, Kind, Progress, Watched};

/// Batches that may wait for the core. Beyond that a watch stops reading.
const INBOX: usize = 32;

enum Message {
    Input(Input),
    /// A resource, and the call with which it has caught up or else why it cannot.
    State(&'static str, Result<u64, String>),
}

/// Each begins when the one before it is current. Pods are last, so that little has changed between
/// their list and the first decision.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Configuration,
    Objects,
    Pods,
}

/// Dropping it ends the watches.
pub(super) struct Sources {
    api: Api,
    monitor: Monitor,
    tasks: JoinSet<()>,
    sender: Sender<Message>,
    inbox: Receiver<Message>,
    calls: tokio::sync::watch::Sender<u64>,
    /// By resource. An error is `None` during the first list.
    states: BTreeMap<&'static str, Result<u64, Option<String>>>,
    stage: Stage,
}

impl Sources {
    pub fn new(api: Api, monitor: Monitor, namespace: &str) -> Self {
        let (sender, inbox) = channel(INBOX);
        let (tasks, calls, states) = Default::default();
        let mut sources =
            Self { api, monitor, tasks, sender, inbox, calls, states, stage: Stage::Configuration };
        let maps = Route::at(format!("/api/v1/namespaces/{namespace}/configmaps"));
        sources.follow("configmaps", maps, |all| Input::Objects(Kind::ConfigMap, all));
        for resource in ["mutatingadmissionpolicybindings", "mutatingwebhookconfigurations"] {
            let paths = ["v1", "v1beta1"]
                .map(|version| format!("/apis/admissionregistration.k8s.io/{version}/{resource}"));
            sources.follow(resource, Route { paths: paths.into(), is_optional: true }, |all| {
                Input::Objects(Kind::Admission, all)
            });
        }
        sources
    }

    /// Begins the next stage, if that is due.
    pub fn proceed(&mut self) {
        match self.stage {
            _ if self.lag().is_some() => {}
            Stage::Configuration => {
                self.stage = Stage::Objects;
                self.follow("nodes", Route::at(api::NODES), |all| Input::Objects(Kind::Node, all));
                for kind in ObjectKind::ALL {
                    self.follow(kind.resource(), Route::of(kind), move |all| {
                        Input::Objects(Kind::Context(kind), all)
                    });
                }
            }
            Stage::Objects => {
                self.stage = Stage::Pods;
                self.follow("pods", Route::at(api::PODS), Input::Pods);
            }
            Stage::Pods => {}
        }
    }

    /// No watch counts as current until it has asked the server again. A new leader must see all
    /// that the last one wrote, and a connection may have died unnoticed.
    pub fn catch_up(&self) {
        self.calls.send_modify(|call| *call += 1);
    }

    fn follow<T: Watched>(
        &mut self,
        resource: &'static str,
        route: Route,
        wrap: impl Fn(Vec<Change<T>>) -> Input + Send + Sync + 'static,
    ) {
        self.states.insert(resource, Err(None));
        let wrap = move |update| match update {
            Update::Changes(changes) => Message::Input(wrap(changes)),
            Update::Current(call) => Message::State(resource, Ok(call)),
            Update::Interrupted(cause) => Message::State(resource, Err(cause)),
        };
        self.tasks.spawn(watch(
            self.api.clone(),
            route,
            self.sender.clone(),
            self.calls.subscribe(),
            wrap,
        ));
    }

    /// `None` if only the state of a watch has changed.
    pub async fn next(&mut self) -> Option<Input> {
        tokio::select! {
            Some(message) = self.inbox.recv() => self.note(message),
            // Going on without a watch would mean deciding on books that no longer change.
            Some(ended) = self.tasks.join_next() => panic!("a watch has ended: {ended:?}"),
        }
    }

    pub fn try_next(&mut self) -> Option<Input> {
        loop {
            let message = self.inbox.try_recv().ok()?;
            if let Some(input) = self.note(message) {
                return Some(input);
            }
        }
    }

    fn note(&mut self, message: Message) -> Option<Input> {
        match message {
            Message::Input(input) => return Some(input),
            Message::State(resource, state) => {
                self.monitor.count(|all| all.watch_failures += u64::from(state.is_err()));
                self.states.insert(resource, state.map_err(Some));
            }
        }
        None
    }

    pub fn progress(&self) -> Progress {
        Progress { lag: self.lag(), has_pods: self.stage == Stage::Pods }
    }

    fn lag(&self) -> Option<String> {
        let call = Ok(*self.calls.borrow());
        let mut behind = self.states.iter().filter(|(_, state)| **state != call);
        match behind.clone().find_map(|(kind, state)| Some((kind, state.as_ref().err()?.as_ref()?)))
        {
            Some((kind, cause)) => Some(format!("it cannot follow {kind}: {cause}")),
            None => behind.next().map(|(kind, _)| format!("it is listing {kind}")),
        }
    }
}
