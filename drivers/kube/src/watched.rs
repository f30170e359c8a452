//! What watches deliver.

use longshore_engine::Name;
use longshore_objects::{ObjectKind, PodHead};
use serde::Deserialize;

#[derive(Debug)]
pub(crate) enum Change<T> {
    Set(T),
    Removed(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    ConfigMap,
    /// A webhook or a policy, which may record who makes pods.
    Admission,
    Node,
    Context(ObjectKind),
}

#[derive(Debug)]
pub(crate) enum Input {
    Pods(Vec<Change<PodHead>>),
    Objects(Kind, Vec<Change<Object>>),
}

/// How far the watches have got.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    /// Which of those that have begun is not current, and why.
    pub lag: Option<String>,
    /// The last to begin is that of the pods.
    pub has_pods: bool,
}

/// What a watch needs to know of the objects that it carries.
pub(crate) trait Watched: Sized + Send + 'static {
    /// Narrows the list, and not the watch.
    const LISTED: Option<&str> = None;

    fn decode(json: &str) -> serde_json::Result<Self>;
    fn key(&self) -> &Name;
    fn version(&self) -> &str;

    /// Whether a list would include it.
    fn is_listed(&self) -> bool {
        true
    }
}

/// `namespace/name`, or just the name of an object that has no namespace.
pub(crate) fn key_of(namespace: &str, name: &str) -> Name {
    if namespace.is_empty() { name.into() } else { format_args!("{namespace}/{name}").into() }
}

pub(crate) fn split_key(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub key: Name,
    pub uid: Name,
    pub version: Name,
    pub json: Box<str>,
}

#[derive(Deserialize)]
pub(crate) struct Head {
    pub metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    name: Name,
    namespace: Name,
    uid: Name,
    pub resource_version: Name,
    pub r#continue: String,
}

impl Watched for Object {
    fn decode(json: &str) -> serde_json::Result<Self> {
        let Head { metadata: Metadata { name, namespace, uid, resource_version, .. } } =
            serde_json::from_str(json)?;
        Ok(Self {
            key: key_of(&namespace, &name),
            uid,
            version: resource_version,
            json: json.into(),
        })
    }

    fn key(&self) -> &Name {
        &self.key
    }

    fn version(&self) -> &str {
        &self.version
    }
}

impl Watched for PodHead {
    const LISTED: Option<&str> = Some("status.phase!=Succeeded,status.phase!=Failed");

    fn decode(json: &str) -> serde_json::Result<Self> {
        Self::decode(json)
    }

    fn key(&self) -> &Name {
        &self.key
    }

    fn version(&self) -> &str {
        &self.version
    }

    fn is_listed(&self) -> bool {
        !self.phase.has_finished()
    }
}
