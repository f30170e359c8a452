//! Does for a simulation what admission and the volume controllers would do.

use super::Storage;
use super::claims::Consumer;
use super::objects::{Claim, ClaimKey, Volume};
use longshore_documents::report::{Problem, Report, quoted};

const FIX: &str = "add it to them: kubectl get pvc,pv,storageclass -A -o yaml";
/// It has no volumes and makes none. No object can have this name.
const UNKNOWN_CLASS: &str = "(unknown)";

impl Storage {
    /// Makes the claims of a pod's templates, and stands in for what the inputs lack.
    pub fn presume(&mut self, pod: Consumer<'_>, line: u32, report: &mut Report) {
        for (key, mount) in pod.claims() {
            let made = || Some(Claim { owner: Some(pod.uid.clone()), ..mount.template()?.clone() });
            let given = self.claims.remove(&key).or_else(made);
            let is_given = given.is_some();
            let mut claim = given.unwrap_or_default();
            let lacking = if is_given {
                self.settle(&key, &mut claim)
            } else {
                Some(("claim", quoted(&key.1)))
            };
            // A pod that a cluster holds could be tied to any node by what its dump lacks.
            if let Some((what @ ("claim" | "volume"), name)) =
                lacking.as_ref().filter(|_| !pod.uid.is_empty())
            {
                let cause = format!("the {what} {name} is not in the inputs, so its pods wait");
                report.warn_once(&format!("missing {what}"), Problem::new(line, cause).fix(FIX));
                self.classes.entry(UNKNOWN_CLASS.into()).or_default().waits_for_pod = true;
                claim = Claim { owner: claim.owner, ..Claim::default() };
                claim.terms.class = Some(UNKNOWN_CLASS.into());
            } else if let Some((what, name)) = lacking {
                let cause = format!(
                    "the {what} {name} is not in the inputs, so it keeps its pods off no node"
                );

                report.warn_once(&format!("unknown {what}"), Problem::new(line, cause).fix(FIX));
                // No object can have the empty name.
                self.volumes.set("".into(), Some(Volume::default()));
                (claim.volume, claim.completed) = (Some("".into()), true);
            }
            self.claims.insert(key, claim);
        }
    }

    /// Makes a claim bound, or one that waits for its pod. Otherwise says which object is lacking.
    fn settle(&mut self, key: &ClaimKey, claim: &mut Claim) -> Option<(&'static str, String)> {
        if let Some(name) = &claim.volume {
            claim.completed = true;
            return self.volumes.get(name).is_none().then(|| ("volume", quoted(name)));
        }
        let default = self.classes.iter().find(|(_, class)| class.is_default);
        claim.terms.class = claim.terms.class.take().or(default.map(|(name, _)| name.clone()));
        let name = claim.terms.class();
        if !self.classes.contains_key(&name) && self.volumes.pool(key, claim).volumes().is_empty() {
            return Some(match name.is_empty() {
                true => ("volume or class of the claim", quoted(&key.1)),
                false => ("storage class", quoted(&name)),
            });
        }
        // Where a volume would be made or found at once is not known, so it follows the pod.
        self.classes.entry(name).or_default().waits_for_pod = true;
        None
    }

    /// Withholds the volumes that claims name from all other claims.
    pub fn presume_bindings(&mut self) {
        for (key, claim) in &self.claims {
            if let Some(name) = &claim.volume
                && let Some(volume) = self.volumes.get(name)
            {
                let taken = Volume { claim: Some((key.clone(), None)), ..volume.clone() };
                self.volumes.set(name.clone(), Some(taken));
            }
        }
    }
}
