//! Gangs. The engine holds a gang's room with placeholder asks, here called places. Placeholder pods
//! only show those places to the cluster, so a place that a member takes at once never gets one.

mod matching;
mod places;
mod tending;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use longshore_engine::{AppHandle, AskHandle, GangSpec, Name};
use longshore_objects::Pod;

pub(super) struct Gang {
    pub app: AppHandle,
    pub spec: GangSpec,
    /// The pod that defined it, which may be gone, and its key.
    origin: (Name, Pod),
    /// Its real pods.
    pub members: BTreeSet<Name>,
    /// It has never been whole, and has not timed out.
    pub is_gathering: bool,
    /// A member has been let go to its node.
    pub has_started: bool,
    /// Those that have room, by the name of their ask.
    pub places: BTreeMap<Name, Place>,
    /// By group, the places that more nodes would help.
    demand: BTreeMap<Name, usize>,
    /// Pods that were asked for and have not been seen, each with its group.
    creating: BTreeMap<Name, Name>,
    has_created: bool,
    pub can_create: bool,
    /// Trouble with its pods makes it rest, for longer each time.
    setbacks: u32,
    rests_until: Option<Instant>,
}

pub(super) struct Place {
    ask: AskHandle,
    group: Name,
    node: Name,
    /// The pod that is on that node for it, or on its way.
    pod: Option<Name>,
    /// The engine waits to hear that the pod is gone.
    is_leaving: bool,
}

impl Gang {
    /// The real pods of a PodGroup show what it needs, so it gets no placeholder pods.
    pub fn is_pod_group(&self) -> bool {
        self.spec.patient
    }

    pub fn lacks_nodes_for(&self, group: Option<&Name>) -> bool {
        group.is_some_and(|group| self.demand.contains_key(group))
    }
}

/// All by app id.
#[derive(Default)]
pub(super) struct Gangs {
    live: HashMap<Name, Gang>,
    /// Placeholder pods, which can outlive their gang or come before it.
    pods: HashMap<Name, BTreeSet<Name>>,
    /// Those whose pods may not match their places.
    touched: HashSet<Name>,
    nodes_expected_until: Option<Instant>,
    /// Numbers the places that the driver makes.
    kept: u64,
}

impl Gangs {
    pub fn get(&self, app: &str) -> Option<&Gang> {
        self.live.get(app)
    }

    pub fn open(&mut self, app: &AppHandle, spec: GangSpec, key: &Name, origin: &Pod) {
        let gang = Gang {
            app: app.clone(),
            can_create: !spec.patient,
            spec,
            origin: (key.clone(), origin.clone()),
            members: BTreeSet::new(),
            is_gathering: true,
            has_started: false,
            places: BTreeMap::new(),
            demand: BTreeMap::new(),
            creating: BTreeMap::new(),
            has_created: false,

            setbacks: 0,
            rests_until: None,
        };
        self.live.insert(app.id().clone(), gang);
        self.join(app.id(), key, None);
    }

    pub fn close(&mut self, app: &Name) {
        self.touch(app);
        self.live.remove(app);
    }

    /// Returns the pod's task group, if its app has such a group.
    pub fn join(&mut self, app: &Name, key: &Name, group: Option<Name>) -> Option<Name> {
        let gang = self.live.get_mut(app)?;
        gang.members.insert(key.clone());
        self.touched.insert(app.clone());
        group.filter(|name| gang.spec.groups.iter().any(|group| group.name == *name))
    }

    pub fn touch(&mut self, app: &Name) {
        if self.live.contains_key(app) || self.pods.contains_key(app) {
            self.touched.insert(app.clone());
        }
    }

    pub fn touch_all(&mut self) {
        self.touched.extend(self.pods.keys().cloned());
    }

    pub fn are_touched(&self) -> bool {
        !self.touched.is_empty()
    }

    pub fn forget_touches(&mut self) {
        self.touched.clear();
    }

    pub fn pod_arrived(&mut self, app: &Name, key: &Name) {
        self.pods.entry(app.clone()).or_default().insert(key.clone());
        self.live.get_mut(app).map(|gang| gang.creating.remove(key));
        self.touch(app);
    }

    pub fn start(&mut self, app: &Name) {
        if let Some(gang) = self.live.get_mut(app) {
            gang.has_started = true;
        }
    }

    pub fn place_ended(&mut self, app: &Name, ask: &Name) {
        if self.live.get_mut(app).is_some_and(|gang| gang.places.remove(ask).is_some()) {
            self.touch(app);
        }
    }

    /// Takes the group of each place that more nodes would help.
    pub fn set_demand(&mut self, mut groups: HashMap<Name, Vec<Name>>, now: Instant) {
        let gathers_visibly = self.nodes_expected_until.is_some();
        self.nodes_expected_until.take_if(|until| *until <= now);
        for (app, gang) in &mut self.live {
            let mut demand = BTreeMap::new();
            for group in groups.remove(app).into_iter().flatten() {
                *demand.entry(group).or_default() += 1;
            }
            // No event says that reserved room has come free.
            if gang.demand != demand || (gathers_visibly && gang.is_gathering) {
                self.touched.insert(app.clone());
            }
            gang.demand = demand;
        }
    }
}
