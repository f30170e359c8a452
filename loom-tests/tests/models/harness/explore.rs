//! Runs a model under loom.

use std::collections::BTreeSet;
use std::env::{self, VarError};
use std::sync::{Arc, Mutex};

use loom::thread::JoinHandle;
use modelled_engine::door::freeze;
use modelled_engine::free_retired;

use super::checks::Logs;
use super::world::World;
use super::{Act, Limit};

/// Adds so many preemptions to every model's bound.
const DEEPER: &str = "LONGSHORE_LOOM_DEEPER";
const PREEMPTIONS: usize = 2;
/// Loom's own 32 KiB is too little for a round.
const STACK_WORDS: usize = 1 << 15;
/// Far more than any model takes, unless a thread spins while it waits for another.
const STEPS_MAX: usize = 20_000;

/// The state from which a race starts.
#[derive(Clone)]
pub struct Setup {
    limits: &'static [Limit],
    acts: Vec<Act>,
}

impl Setup {
    pub fn under(limits: &'static [Limit]) -> Self {
        Self { limits, acts: Vec::new() }
    }

    /// The same steps under other limits.
    pub fn limited(self, limits: &'static [Limit]) -> Self {
        Self { limits, ..self }
    }

    /// This setup, and then these acts, each of which must succeed.
    pub fn then(mut self, acts: &[Act]) -> Self {
        self.acts.extend(acts);
        self
    }

    /// One thread for each list of acts.
    pub fn race(&self, threads: &[&[Act]]) -> Race {
        let threads = threads.iter().map(|acts| acts.to_vec()).collect();
        Race { setup: self.clone(), threads, afterwards: Vec::new(), preemptions: PREEMPTIONS }
    }

    /// Races each act against itself and each other one. A race must at least reach the events
    /// that its two acts give in one order, and in the other.
    pub fn race_in_pairs(&self, acts: &[Act]) {
        for (position, &first) in acts.iter().enumerate() {
            let meets = |second: &&Act| !(first.moves_an_app() && second.moves_an_app());
            for &second in acts[position..].iter().filter(meets) {
                self.race(&[&[first], &[second]]).preemptions(1).reaches_both_orders();
            }
        }
    }

    /// Holds `act` still before each of its atomic operations in turn, while another thread runs
    /// `others` to their end. These must be their outcomes.
    pub fn freeze(&self, act: Act, others: &[Act], outcomes: &[&str]) {
        let mut reached = BTreeSet::new();
        for step in 0.. {
            let (setup, others) = (self.clone(), others.to_vec());
            let seen = explore(0, move || {
                let world = setup.build();
                let outcome = Arc::new(Mutex::new(String::new()));
                let (shared, others, noted) = (world.clone(), others.clone(), outcome.clone());
                freeze(
                    step,
                    || drop(act.run(&world)),
                    move || {
                        *noted.lock().unwrap() = join(spawn(move || run(&others, &shared)));
                    },
                );
                (outcome.lock().unwrap().clone(), world)
            });
            if seen.outcomes.contains("") {
                println!("{act:?} was frozen at each of its {step} steps");
                break;
            }
            reached.extend(seen.outcomes);
        }
        assert_outcomes(&reached, outcomes);
    }

    fn build(&self) -> Arc<World> {
        let world = World::new(self.limits);
        for act in &self.acts {
            let answer = act.run(&world);
            assert!(answer == "Ok" || answer == "true", "the setup's {act:?} gave {answer}");
        }
        world.keep_accounts();
        Arc::new(world)
    }
}

#[derive(Clone)]
#[must_use]
pub struct Race {
    setup: Setup,
    threads: Vec<Vec<Act>>,
    afterwards: Vec<Act>,
    preemptions: usize,
}

impl Race {
    /// Runs these acts when all the threads have ended.
    pub fn afterwards(self, acts: &[Act]) -> Self {
        Self { afterwards: acts.to_vec(), ..self }
    }

    /// For races that are too long for the usual bound.
    pub fn preemptions(self, preemptions: usize) -> Self {
        Self { preemptions, ..self }
    }

    /// Each of these outcomes must be reached, and no other. An outcome lists the answers of each
    /// thread, and then those from afterwards, as in `"Ok true | NoFit | released"`.
    pub fn reaches(self, outcomes: &[&str]) {
        assert_outcomes(&self.explore().outcomes, outcomes);
    }

    fn reaches_both_orders(self) {
        let logs = self.clone().explore().logs;
        let forwards = self.threads.concat();
        for order in [Vec::from_iter(forwards.iter().rev().copied()), forwards] {
            let setup = self.setup.clone();
            let in_turn = explore(0, move || {
                let world = setup.build();
                (run(&order, &world), world)
            });
            assert!(in_turn.logs.is_within(&logs), "{:?} missed an order", self.threads);
        }
    }

    fn explore(self) -> Seen {
        print!("{:?}: ", self.threads);
        let seen = explore(self.preemptions + deeper(), move || {
            let world = self.setup.build();
            // This thread only waits. If it raced too, to start any other would cost a preemption.
            let threads = Vec::from_iter(self.threads.iter().cloned().map(|acts| {
                let world = world.clone();
                spawn(move || run(&acts, &world))
            }));
            let mut answers = Vec::from_iter(threads.into_iter().map(join));
            if !self.afterwards.is_empty() {
                answers.push(run(&self.afterwards, &world));
            }
            (answers.join(" | "), world)
        });
        println!("{} executions, {} logs", seen.executions, seen.logs.len());
        seen
    }
}

#[derive(Default)]
struct Seen {
    executions: u64,
    outcomes: BTreeSet<String>,
    logs: Logs,
}

/// Checks the world that each execution of `model` leaves behind.
fn explore(
    preemptions: usize,
    model: impl Fn() -> (String, Arc<World>) + Send + Sync + 'static,
) -> Seen {
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (Some(preemptions), STEPS_MAX);
    let (model, seen) = (Arc::new(model), Arc::new(Mutex::new(Seen::default())));
    let noted = seen.clone();
    builder.check(move || {
        let (model, seen) = (model.clone(), noted.clone());
        join(spawn(move || {
            let (outcome, world) = model();
            let mut seen = seen.lock().unwrap();
            seen.executions += 1;
            seen.outcomes.insert(outcome);
            seen.logs.check(Arc::into_inner(world).expect("the threads have ended"));
            assert_eq!(free_retired(), 0, "records outlive their engine");
        }));
    });
    std::mem::take(&mut seen.lock().unwrap())
}

fn run(acts: &[Act], world: &World) -> String {
    Vec::from_iter(acts.iter().map(|act| act.run(world))).join(" ")
}

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    loom::thread::Builder::new().stack_size(STACK_WORDS).spawn(work).expect("loom starts threads")
}

fn join<T>(thread: JoinHandle<T>) -> T {
    thread.join().expect("loom ends the model at a panic")
}

#[track_caller]
fn assert_outcomes(reached: &BTreeSet<String>, meant: &[&str]) {
    let reached = BTreeSet::from_iter(reached.iter().map(String::as_str));
    assert_eq!(reached, BTreeSet::from_iter(meant.iter().copied()), "reached, and meant to");
}

fn deeper() -> usize {
    match env::var(DEEPER).map(|value| value.parse::<u8>()) {
        Err(VarError::NotPresent) => 0,
        Ok(Ok(extra @ ..=200)) => extra.into(),
        _ => panic!("{DEEPER} must be a number of preemptions from 0 to 200"),
    }
}
