//! ResourceClaims, and how pods name them.

use std::sync::Arc;

use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;
use longshore_documents::values::{node_terms, toleration};
use longshore_engine::{Name, NodeTerm, Toleration};

use super::slice::DeviceId;
use crate::metadata::Metadata;

/// Keeps a claim from being deleted while it has devices.
pub const FINALIZER: &str = "resource.kubernetes.io/delete-protection";
/// The API's limit for a whole claim.
pub(super) const DEVICES_MAX: u32 = 32;

/// An entry of a pod's `spec.resourceClaims`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PodClaim {
    pub name: Name,
    /// The name of a claim, or of a template.
    pub source: Name,
    pub is_template: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Claim {
    pub spec: Arc<Spec>,
    pub owner: Option<Name>,
    pub is_deleted: bool,
    pub is_protected: bool,
    pub allocation: Option<Allocation>,
    /// UIDs. The first is charged for the devices.
    pub reserved_for: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Spec {
    pub requests: Vec<Request>,
    /// Each attribute that must match, with the requests that it is for, or none for all.
    pub matches: Vec<(Name, Vec<Name>)>,
    /// The field that it uses and that is not supported.
    pub unsupported: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Request {
    pub name: Name,
    pub choices: Vec<Choice>,
    pub is_admin: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Choice {
    /// `request`, or `request/subrequest`.
    pub name: Name,
    pub set: Arc<Set>,
    pub count: Option<u16>,
}

/// The devices that a request accepts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Set {
    pub class: Name,
    pub selectors: Vec<Name>,
    pub tolerations: Vec<Toleration>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Allocation {
    /// Each with the name of its choice. Those for `adminAccess` are left out.
    pub devices: Vec<(Name, DeviceId)>,
    pub nodes: Option<Vec<NodeTerm>>,
}

impl PodClaim {
    pub fn read(entry: &Node) -> Parsed<Self> {
        let template = entry.get("resourceClaimTemplateName");
        let source = template.map_or_else(|| entry.need("resourceClaimName"), Ok)?.name()?;
        Ok(Self { name: entry.need("name")?.name()?, source, is_template: template.is_some() })
    }
}

impl Claim {
    pub fn read(object: &Node) -> Parsed<Self> {
        let (metadata, status) = (Metadata::of(object)?, object.map("status")?);
        let uid = |consumer: &Node| consumer.text_at("uid").map(Name::from);
        Ok(Self {
            spec: Arc::new(Spec::read(object.map("spec")?)?),
            owner: metadata.controller()?.map(uid).transpose()?,
            is_deleted: metadata.is_deleted(),
            is_protected: metadata
                .node
                .list("finalizers")?
                .iter()
                .any(|it| it.text().is_ok_and(|text| text == FINALIZER)),
            allocation: status.optional("allocation", Allocation::read)?,
            reserved_for: status.maps("reservedFor")?.iter().map(uid).collect::<Parsed<_>>()?,
        })
    }
}

impl Spec {
    pub fn read(spec: &Node) -> Parsed<Self> {
        let (devices, mut read) = (spec.map("devices")?, Self::default());
        for request in devices.maps("requests")? {
            let (name, exactly) = (request.need("name")?.name()?, request.map("exactly")?);
            let mut choices = Vec::new();
            for choice in request.maps("firstAvailable")? {
                choices.push(read.choice(
                    format_args!("{name}/{}", choice.need("name")?.name()?).into(),
                    choice,
                )?);
            }
            if choices.is_empty() {
                choices.push(read.choice(name.clone(), request.need("exactly")?)?);
            }
            read.requests.push(Request {
                name,
                choices,
                is_admin: exactly.flag("adminAccess", false)?,
            });
        }
        for constraint in devices.maps("constraints")? {
            match constraint.name_at("matchAttribute")? {
                Some(attribute) => read.matches.push((
                    attribute,
                    constraint.optional("requests", Node::names)?.unwrap_or_default(),
                )),
                None => read.unsupported = Some("a constraint other than `matchAttribute`"),
            }
        }
        Ok(read)
    }

    fn choice(&mut self, name: Name, choice: &Node) -> Parsed<Choice> {
        if choice.get("capacity").is_some() {
            self.unsupported = Some("`capacity`");
        }
        let is_all = choice
            .optional("allocationMode", |it| it.choice(&[("All", true), ("ExactCount", false)]))?;
        let count = choice
            .optional("count", |it| it.count(u32::MAX))?
            .unwrap_or(1)
            .clamp(1, DEVICES_MAX + 1);
        let set = Set {
            class: choice.need("deviceClassName")?.name()?,
            selectors: selectors(choice)?,
            tolerations: choice
                .maps("tolerations")?
                .iter()
                .map(toleration)
                .collect::<Parsed<_>>()?,
        };
        Ok(Choice {
            name,
            set: Arc::new(set),
            count: (is_all != Some(true)).then_some(count as u16),
        })
    }

    pub fn choice_named(&self, name: &str) -> Option<&Choice> {
        self.requests.iter().flat_map(|request| &request.choices).find(|choice| choice.name == name)
    }
}

impl Allocation {
    fn read(allocation: &Node) -> Parsed<Self> {
        let mut devices = Vec::new();
        for result in allocation.map("devices")?.maps("results")? {
            let name = |key| result.need(key)?.name();
            if !result.flag("adminAccess", false)? {
                devices.push((
                    name("request")?,
                    DeviceId {
                        driver: name("driver")?,
                        pool: name("pool")?,
                        device: name("device")?,
                    },
                ));
            }
        }
        Ok(Self { devices, nodes: allocation.optional("nodeSelector", node_terms)? })
    }
}

/// The expressions of a class or a request.
pub(super) fn selectors(owner: &Node) -> Parsed<Vec<Name>> {
    owner
        .maps("selectors")?
        .iter()
        .map(|it| it.need("cel")?.need("expression")?.text().map(Name::from))
        .collect()
}
