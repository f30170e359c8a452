//! A gang as each convention declares it, for the tests of `simulate` and of `serve`.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Convention {
    Plugins,
    Volcano,
    Kai,
    Kubernetes,
    Kueue,
}

impl Convention {
    pub const ALL: [Self; 5] =
        [Self::Plugins, Self::Volcano, Self::Kai, Self::Kubernetes, Self::Kueue];

    pub fn api_version(self) -> Option<&'static str> {
        match self {
            Self::Plugins => Some("scheduling.x-k8s.io/v1alpha1"),
            Self::Volcano => Some("scheduling.volcano.sh/v1beta1"),
            Self::Kai => Some("scheduling.run.ai/v2alpha2"),
            Self::Kubernetes => Some("scheduling.k8s.io/v1beta1"),
            Self::Kueue => None,
        }
    }

    pub fn group(self, name: &str, size: usize) -> Option<Value> {
        let spec = match self {
            Self::Kubernetes => json!({"schedulingPolicy": {"gang": {"minCount": size}}}),
            _ => json!({"minMember": size}),
        };
        self.group_with(name, spec)
    }

    pub fn group_with(self, name: &str, spec: Value) -> Option<Value> {
        let metadata = json!({"name": name, "namespace": "default"});
        Some(
            json!({"apiVersion": self.api_version()?, "kind": "PodGroup", "metadata": metadata, "spec": spec}),
        )
    }

    /// The pod `GROUP-INDEX` of a group of `size`.
    pub fn pod(self, (group, size): (&str, usize), index: usize, cpu: u32) -> Value {
        let container = json!({"name": "main", "image": "work", "resources": {"requests": {"cpu": cpu.to_string()}}});
        let mut pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": format!("{group}-{index}"), "namespace": "default"},
            "spec": {"schedulerName": "longshore", "restartPolicy": "Never", "containers": [container]},
        });
        let [section, map, key] = match self {
            Self::Plugins => ["metadata", "labels", "scheduling.x-k8s.io/pod-group"],
            Self::Volcano => ["metadata", "annotations", "scheduling.k8s.io/group-name"],
            Self::Kai => ["metadata", "annotations", "pod-group-name"],
            Self::Kubernetes => ["spec", "schedulingGroup", "podGroupName"],
            Self::Kueue => ["metadata", "labels", "kueue.x-k8s.io/pod-group-name"],
        };
        pod[section][map][key] = group.into();
        if self == Self::Kueue {
            pod["metadata"]["annotations"]["kueue.x-k8s.io/pod-group-total-count"] =
                size.to_string().into();
        }
        pod
    }
}
