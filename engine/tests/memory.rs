//! The heap follows what is live, not what has been. These tests count every allocation of their
//! process, so they have it to themselves and take turns.
//!
//! `LONGSHORE_APPS=10000000` sets the number of short-lived apps.

use std::alloc::System;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cap::Cap;
use longshore_engine::*;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

const KIB: usize = 1 << 10;
/// How many short-lived apps are live at once.
const WAVE: u64 = 100;

fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn millicores(amount: u64) -> Resources {
    Resources::new().with(Resources::CPU, amount as i64)
}

/// Queues are created on demand, and each user has a limit and so an account.
fn engine() -> Engine {
    let (mut config, mut limit) = (Config::default(), Limit::default());
    limit.users.push("*".into());
    limit.max = Quota::new().with(Resources::CPU, 1 << 40);
    config.root.limits.push(limit);
    Engine::builder(config).threads(1).build().unwrap()
}

/// Schedules until the engine is idle, and returns how many asks and placeholders it placed.
fn settle(engine: &Engine) -> u64 {
    let mut placed = 0;
    loop {
        let progress = engine.schedule();
        engine.drain_events(drop);
        placed += progress.placed;
        if !progress.more {
            return placed;
        }
    }
}

/// Lets finished apps complete and their queues go.
fn run_out_timers(engine: &Engine) {
    settle(engine);
    while let Some(due) = engine.next_timer() {
        engine.advance_to(due);
        settle(engine);
    }
}

/// Runs one app for each number, then ends them all. No name, user, size or node is ever used
/// again, so a table that forgets nothing grows.
fn wave(engine: &Engine, numbers: Range<u64>) {
    let node = |number| NodeSpec::new(format!("node-{number}"), millicores(1 << 40));
    let nodes: Vec<_> =
        numbers.clone().step_by(20).map(|number| engine.add_node(node(number)).unwrap()).collect();
    let submit = |number: u64| {
        let mut app =
            AppSpec::new(format!("app-{number}")).in_queue(format!("root.q{}", number / 50));
        let mut ask = AskSpec::new("task", millicores(1 + number));
        app.user = format!("user-{number}").into();
        if number.is_multiple_of(5) {
            app.gang = Some(GangSpec::new(vec![TaskGroup::new("all", 2, ask.request.clone())]));
            ask.task_group = Some("all".into());
        }
        engine.drain_events(drop);
        engine.add_ask(&engine.add_app(app).unwrap(), ask).unwrap()
    };
    let asks: Vec<_> = numbers.map(submit).collect();
    settle(engine);
    for (number, ask) in asks.into_iter().enumerate() {
        assert!(matches!(ask.status(), AskStatus::Running(_)));
        match number % 3 {
            0 => assert!(engine.finish_ask(&ask)),
            1 => assert!(engine.remove_app(&ask.app())),
            _ => {}
        }
    }
    nodes.iter().for_each(|node| assert!(engine.remove_node(node)));
    run_out_timers(engine);
}

#[test]
fn memory_is_flat_over_short_lived_apps() {
    let _turn = turn();
    let apps = std::env::var("LONGSHORE_APPS")
        .map_or(50_000, |text| text.parse().expect("LONGSHORE_APPS is a number"));
    let (before, engine, waves) = (HEAP.allocated(), engine(), u64::max(apps / WAVE / 10, 1));
    let tenths = std::array::from_fn::<_, 10, _>(|tenth| {
        let first = tenth as u64 * waves;
        (first..first + waves).for_each(|at| wave(&engine, at * WAVE..(at + 1) * WAVE));
        HEAP.allocated().saturating_sub(before)
    });
    println!("bytes in use after each tenth of {} apps: {tenths:?}", 10 * waves * WAVE);
    assert!(tenths.iter().all(|&bytes| bytes < tenths[0] + 512 * KIB), "{tenths:?}");
}

#[test]
fn memory_returns_after_a_burst() {
    let _turn = turn();
    let engine = engine();
    wave(&engine, 0..WAVE);
    let before = HEAP.allocated();

    let add_node =
        |n| engine.add_node(NodeSpec::new(format!("n{n}"), millicores(1 << 20))).unwrap();
    let nodes: Vec<_> = (0..2000).map(add_node).collect();
    let add_app = |number: u64| {
        let mut spec = AppSpec::new(format!("burst-{number}"));
        spec.user = format!("user-{number}").into();
        let app = engine.add_app(spec).unwrap();
        let asks = (0..10).map(|n| AskSpec::new(format!("t{n}"), millicores(1 + number)));
        assert!(engine.add_asks(&app, &Vec::from_iter(asks)).iter().all(Result::is_ok));
        app
    };
    let apps: Vec<_> = (0..10_000).map(add_app).collect();
    assert_eq!(settle(&engine), 100_000);
    let peak = HEAP.allocated() - before;

    apps.into_iter().for_each(|app| assert!(engine.remove_app(&app)));
    nodes.into_iter().for_each(|node| assert!(engine.remove_node(&node)));
    run_out_timers(&engine);
    let left = HEAP.allocated().saturating_sub(before);
    println!("a burst took {peak} bytes and left {left}");
    assert!(left < peak / 50, "{left} of {peak} bytes are left");
}

#[test]
fn unread_events_take_bounded_memory() {
    let _turn = turn();
    let engine = engine();
    let app = engine.add_app(AppSpec::new("app")).unwrap();
    let before = HEAP.allocated();
    let churn = |asks: usize| {
        for number in 0..asks {
            match engine.add_ask(&app, AskSpec::new("task", millicores(1))) {
                Ok(ask) => assert!(engine.remove_ask(&ask)),
                Err(error) => assert_eq!(error, Error::Backlogged),
            }
            if number.is_multiple_of(100) {
                engine.round();
            }
        }
        HEAP.allocated().saturating_sub(before)
    };
    let (full, later) = (churn(Builder::BACKLOG_MAX), churn(Builder::BACKLOG_MAX));
    let unread = engine.drain_events(drop);
    let left = HEAP.allocated().saturating_sub(before);
    println!("{unread} unread events took {full} bytes, then {later}, and left {left}");
    assert!(full < 64 * KIB * KIB && later < full + 512 * KIB && left < full / 50);
}
