//! Finds seats for a whole demand and the victims that free them, or nothing.
//!
//! Members take the room that will be free anyway, and then the cheapest seats that evictions can
//! make. More victims are added while a limit is short. Last, each victim, the most valuable first,
//! is put back if the demand can do without it.

use std::sync::Arc;

use foldhash::HashMap;

use super::cover::Short;
use super::plan::PartialPlan;
use super::rule_check::RuleCheck;
use super::{Outlook, Rights, Victim};
use crate::cluster::rules::{Asker, RuleCounts};
use crate::cluster::{Destination, Index, Slot};
use crate::demand::Demand;
use crate::limits::Ledger;
use crate::model::{Resources, Shape, Ticket};
use crate::order::{AppKey, Order, QueueKey, ROOT};
use crate::placing::{Cell, Zoning, zonings};
use crate::state::{Account, Ask};
use crate::sync::Guard;
use crate::workers::Workers;

#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub order: &'a Order,
    pub index: &'a Index,
    pub ledger: &'a Ledger,
    pub workers: &'a Workers,
    pub app: AppKey,
    pub demand: &'a Demand,
    pub destination: &'a Destination,
    pub rights: &'a Rights,
    /// Its own reservation, and those that could be in its way and can yield.
    pub passes: &'a [Ticket],
    /// Their nodes.
    pub reserved: &'a [Slot],
    /// Those among them whose nodes and quota it must leave alone after all.
    pub respects: &'a [Ticket],
    /// Where to begin among the nodes, so that searches do not all go over the same ones.
    pub first_node: usize,
}

pub(crate) struct Preemption {
    pub seats: Vec<(Ask, Arc<Shape>, Slot)>,
    pub victims: Vec<Arc<Victim>>,
    /// By victim id, the resources in which its queues keep their guarantees.
    pub short: HashMap<u64, Short>,
}

impl<'a> Search<'a> {
    /// `rules` is there, prepared, if it judges the demand.
    pub fn run(
        &'a self,
        outlook: &mut Outlook,
        mut rules: Option<&mut RuleCounts>,
    ) -> Option<Preemption> {
        outlook.sparing_gangs(|outlook| {
            self.is_within_bound(outlook).then_some(())?;
            let mut survey = |ask: &Ask, shape: &Arc<Shape>, count| {
                let is_alone = Asker::new(ask, shape).excludes_its_like();
                self.survey(outlook, shape, if is_alone { 1 } else { count })
            };
            let plans =
                zonings(self.demand, self.index, &mut survey).into_iter().filter_map(|zoning| {
                    let cells = (&zoning, &zoning.cells(self.demand)[..]);
                    let Some(rules) = rules.as_deref_mut() else {
                        return self.plan(outlook, cells, None);
                    };
                    rules.what_if(|rules| {
                        outlook.leavers().for_each(|ask| rules.assume_gone(ask));
                        self.plan(outlook, cells, Some(RuleCheck::new(self, rules)))
                    })
                });
            plans.min_by_key(|plan| {
                plan.victims.iter().map(|victim| victim.tasks.len()).sum::<usize>()
            })
        })
    }

    fn plan<'o>(
        &'a self,
        outlook: &'o mut Outlook,
        (zoning, cells): (&'a Zoning, &'a [Cell<'a>]),
        rules: Option<RuleCheck<'a, 'o>>,
    ) -> Option<Preemption> {
        let limits = self.limits(outlook, |ticket| !self.passes.contains(&ticket));
        let counts = |ticket| !self.passes.contains(&ticket) || self.respects.contains(&ticket);
        let is_short = |limits: &[(&Account, Resources)]| {
            limits
                .iter()
                .any(|(account, used)| !account.cap.max.admits(used, &self.destination.charge))
        };
        if !self.respects.is_empty() && is_short(&self.limits(outlook, counts)) {
            return None;
        }
        let mut plan = PartialPlan::new((self, zoning), outlook, rules, limits);
        cells.iter().try_for_each(|cell| plan.seat_cell(cell))?;
        plan.is_allowed_without(None).then_some(())?;
        plan.relieve_limits()?;
        plan.trim();
        Some(plan.finish())
    }

    /// The lowest queue on which the demand is short of a limit. For a user's or a group's limit
    /// that is its own leaf: no other queue's work is evicted for one.
    pub fn scope(
        (order, ledger, outlook): (&Order, &Ledger, &Outlook),
        (app, total): (AppKey, &Resources),
        passes: &[Ticket],
        guard: &Guard,
    ) -> Option<QueueKey> {
        let entry = &order.apps[app];
        let short = entry.payer.accounts.iter().filter(|account| {
            let used = outlook.account_use(account, guard);
            let promised = ledger.promised(account, |ticket| !passes.contains(&ticket));
            !account.cap.max.admits(&used.plus(&promised), total)
        });
        let short: Vec<_> = short.map(|account| &account.cap).collect();
        let is_the_limit = |queue: &QueueKey| {
            let path = &order.queues[*queue].queue.path;
            short.iter().any(|cap| cap.subject.is_some() || cap.queue == *path)
        };
        order.lineage(entry.queue).find(is_the_limit)
    }

    /// Whether the demand would fit in the cluster's total if every open leaf were emptied.
    fn is_within_bound(&self, outlook: &Outlook) -> bool {
        let open = self.rights.leaves().map(|leaf| &self.order.queues[leaf].used);
        let open = open.fold(Resources::new(), |sum, used| sum.plus(used));
        let staying = outlook.queue_use(self.order, ROOT).beyond(&open);
        // Nodes that are overfull hide the room on others from a total.
        !staying.within(&self.index.total) || self.demand.total().fits(&staying, &self.index.total)
    }

    fn limits(
        &self,
        outlook: &Outlook,
        counts: impl Fn(Ticket) -> bool,
    ) -> Vec<(&'a Account, Resources)> {
        let with_use = |account: &'a Arc<Account>| {
            let promised = self.ledger.promised(account, &counts);
            (&**account, outlook.account_use(account, &Guard::pin()).plus(&promised))
        };
        self.order.apps[self.app].payer.accounts.iter().map(with_use).collect()
    }
}
