//! One thread of the stress run. It plays every part, so that even two threads race in every way.

use std::time::Duration;

use longshore_engine::*;
use rand::distr::weighted::WeightedIndex;
use rand::prelude::*;

use crate::draw;
use crate::world::{self, Tally, World};

pub struct Worker<'w> {
    world: &'w World,
    engine: &'w Engine,
    rng: StdRng,
    /// Calls that change the engine or try to. Reading a snapshot or the events is not counted.
    operations: u64,
    tally: Tally,
}

/// Does nothing, and returns `None`, if it finds nothing to work on.
type Part<'w> = fn(&mut Worker<'w>) -> Option<()>;

impl<'w> Worker<'w> {
    const PARTS: [(u32, Part<'w>); 20] = [
        (2400, Self::add_ask),
        (2, Self::add_burst),
        (100, Self::add_app),
        (30, Self::remove_app),
        (1200, Self::end_ask),
        (200, Self::confirm),
        (100, Self::resize),
        (20, Self::bind),
        (200, Self::add_node),
        (15, Self::remove_node),
        (40, Self::update_node),
        (40, Self::edit_foreign),
        (100, Self::propose),
        (300, Self::commit),
        (4, Self::reload),
        (100, Self::tick),
        (100, Self::round),
        (60, Self::read_events),
        (5, Self::reconcile),
        (40, Self::nap),
    ];

    pub fn run(world: &'w World, seed: u64, operations: u64) -> Tally {
        let (engine, rng) = (&world.engine, StdRng::seed_from_u64(seed));
        let mut worker = Self { world, engine, rng, operations: 0, tally: Tally::new() };
        let parts = WeightedIndex::new(Self::PARTS.map(|(weight, _)| weight)).unwrap();
        // An audit that failed on another thread has poisoned the lock.
        while worker.operations < operations && !world.audit.is_poisoned() {
            Self::PARTS[parts.sample(&mut worker.rng)].1(&mut worker);
        }
        worker.tally.insert("operations", worker.operations);
        worker.tally
    }

    /// The engine, for one operation.
    fn call(&mut self) -> &'w Engine {
        self.operations += 1;
        self.engine
    }

    fn count(&mut self, case: &'static str, count: u64) {
        *self.tally.entry(case).or_default() += count;
    }

    fn add_app(&mut self) -> Option<()> {
        // Few ids, so that apps return under old ones.
        let id = format!("app{}", self.rng.random_range(0..64));
        let mut spec = draw::app(&mut self.rng, id);
        if self.rng.random_bool(0.3) {
            spec.queue = Some("root.unlimited".into());
        }
        spec.gang = draw::sometimes(&mut self.rng, 0.3, |rng| {
            let mut gang = draw::gang(rng);
            gang.timeout = Some(draw::seconds(rng, 8));
            gang
        });
        let app = self.call().add_app(spec.clone()).ok()?;
        let old = self.world.apps.put(self.world.apps.any_slot(&mut self.rng), (app, spec.gang))?;
        self.call().remove_app(&old.0);
        Some(())
    }

    fn remove_app(&mut self) -> Option<()> {
        let app = self.world.apps.any(&mut self.rng)?;
        self.call().remove_app(&app.0);
        Some(())
    }

    fn draw_ask(&mut self, gang: Option<&GangSpec>) -> AskSpec {
        let rng = &mut self.rng;
        let name = format!("t{}", rng.random_range(0..3 * self.world.burst));
        let mut ask = draw::ask(rng, name);
        ask.estimate = draw::sometimes(rng, 0.3, |rng| draw::seconds(rng, 10));
        ask.constraints = match draw::sometimes(rng, 0.01, |rng| self.world.nodes.any(rng)) {
            Some(Some(node)) => draw::on_node(node.name()),
            _ => draw::in_zone(rng),
        };
        if let Some(group) = gang.and_then(|gang| gang.groups.choose(rng)) {
            ask.task_group = Some(group.name.clone());
            if rng.random_bool(0.8) {
                ask.request = group.min_resource.clone();
            }
        }
        ask
    }

    fn add_ask(&mut self) -> Option<()> {
        let app = self.world.apps.any(&mut self.rng)?;
        let ask = self.draw_ask(app.1.as_ref());
        self.submit(&app.0, &[ask])
    }

    fn add_burst(&mut self) -> Option<()> {
        let app = self.world.apps.any(&mut self.rng)?;
        let batch = self.rng.random::<u32>();
        let tiny = Resources::new().with(Resources::CPU, 10);
        let ask = |number| AskSpec::new(format!("b{batch}-{number}"), tiny.clone());
        self.submit(&app.0, &Vec::from_iter((0..self.world.burst).map(ask)))
    }

    /// Each new ask takes the slot of an old one, which ends. That bounds what is live.
    fn submit(&mut self, app: &AppHandle, specs: &[AskSpec]) -> Option<()> {
        for added in self.call().add_asks(app, specs) {
            match added {
                Ok(ask) => {
                    let slot = self.world.asks.any_slot(&mut self.rng);
                    if let Some(old) = self.world.asks.put(slot, ask) {
                        self.call().finish_ask(&old);
                    }
                }
                Err(Error::Backlogged) => self.count("backlogged", 1),
                Err(Error::UnknownApp(_) | Error::Duplicate(_) | Error::Busy(_)) => {}
                Err(error) => panic!("a valid ask was refused: {error}"),
            }
        }
        Some(())
    }

    fn live_ask(&mut self) -> Option<std::sync::Arc<AskHandle>> {
        self.world.asks.any(&mut self.rng).filter(|ask| ask.status() != AskStatus::Gone)
    }

    fn end_ask(&mut self) -> Option<()> {
        let ask = self.live_ask()?;
        let end = if self.rng.random() { Engine::finish_ask } else { Engine::remove_ask };
        end(self.call(), &ask);
        Some(())
    }

    fn confirm(&mut self) -> Option<()> {
        let ask = self.world.leavers.any(&mut self.rng)?;
        let confirmed = self.call().confirm_release(&ask);
        self.count("confirmations", confirmed.into());
        Some(())
    }

    fn resize(&mut self) -> Option<()> {
        let (ask, request) = (self.live_ask()?, draw::request(&mut self.rng));
        self.call().resize_ask(&ask, request).ok()
    }

    fn bind(&mut self) -> Option<()> {
        let (ask, node) = (self.live_ask()?, self.world.nodes.any(&mut self.rng)?);
        self.call().bind_ask(&ask, &node).ok()
    }

    fn add_node(&mut self) -> Option<()> {
        let slot = self.world.nodes.any_slot(&mut self.rng);
        let name = format!("n{slot}");
        self.engine.node(&name).err()?;
        let spec = draw::node(&mut self.rng, name);
        let node = self.call().add_node(spec).ok()?;
        self.world.nodes.put(slot, node);
        Some(())
    }

    fn remove_node(&mut self) -> Option<()> {
        let node = self.world.nodes.any(&mut self.rng)?;
        self.call().remove_node(&node);
        Some(())
    }

    fn update_node(&mut self) -> Option<()> {
        let (node, mut update) = (self.world.nodes.any(&mut self.rng)?, NodeUpdate::default());
        update.capacity = draw::sometimes(&mut self.rng, 0.7, draw::capacity);
        update.schedulable = Some(self.rng.random_bool(0.85));
        self.call().update_node(&node, update).ok()
    }

    fn edit_foreign(&mut self) -> Option<()> {
        let node = self.world.nodes.any(&mut self.rng)?;
        match draw::sometimes(&mut self.rng, 0.3, draw::request) {
            Some(request) => self.call().set_foreign(&node, "foreign", request).ok(),
            None => self.call().remove_foreign(&node, "foreign").then_some(()),
        }
    }

    /// Reports that all the older tasks of a node have ended unnoticed.
    fn reconcile(&mut self) -> Option<()> {
        let node = self.world.nodes.any(&mut self.rng)?;
        let report = NodeReport::new(self.engine.now(), Vec::new());
        assert_eq!(self.call().reconcile_node(&node, &report).unknown, []);
        Some(())
    }

    fn propose(&mut self) -> Option<()> {
        let snapshot = self.engine.snapshot();
        for _ in 0..4 {
            let ask = self.world.asks.any(&mut self.rng)?;
            if let Some(found) =
                snapshot.propose(&ask).or_else(|| snapshot.propose_gang(&ask.app()))
            {
                self.world.proposals.put(self.world.proposals.any_slot(&mut self.rng), found);
            }
        }
        Some(())
    }

    /// A proposal stays in its slot, so it is committed late, twice, and by several threads at once.
    fn commit(&mut self) -> Option<()> {
        let proposal = self.world.proposals.any(&mut self.rng)?;
        let outcome = self.call().commit(&proposal);
        self.count(if outcome.is_ok() { "outside commits" } else { "outside refusals" }, 1);
        Some(())
    }

    fn reload(&mut self) -> Option<()> {
        let config = world::config(&mut self.rng);
        self.call().reload(config).unwrap();
        Some(())
    }

    fn tick(&mut self) -> Option<()> {
        let later = self.engine.now() + Duration::from_millis(self.rng.random_range(0..2000));
        self.call().advance_to(later);
        Some(())
    }

    fn round(&mut self) -> Option<()> {
        let progress = self.call().round();
        self.count("races lost by rounds", progress.refused);
        Some(())
    }

    fn read_events(&mut self) -> Option<()> {
        self.world.read_events(&mut self.rng);
        Some(())
    }

    /// On waking, this thread interrupts another at an arbitrary instruction, even on one core.
    fn nap(&mut self) -> Option<()> {
        std::thread::sleep(Duration::from_micros(self.rng.random_range(1..200)));
        Some(())
    }
}
