//! The threads that search. Results come back in the order of their inputs, so no decision depends
//! on which thread was faster.

use std::sync::Arc;

use rayon::ThreadPool;
use rayon::prelude::*;

#[derive(Clone)]
pub(crate) enum Workers {
    /// The caller's thread alone.
    One,
    /// Rayon's global pool, or the one that the caller is running in.
    Ambient,
    Pool(Arc<ThreadPool>),
}

impl Workers {
    pub fn count(&self) -> usize {
        match self {
            Self::One => 1,
            Self::Ambient => rayon::current_num_threads(),
            Self::Pool(pool) => pool.current_num_threads(),
        }
    }

    /// Runs `work` on a worker. From there, sharing work out needs nobody to sleep and be woken.
    pub fn enter<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match self {
            Self::One => work(),
            Self::Ambient => rayon::scope(|_| work()),
            Self::Pool(pool) => pool.install(work),
        }
    }

    /// Whether this thread has [entered](Self::enter), and has others to share with.
    pub fn are_at_hand(&self) -> bool {
        let is_inside = match self {
            Self::One => false,
            Self::Ambient => rayon::current_thread_index().is_some(),
            Self::Pool(pool) => pool.current_thread_index().is_some(),
        };
        is_inside && self.count() > 1
    }

    /// Evaluates the candidates, in parallel if that `is_worth_it`.
    pub fn map<T: Send, R: Send>(
        &self,
        is_worth_it: bool,
        candidates: Vec<T>,
        evaluate: impl Fn(T) -> R + Send + Sync,
    ) -> Vec<R> {
        match is_worth_it && candidates.len() > 1 && self.count() > 1 {
            true => self.enter(|| candidates.into_par_iter().map(evaluate).collect()),
            false => candidates.into_iter().map(evaluate).collect(),
        }
    }
}
