//! What is fixed for the life of the process. The rest comes from ConfigMaps.

use std::path::PathBuf;
use std::time::Duration;

use crate::selector::Selector;

/// How [`serve`](crate::serve) runs. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Without one: `KUBECONFIG`, the user's file, or the pod's service account.
    pub kubeconfig: Option<PathBuf>,
    /// Where the ConfigMaps and the Lease are. Without one, the credentials' own namespace.
    pub namespace: Option<String>,
    /// A further ConfigMap, which overrides the usual ones. Nothing is scheduled until it exists.
    pub config_map: Option<String>,
    /// The values of `spec.schedulerName` that it takes. With none it takes `longshore`, and a
    /// shadow follows every pod.
    pub scheduler_names: Vec<String>,
    /// If there are any, it takes only the pods of these namespaces.
    pub only_namespaces: Vec<String>,
    /// It binds and evicts only on the nodes that this matches.
    pub node_selector: Selector,
    /// Whether a gang's placeholders are pods, which autoscalers and other schedulers can see.
    pub placeholder_pods: bool,
    /// Decide and report, but write nothing.
    pub shadow: bool,
    /// Tell the [`Observer`](crate::Observer) what arrives and how long it runs.
    pub record: bool,
    /// Threads that search for nodes. Without a number, one for each core.
    pub threads: Option<usize>,
    /// The replicas that share this name elect one leader.
    pub lease_name: String,
    /// How long standby replicas wait for a silent leader.
    pub lease_duration: Duration,
    /// This replica's name in the Lease and in Events. No two that run may share one.
    pub identity: String,
    /// The URL at which standby replicas reach this one's API while it leads.
    pub advertise: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "longshore".into());
        Self {
            kubeconfig: None,
            namespace: None,
            config_map: None,
            scheduler_names: Vec::new(),
            only_namespaces: Vec::new(),
            node_selector: Selector::default(),
            placeholder_pods: true,
            shadow: false,
            record: false,
            threads: None,
            lease_name: "longshore".into(),
            lease_duration: Duration::from_secs(15),
            identity: format!("{host}_{:08x}", rand::random::<u32>()),
            advertise: None,
        }
    }
}

impl Options {
    /// Whether a pod is this scheduler's own.
    pub(crate) fn takes(&self, scheduler: &str, namespace: &str) -> bool {
        let is_named = match &self.scheduler_names[..] {
            [] => self.shadow || scheduler == "longshore",
            names => names.iter().any(|name| name == scheduler),
        };
        is_named && self.covers(namespace)
    }

    pub(crate) fn covers(&self, namespace: &str) -> bool {
        self.only_namespaces.is_empty() || self.only_namespaces.iter().any(|name| name == namespace)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pods_named_for_yunikorn_are_taken_only_when_told_to() {
        let mut options = Options::default();
        assert!(options.takes("longshore", "a") && !options.takes("yunikorn", "a"));
        options.scheduler_names = vec!["yunikorn".into()];
        options.only_namespaces = vec!["a".into()];
        assert!(options.takes("yunikorn", "a"));
        assert!(!options.takes("yunikorn", "b") && !options.takes("longshore", "a"));
    }
}
