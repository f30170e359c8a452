//! What must hold once the threads have stopped.

use longshore_audit::AskView;
use longshore_engine::*;
use rand::prelude::*;

use crate::draw;
use crate::world::{ALLOWANCE_CORES, COUNTED_USER, World};

/// More rounds than this at one instant is a livelock.
const ROUNDS_MAX: usize = 500;

/// An app that lives through the whole run, and so keeps its user's account from being dropped.
pub struct Witness(AskHandle);

impl Witness {
    /// It asks for its user's whole allowance, which no node of the run can hold.
    pub fn new(engine: &Engine) -> Self {
        let mut spec = AppSpec::new("witness").in_queue("root.unlimited");
        spec.user = COUNTED_USER.into();
        let app = engine.add_app(spec).unwrap();
        Self(engine.add_ask(&app, AskSpec::new("all", draw::amounts(ALLOWANCE_CORES, 1))).unwrap())
    }
}

pub fn settle(world: &World, rng: &mut StdRng) {
    let settled = (0..ROUNDS_MAX).any(|_| {
        world.read_events(rng);
        !world.engine.round().more
    });
    world.read_events(rng);
    assert!(settled && world.engine.is_idle(), "the engine never goes idle");
}

/// The records, the round's books and the events tell one story, and nothing that fits waits.
pub fn assert_books_agree(world: &World) {
    let (snapshot, audit) = (world.engine.snapshot(), world.audit.lock().unwrap());
    for ask in world.asks.all() {
        let logged = audit.auditor.ask(ask.app().id(), ask.name());
        match ask.status() {
            AskStatus::Gone => {}
            AskStatus::Running(node) => assert_eq!(logged, Some(AskView::Placed(node))),
            AskStatus::Pending => {
                assert_eq!(logged, Some(AskView::Pending));
                let wait = snapshot.explain(&ask).map(|why| why.wait);
                assert_ne!(wait, Some(Wait::Turn), "{ask:?} fits, and waits");
            }
            status => panic!("{ask:?} is {status:?}, and no thread runs"),
        }
    }
    for resource in [Resources::CPU, Resources::MEMORY, Resources::GPU] {
        for NodeUsage { spec, used, .. } in snapshot.nodes() {
            assert_eq!(world.engine.node(&spec.name).unwrap().used(), *used);
            let logged = audit.auditor.node_allocated(&spec.name, resource);
            assert_eq!(logged, Some(used.get(resource).into()), "{resource} on {}", spec.name);
        }
        for queue in draw::LEAVES.into_iter().chain(["root"]) {
            let used = world.engine.queue_usage(queue).map_or(0, |used| used.get(resource));
            let logged = audit.auditor.queue_allocated(queue, resource).unwrap_or(0);
            assert_eq!(logged, used.into(), "{resource} in {queue}");
        }
    }
}

pub fn live_nodes(world: &World) -> Vec<NodeHandle> {
    world.nodes.all().filter_map(|node| world.engine.node(node.name()).ok()).collect()
}

/// Removes everything, and checks that each charge was refunded.
pub fn assert_nothing_is_left(world: &World, Witness(witness): Witness, rng: &mut StdRng) {
    let engine = &world.engine;
    for app in world.apps.all() {
        engine.remove_app(&app.0);
        assert_eq!(app.0.used(), Resources::new());
    }
    for node in live_nodes(world) {
        assert_eq!(node.used(), Resources::new(), "on {node:?}");
        assert!(engine.remove_node(&node));
    }
    settle(world, rng);
    assert_eq!(engine.snapshot().nodes().count(), 0);
    assert_eq!(engine.queue_usage("root"), Some(Resources::new()));

    engine.add_node(NodeSpec::new("vast", draw::amounts(ALLOWANCE_CORES, 1))).unwrap();
    settle(world, rng);
    let why = engine.snapshot().explain(&witness);
    assert_eq!(witness.status(), AskStatus::Running("vast".into()), "a charge is left: {why:?}");
    engine.remove_app(&witness.app());
    settle(world, rng);
    assert!(world.audit.lock().unwrap().auditor.is_empty());
}
