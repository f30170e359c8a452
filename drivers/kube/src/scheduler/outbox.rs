//! Requests in flight, and those that wait behind binds.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ConfigMap;
use longshore_engine::Name;
use serde_json::Value;
use tokio::task::{AbortHandle, JoinError, JoinSet};
use tracing::debug;

use super::Surroundings;
use super::books::{Eviction, Ticket};
use crate::api::{Api, Failure, PodObject};
use crate::monitor::Monitor;
use crate::options::Options;
use crate::pace::Window;
use crate::writes::{self, Bound, Notice, Objection, PodStatus, Target};

const STATUSES_PER_SECOND: usize = 200;
const EVENTS_PER_SECOND: usize = 100;
/// Of each type. Beyond this the oldest is dropped.
const EVENTS_KEPT: usize = 10_000;

pub(super) enum Outcome {
    Bind(Ticket, Bound),
    Volumes(Ticket, Result<(), String>),
    Created {
        app: Name,
        key: Name,
        result: Result<(), Failure>,
    },
    Deleted(Target, Result<(), Failure>),
    Vetted(Result<(), Objection>),
    Evicted(Eviction, Result<(), Failure>),
    HistoryRead(Result<Box<ConfigMap>, Failure>),
    HistoryStored(Result<(), Failure>),
    /// The pods of a namespace that have succeeded.
    Finished(Name, Result<Vec<PodObject>, Failure>),
    Phase(Name, Result<(), Failure>),
    /// An Event or a status. A survey makes up for a status that was not written.
    Told,
}

/// Requests that share a limit on how many are in flight.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    Binds,
    Placeholders,
    Evictions,
    Notices,
    Phases,
    Lists,
}

impl Lane {
    fn width(self) -> usize {
        match self {
            Self::Binds => 64,
            Self::Placeholders | Self::Evictions => 16,
            Self::Notices | Self::Phases => 8,
            Self::Lists => 1,
        }
    }
}

pub(super) enum PlaceholderWrite {
    /// The pods of one group differ only in their names, so they share a body.
    Create {
        app: Name,
        key: Name,
        pod: Arc<Value>,
    },
    Delete(Target),
}

pub(super) struct StatusWrite {
    pub pod: Target,
    pub version: Name,
    pub status: PodStatus,
    pub is_first: bool,
}

/// Dropping it cancels all that is in flight.
pub(super) struct Outbox {
    api: Api,
    options: Arc<Options>,
    monitor: Monitor,
    tasks: JoinSet<(Option<Lane>, Outcome)>,
    in_flight: [usize; 6],
    pub placeholders: VecDeque<PlaceholderWrite>,
    pub statuses: VecDeque<StatusWrite>,
    warnings: VecDeque<Notice>,
    notices: VecDeque<Notice>,
    status_rate: Window,
    event_rate: Window,
}

impl Outbox {
    pub fn new(around: &Surroundings) -> Self {
        Self {
            api: around.api.clone(),
            options: Arc::clone(&around.options),
            monitor: around.monitor.clone(),
            tasks: JoinSet::new(),
            in_flight: [0; 6],
            placeholders: VecDeque::new(),
            statuses: VecDeque::new(),
            warnings: VecDeque::new(),
            notices: VecDeque::new(),
            status_rate: Window::new(Duration::from_secs(1)),
            event_rate: Window::new(Duration::from_secs(1)),
        }
    }

    pub fn has_room(&self, lane: Lane) -> bool {
        self.in_flight[lane as usize] < lane.width()
    }

    pub fn is_idle(&self, lane: Lane) -> bool {
        self.in_flight[lane as usize] == 0
    }

    pub fn is_binding(&self) -> bool {
        !self.is_idle(Lane::Binds)
    }

    pub fn has_backlog(&self) -> bool {
        !(self.statuses.is_empty() && self.warnings.is_empty() && self.notices.is_empty())
    }

    /// Only a request without a lane may be aborted.
    pub fn start<F>(&mut self, lane: Option<Lane>, request: impl FnOnce(Api) -> F) -> AbortHandle
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        lane.inspect(|lane| self.in_flight[*lane as usize] += 1);
        let request = request(self.api.clone());
        self.tasks.spawn(async move { (lane, request.await) })
    }

    pub async fn next_outcome(&mut self) -> Outcome {
        match self.tasks.join_next().await {
            Some(joined) => self.ended(joined),
            None => std::future::pending().await,
        }
    }

    pub fn try_next_outcome(&mut self) -> Option<Outcome> {
        self.tasks.try_join_next().map(|joined| self.ended(joined))
    }

    fn ended(&mut self, joined: Result<(Option<Lane>, Outcome), JoinError>) -> Outcome {
        match joined.map_err(JoinError::try_into_panic) {
            Ok((lane, outcome)) => {
                lane.inspect(|lane| self.in_flight[*lane as usize] -= 1);
                outcome
            }
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_aborted)) => Outcome::Told,
        }
    }

    pub fn tell(&mut self, notice: Notice) {
        if self.options.shadow {
            return;
        }
        let queue = if notice.is_warning { &mut self.warnings } else { &mut self.notices };
        if queue.len() == EVENTS_KEPT {
            queue.pop_front();
            self.monitor.count(|all| all.events_lost += 1);
        }
        queue.push_back(notice);
    }

    /// Starts what the limits allow. Statuses and Events give way to binds.
    pub fn send(&mut self, now: Instant, may_act: bool, binds_wait: bool) {
        while may_act
            && self.has_room(Lane::Placeholders)
            && let Some(write) = self.placeholders.pop_front()
        {
            self.start(Some(Lane::Placeholders), |api| write.send(api));
        }
        while !binds_wait && self.has_room(Lane::Notices) {
            if self.status_rate.room(STATUSES_PER_SECOND, now) > 0
                && let Some(write) = self.statuses.pop_front()
            {
                self.status_rate.count(now);
                self.start(Some(Lane::Notices), |api| write.send(api));
            } else if self.event_rate.room(EVENTS_PER_SECOND, now) > 0
                && let Some(notice) = self.warnings.pop_front().or_else(|| self.notices.pop_front())
            {
                self.event_rate.count(now);
                self.start_event(notice);
            } else {
                break;
            }
        }
    }

    fn start_event(&mut self, notice: Notice) {
        let (options, monitor) = (Arc::clone(&self.options), self.monitor.clone());
        self.start(Some(Lane::Notices), |api| async move {
            if let Err(error) = notice.send(&api, &options.identity).await {
                debug!(%error, "cannot send an Event");
                monitor.count(|all| all.events_lost += 1);
            }
            Outcome::Told
        });
    }
}

impl PlaceholderWrite {
    async fn send(self, api: Api) -> Outcome {
        match self {
            Self::Create { app, key, pod } => {
                Outcome::Created { result: writes::create_pod(&api, &key, &pod).await, app, key }
            }
            Self::Delete(pod) => {
                let result = writes::delete_placeholder(&api, &pod).await;
                Outcome::Deleted(pod, result)
            }
        }
    }
}

impl StatusWrite {
    async fn send(self, api: Api) -> Outcome {
        let Self { pod, version, status, is_first } = self;
        if let Err(error) = writes::set_status(&api, &pod, &version, &status, is_first).await {
            debug!(pod = %pod.key, %error, "cannot set a pod's status");
        }
        Outcome::Told
    }
}
