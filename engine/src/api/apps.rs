use std::sync::Arc;

use super::{AppHandle, Engine};
use crate::model::{AppSpec, Error, EventKind, GangSpec, Name, Resources};
use crate::round::Directory;
use crate::state::queues::{self, QueueTree};
use crate::state::{App, Mark, Stop};
use crate::sync::{Guard, lock};

impl Engine {
    /// Submits an app. A refusal is also logged, as `AppRejected`, unless the call can be repeated.
    /// Submissions of apps and reloads take turns.
    pub fn add_app(&self, mut spec: AppSpec) -> Result<AppHandle, Error> {
        if !spec.recovered && self.shared.journals.is_backlogged(&Guard::pin()) {
            return Err(Error::Backlogged);
        }
        if spec.groups.is_empty() {
            spec.groups.push(spec.user.clone());
        }
        let (id, user, mut queue) = (spec.id.clone(), Some(spec.user.clone()), spec.queue.clone());
        self.admit_app(&mut lock(&self.shared.directory), spec, &mut queue).inspect_err(|error| {
            if !matches!(error, Error::Busy(_)) {
                let paths =
                    queue.iter().flat_map(|name| [name.to_string(), format!("root.{name}")]);
                let tree = self.shared.tree.load();
                let queue = paths
                    .filter_map(|path| tree.get(&path.to_ascii_lowercase()))
                    .map(|it| it.path.clone())
                    .next();
                let rejected =
                    EventKind::AppRejected { app: id, reason: error.to_string(), queue, user };
                self.shared.act(|op| op.announce(rejected));
            }
        })
    }

    /// The live app with this id. Takes a lock on a shard of the app ids.
    pub fn app(&self, id: &str) -> Result<AppHandle, Error> {
        let app = self.shared.apps.get(id).map(|app| Arc::clone(&app));
        app.filter(|app| !app.is_gone()).map(AppHandle).ok_or_else(|| Error::UnknownApp(id.into()))
    }

    /// Removes an app and ends all its asks. Returns `false` if it has ended, or that was already
    /// asked for. Lock-free.
    pub fn remove_app(&self, AppHandle(app): &AppHandle) -> bool {
        self.owns(app.engine)
            && self.shared.act(|op| {
                let first = op.stop_app(app, Stop::Removed, None);
                op.sweep_app(app);
                first
            })
    }

    /// Sets `placed` once the app has a queue.
    fn admit_app(
        &self,
        directory: &mut Directory,
        spec: AppSpec,
        placed: &mut Option<Name>,
    ) -> Result<AppHandle, Error> {
        let shared = &*self.shared;
        if let Ok(AppHandle(known)) = self.app(&spec.id) {
            let stopping = known.record.load(&Guard::pin()).stopping.is_some();
            return Err(if stopping { Error::Busy(spec.id) } else { Error::Duplicate(spec.id) });
        }
        let gang_total = spec
            .gang
            .as_ref()
            .map(if spec.recovered { GangSpec::total } else { GangSpec::validate })
            .transpose()?;
        let quotas = spec
            .queue_quota
            .iter()
            .filter(|_| !spec.recovered)
            .flat_map(|it| it.max.pooled().chain(it.guaranteed.pooled()));
        if let Some((name, _)) = { quotas }.find(|(name, _)| !shared.pools.load().meters(name)) {
            return Err(Error::Rejected(format!(
                "its queue's quota has {name}, which the configuration does not count"
            )));
        }
        let before = shared.tree.load_full();
        let queue = queues::place(&before, &spec).map_err(Error::Rejected)?;
        *placed = Some(queue.clone());
        let mut tree = QueueTree::clone(&before);
        let provided = tree.provide(&queue, spec.queue_quota.as_deref());
        if let Some(total) = gang_total.filter(|_| !spec.recovered) {
            check_gang_could_fit(&tree, &queue, &spec, &total)?;
        }
        let occupancy = Arc::clone(&tree.get(&queue).expect("just provided").occupancy);
        if !provided.is_empty() {
            let updated = |queue: &Arc<queues::Queue>| EventKind::QueueUpdated {
                limits: Box::new(queue.announced()),
            };
            let events: Vec<_> = provided.iter().map(updated).collect();
            if before.get(&queue).is_some() {
                directory.install(shared, tree, events);
            } else {
                shared.act(|op| op.announce_all(events));
                shared.tree.store(Arc::new(tree));
            }
        }
        occupancy.enter();

        let payer = directory.payer(&shared.journals, &shared.tree.load(), &queue, &spec);
        let groups = spec.gang.iter().flat_map(|gang| &gang.groups);
        let shapes = groups.map(|g| shared.shapes.intern(&g.min_resource, g.constraints.as_ref()));
        let shapes = shapes.collect();
        let added = EventKind::AppAdded {
            app: spec.id.clone(),
            queue: queue.clone(),
            user: spec.user.clone(),
            groups: spec.groups.clone(),
            gang: spec.gang.clone().map(Arc::new),
            charged_group: payer.group.clone(),
            created: spec.created,
        };
        let ids = (shared.journals.ids(1), shared.journals.engine);
        let app =
            Arc::new(App::new(ids, spec, (queue, occupancy), payer, shapes, shared.journals.now()));
        shared.act(|op| {
            op.announce(added);
            shared.apps.insert(app.spec.id.clone(), Arc::clone(&app));
            op.mark(Mark::App(Arc::clone(&app)));
        });
        Ok(AppHandle(app))
    }
}

/// The cluster may grow, but a gang above a configured limit can never start. So a maximum that is
/// a fraction of the cluster is no reason to reject one.
fn check_gang_could_fit(
    tree: &QueueTree,
    queue: &Name,
    app: &AppSpec,
    total: &Resources,
) -> Result<(), Error> {
    let group = tree.charged_group(queue, app);
    for cap in tree.caps(queue, &app.user, group.as_ref()) {
        let follows_cluster =
            cap.subject.is_none() && tree.get(&cap.queue).is_some_and(|q| q.is_fraction);
        let over = total.iter().find_map(|(name, needs)| {
            cap.max
                .get(name)
                .filter(|max| needs > *max && !follows_cluster)
                .map(|max| (name, needs, max))
        });
        if let Some((name, needs, max)) = over {
            let [needs, max] = [needs, max].map(|amount| Resources::display_amount(name, amount));
            let owner = crate::model::Subject::describe(cap.subject.as_ref(), &cap.queue);
            return Err(Error::Rejected(format!(
                "the gang needs {needs} {name}, and the max of {owner} is {max}"
            )));
        }
    }
    Ok(())
}
