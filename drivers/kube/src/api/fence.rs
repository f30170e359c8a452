//! The permission to write.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Open until an instant that each renewal of the Lease moves on.
///
/// It closes by the clock alone, so a process that was frozen finds it closed when it wakes, before
/// any of its tasks has noticed that the Lease is lost.
#[derive(Clone, Debug)]
pub(crate) struct Fence {
    until: Option<Arc<Mutex<Instant>>>,
    /// From its closing until another instance can have the Lease.
    margin: Duration,
}

impl Fence {
    pub fn closed(margin: Duration) -> Self {
        Self { until: Some(Arc::new(Mutex::new(Instant::now()))), margin }
    }

    /// For the Lease itself.
    pub fn always_open() -> Self {
        Self { until: None, margin: Duration::MAX }
    }

    pub fn open_until(&self, until: Instant) {
        if let Some(shared) = &self.until {
            *shared.lock().unwrap_or_else(PoisonError::into_inner) = until;
        }
    }

    pub fn close(&self) {
        self.open_until(Instant::now());
    }

    pub fn is_open(&self) -> bool {
        self.time_to_land().is_some()
    }

    /// While it is open, how long a write may take. Half the margin is left for its way there.
    pub fn time_to_land(&self) -> Option<Duration> {
        let Some(shared) = &self.until else { return Some(self.margin) };
        let until = *shared.lock().unwrap_or_else(PoisonError::into_inner);
        let left = until.saturating_duration_since(Instant::now());
        (!left.is_zero()).then(|| left + self.margin / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_copy_of_a_fence_opens_and_closes_with_it() {
        let fence = Fence::closed(Duration::from_secs(2));
        let copy = fence.clone();
        assert!(!copy.is_open());
        fence.open_until(Instant::now() + Duration::from_secs(3600));
        assert!((3000..=3601).contains(&copy.time_to_land().unwrap().as_secs()));
        fence.close();
        assert!(!copy.is_open());
    }
}
