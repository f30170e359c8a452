use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use longshore_engine::{AppOrder, PreemptionPolicy, QueueTemplate, Quota};
use serde::Deserialize;

use super::config::{duration, properties};
use super::json::{Json, Object, amounts, percentages, quota, sum};
use super::lookup::{PARTITION, Target};
use crate::cluster::{Cluster, Queue, Queues};
use crate::reply::{Args, Responder, Segments};

#[derive(Deserialize)]
pub(super) struct Depth {
    subtree: Option<String>,
}

pub(super) async fn tree(responder: State<Responder>, target: Segments<Target>) -> Response {
    one(responder, target, Args(Depth { subtree: Some(String::new()) })).await
}

pub(super) async fn one(
    State(responder): State<Responder>,
    Segments(target): Segments<Target>,
    Args(depth): Args<Depth>,
) -> Response {
    responder
        .answer(move |cluster| {
            target.check_partition()?;
            let tree = Tree::of(cluster);
            tree.describe(target.find_queue(&tree.queues)?, depth.subtree.is_some()).reply()
        })
        .await
}

/// The root with all below it, as a list of one. Without an engine the list is empty.
pub(super) fn all(cluster: &Cluster<'_>) -> Json {
    let tree = Tree::of(cluster);
    tree.queues.place("root").map(|root| tree.describe(root, true)).into_iter().collect()
}

struct Tree {
    queues: Queues,
    /// For each queue in which something waits, the priority that it shows its parent.
    priorities: Vec<Option<i32>>,
}

impl Tree {
    fn of(cluster: &Cluster<'_>) -> Self {
        let queues = cluster.queues();
        let mut priorities = vec![None; queues.all.len()];
        for app in cluster.books.live_apps() {
            if let Some((priority, place)) = app.priority().zip(queues.place(&app.queue)) {
                priorities[place] = priorities[place].max(Some(priority));
            }
        }
        for (place, queue) in queues.all.iter().enumerate().rev() {
            priorities[place] =
                priorities[place].map(|priority| queue.settings.shown_priority(priority));
            if let Some(parent) = queue.parent {
                priorities[parent] = priorities[parent].max(priorities[place]);
            }
        }
        Self { queues, priorities }
    }

    fn describe(&self, place: usize, with_children: bool) -> Json {
        let Queue { settings, limits, load, children, parent, .. } = &self.queues.all[place];
        let (own, preemption) = (settings.properties(), settings.preemption_policy());
        let names: Vec<_> =
            children.iter().map(|child| self.queues.all[*child].settings.path()).collect();
        let shown = children.iter().filter(|_| with_children);
        let is_fifo = settings.is_leaf() && settings.app_order() == AppOrder::Fifo;
        Object::new()
            .always("queuename", settings.path())
            .always("status", if settings.is_draining() { "Draining" } else { "Active" })
            .always("partition", if parent.is_none() { PARTITION } else { "" })
            .with("pendingResource", sum(&load.pending))
            .with("maxResource", quota(&limits.max))
            .with("guaranteedResource", quota(&limits.guaranteed))
            .with("allocatedResource", sum(&load.allocated))
            .with("preemptingResource", sum(&load.preempting))
            .with("headroom", amounts(self.headroom(place).iter()))
            .always("isLeaf", settings.is_leaf())
            .always("isManaged", !settings.is_created())
            .with("properties", properties(own))
            .with("parent", settings.parent())
            .with(
                "template",
                Json::or_null(settings.template().filter(|_| !settings.is_leaf()).map(template)),
            )
            .with("children", shown.map(|child| self.describe(*child, true)).collect::<Json>())
            .with("childNames", names)
            .with("absUsedCapacity", percentages(&load.allocated, limits.max.iter()))
            .with("maxRunningApps", limits.max_applications)
            .with("runningApps", load.running_apps)
            .always("currentPriority", self.priorities[place].unwrap_or(i32::MIN))
            .always("sortingPolicy", if is_fifo { "fifo" } else { "fair" })
            .always("prioritySorting", settings.sorts_by_priority())
            .always("preemptionEnabled", preemption != PreemptionPolicy::Disabled)
            .always("isPreemptionFence", preemption == PreemptionPolicy::Fence)
            .always("preemptionDelay", duration(settings.preemption_delay()))
            .always(
                "quotaPreemptionDelay",
                duration(own.quota_preemption_delay.unwrap_or(Duration::ZERO)),
            )
            .always("isPriorityFence", own.priority_fence)
            .with("priorityOffset", own.priority_offset)
            .end()
    }

    /// What is left under the tightest maximum on the way to the root.
    fn headroom(&self, place: usize) -> Quota {
        self.queues.lineage(place).fold(Quota::new(), |room, place| {
            let Queue { limits, load, .. } = &self.queues.all[place];
            let left = limits.max.iter().map(|(name, max)| (name, max - load.allocated.get(name)));
            room.tightest(&left.collect())
        })
    }
}

fn template(template: &QueueTemplate) -> Json {
    Object::new()
        .with("maxApplications", template.max_applications)
        .with("maxResource", quota(&template.max))
        .with("guaranteedResource", quota(&template.guaranteed))
        .with("properties", properties(&template.properties))
        .end()
}
