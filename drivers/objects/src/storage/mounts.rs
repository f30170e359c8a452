//! The volumes of a pod that have a bearing on its node.

use longshore_engine::{Attachment, Name, Sharing, Token};

use super::in_tree;
use super::objects::Claim;
use crate::metadata::Metadata;
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mount {
    Claim(Name),
    /// A controller makes the claim `<pod>-<volume>`, which the pod owns.
    Ephemeral {
        volume: Name,
        template: Box<Claim>,
    },
    /// A StatefulSet makes the claim `<volume>-<pod>`.
    Stateful {
        volume: Name,
        template: Box<Claim>,
    },
    /// A disk that the pod names itself. Only readers can share it on a node.
    Disk(Token),
    /// Such a disk, as its driver counts it.
    Attached(Attachment),
}

impl Mount {
    /// `claim_templates` are those of a StatefulSet. Each replaces the volume of its name.
    pub fn read_all(spec: &Node, claim_templates: &[Node]) -> Parsed<Vec<Self>> {
        let (mut mounts, mut replaced) = (Vec::new(), Vec::new());
        for template in claim_templates {
            let volume = Metadata::of(template)?.name(template)?;
            replaced.push(volume.clone());
            mounts.push(Self::Stateful { volume, template: Box::new(Claim::read(template)?) });
        }
        for volume in spec.maps("volumes")? {
            if replaced.contains(&volume.text_at("name")?.into()) {
                continue;
            }
            if let Some(claim) = volume.get("persistentVolumeClaim") {
                mounts.push(Self::Claim(claim.need("claimName")?.name()?));
            } else if let Some(ephemeral) = volume.get("ephemeral") {
                let template = Box::new(Claim::read(ephemeral.need("volumeClaimTemplate")?)?);
                mounts.push(Self::Ephemeral { volume: volume.need("name")?.name()?, template });
            } else {
                mounts.extend(disks(volume)?);
                mounts.extend(in_tree::attachment(volume)?.map(Self::Attached));
            }
        }
        Ok(mounts)
    }

    /// The name of the claim behind it, for the pod of this name.
    pub(super) fn claim(&self, pod: &str) -> Option<Name> {
        match self {
            Self::Claim(name) => Some(name.clone()),
            Self::Ephemeral { volume, .. } => Some(format_args!("{pod}-{volume}").into()),
            Self::Stateful { volume, .. } => Some(format_args!("{volume}-{pod}").into()),
            Self::Disk(_) | Self::Attached(_) => None,
        }
    }

    /// What its claim is made from, if each pod gets its own.
    pub fn template(&self) -> Option<&Claim> {
        match self {
            Self::Ephemeral { template, .. } | Self::Stateful { template, .. } => Some(template),
            _ => None,
        }
    }
}

fn disks(volume: &Node) -> Parsed<Vec<Mount>> {
    let (source, names) = if let Some(source) = volume.get("awsElasticBlockStore") {
        let name = format_args!("EBS volume {}", source.text_at("volumeID")?).into();
        return Ok(vec![Mount::Disk(Token { name, sharing: Sharing::AloneOnNode })]);
    } else if let Some(source) = volume.get("gcePersistentDisk") {
        (source, vec![format!("GCE disk {}", source.text_at("pdName")?)])
    } else if let Some(source) = volume.get("iscsi") {
        (source, vec![format!("iSCSI target {}", source.text_at("iqn")?)])
    } else if let Some(source) = volume.get("rbd") {
        // Two pods mean the same image if they have any monitor in common.
        let pool = source.name_at("pool")?.unwrap_or_else(|| "rbd".into());
        let image = source.text_at("image")?;
        let at = |monitor: &Node| Ok(format!("RBD image {pool}/{image} at {}", monitor.text()?));
        (source, source.list("monitors")?.iter().map(at).collect::<Parsed<_>>()?)
    } else {
        return Ok(Vec::new());
    };
    let sharing =
        if source.flag("readOnly", false)? { Sharing::Shared } else { Sharing::AloneOnNode };
    Ok(names.into_iter().map(|name| Mount::Disk(Token { name: name.into(), sharing })).collect())
}
