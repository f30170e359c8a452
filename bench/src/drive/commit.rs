//! The commit path alone: no names, no ordering, no search and no snapshots on the clock.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use foldhash::HashMap;
use longshore_engine::{Engine, EventKind, Name, Proposal, Refusal};

use super::{Harness, Setup, Trace, run, share_out};
use crate::workload::Workload;

/// Commits between two looks at the event log. Far below the engine's bound on unread events.
const CONSUME_EVERY: usize = 256;

/// The nodes that the engine chose in an ordinary run. Together they are known to fit.
pub struct Plan {
    /// By app and ask.
    nodes: HashMap<(Name, Name), Name>,
}

impl Plan {
    /// Runs the workload to see where its asks go.
    pub fn learn(workload: &Workload, threads: NonZeroUsize) -> Result<Self> {
        let events = run(workload, Setup::new(threads))?.events.into_iter();
        let nodes = events.filter_map(|event| match event.kind {
            EventKind::Allocated { app, ask, node, .. } => Some(((app, ask), node)),
            _ => None,
        });
        Ok(Self { nodes: nodes.collect() })
    }

    /// Submits the same workload to a new engine and prepares a proposal for each ask. Then it
    /// starts the clock and commits them, one call each.
    pub fn commit(&self, workload: &Workload, setup: Setup) -> Result<Trace> {
        let harness = Harness::new(workload, setup)?;
        let proposals = self.prepare(&harness, workload)?;
        let mut submissions = Vec::new();
        harness.start_clock();
        workload.apps.iter().for_each(|app| harness.stamp(&mut submissions, &app.id, None));
        share_out(&proposals, setup.threads, |share| {
            let mut refused = 0;
            for run in share.chunks(CONSUME_EVERY) {
                refused += run.iter().filter(|one| commit(&harness, one).is_err()).count();
                harness.try_consume();
            }
            harness.count_commits((share.len() - refused) as u64, refused as u64);
        });
        harness.consume();
        Ok(harness.finish(submissions))
    }

    fn prepare(&self, harness: &Harness, workload: &Workload) -> Result<Vec<Proposal>> {
        let asks: Vec<_> = workload.apps.iter().flat_map(|app| harness.submit(app)).collect();
        let snapshot = harness.call(Engine::snapshot);
        harness.consume();
        let planned = asks.iter().filter_map(|ask| {
            let node = self.nodes.get(&(ask.app().id().clone(), ask.name().clone()))?;
            let proposal = snapshot.propose_on(ask, node);
            Some(proposal.with_context(|| format!("{ask:?} does not fit the empty {node}")))
        });
        planned.collect()
    }
}

fn commit(harness: &Harness, proposal: &Proposal) -> Result<(), Refusal> {
    loop {
        match harness.call(|engine| engine.commit(proposal)) {
            Err(Refusal::Backlogged) => harness.consume(),
            outcome => return outcome,
        }
    }
}
