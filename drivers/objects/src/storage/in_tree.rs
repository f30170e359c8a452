//! The old built-in volume types that CSI drivers now serve, and that count against their limits.

use longshore_engine::{Attachment, Name};

use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

struct Plugin {
    provisioner: &'static str,
    source: &'static str,
    id: &'static str,
    driver: &'static str,
}

const fn plugin(
    provisioner: &'static str,
    source: &'static str,
    id: &'static str,
    driver: &'static str,
) -> Plugin {
    Plugin { provisioner, source, id, driver }
}

const PLUGINS: [Plugin; 5] = [
    plugin("aws-ebs", "awsElasticBlockStore", "volumeID", "ebs.csi.aws.com"),
    plugin("gce-pd", "gcePersistentDisk", "pdName", "pd.csi.storage.gke.io"),
    plugin("azure-disk", "azureDisk", "diskURI", "disk.csi.azure.com"),
    plugin("cinder", "cinder", "volumeID", "cinder.csi.openstack.org"),
    plugin("portworx-volume", "portworxVolume", "volumeID", "pxd.portworx.com"),
];

/// What a pod's volume or a PersistentVolume's spec attaches, if it is of such a type.
pub(super) fn attachment(volume: &Node) -> Parsed<Option<Attachment>> {
    let found = PLUGINS.iter().find_map(|plugin| Some((plugin, volume.get(plugin.source)?)));
    found
        .map(|(plugin, source)| {
            Ok(Attachment {
                driver: plugin.driver.into(),
                volume: source.text_at(plugin.id)?.into(),
            })
        })
        .transpose()
}

/// The driver that serves a StorageClass with this provisioner.
pub(super) fn driver(provisioner: &Name) -> Name {
    let short = provisioner.strip_prefix("kubernetes.io/");
    let plugin = PLUGINS.iter().find(|plugin| Some(plugin.provisioner) == short);
    plugin.map_or_else(|| provisioner.clone(), |plugin| plugin.driver.into())
}
