//! A pod: what is its own, and the template that it shares with its replicas.

use std::sync::Arc;

use longshore_engine::{Identity, Name};

use super::gangs::{Gang, GangText};
use super::keys::PLACEHOLDER;
use super::metadata::Metadata;
use super::storage::Consumer;
use super::template::Template;
use longshore_documents::diagnostic::Diagnostic;
use longshore_documents::report::{Parsed, Report};
use longshore_documents::tree::{Node, read_object};
use longshore_documents::values::{Shared, labels};

/// The API server adds these to a Job's template, and rules often select by them.
const JOB_NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];

/// All that scheduling needs of a Pod. Two are equal if nothing of that has changed.
///
/// A [`PodContext`](crate::PodContext) turns it into an app and an ask.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pod {
    /// Empty for a manifest.
    pub uid: Name,
    /// Its namespace.
    pub namespace: Name,
    /// Its name.
    pub name: Name,
    /// The scheduler that it asks for.
    pub scheduler_name: Name,
    /// In RFC 3339 and UTC, so that text order is time order.
    pub created: Option<Name>,
    /// The node to which it is bound.
    pub node: Option<Name>,
    /// How far it has got.
    pub phase: Phase,
    /// It has been deleted, and holds its room until it has stopped.
    pub terminating: bool,
    /// It is not to be scheduled while it has any.
    pub gates: Vec<Name>,
    /// Its controller, else its first owner.
    pub owner: Option<Box<Owner>>,
    /// It carries the condition that makes autoscalers add nodes.
    pub unschedulable: bool,
    /// It stands in for a member of a gang.
    pub placeholder: bool,
    /// The resource claim that was made for each of its templates, unless none is needed.
    pub(super) made_claims: Box<[(Name, Option<Name>)]>,
    pub(super) identity: Arc<Identity>,
    pub(super) template: Arc<Template>,
}

/// The `status.phase` of a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Not all its containers have started.
    Pending,
    /// They have.
    Running,
    /// All have ended well.
    Succeeded,
    /// All have ended, and one has failed.
    Failed,
    /// Its node does not answer.
    Unknown,
}

impl Phase {
    /// Whether it has given back its room.
    pub fn has_finished(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }

    pub(super) fn of(pod: &Node) -> Parsed<Self> {
        pod.map("status")?.text_at("phase").map(Self::named)
    }

    pub(super) fn named(text: &str) -> Self {
        match text {
            "Pending" | "" => Self::Pending,
            "Running" => Self::Running,
            "Succeeded" => Self::Succeeded,
            "Failed" => Self::Failed,
            _ => Self::Unknown,
        }
    }
}

/// An object that owns a pod.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Owner {
    /// Such as `Job`. A `Node` owns its static pods.
    pub kind: Name,
    /// Its name.
    pub name: Name,
    /// Its UID.
    pub uid: Name,
}

impl Pod {
    /// The task group whose place it takes.
    pub fn task_group(&self) -> Option<&Name> {
        self.template.task_group.as_ref()
    }

    /// Its role in the PodGroup that it names.
    pub fn role(&self) -> Option<&Name> {
        self.template.membership.as_ref()?.role.as_ref()
    }

    pub(super) fn joint_role(&self) -> Option<&Name> {
        self.template.wishes.as_ref()?.joint_role.as_ref()
    }

    /// The name of its PriorityClass.
    pub fn priority_class(&self) -> Option<&Name> {
        self.template.priority_class.as_ref()
    }

    /// The names of its `imagePullSecrets`.
    pub fn pull_secrets(&self) -> &[Name] {
        &self.template.pull_secrets
    }

    /// The queue that it asks for.
    pub fn queue(&self) -> Option<&Name> {
        self.template.queue.as_ref()
    }

    /// The `namespace/name` of each of its resource claims that has a name yet.
    pub fn device_claims(&self) -> impl Iterator<Item = Name> {
        self.template.device_claims.iter().filter_map(|named| self.claim_key(named))
    }

    pub(super) fn claim_key(&self, named: &crate::devices::PodClaim) -> Option<Name> {
        let made = || self.made_claims.iter().find(|(name, _)| *name == named.name)?.1.as_ref();
        let name = if named.is_template { made()? } else { &named.source };
        Some(format_args!("{}/{name}", self.namespace).into())
    }

    /// The `namespace/name` of the Job, Deployment or other object that people know it by.
    pub fn known_owner(&self) -> Option<&Name> {
        self.identity.owner.as_ref()
    }

    /// Who submitted it, if that is recorded.
    pub fn user(&self) -> Option<&Name> {
        self.template.user.as_ref().map(|user| &user.name)
    }

    /// The definition of its gang, if it has one without errors.
    pub fn gang_text(&self) -> Option<&GangText> {
        self.template.gang.as_ref().map(|gang| &gang.text)
    }

    /// Its UID, or the name of a manifest.
    pub(super) fn key(&self) -> &Name {
        if self.uid.is_empty() { &self.name } else { &self.uid }
    }

    pub(super) fn consumer(&self) -> Consumer<'_> {
        let Self { uid, namespace, name, .. } = self;
        Consumer { uid, namespace, name, mounts: &self.template.mounts }
    }
}

/// Reads pods, and keeps one copy of what they have in common.
#[derive(Debug, Default)]
pub struct PodReader {
    templates: Shared<Template>,
    gangs: Shared<Gang>,
    identities: Shared<Identity>,
}

impl PodReader {
    /// A Pod, given as JSON, and warnings of what was ignored.
    ///
    /// A spec that cannot be read is no error, since a pod that runs must still be counted. One
    /// that waits will be [held](crate::Held).
    pub fn read(&mut self, json: &str) -> Result<(Pod, Vec<Diagnostic>), Diagnostic> {
        read_object("Pod", json, |object, report| self.read_in(object, object, report))
    }

    /// `object` is the Pod itself, or the controller that holds the template.
    pub(super) fn read_in(
        &mut self,
        template: &Node,
        object: &Node,
        report: &mut Report,
    ) -> Parsed<Pod> {
        let (own, outer) = (Metadata::of(template)?, Metadata::of(object)?);
        let spec = template.need("spec")?;
        spec.entries()?;
        let owner = |owner: &Node| {
            let [kind, name, uid] =
                ["kind", "name", "uid"].map(|key| owner.text_at(key).map(Name::from));
            Ok(Box::new(Owner { kind: kind?, name: name?, uid: uid? }))
        };
        let is_unschedulable = |condition: &Node| {
            let texts = ["type", "status", "reason"].map(|key| condition.text_at(key));
            matches!(texts, [Ok("PodScheduled"), Ok("False"), Ok("Unschedulable")])
        };
        let gate = |gate: &Node| gate.text_at("name").map(Name::from);
        let (namespace, name) = (outer.namespace()?, outer.name(object)?);
        let mut identity = Identity::new(namespace.clone(), labels(own.labels)?);
        identity.terminating = own.is_deleted();
        identity.owner = match std::ptr::eq(template, object) {
            true => own.known_owner()?,
            false => Some(name.clone()),
        }
        .map(|owner| format_args!("{namespace}/{owner}").into());
        if object.text_at("kind")? == "Job" {
            identity.labels.extend(JOB_NAME_LABELS.map(|key| (key.into(), name.clone())));
        }
        Ok(Pod {
            uid: own.node.name_at("uid")?.unwrap_or_default(),
            namespace,
            name,
            scheduler_name: spec
                .name_at("schedulerName")?
                .unwrap_or_else(|| "default-scheduler".into()),
            created: outer.node.name_at("creationTimestamp")?,
            node: spec.name_at("nodeName")?,
            phase: Phase::of(template)?,
            terminating: own.is_deleted(),
            gates: spec.list("schedulingGates")?.iter().map(gate).collect::<Parsed<_>>()?,
            owner: own
                .controller()?
                .or(own.node.maps("ownerReferences")?.first())
                .map(owner)
                .transpose()?,
            unschedulable: template.map("status")?.maps("conditions")?.iter().any(is_unschedulable),
            placeholder: own.annotation(PLACEHOLDER).is_some_and(|value| {
                matches!(value.text(), Ok("1" | "t" | "T" | "TRUE" | "true" | "True"))
            }),
            made_claims: template
                .map("status")?
                .maps("resourceClaimStatuses")?
                .iter()
                .map(|it| Ok((it.need("name")?.name()?, it.name_at("resourceClaimName")?)))
                .collect::<Parsed<_>>()?,
            identity: self.identities.intern(identity),
            template: self.templates.intern(Template::read(
                template,
                object,
                &mut self.gangs,
                report,
            )?),
        })
    }
}
