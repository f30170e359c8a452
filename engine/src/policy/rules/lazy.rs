//! A snapshot's rulebook. A round publishes none: it is read from the records when first needed.

use std::sync::OnceLock;

use super::Rulebook;
use crate::policy::Demand;
use crate::snapshot::Index;
use crate::sync::{Mutex, lock};

pub(crate) struct LazyRulebook {
    /// Without any, only an ask's own rules can refuse it a node.
    has_repellers: bool,
    book: OnceLock<Mutex<Rulebook>>,
}

impl Rulebook {
    pub fn publish(&self) -> LazyRulebook {
        LazyRulebook { has_repellers: !self.repellers.is_empty(), book: OnceLock::new() }
    }
}

impl LazyRulebook {
    /// Calls `consult` with the book, prepared, if it judges the demand.
    pub fn consult<R>(
        &self,
        index: &Index,
        demand: &Demand,
        consult: impl FnOnce(Option<&mut Rulebook>) -> R,
    ) -> R {
        let may_be_judged = demand.groups().iter().any(|(shape, asks)| {
            shape.rules().is_some() || (self.has_repellers && asks[0].has_identity())
        });
        if !may_be_judged {
            return consult(None);
        }
        let mut book = lock(self.book.get_or_init(|| Mutex::new(Rulebook::of(index))));
        book.prepare(demand);
        let is_judged = book.judges(demand);
        consult(is_judged.then_some(&mut book))
    }
}
