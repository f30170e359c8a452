//! Waiting for a condition.

use std::time::{Duration, Instant};
use std::{env, thread};

pub const PAUSE: Duration = Duration::from_millis(50);

/// `true` or `Some` ends a wait.
pub trait Outcome {
    type Value;

    fn value(self) -> Option<Self::Value>;
}

impl Outcome for bool {
    type Value = ();

    fn value(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;

    fn value(self) -> Option<T> {
        self
    }
}

/// Gives up after `LONGSHORE_PATIENCE` seconds, by default far more than a busy machine needs.
#[track_caller]
pub fn poll<O: Outcome>(what: &str, mut look: impl FnMut() -> O) -> O::Value {
    let seconds = env::var("LONGSHORE_PATIENCE").map_or(120, |it| it.parse().expect("seconds"));
    let deadline = Instant::now() + Duration::from_secs(seconds);
    loop {
        if let Some(value) = look().value() {
            return value;
        }
        assert!(Instant::now() < deadline, "waited {seconds} s in vain until {what}");
        thread::sleep(PAUSE);
    }
}
