//! A small batch system around the engine: one thread schedules, and others submit and run tasks.
//!
//! It starts as after a restart, with tasks of `reports` on every core. Then `research` submits a
//! gang, which takes back its guarantee.
//!
//! `cargo run -p longshore-engine --example embed`

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use longshore_engine::{
    AppSpec, AskRef, AskSpec, Config, Engine, Error, EventKind, GangSpec, NodeSpec, QueueConfig,
    Quota, ReleaseReason, Resources, TaskGroup, Time,
};

const NODES: [&str; 2] = ["node-1", "node-2"];
const REPORTS: usize = 4;
const WORKERS: usize = 2;
const TASKS_RUN_FOR: Duration = Duration::from_millis(500);

fn cores(count: i64) -> Resources {
    Resources::new().with(Resources::CPU, count * 1000)
}

fn config() -> Config {
    let queue = |team| {
        let mut queue = QueueConfig::new(team);
        queue.guaranteed = Quota::new().with(Resources::CPU, 4000);
        queue.properties.preemption_delay = Some(Duration::from_millis(50));
        queue
    };
    Config::with_queues(["research", "reports"].map(queue).into())
}

/// Reports what ran before the restart. The engine is held, so it gives none of that room away.
fn recover(engine: &Engine) -> Result<(), Error> {
    for name in NODES {
        engine.add_node(NodeSpec::new(name, cores(4)))?;
    }
    let mut app = AppSpec::new("reports").in_queue("root.reports");
    app.recovered = true;
    let app = engine.add_app(app)?;
    for number in 0..REPORTS {
        let mut ask = AskSpec::new(format!("report-{number}"), cores(2));
        // A task on GPUs would name them too, in `devices`.
        ask.bound_to = Some(NODES[number % NODES.len()].into());
        engine.add_ask(&app, ask)?;
    }
    engine.set_held(false);
    Ok(())
}

fn submit_gang(engine: &Engine) -> Result<(), Error> {
    let mut app = AppSpec::new("training").in_queue("root.research");
    app.gang = Some(GangSpec::new(vec![TaskGroup::new("workers", WORKERS as u32, cores(2))]));
    let app = until_taken(|| engine.add_app(app.clone()))?;
    for number in 0..WORKERS {
        let mut ask = AskSpec::new(format!("worker-{number}"), cores(2));
        ask.task_group = Some("workers".into());
        until_taken(|| engine.add_ask(&app, ask.clone()))?;
    }
    Ok(())
}

/// Repeats a submission that only came at a bad moment. Not for the thread that takes the events.
fn until_taken<T>(submit: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    loop {
        match submit() {
            Err(Error::Backlogged | Error::Busy(_)) => thread::sleep(Duration::from_millis(1)),
            answer => return answer,
        }
    }
}

/// The tasks that run. Dropping one's sender stops it.
struct Tasks<'scope, 'env> {
    engine: &'env Engine,
    scope: &'scope Scope<'scope, 'env>,
    running: HashMap<AskRef, Sender<()>>,
    ended: Vec<ReleaseReason>,
}

impl Tasks<'_, '_> {
    fn follow(&mut self, event: EventKind) {
        match event {
            // A placeholder only keeps room for a member of its gang. There is nothing to run.
            EventKind::Allocated { placeholder: true, .. } => {}
            EventKind::Allocated { app, ask, node, recovered, .. } => {
                println!(
                    "{app}/{ask} {} on {node}",
                    if recovered { "was found" } else { "starts" }
                );
                self.run(AskRef { app, ask });
            }
            EventKind::Preempting { app, ask, .. } => {
                println!("{app}/{ask} is evicted");
                self.running.remove(&AskRef { app, ask });
            }
            // Its node or its app may have been removed, so it may still be running.
            EventKind::Released { app, ask, reason, .. } => {
                self.running.remove(&AskRef { app, ask });
                self.ended.push(reason);
            }
            EventKind::AskRemoved { reason, .. } => self.ended.push(reason),
            _ => {}
        }
    }

    fn run(&mut self, name: AskRef) {
        // An ask may end before its start is read here. Its `Released` then follows.
        let Ok(ask) = self.engine.ask(&name.app, &name.ask) else { return };
        let (engine, (stop, stopped)) = (self.engine, mpsc::channel());
        self.running.insert(name, stop);
        self.scope.spawn(move || match stopped.recv_timeout(TASKS_RUN_FOR) {
            Err(RecvTimeoutError::Timeout) => engine.finish_ask(&ask),
            // Its room is given to another only now that it has stopped.
            _ => engine.confirm_release(&ask),
        });
    }
}

fn main() -> Result<(), Error> {
    let (wake, woken) = mpsc::channel();
    let engine = &Engine::builder(config()).held().on_work(move || _ = wake.send(())).build()?;
    recover(engine)?;

    let origin = Instant::now();
    thread::scope(|scope| {
        scope.spawn(|| submit_gang(engine).expect("its queue admits the gang"));
        let mut tasks = Tasks { engine, scope, running: HashMap::new(), ended: Vec::new() };
        loop {
            engine.advance_to(Time::ZERO + origin.elapsed());
            let progress = engine.schedule();
            engine.drain_events(|event| tasks.follow(event.kind));
            if tasks.ended.len() >= REPORTS + WORKERS {
                return println!("the tasks ended as {:?}", tasks.ended);
            }
            if !progress.more {
                let due = engine.next_timer().unwrap_or(Time::NEVER);
                _ = woken.recv_timeout(due.since(Time::ZERO + origin.elapsed()));
            }
        }
    });
    Ok(())
}
