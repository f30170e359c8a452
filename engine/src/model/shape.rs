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
}
