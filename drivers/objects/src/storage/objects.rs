//! What the storage objects say about where their pods can run.

use std::collections::BTreeMap;

use longshore_engine::{Attachment, Labels, Name, NodeTerm, Operator, Requirement};

use super::in_tree;
use crate::metadata::Metadata;
use longshore_documents::report::Parsed;
use longshore_documents::scalar::parse_quantity;
use longshore_documents::tree::Node;
use longshore_documents::values::{label_selector, labels, node_terms};

/// A namespace and a name.
pub(crate) type ClaimKey = (Name, Name);
/// The most volumes that each CSI driver attaches to a node.
pub(crate) type Limits = BTreeMap<Name, u32>;

/// What a claim and its volume must agree on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Terms {
    /// Absent and empty differ only until admission has filled in the default class.
    pub class: Option<Name>,
    pub bytes: i64,
    pub access_modes: Vec<Name>,
    pub is_block: bool,
    pub attributes_class: Option<Name>,
}

impl Terms {
    fn read(object: &Node, amounts: &Node) -> Parsed<Self> {
        let (metadata, spec) = (Metadata::of(object)?, object.map("spec")?);
        let class = metadata.annotations.get("volume.beta.kubernetes.io/storage-class");
        Ok(Self {
            class: class
                .or(spec.get("storageClassName"))
                .map(Node::text)
                .transpose()?
                .map(Name::from),
            bytes: amounts.optional("storage", bytes)?.unwrap_or(0),
            access_modes: spec.optional("accessModes", Node::names)?.unwrap_or_default(),
            is_block: spec.text_at("volumeMode")? == "Block",
            attributes_class: spec.name_at("volumeAttributesClassName")?,
        })
    }

    pub fn class(&self) -> Name {
        self.class.clone().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Claim {
    pub(super) uid: Name,
    pub(super) terms: Terms,
    pub(super) selector: Vec<Requirement>,
    pub(super) volume: Option<Name>,
    /// The volume controller has finished binding it.
    pub(super) completed: bool,
    pub(super) selected_node: Option<Name>,
    pub(super) lost: bool,
    pub(super) deleted: bool,
    /// The UID of its controller, which for an ephemeral volume is the pod.
    pub(super) owner: Option<Name>,
}

impl Claim {
    /// Reads a claim, or a template for one.
    pub fn read(object: &Node) -> Parsed<Self> {
        let (metadata, spec) = (Metadata::of(object)?, object.map("spec")?);
        let selected_node = metadata.annotation("volume.kubernetes.io/selected-node");
        Ok(Self {
            uid: metadata.node.name_at("uid")?.unwrap_or_default(),
            terms: Terms::read(object, spec.map("resources")?.map("requests")?)?,
            selector: spec.optional("selector", label_selector)?.unwrap_or_default(),
            volume: spec.name_at("volumeName")?,
            completed: metadata.annotations.has("pv.kubernetes.io/bind-completed"),
            selected_node: selected_node.map(Node::name).transpose()?,
            lost: object.map("status")?.text_at("phase")? == "Lost",
            deleted: metadata.is_deleted(),
            owner: metadata.controller()?.map_or(Ok(None), |owner| owner.name_at("uid"))?,
        })
    }

    pub(super) fn is_for_one_pod(&self) -> bool {
        self.terms.access_modes.iter().any(|mode| *mode == "ReadWriteOncePod")
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Volume {
    pub terms: Terms,
    pub labels: Labels,
    pub node_affinity: Option<Vec<NodeTerm>>,
    /// The claim that it is bound to or set aside for, and that claim's UID if it is given.
    pub claim: Option<(ClaimKey, Option<Name>)>,
    pub available: bool,
    pub deleted: bool,
    pub attachment: Option<Attachment>,
}

impl Volume {
    pub fn read(object: &Node) -> Parsed<Self> {
        let (metadata, spec) = (Metadata::of(object)?, object.map("spec")?);
        let claim = |claim: &Node| {
            let key = (claim.text_at("namespace")?.into(), claim.text_at("name")?.into());
            Ok((key, claim.name_at("uid")?))
        };
        let csi = |csi: &Node| {
            Ok(Attachment {
                driver: csi.text_at("driver")?.into(),
                volume: csi.text_at("volumeHandle")?.into(),
            })
        };
        Ok(Self {
            terms: Terms::read(object, spec.map("capacity")?)?,
            labels: labels(metadata.labels)?,
            node_affinity: spec.map("nodeAffinity")?.optional("required", node_terms)?,
            claim: spec.optional("claimRef", claim)?,
            // Only a manifest has no phase.
            available: matches!(object.map("status")?.text_at("phase")?, "Available" | ""),
            deleted: metadata.is_deleted(),
            attachment: spec.optional("csi", csi)?.or(in_tree::attachment(spec)?),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Class {
    /// `None` if its volumes are made by hand.
    pub provisioner: Option<Name>,
    pub waits_for_pod: bool,
    pub allowed_topologies: Option<Vec<NodeTerm>>,
    pub is_default: bool,
}

impl Class {
    pub fn read(object: &Node) -> Parsed<Self> {
        let requirement = |test: &Node| {
            let values = test.list("values")?.iter().map(|value| value.text().map(Name::from));
            let operator = Operator::In(values.collect::<Parsed<_>>()?);
            Ok(Requirement { key: test.need("key")?.name()?, operator })
        };
        let term = |term: &Node| {
            let tests = term.maps("matchLabelExpressions")?.iter().map(requirement);
            Ok(NodeTerm { labels: tests.collect::<Parsed<_>>()?, name: Vec::new() })
        };
        let terms: Vec<_> =
            object.maps("allowedTopologies")?.iter().map(term).collect::<Parsed<_>>()?;
        let annotations = Metadata::of(object)?.annotations;
        Ok(Self {
            provisioner: object
                .name_at("provisioner")?
                .filter(|name| *name != "kubernetes.io/no-provisioner"),
            waits_for_pod: object.text_at("volumeBindingMode")? == "WaitForFirstConsumer",
            allowed_topologies: (!terms.is_empty()).then_some(terms),
            is_default: annotations.text_at("storageclass.kubernetes.io/is-default-class")?
                == "true",
        })
    }
}

/// A CSIStorageCapacity.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Capacity {
    pub class: Name,
    /// `None` if no node has access.
    pub nodes: Option<Vec<Requirement>>,
    pub largest_volume: Option<i64>,
}

impl Capacity {
    pub fn read(object: &Node) -> Parsed<Self> {
        let largest = object.get("maximumVolumeSize").or(object.get("capacity"));
        Ok(Self {
            class: object.need("storageClassName")?.name()?,
            nodes: object.optional("nodeTopology", label_selector)?,
            largest_volume: largest.map(bytes).transpose()?,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct VolumeAttachment {
    pub node: Name,
    pub volume: Option<Name>,
}

impl VolumeAttachment {
    pub fn read(object: &Node) -> Parsed<Self> {
        let spec = object.need("spec")?;
        let volume = spec.map("source")?.name_at("persistentVolumeName")?;
        Ok(Self { node: spec.need("nodeName")?.name()?, volume })
    }
}

/// What a CSINode allows.
pub(super) fn limits(object: &Node) -> Parsed<Limits> {
    let mut limits = Limits::new();
    for driver in object.map("spec")?.maps("drivers")? {
        if let Some(count) = driver.map("allocatable")?.get("count") {
            limits.insert(driver.need("name")?.name()?, count.count(u32::MAX)?);
        }
    }
    Ok(limits)
}

/// Some drivers publish "no limit" as a quantity that does not fit 64 bits.
fn bytes(amount: &Node) -> Parsed<i64> {
    let is_huge =
        amount.text()?.strip_suffix("Ei").is_some_and(|n| n.parse::<u64>().is_ok_and(|n| n >= 8));
    if is_huge { Ok(i64::MAX) } else { amount.parse(|text| parse_quantity("storage", text)) }
}
