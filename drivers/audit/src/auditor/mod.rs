//! Hands each event to the code that checks and books it.

mod allocation;
mod asks;
mod lifecycle;
mod preemption;
mod views;

use foldhash::HashMap;
use longshore_engine::{Event, EventKind, Name};

use self::allocation::Allocated;
pub use self::views::{AppView, AskView};
use crate::books::accounts::Owner;
use crate::books::app::{App, Cluster, Notice};
use crate::stream::Stream;
use crate::violation::{Findings, Violation, broken};

/// Replays events against its own books, and records every broken promise.
///
/// An event about an ask costs time in proportion to its queue's depth, and memory follows what is
/// live. No sequence of events makes it panic: after a violation it squares its books and goes on.
#[derive(Debug, Default)]
pub struct Auditor {
    stream: Stream,
    claimed: crate::books::claimed::Claimed,
    cluster: Cluster,
    apps: HashMap<Name, Box<App>>,
    /// The apps whose gangs start in the open batch.
    starting: Vec<Name>,
    findings: Findings,
}

/// One event's access to the app that it names.
struct AppAudit<'a> {
    id: &'a Name,
    app: &'a mut App,
    cluster: &'a mut Cluster,
    starting: &'a mut Vec<Name>,
    findings: &'a mut Findings,
}

impl Auditor {
    /// An auditor that has seen no event.
    pub fn new() -> Self {
        Self::default()
    }

    /// Checks and books the next event of the stream.
    pub fn apply(&mut self, event: &Event) {
        if self.stream.ends_batch(event) {
            self.finish();
        }
        self.findings.move_to(event.seq, event.t);
        self.stream.advance(event, &mut self.findings);
        self.claimed.apply(&event.kind, &mut self.findings);
        self.dispatch(event);
    }

    /// Closes the open batch, if there is one, and checks the gangs that started in it.
    ///
    /// Call it before reading the verdict. It may be called any number of times between batches,
    /// and more events may follow. Work that still runs or waits is no violation.
    pub fn finish(&mut self) {
        self.stream.close_batch();
        for id in self.starting.drain(..) {
            if let Some(gang) = self.apps.get_mut(&id).and_then(|app| app.gang.as_mut()) {
                gang.end_start(&id, &mut self.findings);
            }
        }
    }

    pub(crate) fn note_missing_end(&mut self) {
        broken!(
            self.findings,
            OrderedStream,
            "the log lacks its last line: it was cut short, or is still being written"
        );
    }

    /// The first 100 violations, in order.
    pub fn violations(&self) -> &[Violation] {
        &self.findings.kept
    }

    /// How many violations there were, kept or not.
    pub fn violation_count(&self) -> u64 {
        self.findings.count
    }

    /// How many events were applied.
    pub fn event_count(&self) -> u64 {
        self.stream.event_count
    }

    /// Whether no promise was broken so far.
    pub fn is_clean(&self) -> bool {
        self.findings.count == 0
    }

    fn dispatch(&mut self, event: &Event) {
        use EventKind as Kind;
        let (Cluster { nodes, queues, .. }, findings) = (&mut self.cluster, &mut self.findings);
        queues.now = event.t;
        match &event.kind {
            Kind::Config { queues: listed, version, .. } => {
                queues.configure(listed, findings);
                self.cluster.version = *version;
                self.cluster.upsets += 1;
            }
            Kind::QueueUpdated { limits, .. } => queues.update(limits, findings),
            Kind::QueueRemoved { queue, .. } => queues.remove(queue, findings),
            Kind::NodeAdded { node, capacity, pools, .. } => {
                nodes.add(node, (capacity, pools), findings)
            }
            Kind::NodeUpdated { node, capacity, pools, .. } => {
                nodes.update(node, (capacity, pools), findings)
            }
            Kind::NodeRemoved { node, .. } => nodes.remove(node, findings),
            Kind::ForeignAdded { node, name, request, devices, .. } => {
                nodes.add_foreign(node, name, request, devices, findings);
            }
            Kind::ForeignRemoved { node, name, request, .. } => {
                nodes.remove_foreign(node, name, request, findings);
            }
            Kind::AppAdded { app, queue, user, gang, charged_group, .. } => {
                self.add_app(app, queue, Owner::new(user, charged_group.as_ref()), gang.as_deref());
            }
            Kind::AppRecharged { app, charged_group, .. } => {
                self.on(app, "app_recharged", |on| {
                    on.app.recharge(charged_group.as_ref(), on.cluster)
                });
            }
            Kind::AppState { app, state, .. } => self.move_app(app, *state),
            Kind::AppRemoved { app, .. } => self.end_app(app, "app_removed"),
            Kind::AskAdded { app, ask, request, task_group, .. } => {
                self.on(app, "ask_added", |on| on.add_ask(ask, request, task_group.as_ref()));
            }
            Kind::AskResized { app, ask, request, .. } => {
                self.on(app, "ask_resized", |on| on.resize(ask, request));
            }
            Kind::AskRepooled { app, ask, pools, .. } => {
                self.on(app, "ask_repooled", |on| on.repool(ask, pools))
            }
            Kind::AskRemoved { app, ask, .. } => self.on(app, "ask_removed", |on| on.withdraw(ask)),
            Kind::Allocated {
                app,
                ask,
                node,
                request,
                placeholder,
                task_group,
                replaces,
                devices,
                recovered,
                pools,
                ..
            } => {
                let allocated = Allocated {
                    ask,
                    node,
                    request,
                    placeholder: *placeholder,
                    task_group: task_group.as_ref(),
                    replaces: replaces.as_ref(),
                    devices,
                    recovered: *recovered,
                    pools,
                    in_batch: event.batch.is_some(),
                };
                self.on(app, "allocated", |on| on.allocate(&allocated));
            }
            Kind::ReleaseRequested { app, ask, node, .. } => {
                let notice = Notice::ReleaseRequested;
                self.on(app, notice.event(), |on| on.give_notice(ask, node, notice));
            }
            Kind::Preempting { app, ask, node, by, short, .. } => {
                self.preempt((app, ask, node), by.as_ref(), short);
            }
            Kind::Released { app, ask, node, reason, .. } => {
                self.on(app, "released", |on| on.release(ask, node, *reason));
            }
            Kind::Reserved { app, ask, node, .. } => {
                self.on(app, "reserved", |on| on.reserve(ask, node));
            }
            Kind::Unreserved { app, ask, node, .. } => {
                self.on(app, "unreserved", |on| on.unreserve(ask, node));
            }
            // Rejections change nothing.
            _ => {}
        }
    }

    /// Runs `check` on a live app, or reports that `event` names none.
    fn on(&mut self, id: &Name, event: &str, check: impl FnOnce(&mut AppAudit<'_>)) {
        let Self { apps, cluster, starting, findings, .. } = self;
        match apps.get_mut(id) {
            Some(app) => check(&mut AppAudit { id, app, cluster, starting, findings }),
            None => broken!(findings, NoOrphans, "{event} names app {id}, which is not live"),
        }
    }
}
