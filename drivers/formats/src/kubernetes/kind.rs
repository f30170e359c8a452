//! The kinds of object that pods refer to.

/// A kind of object, besides nodes and pods, that has a bearing on where pods go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
}

impl ObjectKind {
    /// Every kind.
    pub const ALL: [Self; 9] = [
        Self::Namespace,
        Self::PriorityClass,
        Self::PersistentVolume,
        Self::PersistentVolumeClaim,
        Self::StorageClass,
        Self::CsiNode,
        Self::CsiDriver,
        Self::CsiStorageCapacity,
        Self::VolumeAttachment,
    ];

    /// The `kind` of such an object.
    pub fn name(self) -> &'static str {
        self.spelling().0
    }

    /// Its `apiVersion`.
    pub fn api_version(self) -> &'static str {
        self.spelling().1
    }

    /// Its name in paths of the API and in roles.
    pub fn plural(self) -> &'static str {
        self.spelling().2
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    fn spelling(self) -> (&'static str, &'static str, &'static str) {
        const STORAGE: &str = "storage.k8s.io/v1";
        match self {
            Self::Namespace => ("Namespace", "v1", "namespaces"),
            Self::PriorityClass => ("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses"),
            Self::PersistentVolume => ("PersistentVolume", "v1", "persistentvolumes"),
            Self::PersistentVolumeClaim => {
                ("PersistentVolumeClaim", "v1", "persistentvolumeclaims")
            }
            Self::StorageClass => ("StorageClass", STORAGE, "storageclasses"),
            Self::CsiNode => ("CSINode", STORAGE, "csinodes"),
            Self::CsiDriver => ("CSIDriver", STORAGE, "csidrivers"),
            Self::CsiStorageCapacity => ("CSIStorageCapacity", STORAGE, "csistoragecapacities"),
            Self::VolumeAttachment => ("VolumeAttachment", STORAGE, "volumeattachments"),
        }
    }
}
