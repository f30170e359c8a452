//! The permission to write.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

/// Open until an instant that each renewal of the Lease moves on.
///
/// It closes by the clock alone, so a process that was frozen finds it closed when it wakes, before
/// any of its tasks has noticed that the Lease is lost.
#[derive(Clone, Debug)]
pub(crate) struct Fence(Option<Arc<Mutex<Instant>>>);

impl Fence {
    pub fn closed() -> Self {
        Self(Some(Arc::new(Mutex::new(Instant::now()))))
    }

    /// For the Lease itself.
    pub fn always_open() -> Self {
        Self(None)
    }

    pub fn open_until(&self, until: Instant) {
        if let Some(shared) = &self.0 {
            *shared.lock().unwrap_or_else(PoisonError::into_inner) = until;
        }
    }

    pub fn close(&self) {
        self.open_until(Instant::now());
    }

    pub fn is_open(&self) -> bool {
        let until = |shared: &Mutex<_>| *shared.lock().unwrap_or_else(PoisonError::into_inner);
        self.0.as_deref().is_none_or(|shared| Instant::now() < until(shared))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn every_copy_of_a_fence_opens_and_closes_with_it() {
        let fence = Fence::closed();
        let copy = fence.clone();
        assert!(!copy.is_open());
        fence.open_until(Instant::now() + Duration::from_secs(3600));
        assert!(copy.is_open());
        fence.close();
        assert!(!copy.is_open());
    }
}
