//! Claims that several asks share. The first to start takes the devices, and the others are its guests:
//! they need none, and run on that node. The devices are free once none of them runs.

use std::collections::{BTreeMap, BTreeSet};

use longshore_engine::{
    AskHandle, AskSpec, AskStatus, Constraints, Engine, Error, ForeignSpec, Name, NodeTerm,
    Operator, Resources, Sharing, Token,
};
use longshore_formats::SharedClaim;

use super::tasks::{Live, Replica};

#[derive(Default)]
pub(super) struct SharedClaims {
    by_name: BTreeMap<Name, Claim>,
    /// Those that may have been taken, left behind or freed since they were last settled.
    changed: BTreeSet<Name>,
}

#[derive(Default)]
struct Claim {
    /// Some may have started or ended since.
    waiting: Vec<Live>,
    running: u32,
    held: Option<Held>,
}

struct Held {
    node: Name,
    numbers: Vec<u16>,
    amounts: Resources,
    /// Once it has ended, a foreign task keeps the devices for its guests, as in `serve`.
    by: AskHandle,
}

/// Marks an ask that would take the claim's devices, and lets only one start. A gang cannot start one by one.
fn token_of(claim: &Name, is_in_gang: bool) -> Token {
    let sharing = if is_in_gang { Sharing::Shared } else { Sharing::AloneInCluster };
    Token { name: format_args!("resource claim {claim}").into(), sharing }
}

fn would_take(ask: &AskHandle, claim: &Name) -> bool {
    let token = token_of(claim, ask.task_group().is_some());
    ask.constraints().is_some_and(|wanted| wanted.tokens.contains(&token))
}

impl SharedClaims {
    /// The replica's ask, as its claims are now.
    pub fn spec_of(&self, replica: &Replica) -> AskSpec {
        let mut spec = replica.spec();
        for shared in &replica.job.task.shared_claims {
            let held = self.by_name.get(&shared.name).and_then(|claim| claim.held.as_ref());
            let mut wanted = spec.constraints.as_deref().cloned().unwrap_or_default();
            match (&spec.bound_to, held) {
                (Some(_), _) if shared.found.is_some() => {}
                (None, None) => {
                    wanted.tokens.push(token_of(&shared.name, spec.task_group.is_some()))
                }
                _ => {
                    spec.request = spec.request.beyond(&shared.amounts);
                    make_guest(&mut wanted, shared, held);
                }
            }
            spec.constraints = Some(wanted.into());
        }
        if let Some(extra) = &replica.extra_devices
            && spec.constraints.as_ref().is_some_and(|wanted| !wanted.devices.is_empty())
            && let Some(request) = spec.request.checked_add(extra)
        {
            spec.request = request;
        }
        spec
    }

    pub fn note_waiting(&mut self, live: &Live) {
        for shared in &live.replica.job.task.shared_claims {
            self.by_name.entry(shared.name.clone()).or_default().waiting.push(live.clone());
        }
    }

    /// Returns whether it has taken devices for a claim that had some already.
    pub fn note_start(
        &mut self,
        Live { handle, replica }: &Live,
        node: &Name,
        is_found: bool,
    ) -> bool {
        let (wanted, mut is_late) = (handle.constraints().unwrap_or_default(), false);
        for shared in &replica.job.task.shared_claims {
            let claim = self.by_name.entry(shared.name.clone()).or_default();
            claim.running += 1;
            let numbers = match &shared.found {
                Some(numbers) if is_found => numbers.clone(),
                _ if !would_take(handle, &shared.name) => continue,
                _ if claim.held.is_some() && claim.running > 1 => {
                    is_late = true;
                    continue;
                }
                _ => {
                    let is_own =
                        |at| shared.requests.contains(&wanted.devices[usize::from(at)].name);
                    let picks = handle.devices().into_iter();
                    picks
                        .filter(|it| it.is_taken && is_own(it.request))
                        .map(|it| it.number)
                        .collect()
                }
            };
            let (node, amounts, by) = (node.clone(), shared.amounts.clone(), handle.clone());
            claim.held = Some(Held { node, numbers, amounts, by });
            self.changed.insert(shared.name.clone());
        }
        is_late
    }

    pub fn note_end(&mut self, ended: &Replica) {
        for shared in &ended.job.task.shared_claims {
            self.by_name.entry(shared.name.clone()).or_default().running -= 1;
            self.changed.insert(shared.name.clone());
        }
    }

    /// Tells the engine what has become of the claims. Returns whether any had changed.
    pub fn settle(&mut self, engine: &Engine) -> Result<bool, Error> {
        let changed = std::mem::take(&mut self.changed);
        let mut waiting = Vec::new();
        for name in &changed {
            let claim = self.by_name.entry(name.clone()).or_default();
            claim.settle_devices(name, engine)?;
            claim.waiting.retain(|live| live.handle.status() == AskStatus::Pending);
            let is_outdated = |live: &&Live| would_take(&live.handle, name) == claim.held.is_some();
            waiting.extend(claim.waiting.iter().filter(is_outdated).cloned());
        }
        for Live { handle, replica } in waiting {
            let spec = self.spec_of(&replica);
            engine.constrain_ask(&handle, spec.constraints)?;
            engine.resize_ask(&handle, spec.request)?;
        }
        Ok(!changed.is_empty())
    }
}

impl Claim {
    fn settle_devices(&mut self, name: &Name, engine: &Engine) -> Result<(), Error> {
        if let Some(held) = &self.held
            && held.by.status() == AskStatus::Gone
            && !held.numbers.is_empty()
            && let Ok(node) = engine.node(&held.node)
        {
            let (name, mut task) =
                (format!("claim {name}"), ForeignSpec::from(held.amounts.clone()));
            task.claimed.clone_from(&held.numbers);
            match self.running {
                0 => drop(engine.remove_foreign(&node, &name)),
                _ => engine.set_foreign(&node, &name, task)?,
            }
        }
        self.held.take_if(|_| self.running == 0);
        Ok(())
    }
}

fn make_guest(wanted: &mut Constraints, shared: &SharedClaim, held: Option<&Held>) {
    wanted.devices.retain(|request| !shared.requests.contains(&request.name));
    // Without requests, its devices are of those that several nodes reach.
    if let Some(held) = held.filter(|_| !shared.requests.is_empty()) {
        let name = vec![Operator::In(vec![held.node.clone()])];
        wanted.volume_affinity.push(vec![NodeTerm { name, labels: Vec::new() }]);
    }
}
