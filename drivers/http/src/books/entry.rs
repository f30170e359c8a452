//! A kept event, and the records that YuniKorn would have written for it.

use longshore_engine::{AppState, Event, EventKind, Name, ReleaseReason, Resources};

use super::Moment;

pub(crate) struct Entry {
    pub id: u64,
    pub first_record: u64,
    pub time: Moment,
    pub event: Event,
    pub ended: Ended,
}

/// What an event ended, which it does not say itself.
pub(crate) enum Ended {
    Nothing,
    Ask(Resources),
    AppIn(Name),
}

#[derive(Clone, Copy)]
pub(crate) enum Object {
    Request = 1,
    App = 2,
    Node = 3,
    Queue = 4,
    Group = 5,
}

#[derive(Clone, Copy)]
pub(crate) enum Change {
    None = 0,
    Set = 1,
    Add = 2,
    Remove = 3,
}

/// YuniKorn's `eventChangeDetail`.
#[derive(Clone, Copy)]
pub(crate) enum Detail {
    None = 0,
    RequestCancelled = 100,
    RequestTimedOut = 102,
    AppAllocation = 200,
    AppRequest = 201,
    AppRejected = 202,
    AppNew = 203,
    AppAccepted = 204,
    AppRunning = 206,
    AppCompleting = 207,
    AppCompleted = 208,
    AppFailing = 209,
    AppFailed = 210,
    AppResuming = 211,
    NodeRemoved = 300,
    NodeSchedulable = 302,
    NodeAllocation = 303,
    NodeCapacity = 304,
    NodeReservation = 306,
    QueueConfig = 400,
    QueueDynamic = 401,
    QueueApp = 405,
    Cancelled = 500,
    Preempted = 501,
    TimedOut = 502,
    Replaced = 503,
    LostNode = 504,
    AppLink = 602,
}

#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub object: Object,
    pub id: &'a str,
    pub change: Change,
    pub detail: Detail,
    pub reference: &'a str,
    pub message: &'a str,
    pub resource: Option<&'a Resources>,
}

impl<'a> Record<'a> {
    fn new(object: Object, id: &'a str, change: Change, detail: Detail) -> Self {
        Self { object, id, change, detail, reference: "", message: "", resource: None }
    }

    fn about(self, reference: &'a str) -> Self {
        Self { reference, ..self }
    }

    fn saying(self, message: &'a str) -> Self {
        Self { message, ..self }
    }

    fn of(self, resource: impl Into<Option<&'a Resources>>) -> Self {
        Self { resource: resource.into(), ..self }
    }
}

impl Entry {
    /// Inlined, so that counting the records builds none.
    #[inline]
    pub fn records<'a>(&'a self, mut emit: impl FnMut(Record<'a>)) {
        use Change::{Add, Remove, Set};
        let of_app = |id: &'a Name, change, detail| Record::new(Object::App, id, change, detail);
        let of_node = |id: &'a Name, change, detail| Record::new(Object::Node, id, change, detail);
        let of_queue = |id: &'a str, change, detail| Record::new(Object::Queue, id, change, detail);
        let of_ask = |id: &'a Name| Record::new(Object::Request, id, Change::None, Detail::None);
        let freed = if let Ended::Ask(request) = &self.ended { Some(request) } else { None };
        match &self.event.kind {
            EventKind::Config { .. } => emit(of_queue("root", Set, Detail::QueueConfig)),
            EventKind::QueueUpdated { limits, .. } => {
                emit(of_queue(&limits.queue, Add, Detail::QueueDynamic));
            }
            EventKind::QueueRemoved { queue, .. } => emit(of_queue(queue, Remove, Detail::None)),
            EventKind::NodeAdded { node, capacity, .. } => {
                emit(of_node(node, Add, Detail::None).of(capacity));
            }
            EventKind::NodeUpdated { node, capacity, schedulable, .. } => {
                let message = if *schedulable { "schedulable: true" } else { "schedulable: false" };
                emit(of_node(node, Set, Detail::NodeCapacity).of(capacity));
                emit(of_node(node, Set, Detail::NodeSchedulable).saying(message));
            }
            EventKind::NodeRemoved { node, .. } => emit(of_node(node, Remove, Detail::NodeRemoved)),
            EventKind::ForeignAdded { node, name, request, .. } => {
                emit(of_node(node, Add, Detail::NodeAllocation).about(name).of(request));
            }
            EventKind::ForeignRemoved { node, name, request, .. } => {
                emit(of_node(node, Remove, Detail::NodeAllocation).about(name).of(request));
            }
            EventKind::AppAdded { app, queue, .. } => {
                emit(of_app(app, Add, Detail::AppNew));
                emit(of_queue(queue, Add, Detail::QueueApp).about(app));
            }
            EventKind::AppRecharged { app, charged_group: Some(group), .. } => {
                emit(Record::new(Object::Group, group, Set, Detail::AppLink).about(app));
            }
            EventKind::AppRejected { app, reason, .. } => {
                emit(of_app(app, Set, Detail::AppRejected).saying(reason));
            }
            EventKind::AppState { app, state, .. } => emit(of_app(app, Set, entering(*state))),
            EventKind::AskAdded { app, ask, request, .. } => {
                emit(of_app(app, Add, Detail::AppRequest).about(ask).of(request));
            }
            EventKind::AskResized { app, ask, request, .. } => {
                emit(of_app(app, Set, Detail::AppRequest).about(ask).of(request));
            }
            EventKind::AskRejected { app, ask, reason, .. } => {
                emit(of_ask(ask).about(app).saying(reason));
            }
            EventKind::AskRemoved { app, ask, reason, .. } => {
                let detail = match reason {
                    ReleaseReason::Timeout => Detail::RequestTimedOut,
                    _ => Detail::RequestCancelled,
                };
                emit(of_app(app, Remove, detail).about(ask).of(freed));
            }
            EventKind::Allocated { app, ask, node, request, replaces, .. } => {
                if let Some(placeholder) = replaces {
                    emit(of_app(app, Remove, Detail::Replaced).about(placeholder).of(freed));
                }
                emit(of_node(node, Add, Detail::NodeAllocation).about(ask).of(request));
                emit(of_app(app, Add, Detail::AppAllocation).about(ask).of(request));
            }
            EventKind::Preempting { app, ask, .. } => {
                emit(of_ask(ask).about(app).saying("it is being preempted"));
            }
            EventKind::Released { app, ask, node, reason, .. } => {
                emit(of_app(app, Remove, releasing(*reason)).about(ask).of(freed));
                emit(of_node(node, Remove, Detail::NodeAllocation).about(ask).of(freed));
            }
            EventKind::Reserved { ask, node, .. } => {
                emit(of_node(node, Add, Detail::NodeReservation).about(ask));
            }
            EventKind::Unreserved { ask, node, .. } => {
                emit(of_node(node, Remove, Detail::NodeReservation).about(ask));
            }
            _ => {}
        }
        if let (
            Ended::AppIn(queue),
            EventKind::AppState { app, .. } | EventKind::AppRemoved { app, .. },
        ) = (&self.ended, &self.event.kind)
        {
            emit(of_queue(queue, Remove, Detail::QueueApp).about(app));
            emit(of_app(app, Remove, Detail::None));
        }
    }
}

fn entering(state: AppState) -> Detail {
    match state {
        AppState::Accepted => Detail::AppAccepted,
        AppState::Running => Detail::AppRunning,
        AppState::Completing => Detail::AppCompleting,
        AppState::Completed => Detail::AppCompleted,
        AppState::Resuming => Detail::AppResuming,
        AppState::Failing => Detail::AppFailing,
        AppState::Failed => Detail::AppFailed,
        _ => Detail::None,
    }
}

fn releasing(reason: ReleaseReason) -> Detail {
    match reason {
        ReleaseReason::Preempted => Detail::Preempted,
        ReleaseReason::Timeout => Detail::TimedOut,
        ReleaseReason::NodeRemoved => Detail::LostNode,
        _ => Detail::Cancelled,
    }
}
