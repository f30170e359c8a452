//! Pods that have succeeded count towards their group's minimum, or the last pods of a job would
//! wait for ever. No watch keeps them, so they are listed for a group that goes on lacking pods.

use std::time::Duration;

use longshore_engine::Name;
use tracing::warn;

use super::Groups;
use crate::api::{Api, Failure, Pages, PodObject};
use crate::scheduler::Scheduler;
use crate::scheduler::outbox::{Lane, Outcome};
use crate::scheduler::timers::Timer;

/// An operator makes all the pods of most groups sooner.
const ASK_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) enum Finished {
    #[default]
    Unknown,
    AskedSoon,
    Asked,
    /// The role of each.
    Known(Vec<Option<Name>>),
}

impl Finished {
    pub fn roles(&self) -> &[Option<Name>] {
        if let Self::Known(roles) = self { roles } else { &[] }
    }
}

impl Groups {
    pub fn ask_for_finished(&mut self, app: &Name) {
        if let Some(group) = self.all.get_mut(app)
            && matches!(group.finished, Finished::AskedSoon)
        {
            group.finished = Finished::Asked;
            self.unlisted.insert(namespace_of(app).into());
        }
    }

    /// More may finish while any runs.
    pub(super) fn forget_finished(&mut self, app: &Name) {
        self.all.get_mut(app).map(|group| std::mem::take(&mut group.finished));
    }
}

impl Scheduler<'_> {
    pub(super) fn note_lack(&mut self, app: &Name) {
        if let Some(group) = self.groups.all.get_mut(app)
            && matches!(group.finished, Finished::Unknown)
        {
            group.finished = Finished::AskedSoon;
            self.timers.after(ASK_AFTER, Timer::StillLacks(app.clone()));
        }
    }

    pub(super) fn list_finished(&mut self) {
        if self.outbox.has_room(Lane::Lists)
            && let Some(namespace) = self.groups.unlisted.pop_first()
        {
            self.outbox.start(Some(Lane::Lists), |api| async move {
                let pods = succeeded(&api, &namespace).await;
                Outcome::Finished(namespace, pods)
            });
        }
    }

    pub(in crate::scheduler) fn finished_listed(
        &mut self,
        namespace: &Name,
        pods: Result<Vec<PodObject>, Failure>,
    ) {
        pods.as_ref()
            .inspect_err(|error| warn!(%namespace, %error, "cannot list finished pods"))
            .ok();
        let mut found = foldhash::HashMap::<Name, Vec<_>>::default();
        for (pod, _) in pods.iter().flatten().filter_map(|pod| self.reader.read(&pod.json).ok()) {
            found.entry(self.context.app_id(&pod)).or_default().push(pod.role().cloned());
        }
        for (app, group) in &mut self.groups.all {
            if *namespace == namespace_of(app) && matches!(group.finished, Finished::Asked) {
                let roles = found.remove(app).unwrap_or_default();
                group.finished =
                    if pods.is_ok() { Finished::Known(roles) } else { Finished::Unknown };
                self.groups.touched.insert(app.clone());
            }
        }
    }
}

fn namespace_of(app: &str) -> &str {
    app.split('.').next().unwrap_or_default()
}

async fn succeeded(api: &Api, namespace: &str) -> Result<Vec<PodObject>, Failure> {
    let pages = Pages::of(&format!("/api/v1/namespaces/{namespace}/pods"));
    let (mut pages, mut all) = (pages.selecting("status.phase=Succeeded"), Vec::new());
    while let Some(page) = pages.next(api).await? {
        all.extend(page);
    }
    Ok(all)
}
