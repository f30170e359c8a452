//! Gangs on small random clusters, against a search of every set of racks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use longshore_engine::*;
use rand::prelude::*;

use crate::cluster::{Cluster, named, seats};
use crate::{assert_common, draw, for_each_seed};

/// A block's name and a rack's, which other blocks use too.
type Rack = (Name, Name);

struct Wish {
    members: u32,
    size: Resources,
    /// 0 for nothing, 1 for a block and 2 for a rack.
    required: usize,
    slice: u32,
}

impl Wish {
    fn draw(rng: &mut StdRng) -> Self {
        let slice = *[1, 1, 2, 3].choose(rng).unwrap();
        let size = draw::amounts(rng.random_range(1..=4), 1);
        Self {
            members: slice * rng.random_range(1..=8),
            size,
            required: rng.random_range(0..3),
            slice,
        }
    }

    fn app(&self, id: &str) -> AppSpec {
        let mut topology =
            Topology::new(["block", "rack"]).preferring("rack").in_slices("rack", self.slice);
        topology.required = self.required.checked_sub(1).map(|at| topology.levels[at].clone());
        let mut group = TaskGroup::new("all", self.members, self.size.clone());
        group.topology = Some(Arc::new(topology));
        let mut app = AppSpec::new(id).in_queue("root.q");
        app.gang = Some(GangSpec::new(vec![group]));
        app
    }

    fn allows(&self, racks: &BTreeSet<&Rack>) -> bool {
        let blocks = BTreeSet::from_iter(racks.iter().map(|(block, _)| block));
        [1, blocks.len(), racks.len()][self.required] == 1
    }

    fn fewest_racks(&self, room: &BTreeMap<Rack, i64>) -> Option<usize> {
        let slice = i64::from(self.slice);
        let sets = (1..1u32 << room.len()).map(|set| {
            BTreeSet::from_iter(
                room.keys().enumerate().filter(|(at, _)| set >> at & 1 == 1).map(|it| it.1),
            )
        });
        let holds = |set: &BTreeSet<&Rack>| {
            set.iter().map(|rack| room[*rack] / slice * slice).sum::<i64>() >= self.members.into()
        };
        sets.filter(|set| self.allows(set) && holds(set)).map(|set| set.len()).min()
    }
}

/// Returns how many racks each gang took, or 0 if it had to wait.
fn run(rng: &mut StdRng) -> Vec<usize> {
    let mut cluster =
        Cluster::new(Engine::builder(Config::default()).threads(rng.random_range(1..=2)));
    let mut racks = BTreeMap::<Name, Rack>::new();
    for number in 0..rng.random_range(4..24) {
        let mut node = NodeSpec::new(format!("n{number}"), draw::capacity(rng));
        let [block, rack] = [(); 2].map(|()| Name::from(rng.random_range(0..3).to_string()));
        node.labels =
            Labels::from([("block".into(), block.clone()), ("rack".into(), rack.clone())]);
        racks.insert(node.name.clone(), (block, rack));
        cluster.engine.add_node(node).unwrap();
    }
    let gang = |number| {
        let (id, wish) = (Name::from(format_args!("g{number}")), Wish::draw(rng));
        let mut room = BTreeMap::<Rack, i64>::new();
        for node in cluster.engine.snapshot().nodes() {
            *room.entry(racks[&node.spec.name].clone()).or_default() +=
                seats(&node.spec.capacity, node.used, &wish.size);
        }
        let app = cluster.engine.add_app(wish.app(&id)).unwrap();
        let mut ranks = Vec::from_iter(0..wish.members);
        ranks.shuffle(rng);
        for rank in ranks {
            let mut ask = AskSpec::new(rank.to_string(), wish.size.clone());
            (ask.task_group, ask.rank) = (Some("all".into()), Some(rank));
            cluster.engine.add_ask(&app, ask).unwrap();
            rng.random_bool(0.3).then(|| cluster.settle());
        }
        cluster.settle();

        let rack_of = |rank: u32| {
            Some(&racks[&cluster.running.get(&named(&id, &rank.to_string().into()))?.node])
        };
        let by_rank = Vec::from_iter((0..wish.members).filter_map(rack_of));
        let taken = BTreeSet::from_iter(by_rank.iter().copied());
        assert_eq!(taken.len(), wish.fewest_racks(&room).unwrap_or(0));
        assert!(taken.is_empty() || wish.allows(&taken));
        let runs = Vec::from_iter(by_rank.chunk_by(|a, b| a == b).map(<[_]>::len));
        assert_eq!(runs.len(), taken.len(), "a rack's ranks are not consecutive");
        assert!(runs.iter().all(|run| run % wish.slice as usize == 0), "a slice is split");
        if taken.is_empty() || rng.random_bool(0.3) {
            cluster.engine.remove_app(&app);
        }
        taken.len()
    };
    (0..8).map(gang).collect()
}

#[test]
fn a_gang_takes_as_few_racks_as_any_search_finds() {
    let spans = for_each_seed("as_few_racks", 200, run).concat();
    for (case, span) in [("a wait", 0), ("one rack", 1), ("two racks", 2), ("three racks", 3)] {
        assert_common(case, spans.iter().filter(|it| **it == span).count(), spans.len());
    }
}
