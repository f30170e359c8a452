//! The tokens and volumes that running tasks have.

use foldhash::HashMap;

use super::multiset::Multiset;
use super::resident::Resident;
use crate::model::{
    Attachment, Binding, Constraints, Name, NodeSpec, Rule, Sharing, Token, Volume, VolumeClaim,
};

/// A node's id and what it is.
type Place<'a> = (u64, &'a NodeSpec);

#[derive(Default)]
pub(super) struct Holdings {
    /// Each with its node, unless it is alone in the cluster.
    tokens: Multiset<(Token, Option<u64>)>,
    attachments: Multiset<(u64, Attachment)>,
    /// Distinct volumes, by node and driver.
    attached: Multiset<(u64, Name)>,
    /// Each task that names a claim: its node, and the volume unless one is to be made there.
    claims: HashMap<Name, Vec<(u64, Option<Volume>)>>,
    taken_volumes: Multiset<Name>,
}

impl Holdings {
    pub fn count(&mut self, task: &Resident, rules: &Constraints, by: i32) {
        for token in &rules.tokens {
            self.tokens.change(held_on(token.clone(), task.node), by);
        }
        for attachment in &rules.attachments {
            if self.attachments.change((task.node, attachment.clone()), by) {
                self.attached.change((task.node, attachment.driver.clone()), by);
            }
        }
        for VolumeClaim { name, .. } in &rules.claims {
            let user = (task.node, task.volume_for(name).cloned());
            if let Some(volume) = &user.1 {
                self.taken_volumes.change(volume.name.clone(), by);
            }
            let users = self.claims.entry(name.clone()).or_default();
            if by > 0 {
                users.push(user);
            } else {
                users.remove(users.iter().position(|other| *other == user).expect("it was added"));
            }
            if users.is_empty() {
                self.claims.remove(name);
            }
        }
    }

    pub fn check(&self, rules: &Constraints, place: Place<'_>) -> Result<(), Rule> {
        rules.tokens.iter().try_for_each(|token| self.check_token(token, place.0))?;
        self.check_attachments(&rules.attachments, place)?;
        self.choose(&rules.claims, place).map(drop)
    }

    /// The volumes that the claims get on a node that has passed the check.
    pub fn bindings(&self, claims: &[VolumeClaim], place: Place<'_>) -> Vec<Binding> {
        let volumes = self.choose(claims, place).unwrap_or_default();
        let bind = |(claim, volume): (&VolumeClaim, Option<&Volume>)| Binding {
            claim: claim.name.clone(),
            volume: volume.cloned(),
        };
        claims.iter().zip(volumes).map(bind).collect()
    }

    fn check_token(&self, token: &Token, node: u64) -> Result<(), Rule> {
        let name = || token.name.clone();
        let mut rivals =
            token.sharing.rivals().iter().map(|&sharing| Token { name: name(), sharing });
        match token.sharing {
            _ if rivals.all(|rival| self.tokens.count(&held_on(rival, node)) == 0) => Ok(()),
            Sharing::AloneInCluster => Err(Rule::TokenInCluster(name())),
            Sharing::Shared | Sharing::AloneOnNode => Err(Rule::TokenOnNode(name())),
        }
    }

    /// A node that is over a limit still takes an ask that attaches nothing new.
    fn check_attachments(
        &self,
        wanted: &[Attachment],
        (node, spec): Place<'_>,
    ) -> Result<(), Rule> {
        for (driver, limit) in spec.attachment_limits.iter().filter(|_| !wanted.is_empty()) {
            let is_new = |&(at, it): &(usize, &Attachment)| {
                it.driver == *driver
                    && !wanted[..at].contains(it)
                    && self.attachments.count(&(node, it.clone())) == 0
            };
            let new = wanted.iter().enumerate().filter(is_new).count() as u32;
            if new > 0 && self.attached.count(&(node, driver.clone())) + new > *limit {
                return Err(Rule::AttachmentLimit(driver.clone()));
            }
        }
        Ok(())
    }

    /// For each claim its volume, or `None` if one is to be made.
    fn choose<'a>(
        &'a self,
        claims: &'a [VolumeClaim],
        (node, spec): Place<'_>,
    ) -> Result<Vec<Option<&'a Volume>>, Rule> {
        let mut chosen: Vec<Option<&Volume>> = Vec::new();
        for (at, claim) in claims.iter().enumerate() {
            let is_free = |name: &Name| {
                self.taken_volumes.count(name) == 0
                    && chosen.iter().flatten().all(|volume| volume.name != *name)
            };
            let serves = |(made_on, volume): &&(u64, Option<Volume>)| {
                volume.as_ref().map_or(*made_on == node, |volume| volume.reaches(spec))
            };
            let repeats = claims[..at].iter().position(|other| other.name == claim.name);
            let volume = match (repeats, self.claims.get(&claim.name)) {
                (Some(first), _) => Some(chosen[first]),
                (None, Some(users)) => users.iter().find(serves).map(|(_, it)| it.as_ref()),
                (None, None) => (claim.pool.first_for(spec, is_free).map(Some))
                    .or_else(|| claim.can_provision_on(spec).then_some(None)),
            };
            chosen.push(volume.ok_or_else(|| {
                claim.device_request.clone().map_or(Rule::Claim(claim.name.clone()), Rule::Device)
            })?);
        }
        Ok(chosen)
    }
}

fn held_on(token: Token, node: u64) -> (Token, Option<u64>) {
    let node = (token.sharing != Sharing::AloneInCluster).then_some(node);
    (token, node)
}
