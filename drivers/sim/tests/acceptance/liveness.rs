//! Whatever happens on the way, work that the cluster can hold gets done once it is left in peace.
//! The auditor cannot see a stall, so these runs end by counting.

use std::collections::BTreeMap;
use std::time::Duration;

use longshore_engine::{
    AskHandle, AskSpec, AskStatus, Config, Engine, EventKind, GangStyle, NodeUpdate,
};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::cluster::{Cluster, cores, hard_gang, member, only_on, queues};

const SEEDS: u64 = 50;
const NODES: [&str; 3] = ["n1", "n2", "n3"];
const NODE_CORES: i64 = 4;

/// Every gang and ask below fits within each of these.
fn configs() -> [Config; 2] {
    [
        "[{name: a, resources: {guaranteed: {vcore: 6}}}, {name: b, resources: {guaranteed: {vcore: 4}}},
          {name: c, properties: {application.sort.policy: fair, preemption.withinqueue: enabled}}]",
        "[{name: a, resources: {max: {vcore: 6}}}, {name: b, maxapplications: 2},
          {name: c, resources: {guaranteed: {vcore: 6}, max: {vcore: 8}}}]",
    ]
    .map(queues)
}

/// A task ends, or a release is confirmed.
type Answer = fn(&Engine, &AskHandle) -> bool;

struct Run {
    cluster: Cluster,
    random: StdRng,
    configs: [Config; 2],
    asks: Vec<AskHandle>,
    /// By second, and by the event that it answers.
    agenda: BTreeMap<(u64, u64), (AskHandle, Answer)>,
    events_read: usize,
}

impl Run {
    fn new(seed: u64, in_two_steps: bool) -> Self {
        let configs = configs();
        let mut builder = Engine::builder(configs[0].clone()).threads(1);
        if in_two_steps {
            builder = builder.two_step_releases(Duration::from_secs(60));
        }
        let (cluster, random) = (Cluster::built(builder), StdRng::seed_from_u64(seed));
        let (asks, agenda) = Default::default();
        let run = Self { cluster, random, configs, asks, agenda, events_read: 0 };
        run.mend_nodes();
        run
    }

    fn mend_nodes(&self) {
        for name in NODES {
            let node = self.cluster.engine.node(name);
            let node = node.unwrap_or_else(|_| self.cluster.node(name, cores(NODE_CORES)));
            let mut whole = NodeUpdate::default();
            (whole.capacity, whole.schedulable) = (Some(cores(NODE_CORES)), Some(true));
            self.cluster.engine.update_node(&node, whole).unwrap();
        }
    }

    /// A gang never times out and always brings more members than it needs, so nothing but the
    /// engine can keep it from ending.
    fn submit(&mut self, id: &str) {
        let random = &mut self.random;
        let (members, size) = (random.random_range(1..=3), random.random_range(1..=2));
        let mut app = hard_gang(id, members, cores(size), Duration::ZERO);
        app.queue = ["root.a", "root.b", "root.c"].choose(random).map(|queue| (*queue).into());
        app.rigid = random.random_bool(0.2);
        app.gang.take_if(|_| random.random_bool(0.4));
        if let Some(gang) = &mut app.gang {
            (gang.style, gang.timeout) = (GangStyle::Soft, None);
        }
        let is_gang = app.gang.is_some();
        // Members that are larger than described decide, and the gang must still fit each limit.
        let mut slack = 6 - i64::from(members) * size;
        let app = self.cluster.engine.add_app(app).unwrap();
        for name in (0..members + random.random_range(0..=2)).map(|n| format!("task-{n}")) {
            let any_size = random.random_range(1..=NODE_CORES);
            let mut ask = match is_gang {
                true if random.random_bool(0.9) => member(&name, cores(size)),
                true => {
                    let odd = any_size.min(size + slack);
                    slack -= (odd - size).max(0);
                    member(&name, cores(odd))
                }
                false => AskSpec::new(name, cores(any_size)),
            };
            ask.priority = random.random_range(0..=1);
            ask.estimate = random.random_bool(0.5).then_some(Duration::from_secs(40));
            if !is_gang && random.random_bool(0.2) {
                ask = only_on(NODES.choose(random).unwrap(), ask);
            }
            self.asks.push(self.cluster.submit(&app, ask));
        }
    }

    fn disturb(&mut self, second: u64) {
        let (engine, random) = (&self.cluster.engine, &mut self.random);
        let node = engine.node(NODES.choose(random).unwrap()).ok();
        match (random.random_range(0..40), node, self.asks.choose(random)) {
            (0..=4, ..) => self.submit(&format!("app-{second}")),
            (5, Some(node), _) => assert!(engine.remove_node(&node)),
            (6, Some(node), _) => {
                let mut damage = NodeUpdate::default();
                (damage.capacity, damage.schedulable) = (Some(cores(2)), Some(random.random()));
                engine.update_node(&node, damage).unwrap();
            }
            (7..=9, ..) => self.mend_nodes(),
            (10, ..) => engine.reload(self.configs.choose(random).unwrap().clone()).unwrap(),
            (11, _, Some(ask)) => _ = engine.remove_app(&ask.app()),
            _ => {}
        }
    }

    /// Does what is due at this second, and plans the driver's answers to the new events.
    fn drive(&mut self, second: u64) {
        self.cluster.approach(second);
        while let Some(due) = self.agenda.first_entry().filter(|due| due.key().0 <= second) {
            let (ask, call) = due.remove();
            call(&self.cluster.engine, &ask);
        }
        self.cluster.settle();
        for event in &self.cluster.events[self.events_read..] {
            let (app, ask, within, call): (_, _, _, Answer) = match &event.kind {
                EventKind::Allocated { app, ask, placeholder: false, .. } => {
                    (app, ask, 60, Engine::finish_ask)
                }
                EventKind::Preempting { app, ask, .. }
                | EventKind::ReleaseRequested { app, ask, .. } => {
                    (app, ask, 10, Engine::confirm_release)
                }
                _ => continue,
            };
            if let Ok(ask) = self.cluster.engine.ask(app, ask) {
                let due = second + self.random.random_range(1..=within);
                self.agenda.insert((due, event.seq), (ask, call));
            }
        }
        self.events_read = self.cluster.events.len();
    }
}

fn check(in_two_steps: bool) {
    let (mut evictions, mut reservations) = (0, 0);
    for seed in 0..SEEDS {
        let mut run = Run::new(seed, in_two_steps);
        let mut second = 0;
        while second < 200 {
            second += 1;
            run.disturb(second);
            run.drive(second);
        }
        run.mend_nodes();
        run.drive(second);
        // With nothing holding room, whatever still waits is stuck. Only the placeholders that a
        // restart with few members leaves unused are waited for, until their app completes.
        let mut last_due = second;
        loop {
            second = match run.agenda.keys().next() {
                Some(&(due, _)) => {
                    last_due = due;
                    due
                }
                None if run.cluster.cores_in("root") > 0 && second < last_due + 30 => second + 1,
                None => break,
            };
            run.drive(second);
        }
        let snapshot = run.cluster.engine.snapshot();
        let left = run.asks.iter().filter(|ask| ask.status() != AskStatus::Gone);
        let left: Vec<_> = left.map(|ask| (ask, snapshot.explain(ask))).collect();
        assert!(left.is_empty(), "seed {seed} is stuck at {second}s: {left:?}");

        // Idle apps complete.
        (second..second + 90).for_each(|second| run.drive(second));
        assert!(run.cluster.auditor.is_empty(), "seed {seed} leaves apps behind");
        assert_eq!(run.cluster.cores_in("root"), 0);
        evictions += run.cluster.count(|kind| matches!(kind, EventKind::Preempting { .. }));
        reservations += run.cluster.count(|kind| matches!(kind, EventKind::Reserved { .. }));
    }
    assert!(
        evictions.min(reservations) > SEEDS as usize,
        "the runs were too calm to show anything"
    );
}

#[test]
fn all_work_gets_done_after_random_disturbances() {
    check(false);
}

#[test]
fn all_work_gets_done_after_random_disturbances_with_two_step_releases() {
    check(true);
}
