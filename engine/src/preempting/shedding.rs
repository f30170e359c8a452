//! Victims that bring a queue down to its maximum.

use std::sync::Arc;

use super::rights::Losses;
use super::{Outlook, Rights, Victim};
use crate::model::Resources;
use crate::order::{Order, QueueKey};
use crate::sync::Guard;

/// A leaf that gives up work.
struct Giver {
    /// What it has above its guarantee, and how much of that it has given, as parts of the excess.
    surplus: f64,
    given: f64,
    /// The first to be evicted last.
    stock: Vec<Arc<Victim>>,
}

/// By how much a queue will still be above its maximum.
pub(crate) fn excess(order: &Order, outlook: &Outlook, queue: QueueKey) -> Resources {
    let used = outlook.queue_use(order, queue);
    let max = order.queues[queue].queue.max.iter();
    max.map(|(name, max)| (name, (used.get(name) - max).max(0))).collect()
}

/// Leaves give in proportion to what they have above their guarantees. Guarantees, and work that
/// cannot be evicted, may leave some of the excess.
pub(crate) fn shed(
    order: &Order,
    outlook: &mut Outlook,
    queue: QueueKey,
    guard: &Guard,
) -> Vec<Arc<Victim>> {
    let (excess, rights) = (excess(order, outlook, queue), Rights::within(order, outlook, queue));
    let weight = |amounts: &Resources| -> f64 {
        excess.iter().map(|(name, over)| amounts.get(name) as f64 / over as f64).sum()
    };
    let giver = |leaf: QueueKey| {
        let guaranteed = order.queues[leaf].queue.guaranteed.iter().collect();
        let surplus = weight(&outlook.queue_keeps(order, leaf).beyond(&guaranteed));
        Giver { surplus, given: 0.0, stock: outlook.stock(order, leaf, guard).to_vec() }
    };
    let mut givers: Vec<_> = rights.leaves().map(giver).collect();
    outlook.effort += givers.iter().map(|giver| giver.stock.len()).sum::<usize>();

    let (mut victims, mut losses, mut freed) = (Vec::new(), Losses::default(), Resources::new());
    let over = Vec::from_iter(excess.iter().map(|(name, _)| name));
    let turn = |giver: &Giver| {
        (giver.given + giver.stock.last().map_or(0.0, |next| weight(&next.total)) / 2.0)
            / giver.surplus
    };
    while !excess.within(&freed)
        && let Some(giver) = (givers.iter_mut().filter(|giver| !giver.stock.is_empty()))
            .min_by(|a, b| turn(a).total_cmp(&turn(b)))
    {
        let victim = giver.stock.pop().expect("a giver with stock");
        if victim.is_running()
            && victim.holds_any(|name| freed.get(name) < excess.get(name))
            && let Some(short) = rights.allow((order, outlook), (&losses, &over), &victim)
        {
            rights.count(&mut losses, &victim, &short);
            giver.given += weight(&victim.total);
            freed = freed.plus(&victim.total);
            victims.push(victim);
        }
    }
    let needed = excess.min(&freed);
    victims.sort_by_key(|victim| std::cmp::Reverse(victim.rank));
    victims.retain(|victim| {
        let without = freed.minus(&victim.total);
        let is_spared = needed.within(&without);
        is_spared.then(|| freed = without);
        !is_spared
    });
    victims.reverse();
    victims
}
