//! Why a guarantee does not help a demand that waits.

use foldhash::HashSet;

use super::{Census, scarcest};
use crate::demand::Demand;
use crate::model::{Resources, Time, Unclaimed, Wait};
use crate::preempting::Cover;
use crate::state::queues::{Queue, ROOT};

/// What a round knew of preemption when it published.
pub(crate) struct Preempting {
    pub is_paused: bool,
    /// The demands that wait for their victims, by id.
    pub demands: HashSet<u64>,
}

pub(super) fn unclaimed(
    census: &Census,
    known: &Preempting,
    (demand, wait): (&Demand, &Wait),
    now: Time,
) -> Option<Unclaimed> {
    let (app, total) = (&demand.lead().app, demand.total());
    let mut lacking = match wait {
        _ if known.demands.contains(&demand.id()) || demand.is_pinned() => return None,
        Wait::Nodes { nodes, .. } | Wait::Gang { nodes, .. } => vec![scarcest(nodes)?.as_str()],
        // Its own queue's limit, or its user's, is not for a guarantee to lift.
        Wait::Limit { queue, subject: None, resource, .. } if *queue != app.queue => {
            vec![resource.as_str()]
        }
        _ => return None,
    };
    let speaks =
        |name: &str, queue: &Queue| total.get(name) > 0 && queue.guaranteed.get(name).is_some();
    let queue = census
        .tree
        .lineage(&app.queue)
        .find(|it| it.guaranteed.iter().any(|(name, _)| speaks(name, it)))?;
    // A tally names only the first resource that each node lacks.
    lacking.extend(
        (total.gpu() > 0 && census.used_by(ROOT).gpu() > census.cluster.gpu() - total.gpu())
            .then_some(Resources::GPU),
    );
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
