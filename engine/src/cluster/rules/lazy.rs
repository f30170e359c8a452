//! A snapshot's rule counts. A round publishes none: it is read from the records when first needed.

use std::sync::OnceLock;

use super::RuleCounts;
use crate::cluster::Index;
use crate::demand::Demand;
use crate::sync::{Mutex, lock};

pub(crate) struct LazyRuleCounts {
    /// Without any, only an ask's own rules can refuse it a node.
    has_repellers: bool,
    book: OnceLock<Mutex<RuleCounts>>,
}

impl RuleCounts {
    pub fn publish(&self) -> LazyRuleCounts {
        LazyRuleCounts { has_repellers: !self.repellers.is_empty(), book: OnceLock::new() }
    }
}

impl LazyRuleCounts {
    /// Calls `consult` with the book, prepared, if it judges the demand.
    pub fn consult<R>(
        &self,
        index: &Index,
        demand: &Demand,
        consult: impl FnOnce(Option<&mut RuleCounts>) -> R,
    ) -> R {
        let may_be_judged = demand.groups().iter().any(|(shape, asks)| {
            shape.rules().is_some() || (self.has_repellers && asks[0].has_identity())
        });
        if !may_be_judged {
            return consult(None);
        }
        let mut book = lock(self.book.get_or_init(|| Mutex::new(RuleCounts::of(index))));
        book.prepare(demand);
        let is_judged = book.judges(demand);
        consult(is_judged.then_some(&mut book))
    }
}
