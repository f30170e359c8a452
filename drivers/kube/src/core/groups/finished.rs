//! Pods that have succeeded count towards their group's minimum, or the last pods of a job would
//! wait for ever. No watch keeps them, so they are listed for a group that goes on lacking pods.

use std::time::Duration;

use longshore_engine::Name;
use tracing::warn;

use super::Groups;
use crate::core::Core;
use crate::core::timers::Timer;
use crate::writes::{Answer, Lane, Reply, Write};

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
    /// More may finish while any runs.
    pub(super) fn forget_finished(&mut self, app: &Name) {
        self.all.get_mut(app).map(|group| std::mem::take(&mut group.finished));
    }
}

impl Core {
    pub(super) fn note_lack(&mut self, app: &Name) {
        if let Some(group) = self.groups.all.get_mut(app)
            && matches!(group.finished, Finished::Unknown)
        {
            group.finished = Finished::AskedSoon;
            self.timers.after(ASK_AFTER, Timer::StillLacks(app.clone()));
        }
    }

    pub(in crate::core) fn ask_for_finished(&mut self, app: &Name) {
        if let Some(group) = self.groups.all.get_mut(app)
            && matches!(group.finished, Finished::AskedSoon)
        {
            group.finished = Finished::Asked;
            let (namespace, lists) = (namespace_of(app), self.outbox.lane(Lane::Lists));
            if !lists
                .iter()
                .any(|list| matches!(list, Write::ListFinished(other) if other == namespace))
            {
                lists.push_back(Write::ListFinished(namespace.into()));
            }
        }
    }

    pub(in crate::core) fn finished_listed(&mut self, namespace: &Name, answer: Answer) {
        let pods = match &answer {
            Ok(Reply::Pods(pods)) => &pods[..],
            _ => &[],
        };
        answer
            .as_ref()
            .inspect_err(|error| warn!(%namespace, %error, "cannot list finished pods"))
            .ok();
        let is_for_recovery =
            self.recovery.unlisted.as_mut().is_some_and(|all| all.remove(namespace));
        let mut found = foldhash::HashMap::<Name, Vec<_>>::default();
        for head in pods {
            let Ok((pod, _)) = self.reader.read(&head.json) else { continue };
            let app = self.context.app_id(&pod);
            if is_for_recovery && pod.task_group().is_some() && !pod.placeholder {
                let last = self.recovery.last_success.entry(app.clone()).or_default();
                *last = head.changed.unwrap_or(head.created).max(*last);
            }
            found.entry(app).or_default().push(pod.role().cloned());
        }
        for (app, group) in &mut self.groups.all {
            if *namespace == namespace_of(app) && matches!(group.finished, Finished::Asked) {
                let roles = found.remove(app).unwrap_or_default();
                group.finished =
                    if answer.is_ok() { Finished::Known(roles) } else { Finished::Unknown };
                self.groups.touched.insert(app.clone());
            }
        }
    }
}

fn namespace_of(app: &str) -> &str {
    app.split('.').next().unwrap_or_default()
}
