//! What the threads of one run share.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use longshore_audit::Auditor;
use longshore_engine::*;
use rand::prelude::*;

use crate::draw;
use crate::table::Table;

/// One user has this limit through every reload. It is never reached, so it only counts.
pub const ALLOWANCE_CORES: i64 = 1_000_000;
pub const COUNTED_USER: &str = draw::USERS[0];

static TRACES: LazyLock<bool> = LazyLock::new(|| std::env::var_os("LONGSHORE_TRACE").is_some());

/// How often each case was met.
pub type Tally = BTreeMap<&'static str, u64>;

pub struct World {
    pub engine: Engine,
    /// How many asks a large submission has.
    pub burst: usize,
    pub nodes: Table<NodeHandle>,
    pub apps: Table<(AppHandle, Option<GangSpec>)>,
    pub asks: Table<AskHandle>,
    /// Asks that were told to stop.
    pub leavers: Table<AskHandle>,
    pub proposals: Table<Proposal>,
    pub audit: Mutex<Audit>,
}

#[derive(Default)]
pub struct Audit {
    pub auditor: Auditor,
    pub tally: Tally,
}

impl World {
    /// In a small cluster calls collide often, and in a large one rounds search in parallel.
    pub fn new(rng: &mut StdRng, threads: usize, nodes: usize) -> Self {
        let backlog_max = *[256, Builder::BACKLOG_MAX].choose(rng).unwrap();
        let mut builder = Engine::builder(config(rng)).threads(threads).backlog_max(backlog_max);
        if rng.random() {
            builder = builder.two_step_releases(Duration::from_secs(5));
        }
        let world = Self {
            engine: builder.build().unwrap(),
            burst: 5 * nodes,
            nodes: Table::new(nodes),
            apps: Table::new(nodes.min(24) + 4),
            asks: Table::new(12 * nodes),
            leavers: Table::new(8),
            proposals: Table::new(4),
            audit: Mutex::default(),
        };
        for slot in 0..nodes {
            let node = world.engine.add_node(draw::node(rng, format!("n{slot}")));
            world.nodes.put(slot, node.unwrap());
        }
        world.read_events(rng);
        world
    }

    /// Audits the unread events, unless another thread is doing that.
    pub fn read_events(&self, rng: &mut StdRng) {
        let Ok(mut audit) = self.audit.try_lock() else { return };
        self.engine.drain_events(|event| {
            audit.auditor.apply(&event);
            *audit.tally.entry("events").or_default() += 1;
            if let Some(case) = case_of(&event.kind) {
                *audit.tally.entry(case).or_default() += 1;
            }
            if *TRACES {
                println!("{}", serde_json::to_string(&event).unwrap());
            }
            if let EventKind::Preempting { app, ask, .. }
            | EventKind::ReleaseRequested { app, ask, .. } = &event.kind
                && let Ok(leaver) = self.engine.ask(app, ask)
            {
                self.leavers.put(self.leavers.any_slot(rng), leaver);
            }
        });
        audit.auditor.finish();
        assert!(audit.auditor.is_clean(), "{}", audit.auditor.violations()[0]);
    }
}

/// Random limits and guarantees, with delays short enough for tasks that live for seconds.
pub fn config(rng: &mut StdRng) -> Config {
    let mut config = draw::config(rng);
    config.root.properties.preemption_delay = Some(Duration::from_secs(1));
    config.root.properties.quota_preemption_delay = Some(Duration::from_secs(2));
    let mut allowance = Limit::default();
    allowance.users.push(COUNTED_USER.into());
    allowance.max = Quota::new().with(Resources::CPU, ALLOWANCE_CORES * 1000);
    config.root.limits.push(allowance);
    config.root.children.push(QueueConfig::new("unlimited"));
    config
}

fn case_of(event: &EventKind) -> Option<&'static str> {
    Some(match event {
        EventKind::Allocated { replaces: Some(_), .. } => "swaps",
        EventKind::Allocated { placeholder: true, .. } => "placeholders",
        EventKind::Allocated { recovered: true, .. } => "bindings",
        EventKind::Allocated { .. } => "allocations",
        EventKind::Reserved { .. } => "reservations",
        EventKind::Preempting { .. } => "preemptions",
        EventKind::NodeRemoved { .. } => "nodes removed",
        EventKind::AppRemoved { .. } => "apps removed",
        EventKind::Config { .. } => "configurations",
        EventKind::AppState { state: AppState::Failing | AppState::Resuming, .. } => {
            "gang timeouts"
        }
        _ => return None,
    })
}
