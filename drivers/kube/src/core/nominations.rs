//! Tells other schedulers which nodes our preemptors are clearing, so that they leave that room alone.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use longshore_engine::{AskRef, Name};

use super::Core;

#[derive(Default)]
pub(super) struct Nominations {
    /// By app and ask, the node on which it gathers room.
    reserved: HashMap<Name, BTreeMap<Name, Name>>,
    /// The apps for which work was evicted.
    preemptors: HashSet<Name>,
}

impl Nominations {
    pub fn reserve(&mut self, app: &Name, ask: &Name, node: &Name) {
        self.reserved.entry(app.clone()).or_default().insert(ask.clone(), node.clone());
    }

    pub fn unreserve(&mut self, app: &Name, ask: &Name) {
        if self
            .reserved
            .get_mut(app)
            .is_some_and(|asks| asks.remove(ask).is_some() && asks.is_empty())
        {
            self.reserved.remove(app);
        }
    }

    pub fn preempts(&mut self, asker: &AskRef) {
        self.preemptors.insert(asker.app.clone());
    }
}

impl Core {
    /// A pod that an earlier leader nominated is still a preemptor.
    pub(super) fn resume_nominations(&mut self) {
        let nominated = self
            .unbound
            .iter()
            .map(|key| &self.pods[key])
            .filter(|pod| pod.unbound.as_ref().is_some_and(|it| it.nominated.is_some()));
        self.nominations.preemptors.extend(nominated.filter_map(|pod| pod.app.clone()));
    }
    /// The node of each pod. A gang's members stand for its places.
    pub(super) fn nominated_nodes(&mut self) -> HashMap<Name, Name> {
        let Nominations { reserved, preemptors } = &mut self.nominations;
        preemptors.retain(|app| reserved.contains_key(app));
        let mut nodes = HashMap::default();
        for app in preemptors.iter() {
            let mut members = HashMap::<_, Vec<_>>::default();
            for key in self
                .gangs
                .get(app)
                .into_iter()
                .flat_map(|gang| &gang.members)
                .filter(|key| self.unbound.contains(*key))
            {
                members.entry(self.pods[key].task_group().cloned()).or_default().push(key);
            }
            for (ask, node) in &reserved[app] {
                let member =
                    || members.get_mut(&self.engine.ask(app, ask).ok()?.task_group())?.pop();
                let key = self.unbound.get(ask).or_else(member);
                nodes.extend(key.map(|key| (key.clone(), node.clone())));
            }
        }
        nodes
    }
}
