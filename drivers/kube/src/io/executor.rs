//! Makes the core's writes. It owns their limits, their retries and the server's `Retry-After`, and
//! each passes the fence of its `Api`. A shadow's executor sends only what changes nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::{JoinError, JoinSet};
use tracing::debug;

use super::requests;
use crate::api::Api;
use crate::core::Core;
use crate::failure::Failure;
use crate::options::Options;
use crate::pace::{Window, backoff};
use crate::writes::{Answer, Lane, Reply, Write};

const STATUSES_PER_SECOND: usize = 200;
const EVENTS_PER_SECOND: usize = 100;
/// What waits for a limit or a retry is looked at often enough to use all of that limit.
const RECHECK: Duration = Duration::from_millis(50);

/// Dropping it cancels all that is in flight.
pub(super) struct Executor {
    pub api: Api,
    options: Arc<Options>,
    tasks: JoinSet<Finished>,
    lanes: [LaneState; Lane::ALL.len()],
}

struct LaneState {
    in_flight: usize,
    rate: Window,
    /// Until then the server has asked to be left alone.
    rests_until: Option<Instant>,
    /// Each with when it is due.
    retries: Vec<(Instant, Attempt, Failure)>,
}

pub(super) struct Attempt {
    lane: Lane,
    write: Write,
    earlier: u32,
}

pub(super) type Finished = (Attempt, Answer);

impl Executor {
    pub fn new(api: Api, options: Arc<Options>) -> Self {
        let lane = |_| LaneState {
            in_flight: 0,
            rate: Window::new(Duration::from_secs(1)),
            rests_until: None,
            retries: Vec::new(),
        };
        Self { api, options, tasks: JoinSet::new(), lanes: Lane::ALL.map(lane) }
    }

    pub fn is_binding(&self) -> bool {
        self.lanes[Lane::Binds as usize].in_flight > 0
    }

    pub fn wake_at(&self, core: &Core, now: Instant) -> Option<Instant> {
        let has_retries = self.lanes.iter().any(|lane| !lane.retries.is_empty());
        (has_retries || core.has_writes()).then_some(now + RECHECK)
    }

    /// Starts what the limits allow.
    pub fn start(&mut self, core: &mut Core, now: Instant) {
        for lane in Lane::ALL {
            while self.has_room(lane, core, now)
                && let Some(attempt) = self.next(lane, core, now)
            {
                let is_read = matches!(attempt.write, Write::Vet(_) | Write::ListFinished(_));
                if self.options.shadow && !is_read {
                    core.conclude(attempt.write, Ok(Reply::Unsent));
                    continue;
                }
                let (state, api, options) =
                    (&mut self.lanes[lane as usize], self.api.clone(), Arc::clone(&self.options));
                state.in_flight += 1;
                state.rate.count(now);
                self.tasks.spawn(async move {
                    let answer = match requests::send(&api, &attempt.write, &options.identity).await
                    {
                        Ok(Reply::Done) if options.shadow => Ok(Reply::Unsent),
                        answer => answer,
                    };
                    (attempt, answer)
                });
            }
        }
    }

    fn has_room(&mut self, lane: Lane, core: &Core, now: Instant) -> bool {
        let binds_wait = usize::from(core.binds_wait());
        let (width, per_second) = match lane {
            Lane::Binds => (64, core.binds_per_second()),
            Lane::Placeholders | Lane::Evictions => (16, None),
            // So a plan sees disruption budgets that count all the evictions before it.
            Lane::Vetting => {
                (usize::from(self.lanes[Lane::Evictions as usize].in_flight == 0), None)
            }
            Lane::Phases => (8, None),
            Lane::Stores | Lane::Lists => (1, None),
            Lane::Statuses => (8 * (1 - binds_wait), Some(STATUSES_PER_SECOND)),
            Lane::Events => (4 * (1 - binds_wait), Some(EVENTS_PER_SECOND)),
        };
        let state = &mut self.lanes[lane as usize];
        state.rate.room(per_second.unwrap_or(usize::MAX), now) > 0
            && state.in_flight < width
            && state.rests_until.is_none_or(|until| until <= now)
    }

    /// A retry that the core no longer wants ends with its last failure.
    fn next(&mut self, lane: Lane, core: &mut Core, now: Instant) -> Option<Attempt> {
        let retries = &mut self.lanes[lane as usize].retries;
        while core.may_act()
            && let Some(at) = retries.iter().position(|(due, ..)| *due <= now)
        {
            let (_, attempt, failure) = retries.swap_remove(at);
            if core.still_wants(&attempt.write) {
                return Some(attempt);
            }
            core.conclude(attempt.write, Err(failure));
        }
        Some(Attempt { lane, write: core.next_write(lane)?, earlier: 0 })
    }

    pub async fn next_finished(&mut self) -> Finished {
        match self.tasks.join_next().await {
            Some(joined) => unwound(joined),
            None => std::future::pending().await,
        }
    }

    /// Tells the core what has come of its writes, unless they will be tried again.
    pub fn conclude(&mut self, mut first: Option<Finished>, core: &mut Core, now: Instant) {
        while let Some((mut attempt, answer)) =
            first.take().or_else(|| self.tasks.try_join_next().map(unwound))
        {
            let state = &mut self.lanes[attempt.lane as usize];
            state.in_flight -= 1;
            if let Err(failure) = &answer {
                debug!(lane = ?attempt.lane, error = %failure, "a request has failed");
                state.rests_until = state.rests_until.max(Some(now + failure.retry_after()));
                if let Some(pause) = attempt.pause_after(failure) {
                    attempt.earlier += 1;
                    state.retries.push((now + pause, attempt, failure.clone()));
                    continue;
                }
            }
            core.conclude(attempt.write, answer);
        }
    }
}

impl Attempt {
    /// `None` if it is not tried again. A status or a stored map is made anew by the core.
    fn pause_after(&self, failure: &Failure) -> Option<Duration> {
        let (tries, pause) = match self.write {
            Write::Bind { .. } | Write::Prepare { .. } | Write::CreatePlaceholder { .. }
                if failure.is_transient() =>
            {
                (5, backoff(self.earlier, Duration::MAX))
            }
            // A budget may have changed since the plan was vetted, and may change back.
            Write::Evict(_) => (12, Duration::from_secs(5)),
            Write::DeletePlaceholder(_) | Write::Phase { .. } => {
                (u32::MAX, backoff(self.earlier, Duration::from_secs(30)))
            }
            _ => return None,
        };
        (self.earlier + 1 < tries).then_some(pause)
    }
}

fn unwound(joined: Result<Finished, JoinError>) -> Finished {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
