//! The kinds of object that pods refer to. Each is one [`Descriptor`].

/// A kind of object, besides nodes and pods, that has a bearing on where pods go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ObjectKind {
    /// Gives quotas, and the labels that a `namespaceSelector` tests.
    Namespace,
    /// Gives priorities.
    PriorityClass,
    /// Says from which nodes a volume can be reached.
    PersistentVolume,
    /// Ties a pod to a volume.
    PersistentVolumeClaim,
    /// Says when and where volumes are made.
    StorageClass,
    /// Limits the volumes on a node.
    CsiNode,
    /// Says whether a driver publishes its capacity.
    CsiDriver,
    /// Says how large a volume can be made for which nodes.
    CsiStorageCapacity,
    /// Counts against a node's limit until the volume is detached.
    VolumeAttachment,
    /// Kubernetes' own gang.
    PodGroup,
    /// A gang of scheduler-plugins.
    PluginsPodGroup,
    /// A gang of Volcano.
    VolcanoPodGroup,
    /// A gang of KAI.
    KaiPodGroup,
    /// The levels of a network, for Kueue's annotations.
    KueueTopology,
    /// The same for KAI.
    KaiTopology,
    /// One domain of a network, for Volcano.
    HyperNode,
    /// Devices that a driver offers.
    ResourceSlice,
    /// Which devices a request may have.
    DeviceClass,
    /// Taints devices.
    DeviceTaintRule,
    /// What pods need of devices, and what they have got.
    ResourceClaim,
    /// A claim that is made anew for each pod.
    ResourceClaimTemplate,
}

struct Descriptor {
    name: &'static str,
    /// The plural, then the API group.
    resource: &'static str,
    /// The newest first.
    api_versions: &'static [&'static str],
    fields: &'static str,
}

const CORE: &[&str] = &["v1"];
const RESOURCE: &[&str] = &["resource.k8s.io/v1"];
const STORAGE: &[&str] = &["storage.k8s.io/v1"];

impl ObjectKind {
    /// Every kind.
    pub const ALL: [Self; 21] = [
        Self::Namespace,
        Self::PriorityClass,
        Self::PersistentVolume,
        Self::PersistentVolumeClaim,
        Self::StorageClass,
        Self::CsiNode,
        Self::CsiDriver,
        Self::CsiStorageCapacity,
        Self::VolumeAttachment,
        Self::PodGroup,
        Self::PluginsPodGroup,
        Self::VolcanoPodGroup,
        Self::KaiPodGroup,
        Self::KueueTopology,
        Self::KaiTopology,
        Self::HyperNode,
        Self::ResourceSlice,
        Self::DeviceClass,
        Self::DeviceTaintRule,
        Self::ResourceClaim,
        Self::ResourceClaimTemplate,
    ];

    /// The `kind` of such an object.
    pub fn name(self) -> &'static str {
        self.descriptor().name
    }

    /// Its newest `apiVersion`.
    pub fn api_version(self) -> &'static str {
        self.api_versions()[0]
    }

    /// Each `apiVersion` that is read, the newest first.
    pub fn api_versions(self) -> &'static [&'static str] {
        self.descriptor().api_versions
    }

    /// Its name in paths of the API and in roles.
    pub fn plural(self) -> &'static str {
        self.resource().split('.').next().unwrap_or_default()
    }

    /// Where the newest version of the API has the object with this `namespace/name`, or this name.
    pub fn path(self, key: &str) -> String {
        let (version, plural) = (self.api_version(), self.plural());
        let root = if version.contains('/') { "apis" } else { "api" };
        match key.split_once('/') {
            Some((namespace, name)) => {
                format!("/{root}/{version}/namespaces/{namespace}/{plural}/{name}")
            }
            None => format!("/{root}/{version}/{plural}/{key}"),
        }
    }

    /// Its name for `kubectl get`, which no other kind has.
    pub fn resource(self) -> &'static str {
        self.descriptor().resource
    }

    /// What scheduling reads besides the metadata, as paths with dots, parted by spaces.
    pub fn fields(self) -> &'static str {
        self.descriptor().fields
    }

    /// Whether a cluster may lack it. Such kinds are told apart by their API group.
    pub fn is_optional(self) -> bool {
        self.resource().contains('.')
    }

    /// Whether it gives the levels of the network.
    pub fn describes_network(self) -> bool {
        matches!(self, Self::KueueTopology | Self::KaiTopology | Self::HyperNode)
    }

    /// Whether it is of Dynamic Resource Allocation.
    pub fn describes_devices(self) -> bool {
        self.resource().ends_with(".resource.k8s.io")
    }

    /// Whether it declares a gang.
    pub fn is_pod_group(self) -> bool {
        self.name() == "PodGroup"
    }

    pub(super) fn named(name: &str, group: &str) -> Option<Self> {
        let is_in_group =
            |kind: &Self| kind.resource().split_once('.').is_some_and(|(_, own)| own == group);
        Self::ALL
            .into_iter()
            .find(|kind| kind.name() == name && (!kind.is_optional() || is_in_group(kind)))
    }

    fn descriptor(self) -> Descriptor {
        let kind = |name, resource, api_versions, fields| Descriptor {
            name,
            resource,
            api_versions,
            fields,
        };
        match self {
            Self::Namespace => kind("Namespace", "namespaces", CORE, ""),
            Self::PriorityClass => kind(
                "PriorityClass",
                "priorityclasses",
                &["scheduling.k8s.io/v1"],
                "value preemptionPolicy globalDefault",
            ),
            Self::PersistentVolume => kind(
                "PersistentVolume",
                "persistentvolumes",
                CORE,
                "spec.capacity spec.accessModes spec.storageClassName spec.volumeMode \
                 spec.volumeAttributesClassName spec.nodeAffinity spec.claimRef spec.csi.driver \
                 spec.csi.volumeHandle spec.awsElasticBlockStore.volumeID spec.cinder.volumeID \
                 spec.gcePersistentDisk.pdName spec.azureDisk.diskURI spec.portworxVolume.volumeID \
                 status.phase",
            ),
            Self::PersistentVolumeClaim => kind(
                "PersistentVolumeClaim",
                "persistentvolumeclaims",
                CORE,
                "spec.resources spec.accessModes spec.storageClassName spec.volumeMode \
                 spec.volumeAttributesClassName spec.selector spec.volumeName status.phase",
            ),
            Self::StorageClass => kind(
                "StorageClass",
                "storageclasses",
                STORAGE,
                "provisioner volumeBindingMode allowedTopologies",
            ),
            Self::CsiNode => {
                kind("CSINode", "csinodes", STORAGE, "spec.drivers.name spec.drivers.allocatable")
            }
            Self::CsiDriver => kind("CSIDriver", "csidrivers", STORAGE, "spec.storageCapacity"),
            Self::CsiStorageCapacity => kind(
                "CSIStorageCapacity",
                "csistoragecapacities",
                STORAGE,
                "storageClassName nodeTopology capacity maximumVolumeSize",
            ),
            Self::VolumeAttachment => kind(
                "VolumeAttachment",
                "volumeattachments",
                STORAGE,
                "spec.nodeName spec.source.persistentVolumeName",
            ),
            Self::PodGroup => kind(
                "PodGroup",
                "podgroups.scheduling.k8s.io",
                &["scheduling.k8s.io/v1beta1", "scheduling.k8s.io/v1alpha2"],
                "spec.schedulingPolicy spec.schedulingConstraints spec.disruptionMode \
                 spec.priorityClassName",
            ),
            Self::PluginsPodGroup => kind(
                "PodGroup",
                "podgroups.scheduling.x-k8s.io",
                &["scheduling.x-k8s.io/v1alpha1"],
                "spec.minMember spec.minResources spec.scheduleTimeoutSeconds",
            ),
            Self::VolcanoPodGroup => kind(
                "PodGroup",
                "podgroups.scheduling.volcano.sh",
                &["scheduling.volcano.sh/v1beta1"],
                "spec.minMember spec.minTaskMember spec.minResources spec.queue \
                 spec.priorityClassName spec.networkTopology spec.subGroupPolicy",
            ),
            Self::KaiPodGroup => kind(
                "PodGroup",
                "podgroups.scheduling.run.ai",
                &["scheduling.run.ai/v2alpha2"],
                "spec.minMember spec.minSubGroup spec.subGroups spec.queue spec.priorityClassName \
                 spec.topologyConstraint",
            ),
            Self::KueueTopology => kind(
                "Topology",
                "topologies.kueue.x-k8s.io",
                &["kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1alpha1"],
                "spec.levels",
            ),
            Self::KaiTopology => kind(
                "Topology",
                "topologies.kai.scheduler",
                &["kai.scheduler/v1alpha1"],
                "spec.levels",
            ),
            Self::ResourceSlice => kind(
                "ResourceSlice",
                "resourceslices.resource.k8s.io",
                RESOURCE,
                "spec.driver spec.pool spec.nodeName spec.nodeSelector spec.allNodes \
                 spec.perDeviceNodeSelection spec.devices",
            ),
            Self::DeviceClass => {
                kind("DeviceClass", "deviceclasses.resource.k8s.io", RESOURCE, "spec.selectors")
            }
            Self::DeviceTaintRule => kind(
                "DeviceTaintRule",
                "devicetaintrules.resource.k8s.io",
                &["resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"],
                "spec.deviceSelector spec.taint",
            ),
            Self::ResourceClaim => kind(
                "ResourceClaim",
                "resourceclaims.resource.k8s.io",
                RESOURCE,
                "spec.devices.requests spec.devices.constraints status.reservedFor \
                 status.allocation.devices.results status.allocation.nodeSelector",
            ),
            Self::ResourceClaimTemplate => kind(
                "ResourceClaimTemplate",
                "resourceclaimtemplates.resource.k8s.io",
                RESOURCE,
                "spec.spec.devices.requests spec.spec.devices.constraints",
            ),
            Self::HyperNode => kind(
                "HyperNode",
                "hypernodes.topology.volcano.sh",
                &["topology.volcano.sh/v1alpha1"],
                "spec.tier spec.tierName spec.members",
            ),
        }
    }
}
