//! Task rules against a plain checker: no start breaks one, and nothing that fits waits.

mod checker;
mod pods;
mod world;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use checker::{Placed, Pod};
use longshore_engine::*;
use rand::prelude::*;
use world::World;

use crate::cluster::named;
use crate::{assert_common, draw, for_each_seed};

const STEPS: usize = 60;
const REFUSALS: [&str; 8] = [
    "volume affinity",
    "token",
    "attachment",
    "claim",
    "affinity",
    "anti-affinity",
    "symmetry",
    "spread",
];

/// A small cluster in which everything changes.
struct Run<'a> {
    rng: &'a mut StdRng,
    world: World,
    /// Pods draw from a few sets of rules, so that they share shapes and differ in their labels.
    rules: Vec<Arc<Constraints>>,
    names: usize,
}

impl<'a> Run<'a> {
    fn new(rng: &'a mut StdRng) -> Self {
        let mut queue = QueueConfig::new("q");
        queue.properties.preempt_by_priority = Some(true);
        queue.properties.preemption_delay = Some(Duration::from_secs(3));
        let mut config = Config::with_queues(vec![queue]);
        config.node_policy = draw::queues(rng).node_policy;
        let mut builder = Engine::builder(config).threads(1);
        if rng.random() {
            builder = builder.two_step_releases(Duration::from_secs(30));
        }
        let mut rules = vec![Arc::default(); 2];
        rules.extend((0..6).map(|_| Arc::new(pods::rules(rng))));
        let mut run = Self { rng, world: World::new(builder), rules, names: 0 };
        (0..4).for_each(|_| run.add_node());
        run
    }

    fn name(&mut self, kind: &str) -> Name {
        self.names += 1;
        format!("{kind}{}", self.names).into()
    }

    fn pod(&mut self) -> Pod {
        let rules = Arc::clone(self.rules.choose(self.rng).unwrap());
        pods::pod(self.rng, rules)
    }

    /// Nothing says which volumes a task that is already running has taken.
    fn fact(&mut self) -> Pod {
        let mut pod = self.pod();
        Arc::make_mut(&mut pod.rules).claims.clear();
        pod
    }

    fn any_node(&mut self) -> Option<(NodeHandle, NodeSpec)> {
        let spec = self.world.checker.nodes.values().choose(self.rng)?.clone();
        Some((self.world.cluster.engine.node(&spec.name).unwrap(), spec))
    }

    fn any_ask(&mut self) -> Option<(AskRef, AskHandle)> {
        let World { checker, waiting, cluster, .. } = &self.world;
        let real =
            checker.tasks.keys().chain(waiting.keys()).filter(|id| id.ask.starts_with("ask"));
        let id = real.choose(self.rng)?;
        Some((id.clone(), cluster.handle(id).unwrap()))
    }

    fn step(&mut self) -> Option<()> {
        match self.rng.random_range(0..24) {
            0..=6 => self.add_app(),
            7 | 8 => self.add_gang(),
            9..=14 => {
                let (_, ask) = self.any_ask()?;
                self.world.cluster.engine.finish_ask(&ask);
            }
            15 | 16 => self.change_ask()?,
            17 | 18 => self.set_foreign()?,
            19 => self.add_node(),
            20 => self.change_node()?,
            21 => self.recover()?,
            _ => {
                for id in std::mem::take(&mut self.world.leaving) {
                    self.world.cluster.engine.confirm_release(&self.world.cluster.handle(&id)?);
                }
            }
        }
        Some(())
    }

    fn add_node(&mut self) {
        let (name, cores) = (self.name("node"), self.rng.random_range(4..=10));
        self.world.add_node(pods::node(self.rng, name, cores));
    }

    fn change_node(&mut self) -> Option<()> {
        let (node, mut spec) = self.any_node()?;
        if self.rng.random_bool(0.3) {
            self.world.cluster.engine.remove_node(&node);
            return Some(());
        }
        let NodeSpec { labels, taints, attachment_limits, .. } =
            pods::node(self.rng, spec.name.clone(), 1);
        let mut update = NodeUpdate::default();
        (update.labels, update.taints) = (Some(labels.clone()), Some(taints.clone()));
        update.attachment_limits = Some(attachment_limits.clone());
        (spec.labels, spec.taints, spec.attachment_limits) = (labels, taints, attachment_limits);
        self.world.cluster.engine.update_node(&node, update).unwrap();
        self.world.checker.nodes.insert(spec.name.clone(), spec);
        Some(())
    }

    fn new_app(&mut self) -> Name {
        let app = self.name("app");
        self.world.cluster.engine.add_app(AppSpec::new(&app).in_queue("root.q")).unwrap();
        app
    }

    fn add_app(&mut self) {
        let (app, pod, priority) = (self.new_app(), self.pod(), self.rng.random_range(0..3));
        let estimate = draw::sometimes(self.rng, 0.4, |rng| draw::seconds(rng, 60));
        for _ in 0..self.rng.random_range(1..=4) {
            let own = draw::sometimes(self.rng, 0.4, pods::identity);
            let pod = Pod { identity: own.or(pod.identity.clone()), ..pod.clone() };
            let id = named(&app, &self.name("ask"));
            self.world.add_ask(id, pod, |ask| (ask.priority, ask.estimate) = (priority, estimate));
        }
    }

    fn add_gang(&mut self) {
        let (app, count) = (self.name("gang"), self.rng.random_range(1..=2));
        let groups = Vec::from_iter((0..count).map(|_| (self.rng.random_range(1..=3), self.pod())));
        self.world.add_gang(AppSpec::new(&app).in_queue("root.q"), &groups);
        let priority = self.rng.random_range(0..3);
        for (group, (size, like)) in groups.iter().enumerate() {
            for _ in 0..self.rng.random_range(0..=*size) {
                let pod = if self.rng.random_bool(0.7) { like.clone() } else { self.pod() };
                let (id, group) = (named(&app, &self.name("ask")), group.to_string().into());
                self.world
                    .add_ask(id, pod, |it| (it.task_group, it.priority) = (Some(group), priority));
            }
        }
    }

    fn change_ask(&mut self) -> Option<()> {
        let ((id, ask), new) = (self.any_ask()?, self.fact());
        let engine = &self.world.cluster.engine;
        if self.rng.random_bool(0.7) {
            engine.relabel_ask(&ask, new.identity.clone()?).ok()?;
            self.world.pod_mut(&id).identity = new.identity;
        } else if !self.world.leaving.contains(&id) {
            engine.constrain_ask(&ask, Some(Arc::clone(&new.rules))).unwrap();
            self.world.pod_mut(&id).rules = new.rules;
            self.world.checker.tasks.entry(id).and_modify(|task| task.volumes.clear());
        }
        Some(())
    }

    fn set_foreign(&mut self) -> Option<()> {
        let ((node, spec), pod) = (self.any_node()?, self.fact());
        let engine = &self.world.cluster.engine;
        if self.rng.random_bool(0.3) {
            return engine.remove_foreign(&node, "foreign").then_some(());
        }
        let mut task = ForeignSpec::from(pod.request.clone());
        (task.constraints, task.identity) = (Some(Arc::clone(&pod.rules)), pod.identity.clone());
        engine.set_foreign(&node, "foreign", task).unwrap();
        self.world.read();
        let task = Placed { pod, node: spec.name.clone(), volumes: BTreeMap::new() };
        self.world.checker.tasks.insert(named(&spec.name, &"foreign".into()), task);
        Some(())
    }

    fn recover(&mut self) -> Option<()> {
        let ((_, node), pod) = (self.any_node()?, self.fact());
        let id = named(&self.new_app(), &self.name("ask"));
        self.world.add_ask(id, pod, |ask| ask.bound_to = Some(node.name));
        Some(())
    }
}

/// With a clock that moves, work also reserves, backfills, preempts and times out.
fn run(rng: &mut StdRng, most_seconds_per_step: u64) -> BTreeMap<&'static str, usize> {
    let mut run = Run::new(rng);
    for _ in 0..STEPS {
        for _ in 0..run.rng.random_range(1..=3) {
            run.step();
            run.world.read();
        }
        let pause = Duration::from_secs(run.rng.random_range(0..=most_seconds_per_step));
        let engine = &run.world.cluster.engine;
        engine.advance_to(engine.now() + pause);
        run.world.settle();
        run.world.assert_nothing_fits();
    }
    run.world.seen
}

fn assert_all_common(runs: &[BTreeMap<&str, usize>], cases: &[&str]) {
    for case in cases {
        assert_common(case, runs.iter().filter(|seen| seen.contains_key(case)).count(), runs.len());
    }
}

#[test]
fn no_start_breaks_a_rule_and_nothing_that_fits_waits() {
    let runs = for_each_seed("no_start_breaks_a_rule", 100, |rng| run(rng, 0));
    assert_all_common(&runs, &REFUSALS);
    assert_all_common(&runs, &["replacement"]);
}

#[test]
fn rules_hold_under_reservations_backfill_and_preemption() {
    let runs = for_each_seed("rules_hold_under", 100, |rng| run(rng, 10));
    assert_all_common(&runs, &["replacement", "eviction"]);
}

#[test]
fn rules_hold_between_parallel_workers() {
    for_each_seed("rules_hold_between", 3, |rng| {
        let config = Config::with_queues(vec![QueueConfig::new("q")]);
        let mut world = World::new(Engine::builder(config).threads(rng.random_range(2..=3)));
        for number in 0..96 {
            world.add_node(pods::node(rng, format!("node{number}").into(), 100));
        }
        world.cluster.engine.add_app(AppSpec::new("app").in_queue("root.q")).unwrap();
        // Workers take over after 1,024 plain asks. Rules that come later must count their work.
        for number in 0..4000 {
            let is_ruled = (2300..2320).contains(&number) || number >= 3960;
            let rules = if is_ruled { pods::rules(rng) } else { Constraints::default() };
            let pod = Pod { request: draw::amounts(1, 0), ..pods::pod(rng, Arc::new(rules)) };
            world.add_ask(named(&"app".into(), &number.to_string().into()), pod, |_| {});
        }
        world.settle();
        assert!(world.checker.tasks.len() > 2300);
        // The checker is slow on a cluster of this size.
        let sample = world.waiting.clone().into_iter().rev().take(10).collect();
        world.waiting = sample;
        world.assert_nothing_fits();
    });
}
