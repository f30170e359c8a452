use std::sync::{Arc, Weak};

use dashmap::DashMap;

use crate::model::{AskView, Constraints, Hooks, Resources, Shape};
use crate::sync::Counter;

/// The table is swept when it has grown by this much, or has doubled if that is more.
const GROWTH_BETWEEN_SWEEPS: u64 = 1024;

/// Gives equal asks one [`Shape`]. Used on submission, never by a commit.
#[derive(Default)]
pub(crate) struct Shapes {
    table: DashMap<(Resources, Option<Arc<Constraints>>), Weak<Shape>, foldhash::fast::RandomState>,
    created: Counter,
    sweep_at: Counter,
    hooks: Hooks,
}

impl Shapes {
    pub fn new(hooks: Hooks) -> Self {
        Self { hooks, ..Self::default() }
    }
    pub fn intern(
        &self,
        request: &Resources,
        constraints: Option<&Arc<Constraints>>,
    ) -> Arc<Shape> {
        let constraints = constraints.filter(|given| ***given != *Constraints::none()).cloned();
        let key = (request.clone(), constraints);
        if let Some(known) = self.table.get(&key).and_then(|shape| shape.upgrade()) {
            return known;
        }
        let id = self.created.add(1);
        if id >= self.sweep_at.get() {
            self.sweep();
        }
        let (request, constraints) = key.clone();
        let given = constraints.as_deref().unwrap_or_else(|| Constraints::none());
        let hooks = self.hooks.of(AskView { request: &request, constraints: given });
        let constraints = constraints.or_else(|| hooks.is_some().then(Arc::default));
        let mut entry = self.table.entry(key).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let shape = Arc::new(Shape { id, request, constraints, hooks });
            *entry = Arc::downgrade(&shape);
            shape
        })
    }

    /// Forgets the shapes that no ask has.
    pub fn sweep(&self) {
        self.table.retain(|_, shape| shape.strong_count() > 0);
        self.table.shrink_to_fit();
        self.sweep_at.set(self.created.get() + GROWTH_BETWEEN_SWEEPS.max(self.table.len() as u64));
    }
}
