//! Preemption on random full clusters, judged by arithmetic of the test's own.

use std::collections::{BTreeMap, BTreeSet};

use longshore_engine::*;
use rand::prelude::*;

use crate::cluster::{Cluster, is_within, lineage, named, seats, sum};
use crate::{assert_common, draw, for_each_seed};

struct World {
    cluster: Cluster,
    config: Config,
    nodes: Vec<NodeSpec>,
    apps: BTreeMap<Name, AppSpec>,
    asks: BTreeMap<AskRef, AskSpec>,
}

impl World {
    fn new(rng: &mut StdRng) -> Self {
        let config = draw::queues(rng);
        let cluster = Cluster::new(Engine::builder(config.clone()).threads(1));
        let nodes =
            (0..rng.random_range(1..=5)).map(|number| draw::node(rng, format!("n{number}")));
        let nodes: Vec<_> = nodes.collect();
        nodes.iter().for_each(|node| drop(cluster.engine.add_node(node.clone()).unwrap()));
        Self { cluster, config, nodes, apps: BTreeMap::new(), asks: BTreeMap::new() }
    }

    fn add_app(&mut self, app: AppSpec) -> bool {
        let accepted = self.cluster.engine.add_app(app.clone()).is_ok();
        self.apps.insert(app.id.clone(), app);
        accepted
    }

    fn add_ask(&mut self, app: &Name, mut ask: AskSpec) {
        ask.request.set(Resources::GPU, 0);
        self.cluster.engine.add_asks_to(app, &[ask.clone()]).pop().unwrap().unwrap();
        self.asks.insert(named(app, &ask.name), ask);
    }

    /// Adds apps of two queues, whose asks never end.
    fn add_load(&mut self, rng: &mut StdRng) {
        let leaves: Vec<_> = draw::LEAVES.choose_multiple(rng, 2).collect();
        for _ in 0..3 * self.nodes.len() {
            let app = draw::app(rng, format!("app{}", self.apps.len()));
            let id = app.id.clone();
            self.add_app(app.in_queue(**leaves.choose(rng).unwrap()));
            for number in 0..rng.random_range(1..=4) {
                self.add_ask(&id, draw::ask(rng, format!("t{number}")));
            }
        }
    }

    fn used_without(
        &self,
        gone: &BTreeSet<AskRef>,
        counts: impl Fn(&Name, &str) -> bool,
    ) -> Resources {
        let staying = self.cluster.running.iter().filter(|(ask, task)| {
            !gone.contains(ask) && counts(&task.node, self.apps[&ask.app].queue.as_ref().unwrap())
        });
        sum(staying.map(|(_, task)| &task.request))
    }

    fn would_start(
        &self,
        (queue, count, request): (&str, i64, &Resources),
        gone: &BTreeSet<AskRef>,
    ) -> bool {
        let seats_on = |node: &NodeSpec| {
            seats(&node.capacity, &self.used_without(gone, |on, _| *on == node.name), request)
        };
        let total = request.checked_mul(count).unwrap();
        self.nodes.iter().map(seats_on).sum::<i64>() >= count
            && lineage(&self.config, queue).iter().all(|(path, limits)| {
                is_within(&limits.max, &self.used_without(gone, |_, q| q.starts_with(path)), &total)
            })
    }

    /// The asks that go together with this one.
    fn bundle(&self, victim: &AskRef) -> BTreeSet<AskRef> {
        let is_rigid = self.apps[&victim.app].rigid;
        let running = self.cluster.running.keys();
        running
            .filter(|ask| *ask == victim || (is_rigid && ask.app == victim.app))
            .cloned()
            .collect()
    }

    fn assert_guarantees_kept(&self, asker: &str, events: &[EventKind]) {
        let victims = &BTreeSet::from_iter(victims_in(events));
        for event in events {
            let EventKind::Preempting { app, ask, short, .. } = event else { continue };
            let victim = named(app, ask);
            let takes = |name: &&Name| self.cluster.running[&victim].request.get(name) > 0;
            for (path, queue) in
                lineage(&self.config, self.apps[&victim.app].queue.as_ref().unwrap())
            {
                let left = self.used_without(victims, |_, queue| queue.starts_with(&path));
                let keeps =
                    |name: &Name| queue.guaranteed.get(name).is_none_or(|it| left.get(name) >= it);
                let is_kept = !short.is_empty() && short.iter().filter(takes).all(keeps);
                let is_guarded = !queue.guaranteed.is_empty() && !asker.starts_with(&path);
                assert!(is_kept || !is_guarded, "{path} is left under its guarantee, at {left}");
            }
        }
    }

    fn confirm(&self, victim: &AskRef) {
        assert!(self.cluster.engine.confirm_release(&self.cluster.handle(victim).unwrap()));
    }
}

fn victims_in(events: &[EventKind]) -> Vec<AskRef> {
    let victim = |event: &EventKind| match event {
        EventKind::Preempting { app, ask, .. } => Some(named(app, ask)),
        _ => None,
    };
    events.iter().filter_map(victim).collect()
}

#[test]
fn no_victim_could_have_been_spared() {
    let runs = for_each_seed("no_victim", 3000, |rng| {
        let mut world = World::new(rng);
        world.add_load(rng);
        world.cluster.settle();
        for ask in world.asks.keys().filter(|ask| !world.cluster.running.contains_key(ask)) {
            world.cluster.engine.remove_ask(&world.cluster.handle(ask).unwrap());
        }

        let mut app = draw::app(rng, "asker".into());
        let mut ask = draw::ask(rng, String::new());
        ask.request.set(Resources::GPU, 0);
        let count = draw::sometimes(rng, 0.5, |rng| rng.random_range(2..=4)).unwrap_or(1);
        if count > 1 {
            app.gang = Some(GangSpec::new(vec![TaskGroup::new("g", count, ask.request.clone())]));
            ask.task_group = Some("g".into());
        }
        let (id, queue) = (app.id.clone(), app.queue.clone().unwrap());
        if !world.add_app(app) {
            return (count, 0);
        }
        for number in 0..count {
            ask.name = format!("m{number}").into();
            world.add_ask(&id, ask.clone());
        }
        assert_eq!(victims_in(&world.cluster.settle()), [], "it did not wait for its delay");
        world.cluster.engine.advance_to(Time::from_secs(30));
        let events = world.cluster.settle();
        let victims = BTreeSet::from_iter(victims_in(&events));
        if victims.is_empty() {
            return (count, 0);
        }

        let demand = (queue.as_str(), count.into(), &ask.request);
        assert!(world.would_start(demand, &victims), "the victims are too few");
        world.assert_guarantees_kept(&queue, &events);
        for victim in &victims {
            let bundle = world.bundle(victim);
            assert!(bundle.is_subset(&victims), "{victim:?} is part of a rigid app");
            assert!(
                !world.would_start(demand, &(&victims - &bundle)),
                "{victim:?} could be spared"
            );
        }
        // The room is held for the asker, even against work that ranks above it.
        for victim in &victims {
            let mut again = world.asks[victim].clone();
            (again.name, again.priority) = (format!("{}-again", victim.ask).into(), 100);
            world.add_ask(&victim.app, again);
            world.confirm(victim);
            assert_eq!(victims_in(&world.cluster.settle()), []);
        }
        assert_eq!(world.cluster.auditor.app("asker").unwrap().running, u64::from(count));
        (count, victims.len())
    });
    let count = |case: fn(&&(u32, usize)) -> bool| runs.iter().filter(case).count();
    assert_common("victims of one ask", count(|run| run.0 == 1 && run.1 > 0), runs.len());
    assert_common("several victims of a gang", count(|run| run.0 > 1 && run.1 > 1), runs.len());
}

#[test]
fn preemption_settles_although_every_victim_asks_again() {
    let runs = for_each_seed("preemption_settles", 600, |rng| {
        let mut world = World::new(rng);
        world.add_load(rng);
        world.cluster.settle();
        world.add_load(rng);
        let (asked, mut evicted) = (world.asks.len(), 0);
        loop {
            let victims = victims_in(&world.cluster.settle());
            for victim in &victims {
                evicted += 1;
                let mut again = world.asks[victim].clone();
                again.name = format!("again{evicted}").into();
                world.add_ask(&victim.app, again);
                world.confirm(victim);
            }
            assert!(evicted <= 2 * asked, "{evicted} evictions among {asked} asks");
            match world.cluster.engine.next_timer() {
                _ if !victims.is_empty() => {}
                Some(due) => {
                    assert!(due < Time::from_secs(24 * 3600), "timers go on for ever");
                    world.cluster.engine.advance_to(due);
                }
                None => return evicted,
            }
        }
    });
    assert_common("evictions", runs.iter().filter(|evicted| **evicted > 1).count(), runs.len());
}
