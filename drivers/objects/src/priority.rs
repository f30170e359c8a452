//! PriorityClasses.

use std::collections::HashMap;

use longshore_engine::Name;

use super::keys::ALLOW_PREEMPTION;
use super::metadata::Metadata;
use super::template::Template;
use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

#[derive(Clone, Copy, Debug)]
pub(super) struct PriorityClass {
    pub value: i32,
    pub may_preempt: bool,
    pub allow_preemption: bool,
    is_default: bool,
}

impl PriorityClass {
    pub const fn of(value: i32) -> Self {
        Self { value, may_preempt: true, allow_preemption: true, is_default: false }
    }

    pub fn read(object: &Node) -> Parsed<Self> {
        let allow_preemption = Metadata::of(object)?.annotation(ALLOW_PREEMPTION);
        Ok(Self {
            value: object.need("value")?.signed()?,
            may_preempt: object.text_at("preemptionPolicy")? != "Never",
            allow_preemption: !matches!(allow_preemption.map(Node::text), Some(Ok("false"))),
            is_default: object.flag("globalDefault", false)?,
        })
    }

    /// The class of a pod, or the name of one that is not known.
    pub fn find<'a>(classes: &HashMap<Name, Self>, pod: &'a Template) -> Result<Self, &'a Name> {
        let Some(name) = &pod.priority_class else {
            // A pod with a priority has been through admission, which applies the default class.
            let unapplied = classes.values().take_while(|_| pod.priority.is_none());
            let default =
                unapplied.filter(|class| class.is_default).min_by_key(|class| class.value);
            return Ok(default.copied().unwrap_or(Self::of(0)));
        };
        match (classes.get(name), name.as_str()) {
            (Some(class), _) => Ok(*class),
            (None, "system-cluster-critical") => Ok(Self::of(2_000_000_000)),
            (None, "system-node-critical") => Ok(Self::of(2_000_001_000)),
            (None, _) => Err(name),
        }
    }
}
