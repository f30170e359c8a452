//! Why a guarantee does not help a demand that waits.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Census, scarcest};
use crate::demand::Demand;
use crate::model::{Name, Resources, Time, Unclaimed, Wait, unpooled};
use crate::preempting::Cover;
use crate::state::queues::{Queue, ROOT};

/// What a round knew of preemption when it published.
pub(crate) struct Preempting {
    pub is_paused: bool,
    /// The demands that wait for their victims, by id.
    pub demands: HashSet<u64>,
    /// By leaf, when a minimum run time ends that has kept its demands from a victim.
    pub protected: BTreeMap<Name, Time>,
}

/// `charges` gives what the demand would be charged in each of the pools that it could use.
pub(super) fn unclaimed(
    census: &Census,
    known: &Preempting,
    (demand, wait, charges): (&Demand, &Wait, &dyn Fn() -> Vec<Resources>),
    now: Time,
) -> Option<Unclaimed> {
    let (app, total) = (&demand.lead().app, demand.total());
    let is_short = wait.nodes().is_some() || matches!(wait, Wait::Limit { .. });
    let mut lacking = match wait {
        _ if known.demands.contains(&demand.id()) => return None,
        _ if is_short
            && demand.may_preempt()
            && known.protected.get(&app.queue).is_some_and(|until| now < *until) =>
        {
            let until = known.protected[&app.queue];
            return Some(Unclaimed::Protected { until, ends_in: Some(until.since(now)) });
        }
        _ if demand.is_pinned() => return None,
        _ if let Some(nodes) = wait.nodes() => vec![scarcest(nodes)?.as_str()],
        // Its own queue's limit, or its user's, is not for a guarantee to lift.
        Wait::Limit { queue, subject: None, resource, .. } if *queue != app.queue => {
            vec![resource.as_str()]
        }
        _ => return None,
    };
    let is_guaranteed = |charge: &Resources| {
        census
            .tree
            .lineage(&app.queue)
            .any(|it| it.guaranteed.pooled().any(|(name, _)| charge.get(name) > 0))
    };
    let in_pool = (!census.tree.config.pools.is_empty())
        .then(|| charges().into_iter().find(is_guaranteed))
        .flatten();
    let total = in_pool.as_ref().unwrap_or(total);
    let speaks =
        |name: &str, queue: &Queue| total.get(name) > 0 && queue.guaranteed.get(name).is_some();
    let queue = census
        .tree
        .lineage(&app.queue)
        .find(|it| it.guaranteed.iter().any(|(name, _)| speaks(name, it)))?;
    // A tally names only one resource that each node lacks.
    lacking.extend(
        (total.gpu() > 0 && census.used_by(ROOT).gpu() > census.cluster.gpu() - total.gpu())
            .then_some(Resources::GPU),
    );
    lacking.extend(Vec::from_iter(
        total.iter().map(|(name, _)| name).filter(|name| lacking.contains(&unpooled(name))),
    ));
    let used = census.used_by(&queue.path);
    let cover = Cover::of(&queue.guaranteed, &used, total);
    let leaf = census.tree.get(&app.queue)?;
    Some(match cover.claim(&lacking) {
        None => {
            let resource = cover.exceeded(&lacking)?.clone();
            let (guaranteed, used) = (queue.guaranteed.get(&resource)?, used.get(&resource));
            Unclaimed::Exceeded { queue: queue.path.clone(), resource, guaranteed, used }
        }
        Some(_) if known.is_paused || !census.tree.config.preemption => Unclaimed::PreemptionOff,
        Some(_) if !demand.may_preempt() => Unclaimed::MayNotPreempt,
        Some(_) if now < demand.rank().created + leaf.preemption_delay() => Unclaimed::Delay,
        Some(_) => Unclaimed::NoVictims,
    })
}
