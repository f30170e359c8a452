//! How often something may be done.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A quarter of a second, doubled for each earlier failure.
pub(crate) fn backoff(earlier_failures: u32, longest: Duration) -> Duration {
    (Duration::from_millis(250) * (1 << earlier_failures.min(16))).min(longest)
}

/// Counts what was done within the last `span`, so that a cap holds over any such span.
#[derive(Debug)]
pub(crate) struct Window {
    span: Duration,
    times: VecDeque<Instant>,
}

impl Window {
    pub fn new(span: Duration) -> Self {
        Self { span, times: VecDeque::new() }
    }

    /// How many more the cap allows now.
    pub fn room(&mut self, cap: usize, now: Instant) -> usize {
        while self.times.pop_front_if(|at| *at + self.span <= now).is_some() {}
        cap.saturating_sub(self.times.len())
    }

    pub fn count(&mut self, now: Instant) {
        self.times.push_back(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_returns_one_span_after_each_use() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        let mut window = Window::new(60 * second);
        window.count(start);
        window.count(start + 30 * second);
        let room = [59, 60, 89, 90].map(|seconds| window.room(2, start + seconds * second));
        assert_eq!(room, [0, 1, 1, 2]);
    }

    #[test]
    fn backoff_doubles_up_to_its_longest() {
        let millis = [0, 1, 2, u32::MAX].map(|n| backoff(n, Duration::from_secs(8)).as_millis());
        assert_eq!(millis, [250, 500, 1000, 8000]);
    }
}
