//! Which limits apply to an app.

use super::{Queue, QueueTree};
use crate::model::{AppSpec, Limit, Name, QueueLimits, Subject, SubjectLimit};
use crate::state::Cap;

const ANYONE: &str = "*";

impl QueueTree {
    /// The one group that an app counts against: the first that is named, or else the wildcard, on
    /// the lowest queue that has either.
    pub fn charged_group(&self, leaf: &str, app: &AppSpec) -> Option<Name> {
        self.lineage(leaf).find_map(|queue| {
            let named = || queue.limits.iter().flat_map(|limit| &limit.groups);
            let own = named().find(|group| app.groups.contains(group));
            own.or_else(|| named().find(|group| **group == ANYONE)).cloned()
        })
    }

    /// Every limit on an app of this user and charged group, from its leaf up.
    pub fn caps(&self, leaf: &str, user: &Name, group: Option<&Name>) -> Vec<Cap> {
        let mut caps = Vec::new();
        for queue in self.lineage(leaf) {
            let naming = |names: fn(&Limit) -> &[Name], name: &str| {
                queue.limits.iter().find(|limit| names(limit).iter().any(|named| *named == name))
            };
            let of_user = naming(|l| &l.users, user).or_else(|| naming(|l| &l.users, ANYONE));
            let of_group = group.and_then(|group| Some((naming(|l| &l.groups, group)?, group)));
            let mut add = |subject: Option<Subject>,
                           max: &crate::model::Quota,
                           max_applications: Option<u64>| {
                let is_paused = subject.is_none() && queue.is_paused() && queue.path == leaf;
                if !max.is_empty() || max_applications.is_some() || is_paused {
                    let (queue, max) = (queue.path.clone(), max.clone());
                    caps.push(Cap { queue, subject, max, max_applications, is_paused });
                }
            };
            add(None, &queue.max, queue.max_applications);
            if let Some(limit) = of_user {
                add(Some(Subject::User(user.clone())), &limit.max, limit.max_applications);
            }
            if let Some((limit, group)) = of_group {
                add(Some(Subject::Group(group.clone())), &limit.max, limit.max_applications);
            }
        }
        caps
    }
}

impl Queue {
    /// Its limits as the event log gives them. Of two entries for one name, the first holds.
    pub fn announced(&self) -> QueueLimits {
        let mut seen = foldhash::HashSet::default();
        let mut limits = Vec::new();
        for limit in &self.limits {
            let users = limit.users.iter().cloned().map(Subject::User);
            for subject in users.chain(limit.groups.iter().cloned().map(Subject::Group)) {
                if seen.insert(subject.clone()) {
                    let (max, max_applications) = (limit.max.clone(), limit.max_applications);
                    limits.push(SubjectLimit { subject, max, max_applications });
                }
            }
        }
        QueueLimits {
            queue: self.path.clone(),
            max: self.max.clone(),
            guaranteed: self.guaranteed.clone(),
            max_applications: self.max_applications,
            limits,
            min_run_time: Some(self.min_run_time()).filter(|span| !span.is_zero()),
            paused: self.is_paused(),
        }
    }
}
