use std::sync::Arc;

use super::{AskView, Constraints, Hooks, Name, NodeSpec, Resources};

/// Never reused.
pub(crate) type ShapeId = u64;

/// A request with its constraints. Equal asks share one, so what is learnt of one holds for all.
#[derive(Debug)]
pub(crate) struct Shape {
    pub id: ShapeId,
    pub request: Resources,
    /// Always there if it has hooks, so nothing takes it for a plain ask.
    pub constraints: Option<Arc<Constraints>>,
    pub hooks: Option<Box<Hooks>>,
}

impl Shape {
    pub fn view(&self) -> AskView<'_> {
        let constraints = self.constraints.as_deref().unwrap_or_else(|| Constraints::none());
        AskView { request: &self.request, constraints }
    }

    pub fn has_filters(&self) -> bool {
        self.hooks.as_ref().is_some_and(|hooks| !hooks.filters.is_empty())
    }

    /// Why an embedder's filter keeps it off the node.
    #[inline]
    pub fn refusal(&self, node: &NodeSpec) -> Option<&str> {
        self.hooks.as_ref()?.filters.iter().find_map(|filter| filter.refusal(self.view(), node))
    }

    pub fn has_scores(&self) -> bool {
        self.hooks.as_ref().is_some_and(|hooks| !hooks.scores.is_empty())
    }

    pub fn may_use_cordoned(&self) -> bool {
        self.constraints
            .as_ref()
            .is_some_and(|it| it.tolerates_cordon || it.required_node.is_some())
    }
    pub fn required_node(&self) -> Option<&Name> {
        self.constraints.as_ref()?.required_node.as_ref()
    }

    #[inline]
    pub fn devices(&self) -> &[super::DeviceRequest] {
        self.constraints.as_deref().map_or(&[], |constraints| &constraints.devices)
    }

    /// Whether it could take over the room and the devices of a placeholder of that shape.
    pub fn fits_place_of(&self, held: &Self) -> bool {
        self.request.within(&held.request)
            && (self.devices().is_empty() || self.devices() == held.devices())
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
