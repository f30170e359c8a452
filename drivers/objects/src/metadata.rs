//! Labels, annotations and owners.

use longshore_engine::Name;

use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

/// The `metadata` of an object. An empty label or annotation counts as absent.
#[derive(Clone, Copy)]
pub(super) struct Metadata<'a> {
    pub node: &'a Node,
    pub labels: &'a Node,
    pub annotations: &'a Node,
}

/// A controller's kind, namespace and name.
pub(super) type ObjectKey = (Name, Name, Name);

impl<'a> Metadata<'a> {
    pub fn of(object: &'a Node) -> Parsed<Self> {
        let node = object.map("metadata")?;
        Ok(Self { node, labels: node.map("labels")?, annotations: node.map("annotations")? })
    }

    pub fn label(self, key: &str) -> Option<&'a Node> {
        self.labels.get(key).filter(is_set)
    }

    pub fn annotation(self, key: &str) -> Option<&'a Node> {
        self.annotations.get(key).filter(is_set)
    }

    pub fn name(self, object: &Node) -> Parsed<Name> {
        let generated = self.node.text_at("generateName")?.trim_end_matches('-');
        match self.node.name_at("name")? {
            Some(name) => Ok(name),
            None if !generated.is_empty() => {
                Node::of_text("generateName", object.line, generated).name()
            }
            None => Err(object.problem("the object has no `metadata.name`")),
        }
    }

    pub fn namespace(self) -> Parsed<Name> {
        Ok(self.node.name_at("namespace")?.unwrap_or_else(|| "default".into()))
    }

    pub fn is_deleted(self) -> bool {
        self.node.get("deletionTimestamp").is_some()
    }

    /// The reference to the owner that manages it.
    pub fn controller(self) -> Parsed<Option<&'a Node>> {
        let manages = |owner: &&Node| matches!(owner.flag("controller", false), Ok(true));
        Ok(self.node.maps("ownerReferences")?.iter().find(manages))
    }

    /// The name of its controller, or of the Deployment behind that.
    pub fn known_owner(self) -> Parsed<Option<Name>> {
        let Some(controller) = self.controller()? else { return Ok(None) };
        let deployment = self.owners()?.into_iter().find(|(kind, ..)| kind == "Deployment");
        Ok(Some(deployment.map_or(controller.text_at("name")?.into(), |(.., name)| name)))
    }

    /// Its owners, and those behind them, as a dump may leave out what lies between.
    pub fn owners(self) -> Parsed<Vec<ObjectKey>> {
        let (namespace, mut owners) = (self.namespace()?, Vec::new());
        for (kind, label) in [
            ("JobSet", "jobset.sigs.k8s.io/jobset-name"),
            ("LeaderWorkerSet", "leaderworkerset.sigs.k8s.io/name"),
        ] {
            owners.extend(
                self.labels.name_at(label)?.map(|name| (kind.into(), namespace.clone(), name)),
            );
        }
        for owner in self.node.maps("ownerReferences")? {
            let (kind, name) = (owner.text_at("kind")?, owner.text_at("name")?);
            owners.push((kind.into(), namespace.clone(), name.into()));
            if let Some((deployment, hash)) = name.rsplit_once('-')
                && kind == "ReplicaSet"
                && hash == self.labels.text_at("pod-template-hash")?
            {
                owners.push(("Deployment".into(), namespace.clone(), deployment.into()));
            }
        }
        Ok(owners)
    }
}

fn is_set(value: &&Node) -> bool {
    !matches!(value.text(), Ok(""))
}
