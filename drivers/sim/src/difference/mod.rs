//! What a change of queues, nodes or policy did to a workload.

mod effect;
mod figure;
mod setup;

use foldhash::HashSet;
use longshore_engine::{Config, Name, Subject};
use serde::Serialize;

pub use self::effect::Effect;
pub use self::figure::{Change, Figure};
use self::figure::{Sheet, by_resource, changes, listed, parts};
pub use self::setup::SettingChange;
use self::setup::Setup;
use crate::summary::Summary;

/// One side of a comparison.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Outcome<'a> {
    /// The queue configuration that it started with.
    pub config: &'a Config,
    /// What it came to, from [`run_each`](crate::run_each).
    pub summary: &'a Summary,
}

impl<'a> Outcome<'a> {
    /// What a run with this configuration came to.
    pub fn new(config: &'a Config, summary: &'a Summary) -> Self {
        Self { config, summary }
    }
}

/// How two runs of one workload differ. Queues are in the order of their tree.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The leaves and users that fare worse in the second run, the worst first.
    pub losers: Vec<Effect>,
    /// Those that fare better, the best first.
    pub winners: Vec<Effect>,
    /// The limits that differ, the size of the cluster among them.
    pub limits: Vec<Change>,
    /// The other settings that differ.
    pub settings: Vec<SettingChange>,
    /// The results that differ: the cluster's, each user's, then each queue's.
    pub results: Vec<Change>,
    /// The apps that are left waiting only by the second run, and that the first did not reject.
    pub newly_waiting: Vec<Name>,
    /// The apps that are left waiting only by the first, and that the second did not reject.
    pub no_longer_waiting: Vec<Name>,
}

impl Difference {
    /// Compares two runs.
    pub fn between(before: Outcome<'_>, after: Outcome<'_>) -> Self {
        let [old, new] = [before, after].map(|side| Setup::of(side.config, side.summary));
        let (before, after) = (before.summary, after.summary);
        // One user would only repeat the cluster.
        let with_users = before.users.len().max(after.users.len()) > 1;
        let mut results = changes(&results(before, with_users), &results(after, with_users));
        // An idle queue that only one side has is no result.
        results.retain(|change| matches!(change.figure, Figure::Wait(_)) || change.growth() != 0.0);
        let (losers, winners) =
            effects(&results, before, after).into_iter().partition(Effect::is_loss);
        Self {
            losers,
            winners,
            limits: changes(&old.limits, &new.limits),
            settings: old.settings_changed_in(&new),
            results,
            newly_waiting: waiting_only_in(after, before),
            no_longer_waiting: waiting_only_in(before, after),
        }
    }
}

fn results(summary: &Summary, with_users: bool) -> Sheet {
    let cluster = (listed(&summary.total))
        .chain(by_resource(&summary.mean_allocated, Figure::MeanAllocated))
        .chain([(Figure::Seconds, summary.seconds.as_secs_f64())]);
    let mut sheet: Sheet = cluster.map(|(figure, n)| ((vec![], None, figure), n)).collect();
    // The root would only repeat the cluster.
    for (path, queue) in summary.queues.iter().filter(|(path, _)| **path != "root") {
        sheet.extend(listed(queue).map(|(figure, n)| ((parts(path), None, figure), n)));
    }
    for (name, user) in summary.users.iter().filter(|_| with_users) {
        sheet.extend(
            listed(user)
                .map(|(figure, n)| ((vec![], Some(Subject::User(name.clone())), figure), n)),
        );
    }
    sheet
}

fn effects(results: &[Change], before: &Summary, after: &Summary) -> Vec<Effect> {
    let paths = before.queues.keys().chain(after.queues.keys());
    let parents = HashSet::from_iter(paths.filter_map(|path| Some(path.rsplit_once('.')?.0)));
    let more_rejected = after.total.apps.rejected.cmp(&before.total.apps.rejected);
    let (mut effects, mut cluster) = (Vec::new(), None);
    for own in
        results.chunk_by(|one, next| (&one.queue, &one.subject) == (&next.queue, &next.subject))
    {
        let had_apps = |path| {
            [before, after].map(|run| run.queues.get(path).is_some_and(|it| it.apps.submitted > 0))
        };
        match (&own[0].queue, &own[0].subject) {
            (None, None) => cluster = Effect::of(own),
            // A parent repeats its leaves, but has a maximum of its own.
            (Some(path), _) if parents.contains(path.as_str()) => {
                effects.extend(
                    Effect::of(own).filter(|it| matches!(it.because[0].figure, Figure::OverMax(_))),
                );
            }
            // The apps of a queue that one side lacks went to another, or were rejected.
            (Some(path), _) if had_apps(path) != [true, true] => {
                let started = own.iter().find(|change| change.figure == Figure::Apps("started"));
                let started =
                    started.filter(|change| 0.0_f64.total_cmp(&change.growth()) == more_rejected);
                effects.extend(started.map(|change| Effect::because_of(vec![change.clone()])));
            }
            _ => effects.extend(Effect::of(own)),
        }
    }
    Effect::rank(&mut effects);
    let unexplained =
        cluster.filter(|all| !effects.iter().any(|one| one.is_loss() == all.is_loss()));
    effects.extend(unexplained);
    effects
}

fn waiting_only_in(one: &Summary, other: &Summary) -> Vec<Name> {
    let shared =
        HashSet::from_iter(other.waiting.iter().map(|waiting| &waiting.app).chain(&other.rejected));
    let apps = one.waiting.iter().map(|waiting| &waiting.app);
    apps.filter(|app| !shared.contains(app)).cloned().collect()
}
