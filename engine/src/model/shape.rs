use std::sync::Arc;

use super::{Constraints, Name, Resources};

/// Never reused.
pub(crate) type ShapeId = u64;

/// A request with its constraints. Equal asks share one, so what is learnt of one holds for all.
#[derive(Debug)]
pub(crate) struct Shape {
    pub id: ShapeId,
    pub request: Resources,
    pub constraints: Option<Arc<Constraints>>,
}

impl Shape {
    pub fn required_node(&self) -> Option<&Name> {
        self.constraints.as_ref()?.required_node.as_ref()
    }

    pub fn has_affinity(&self) -> bool {
        self.rules().is_some_and(|rules| !rules.affinity.is_empty())
    }

    /// Its constraints, if any depends on other tasks or bears on them.
    #[inline]
    pub fn rules(&self) -> Option<&Arc<Constraints>> {
        self.constraints.as_ref().filter(|constraints| constraints.has_rules())
    }
}
