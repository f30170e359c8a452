//! A small batch system around the engine: one thread schedules, and others submit and run tasks.
//!
//! `cargo run -p longshore-engine --example embed`

use std::error::Error;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use longshore_engine::{
    AppSpec, AskSpec, Config, Engine, EventKind, NodeSpec, QueueConfig, Quota, Resources, Time,
};

const TEAMS: [&str; 2] = ["research", "reports"];
const TASKS_PER_TEAM: usize = 6;

fn cores(count: i64) -> Resources {
    Resources::new().with(Resources::CPU, count * 1000)
}

fn config() -> Config {
    let queue = |team| {
        let mut queue = QueueConfig::new(team);
        queue.guaranteed = Quota::new().with(Resources::CPU, 4000);
        queue
    };
    Config::with_queues(TEAMS.map(queue).into())
}

fn submit(engine: &Engine, team: &str) -> Result<(), longshore_engine::Error> {
    let app = engine.add_app(AppSpec::new(team).in_queue(format!("root.{team}")))?;
    for number in 0..TASKS_PER_TEAM {
        engine.add_ask(&app, AskSpec::new(format!("task-{number}"), cores(2)))?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let (wake, woken) = mpsc::channel();
    let engine = &Engine::builder(config()).on_work(move || _ = wake.send(())).build()?;
    for name in ["node-1", "node-2"] {
        engine.add_node(NodeSpec::new(name, cores(4)))?;
    }

    let origin = Instant::now();
    thread::scope(|scope| {
        for team in TEAMS {
            scope.spawn(move || submit(engine, team).expect("the queue admits everyone"));
        }
        let mut unfinished = TEAMS.len() * TASKS_PER_TEAM;
        while unfinished > 0 {
            engine.advance_to(Time::ZERO + origin.elapsed());
            engine.schedule();
            for event in engine.take_events() {
                match event.kind {
                    EventKind::Allocated { app, ask, node, .. } => {
                        println!("{:.2}s  {app}/{ask} starts on {node}", event.t.as_secs_f64());
                        let task = engine.ask(&app, &ask)?;
                        scope.spawn(move || {
                            thread::sleep(Duration::from_millis(100));
                            engine.finish_ask(&task);
                        });
                    }
                    EventKind::Preempting { app, ask, .. } => {
                        // A real driver stops the task first.
                        engine.confirm_release(&engine.ask(&app, &ask)?);
                    }
                    EventKind::Released { .. } => unfinished -= 1,
                    _ => {}
                }
            }
            if unfinished > 0 {
                let due = engine.next_timer().unwrap_or(Time::NEVER);
                _ = woken.recv_timeout(due.since(engine.now()));
            }
        }
        Ok(())
    })
}
