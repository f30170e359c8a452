//! The task rules, worked out the slow way from a list of tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use longshore_engine::*;

#[derive(Clone)]
pub struct Pod {
    pub request: Resources,
    pub rules: Arc<Constraints>,
    pub identity: Option<Arc<Identity>>,
}

#[derive(Clone)]
pub struct Placed {
    pub pod: Pod,
    pub node: Name,
    /// By claim, the volume that it took. A claim that is not listed has one made on the node.
    pub volumes: BTreeMap<Name, Name>,
}

#[derive(Default)]
pub struct Checker {
    pub nodes: BTreeMap<Name, NodeSpec>,
    /// A foreign task has its node's name for an app.
    pub tasks: BTreeMap<AskRef, Placed>,
}

fn selects(term: &TaskTerm, pod: &Pod) -> bool {
    pod.identity.as_ref().is_some_and(|identity| term.tasks.selects(identity))
}

fn reaches(volume: &Volume, node: &NodeSpec) -> bool {
    volume.nodes.as_ref().is_none_or(|any| any.iter().any(|term| term.holds(node)))
}

fn each_holds(lists: &[Vec<NodeTerm>], node: &NodeSpec) -> bool {
    lists.iter().all(|any| any.iter().any(|term| term.holds(node)))
}

impl Checker {
    pub fn has_room(&self, pod: &Pod, node: &NodeSpec) -> bool {
        let used = self.on(node).map(|task| task.pod.request.get(Resources::CPU)).sum::<i64>();
        used + pod.request.get(Resources::CPU) <= node.capacity.get(Resources::CPU)
    }

    /// The volumes that the pod's claims would take, or the kind of rule that refuses the node.
    pub fn judge(&self, pod: &Pod, node: &NodeSpec) -> Result<BTreeMap<Name, Name>, &'static str> {
        let rules = &pod.rules;
        let tests: [(&str, &dyn Fn() -> bool); 8] = [
            ("selector", &|| rules.selects(node) && rules.tolerates(node)),
            ("volume affinity", &|| each_holds(&rules.volume_affinity, node)),
            ("token", &|| rules.tokens.iter().all(|token| self.is_free(token, node))),
            ("attachment", &|| self.can_attach(pod, node)),
            ("affinity", &|| self.has_company(pod, node)),
            ("anti-affinity", &|| rules.anti_affinity.iter().all(|it| self.is_clear(it, node))),
            ("symmetry", &|| !self.is_repelled(pod, node)),
            ("spread", &|| rules.spread.iter().all(|spread| self.is_even(spread, pod, node))),
        ];
        match tests.iter().find(|(_, passes)| !passes()) {
            Some((kind, _)) => Err(kind),
            None => self.volumes(pod, node).ok_or("claim"),
        }
    }

    fn on(&self, node: &NodeSpec) -> impl Iterator<Item = &Placed> {
        self.tasks.values().filter(|task| task.node == node.name)
    }

    fn is_near(&self, task: &Placed, term: &TaskTerm, node: &NodeSpec) -> bool {
        let domain = node.labels.get(&term.topology);
        domain.is_some() && self.nodes[&task.node].labels.get(&term.topology) == domain
    }

    fn is_free(&self, token: &Token, node: &NodeSpec) -> bool {
        self.tasks.values().all(|task| {
            let mut same = task.pod.rules.tokens.iter().filter(|held| held.name == token.name);
            same.all(|held| match (held.sharing, token.sharing) {
                (Sharing::AloneInCluster, Sharing::AloneInCluster) => false,
                (Sharing::AloneInCluster, _) | (_, Sharing::AloneInCluster) => true,
                (Sharing::Shared, Sharing::Shared) => true,
                _ => task.node != node.name,
            })
        })
    }

    fn can_attach(&self, pod: &Pod, node: &NodeSpec) -> bool {
        pod.rules.attachments.iter().all(|wanted| {
            let held = self.on(node).flat_map(|task| &task.pod.rules.attachments);
            let all: BTreeSet<_> = held.chain(&pod.rules.attachments).collect();
            let count = all.iter().filter(|it| it.driver == wanted.driver).count() as u32;
            self.on(node).any(|task| task.pod.rules.attachments.contains(wanted))
                || node.attachment_limits.get(&wanted.driver).is_none_or(|most| count <= *most)
        })
    }

    fn has_company(&self, pod: &Pod, node: &NodeSpec) -> bool {
        let terms = &pod.rules.affinity;
        let is_friend = |other: &Pod| terms.iter().all(|term| selects(term, other));
        let friends = || self.tasks.values().filter(|task| is_friend(&task.pod));
        let is_in_a_domain = |task: &Placed| {
            terms.iter().any(|term| self.nodes[&task.node].labels.contains_key(&term.topology))
        };
        terms.iter().all(|term| friends().any(|task| self.is_near(task, term, node)))
            || (terms.iter().all(|term| node.labels.contains_key(&term.topology))
                && is_friend(pod)
                && !friends().any(is_in_a_domain))
    }

    fn is_clear(&self, term: &TaskTerm, node: &NodeSpec) -> bool {
        !self.tasks.values().any(|task| selects(term, &task.pod) && self.is_near(task, term, node))
    }

    fn is_repelled(&self, pod: &Pod, node: &NodeSpec) -> bool {
        self.tasks.values().any(|task| {
            let mut terms = task.pod.rules.anti_affinity.iter();
            terms.any(|term| selects(term, pod) && self.is_near(task, term, node))
        })
    }

    fn is_even(&self, spread: &Spread, pod: &Pod, node: &NodeSpec) -> bool {
        let (rules, key) = (&pod.rules, &spread.term.topology);
        let Some(own) = node.labels.get(key) else { return false };
        let is_eligible = |node: &&NodeSpec| {
            rules.spread.iter().all(|spread| node.labels.contains_key(&spread.term.topology))
                && (!spread.only_selected || rules.selects(node))
                && (!spread.only_tolerated || rules.tolerates(node))
        };
        let eligible = self.nodes.values().filter(is_eligible);
        let mut counts: BTreeMap<_, u32> = eligible.map(|node| (&node.labels[key], 0)).collect();
        for task in self.tasks.values().filter(|task| selects(&spread.term, &task.pod)) {
            let host = &self.nodes[&task.node];
            if is_eligible(&host) && !task.pod.identity.as_ref().unwrap().terminating {
                *counts.get_mut(&host.labels[key]).unwrap() += 1;
            }
        }
        let has_enough = counts.len() as u32 >= spread.min_domains;
        let fewest = counts.values().copied().min().filter(|_| has_enough).unwrap_or(0);
        let after = counts.get(own).unwrap_or(&0) + u32::from(selects(&spread.term, pod));
        after <= fewest + spread.max_skew
    }

    fn volumes(&self, pod: &Pod, node: &NodeSpec) -> Option<BTreeMap<Name, Name>> {
        let mut chosen = BTreeMap::new();
        for claim in &pod.rules.claims {
            let pool = || claim.pool.volumes().iter().filter(|volume| reaches(volume, node));
            let shares =
                |task: &&Placed| task.pod.rules.claims.iter().any(|c| c.name == claim.name);
            let volume = match self.tasks.values().find(shares) {
                Some(first) => match first.volumes.get(&claim.name) {
                    Some(name) => Some(pool().find(|volume| volume.name == *name)?),
                    None => (first.node == node.name).then_some(None)?,
                },
                None => {
                    let taken = self.tasks.values().flat_map(|task| task.volumes.values());
                    let taken: BTreeSet<_> = taken.chain(chosen.values()).collect();
                    let free = pool().find(|volume| !taken.contains(&volume.name));
                    let can_make = claim.provision.as_ref().is_some_and(|it| each_holds(it, node));
                    (free.is_some() || can_make).then_some(free)?
                }
            };
            chosen.extend(volume.map(|volume| (claim.name.clone(), volume.name.clone())));
        }
        Some(chosen)
    }
}
