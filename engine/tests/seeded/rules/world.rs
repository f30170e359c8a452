//! An engine, and a checker that is told of the same facts and replays the engine's events.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use longshore_engine::*;

use super::checker::{Checker, Placed, Pod};
use crate::cluster::{Cluster, named};

pub struct World {
    pub cluster: Cluster,
    pub checker: Checker,
    pub waiting: BTreeMap<AskRef, Pod>,
    /// What was told to go, and has not been confirmed.
    pub leaving: BTreeSet<AskRef>,
    /// How often each case was met.
    pub seen: BTreeMap<&'static str, usize>,
    /// By placeholder, the member that replaces it in the events that are being replayed.
    heirs: BTreeMap<AskRef, AskRef>,
    handles: BTreeMap<AskRef, AskHandle>,
    reserved: usize,
}

impl World {
    pub fn new(builder: Builder) -> Self {
        let (checker, waiting, leaving, seen, heirs, handles) = Default::default();
        let cluster = Cluster::new(builder);
        Self { cluster, checker, waiting, leaving, seen, heirs, handles, reserved: 0 }
    }

    pub fn add_node(&mut self, node: NodeSpec) {
        self.cluster.engine.add_node(node.clone()).unwrap();
        self.checker.nodes.insert(node.name.clone(), node);
    }

    pub fn add_gang(&mut self, mut app: AppSpec, groups: &[(u32, Pod)]) {
        let groups = groups.iter().enumerate().map(|(number, (size, pod))| {
            let mut group = TaskGroup::new(number.to_string(), *size, pod.request.clone());
            (group.constraints, group.identity) = (Some(pod.rules.clone()), pod.identity.clone());

            group
        });
        app.gang = Some(GangSpec::new(groups.collect()));
        self.cluster.engine.add_app(app).unwrap();
    }

    pub fn add_ask(&mut self, id: AskRef, pod: Pod, adjust: impl FnOnce(&mut AskSpec)) {
        let mut spec = AskSpec::new(&id.ask, pod.request.clone());
        (spec.constraints, spec.identity) = (Some(Arc::clone(&pod.rules)), pod.identity.clone());
        adjust(&mut spec);
        if let Some(Ok(handle)) = self.cluster.engine.add_asks_to(&id.app, &[spec]).pop() {
            self.handles.insert(id.clone(), handle);
            self.waiting.insert(id, pod);
        }
    }

    pub fn pod_mut(&mut self, id: &AskRef) -> &mut Pod {
        let running = self.checker.tasks.get_mut(id).map(|task| &mut task.pod);
        running.or(self.waiting.get_mut(id)).unwrap()
    }

    /// Takes in the events of the driver's own calls.
    pub fn read(&mut self) {
        self.cluster.read().into_iter().for_each(|event| self.replay(event));
    }

    pub fn settle(&mut self) {
        let events = self.cluster.settle();
        for event in &events {
            if let EventKind::Allocated { app, ask, replaces: Some(placeholder), .. } = event {
                self.heirs.insert(named(app, placeholder), named(app, ask));
            }
        }
        events.into_iter().for_each(|event| self.replay(event));
        self.heirs.clear();
    }

    /// No ordinary ask may be waiting for a node that has room and that the rules allow. Unless
    /// something is reserved, which the checker knows nothing of.
    pub fn assert_nothing_fits(&mut self) {
        let snapshot = self.cluster.engine.snapshot();
        let ordinary = self.waiting.iter().filter(|(id, _)| !id.app.starts_with("gang"));
        for (id, pod) in ordinary.filter(|_| self.reserved == 0) {
            let mut by_rules = 0;
            for node in self.checker.nodes.values() {
                match self.checker.judge(pod, node) {
                    Ok(_) => {
                        let why = || snapshot.explain(&self.handles[id]).unwrap();
                        assert!(
                            !self.checker.has_room(pod, node),
                            "{id:?} fits {}, but {}: {:?} {:?}",
                            node.name,
                            why(),
                            pod.rules,
                            pod.identity
                        )
                    }
                    Err("selector") => {}
                    Err(kind) => {
                        *self.seen.entry(kind).or_default() += 1;
                        by_rules += 1;
                    }
                }
            }
            let wait = snapshot.explain(&self.handles[id]).unwrap().wait;
            let Wait::Nodes { nodes, .. } = &wait else { panic!("{id:?}: {wait}") };
            let counted: usize = nodes.rules.iter().map(|(_, count)| count).sum();
            assert_eq!(counted, by_rules, "{id:?}: {wait}");
        }
    }

    fn replay(&mut self, event: EventKind) {
        match event {
            EventKind::Allocated {
                app,
                ask,
                node,
                request,
                placeholder,
                replaces,
                recovered,
                ..
            } => {
                if let Some(placeholder) = replaces {
                    self.forget(&named(&app, &placeholder));
                    *self.seen.entry("replacement").or_default() += 1;
                }
                let id = AskRef { app, ask };
                let pod = if placeholder {
                    self.placeholder(&id, request)
                } else {
                    self.waiting.remove(&id)
                };
                let Some(pod) = pod else { return assert!(placeholder, "{id:?} was not waiting") };
                let volumes =
                    if recovered { BTreeMap::new() } else { self.check(&id, &pod, &node) };
                self.checker.tasks.insert(id, Placed { pod, node, volumes });
            }
            EventKind::Released { app, ask, .. } | EventKind::AskRemoved { app, ask, .. } => {
                self.forget(&AskRef { app, ask });
            }
            EventKind::ForeignRemoved { node, name, .. } => self.forget(&named(&node, &name)),
            EventKind::NodeRemoved { node, .. } => drop(self.checker.nodes.remove(&node)),
            EventKind::Preempting { app, ask, .. } => {
                self.leaving.insert(AskRef { app, ask });
                *self.seen.entry("eviction").or_default() += 1;
            }
            EventKind::ReleaseRequested { app, ask, .. } => {
                self.leaving.insert(AskRef { app, ask });
            }
            EventKind::Reserved { .. } => self.reserved += 1,
            EventKind::Unreserved { .. } => self.reserved -= 1,
            _ => {}
        }
    }

    /// One that has gone already was made for the member that replaced it. `None` if none did.
    fn placeholder(&self, id: &AskRef, request: Resources) -> Option<Pod> {
        let Some(handle) = self.cluster.handle(id) else {
            return self.waiting.get(self.heirs.get(id)?).cloned();
        };
        Some(Pod {
            request,
            rules: handle.constraints().unwrap_or_default(),
            identity: handle.identity(),
        })
    }

    fn check(&self, id: &AskRef, pod: &Pod, node: &Name) -> BTreeMap<Name, Name> {
        let verdict = self.checker.judge(pod, &self.checker.nodes[node]);
        let volumes =
            verdict.unwrap_or_else(|rule| panic!("{id:?} on {node} breaks a {rule} rule"));
        if let Some(handle) = self.handles.get(id) {
            let chosen = handle.volume_choices();
            assert_eq!(chosen.len(), pod.rules.claims.len());
            let taken = chosen.into_iter().filter_map(|it| Some((it.claim, it.volume?)));
            assert_eq!(BTreeMap::from_iter(taken), volumes, "{id:?} on {node}");
        }
        volumes
    }

    fn forget(&mut self, id: &AskRef) {
        self.checker.tasks.remove(id);
        self.waiting.remove(id);
        self.leaving.remove(id);
    }
}
