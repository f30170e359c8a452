//! A driver that loses nodes, cancels work, reloads, restarts, and confirms late, twice or never.
//!
//! The auditor checks safety throughout. Whenever the engine is idle, no ask may be waiting only for
//! its turn. Once the faults stop, all work that an empty cluster could hold must start, and when
//! everything is removed all books must be empty.

mod invariants;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use longshore_engine::*;
use rand::prelude::*;

use crate::cluster::{Cluster, named};
use crate::{assert_common, draw, for_each_seed};

const CONFIRM_WITHIN: Duration = Duration::from_secs(20);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    Finish(AskRef),
    Confirm(AskRef),
}

/// What a run has besides queues, gangs and preemption.
#[derive(Clone, Copy, PartialEq)]
enum Extra {
    Nothing,
    SharedGpus,
    Topologies,
}

struct Driver<'r> {
    rng: &'r mut StdRng,
    cluster: Cluster,
    config: Config,
    two_steps: bool,
    threads: usize,
    extra: Extra,
    nodes: BTreeMap<Name, NodeSpec>,
    apps: BTreeMap<Name, AppSpec>,
    /// The live asks, each with how long it runs.
    asks: BTreeMap<AskRef, (AskSpec, Duration)>,
    agenda: BTreeSet<(Time, Due)>,
    names: u64,
    /// Gangs whose leaving members came back as running ones at a restart, beside their successors.
    overlapping: BTreeSet<Name>,
    /// The kinds of event and fault that this run has had.
    met: BTreeSet<&'static str>,
}

fn draw_config(rng: &mut StdRng, extra: Extra) -> Config {
    let mut config = draw::config(rng);
    if extra == Extra::SharedGpus && rng.random_bool(0.9) {
        draw::share_gpus(rng, &mut config);
    }
    config
}

fn start(config: &Config, two_steps: bool, threads: usize) -> Cluster {
    let builder = Engine::builder(config.clone()).threads(threads).held();
    Cluster::new(if two_steps { builder.two_step_releases(CONFIRM_WITHIN) } else { builder })
}

impl<'r> Driver<'r> {
    fn new(rng: &'r mut StdRng, extra: Extra) -> Self {
        let (config, two_steps) = (draw_config(rng, extra), rng.random());
        let threads = if rng.random_bool(0.1) { 2 } else { 1 };
        let cluster = start(&config, two_steps, threads);
        cluster.engine.set_held(false);
        let (nodes, apps, asks, agenda, met) = Default::default();
        Self {
            rng,
            cluster,
            config,
            two_steps,
            threads,
            extra,
            nodes,
            apps,
            asks,
            agenda,
            names: 0,
            overlapping: BTreeSet::new(),
            met,
        }
    }

    fn name(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}{}", self.names)
    }

    fn now(&self) -> Time {
        self.cluster.engine.now()
    }

    fn act(&mut self) {
        match self.rng.random_range(0..100) {
            0..30 => self.add_app(),
            30..45 => self.add_gang(),
            45..60 => self.add_to_an_app(),
            60..65 => self.add_node(),
            65..70 => self.remove_node(),
            70..76 => self.change_node(),
            76..81 => self.cancel(),
            81..84 => self.restart_members(),
            84..88 => self.remove_app(),
            88..91 => self.resize(),
            91..95 => self.reload(),
            95..98 => self.commit_from_outside(),
            _ => self.restart(),
        }
    }

    fn add_node(&mut self) {
        // Few names, so that nodes return under old ones.
        let name = format!("n{}", self.rng.random_range(0..8));
        let mut node = draw::node(self.rng, name);
        if self.extra == Extra::Topologies {
            draw::put_in_rack(self.rng, &mut node);
        }
        if self.cluster.engine.add_node(node.clone()).is_ok() {
            self.nodes.insert(node.name.clone(), node);
        }
    }

    fn any_node(&mut self) -> Option<NodeHandle> {
        Some(self.cluster.engine.node(self.nodes.keys().choose(self.rng)?).unwrap())
    }

    fn remove_node(&mut self) {
        if let Some(node) = self.any_node() {
            assert!(self.cluster.engine.remove_node(&node));
            self.nodes.remove(node.name());
        }
    }

    fn change_node(&mut self) {
        let Some(node) = self.any_node() else { return };
        let (spec, mut update) = (self.nodes.get_mut(node.name()).unwrap(), NodeUpdate::default());
        match self.rng.random() {
            _ if self.extra == Extra::SharedGpus && self.rng.random() => {
                spec.labels = draw::node(self.rng, String::new()).labels;
                update.labels = Some(spec.labels.clone());
            }
            true => spec.capacity = draw::capacity(self.rng),
            false => spec.schedulable ^= true,
        }
        (update.capacity, update.schedulable) =
            (Some(spec.capacity.clone()), Some(spec.schedulable));
        self.cluster.engine.update_node(&node, update).unwrap();
    }

    fn submit_app(&mut self, gang: Option<GangSpec>) -> Option<Name> {
        let id = self.name("app");
        let mut app = draw::app(self.rng, id);
        if gang.as_ref().is_some_and(|gang| gang.patient) {
            (app.rigid, app.elastic) = (true, true);
        }
        (app.gang, app.created) = (gang, Some(self.now()));
        let id = self.cluster.engine.add_app(app.clone()).ok()?.id().clone();
        self.apps.insert(id.clone(), app);
        Some(id)
    }

    fn draw_ask(&mut self) -> AskSpec {
        let name = self.name("t");
        let mut ask = draw::ask(self.rng, name);
        ask.constraints = match self.nodes.keys().choose(self.rng) {
            Some(node) if self.rng.random_bool(0.05) => draw::on_node(node),
            _ => draw::in_zone(self.rng),
        };
        ask.may_preempt = self.rng.random_bool(0.9);
        ask.estimate = draw::sometimes(self.rng, 0.5, |rng| draw::seconds(rng, 200));
        ask
    }

    fn submit(&mut self, app: &Name, mut ask: AskSpec) {
        ask.created = Some(self.now());
        if self.cluster.engine.add_asks_to(app, &[ask.clone()])[0].is_ok() {
            let longest = if self.rng.random_bool(0.05) { 2000 } else { 150 };
            self.asks.insert(named(app, &ask.name), (ask, draw::seconds(self.rng, longest)));
        }
    }

    fn add_app(&mut self) {
        let Some(app) = self.submit_app(None) else { return };
        for _ in 0..self.rng.random_range(0..5) {
            let ask = self.draw_ask();
            self.submit(&app, ask);
        }
    }

    fn add_gang(&mut self) {
        let mut gang = draw::gang(self.rng);
        if self.extra == Extra::SharedGpus {
            gang.patient = self.rng.random_bool(0.3);
            gang.groups.iter_mut().for_each(|group| group.shapeless = self.rng.random_bool(0.2));
        }
        if self.extra == Extra::Topologies {
            draw::keep_together(self.rng, &mut gang);
        }
        let Some(app) = self.submit_app(Some(gang.clone())) else { return };
        // Unused placeholders of a gang without a timeout would stay for ever, and rightly so.
        let fewest = if gang.timeout.is_some() { 0 } else { 1 };
        for group in gang.groups {
            for _ in 0..self.rng.random_range(fewest..=group.min_member + 2) {
                let mut ask = self.draw_ask();
                ask.task_group = Some(group.name.clone());
                if self.rng.random_bool(0.8) {
                    (ask.request, ask.constraints) =
                        (group.min_resource.clone(), group.constraints.clone());
                }
                self.submit(&app, ask);
            }
        }
    }

    fn add_to_an_app(&mut self) {
        if let Some(app) = self.apps.keys().choose(self.rng).cloned() {
            let ask = self.draw_ask();
            self.submit(&app, ask);
        }
    }

    fn any_ask(&mut self) -> Option<(AskRef, AskHandle)> {
        let ask = self.asks.keys().chain(self.cluster.running.keys()).choose(self.rng)?;
        Some((ask.clone(), self.cluster.handle(ask)?))
    }

    fn cancel(&mut self) {
        if let Some((_, ask)) = self.any_ask() {
            assert!(self.cluster.engine.remove_ask(&ask));
            assert!(!self.cluster.engine.remove_ask(&ask));
        }
    }

    /// A controller replaces all of an app's members, making each new one before or after the old goes.
    fn restart_members(&mut self) {
        let is_member =
            |name: &&AskRef| self.asks.get(name).is_some_and(|(ask, _)| ask.task_group.is_some());
        let members = Vec::from_iter(self.cluster.running.keys().filter(is_member).cloned());
        let Some(app) = members.iter().choose(self.rng).map(|member| member.app.clone()) else {
            return;
        };
        let mut late = Vec::new();
        for member in members.iter().filter(|member| member.app == app) {
            let mut ask = self.asks[member].0.clone();
            ask.name = self.name("t").into();
            if self.rng.random() {
                late.push(ask)
            } else {
                self.submit(&app, ask)
            }
            self.cluster.handle(member).map(|old| self.cluster.engine.remove_ask(&old));
        }
        late.into_iter().for_each(|ask| self.submit(&app, ask));
        self.met.insert("members restarted");
    }

    fn remove_app(&mut self) {
        let id = self.apps.keys().choose(self.rng);
        id.and_then(|id| self.cluster.engine.app(id).ok())
            .map(|app| self.cluster.engine.remove_app(&app));
    }

    fn resize(&mut self) {
        let Some((name, ask)) = self.any_ask() else { return };
        let request = draw::request(self.rng);
        if self.cluster.engine.resize_ask(&ask, request.clone()).is_ok() {
            self.asks.get_mut(&name).unwrap().0.request = request;
        }
    }

    fn reload(&mut self) {
        self.config = draw_config(self.rng, self.extra);
        self.cluster.engine.reload(self.config.clone()).unwrap();
    }

    fn commit_from_outside(&mut self) {
        let Some((_, ask)) = self.any_ask() else { return };
        let snapshot = self.cluster.engine.snapshot();
        if let Some(proposal) = snapshot.propose(&ask).or_else(|| snapshot.propose_gang(&ask.app()))
            && self.cluster.engine.commit(&proposal).is_ok()
        {
            self.met.insert("outside commit");
            assert_eq!(self.cluster.engine.commit(&proposal), Err(Refusal::AskTaken));
        }
    }

    /// A new engine learns of everything, in any order, before it may schedule.
    fn restart(&mut self) {
        let events = self.cluster.read();
        self.react(events);
        let (now, new) = (self.now(), start(&self.config, self.two_steps, self.threads));
        let old = std::mem::replace(&mut self.cluster, new);
        self.overlapping.extend(
            old.running.iter().filter(|(_, it)| it.is_leaving).map(|(name, _)| name.app.clone()),
        );
        let engine = &self.cluster.engine;
        engine.advance_to(now);
        engine.import_history(&old.engine.export_history()).unwrap();
        self.nodes.values().for_each(|node| drop(engine.add_node(node.clone()).unwrap()));
        for app in self.apps.values_mut() {
            app.recovered = true;
            engine.add_app(app.clone()).unwrap();
        }
        let placeholders =
            old.running.iter().filter(|_| self.two_steps).filter_map(|(name, task)| {
                let mut ask = AskSpec::new(name.ask.clone(), task.request.clone());
                (ask.placeholder, ask.task_group) = (true, Some(task.placeholder.clone()?));
                Some((name, ask))
            });
        let asks = self.asks.iter().map(|(name, (ask, _))| (name, ask.clone()));
        let mut asks: Vec<_> = asks.chain(placeholders).collect();
        asks.shuffle(self.rng);
        for (name, mut ask) in asks {
            ask.bound_to = old.running.get(name).map(|task| task.node.clone());
            engine.add_asks_to(&name.app, &[ask]).pop().unwrap().unwrap();
            if self.rng.random_bool(0.05) {
                engine.round();
            }
        }
        engine.set_held(false);
        self.met.insert("restart");
    }

    fn react(&mut self, events: Vec<EventKind>) {
        for event in events {
            let met = match event {
                EventKind::Allocated { app, ask, replaces, .. } => {
                    let ask = AskRef { app, ask };
                    if let Some((_, runs_for)) = self.asks.get(&ask) {
                        self.agenda.insert((self.now() + *runs_for, Due::Finish(ask)));
                    }
                    if replaces.is_some() { "swap" } else { "allocation" }
                }
                EventKind::Preempting { app, ask, by, .. } => {
                    self.plan_confirmation(AskRef { app, ask });
                    if by.is_some() { "preemption" } else { "quota preemption" }
                }
                EventKind::ReleaseRequested { app, ask, .. } => {
                    self.plan_confirmation(AskRef { app, ask });
                    "release in two steps"
                }
                EventKind::Released { app, ask, .. } | EventKind::AskRemoved { app, ask, .. } => {
                    self.asks.remove(&AskRef { app, ask });
                    "release"
                }
                EventKind::AppState {
                    app, state: AppState::Completed | AppState::Failed, ..
                }
                | EventKind::AppRemoved { app, .. } => {
                    self.apps.remove(&app);
                    "end of an app"
                }
                EventKind::AppState { state: AppState::Failing, .. } => "hard timeout",
                EventKind::AppState { state: AppState::Resuming, .. } => "soft timeout",
                EventKind::Reserved { .. } => "reservation",
                EventKind::AskRepooled { .. } => "change of pools",
                _ => continue,
            };
            self.met.insert(met);
        }
    }

    /// Never, once or twice. A victim that is not confirmed runs to its end.
    fn plan_confirmation(&mut self, ask: AskRef) {
        for _ in 0..*[0, 1, 1, 1, 1, 2].choose(self.rng).unwrap() {
            let after = Duration::from_secs(*[0, 0, 1, 5, 30].choose(self.rng).unwrap());
            self.agenda.insert((self.now() + after, Due::Confirm(ask.clone())));
        }
    }

    /// Runs every instant up to `end` at which something is due. Returns whether any is left.
    fn run_until(&mut self, end: Time) -> bool {
        loop {
            let now = self.now();
            while self.agenda.first().is_some_and(|(due, _)| *due <= now) {
                let (_, due) = self.agenda.pop_first().unwrap();
                let (Due::Finish(name) | Due::Confirm(name)) = &due;
                match (self.cluster.handle(name), &due) {
                    (Some(ask), Due::Finish(_)) => self.cluster.engine.finish_ask(&ask),
                    (Some(ask), Due::Confirm(_)) => self.cluster.engine.confirm_release(&ask),
                    (None, _) => false,
                };
            }
            let events = self.cluster.settle();
            self.react(events);
            self.assert_nothing_waits_idly();
            self.assert_gangs_lie_together();
            let timer = self.cluster.engine.next_timer();
            assert!(timer.is_none_or(|due| due > now), "a timer at {timer:?} did not fire");
            match timer.into_iter().chain(self.agenda.first().map(|(due, _)| *due)).min() {
                Some(next) if next <= end => self.cluster.engine.advance_to(next),
                next => return next.is_some(),
            }
        }
    }

    fn drain(&mut self) {
        let end = self.now() + Duration::from_secs(7 * 24 * 3600);
        assert!(!self.run_until(end), "timers go on for ever");
        // A gang without a timeout keeps the placeholders that no member takes.
        while let Some(app) = self.cluster.running.keys().next().map(|ask| ask.app.clone()) {
            let timeout =
                self.apps[&app].gang.as_ref().expect("only placeholders are left").timeout;
            assert_eq!(timeout, None, "{app} keeps placeholders");
            self.cluster.engine.remove_app(&self.cluster.engine.app(&app).unwrap());
            assert!(!self.run_until(end), "timers go on for ever");
        }
    }

    fn remove_everything(&mut self) {
        let engine = &self.cluster.engine;
        self.apps.keys().for_each(|id| assert!(engine.remove_app(&engine.app(id).unwrap())));
        self.nodes.keys().for_each(|name| assert!(engine.remove_node(&engine.node(name).unwrap())));
        self.cluster.settle();
        assert!(self.cluster.auditor.is_empty());
        assert_eq!(self.cluster.engine.queue_usage("root"), Some(Resources::new()));
    }
}

fn run(rng: &mut StdRng, extra: Extra) -> BTreeSet<&'static str> {
    let mut driver = Driver::new(rng, extra);
    if extra == Extra::Topologies && driver.rng.random() {
        driver.cluster.engine.set_topology(&draw::LEVELS.map(Name::from)).unwrap();
    }
    (0..4).for_each(|_| driver.add_node());
    for _ in 0..driver.rng.random_range(10..80) {
        driver.act();
        if driver.rng.random_bool(0.7) {
            let next = driver.now() + draw::seconds(driver.rng, 15);
            driver.run_until(next);
            driver.cluster.engine.advance_to(next);
        }
    }
    driver.drain();
    driver.assert_only_the_impossible_waits();
    driver.remove_everything();
    driver.met
}

#[test]
fn pools_histories_run_times_and_pauses_change_none_of_that() {
    let runs = for_each_seed("pools_histories", 400, |rng| run(rng, Extra::SharedGpus));
    for case in [
        "change of pools",
        "limit in one of its pools",
        "pause",
        "minimum run time",
        "preemption",
        "swap",
    ] {
        assert_common(case, runs.iter().filter(|met| met.contains(case)).count(), runs.len());
    }
}

#[test]
fn faults_break_no_promise_and_leave_no_work_stuck() {
    let runs = for_each_seed("faults_break", 400, |rng| run(rng, Extra::Nothing));
    let cases = [
        "swap",
        "preemption",
        "quota preemption",
        "release in two steps",
        "hard timeout",
        "soft timeout",
        "reservation",
        "outside commit",
        "restart",
        "members restarted",
    ];
    for case in cases {
        assert_common(case, runs.iter().filter(|met| met.contains(case)).count(), runs.len());
    }
}

#[test]
fn topologies_change_none_of_that() {
    let runs = for_each_seed("topologies_change", 300, |rng| run(rng, Extra::Topologies));
    for case in ["required domain", "wait for a domain", "preemption", "reservation", "swap"] {
        assert_common(case, runs.iter().filter(|met| met.contains(case)).count(), runs.len());
    }
}
