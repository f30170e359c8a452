//! Writes out the pods of a controller where they differ in more than their names.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use longshore_engine::{NodeSpec, Time};

use super::capture::End;
use super::controller::{Replicas, add_daemon_tolerations};
use super::pod::Pod;
use super::template::UNIQUE_SUFFIX;
use longshore_documents::report::{Parsed, Problem, Report};
use longshore_documents::timeline::Timeline;
use longshore_documents::workload::Origin;

/// A Pod, or the equal pods of a controller.
#[derive(Clone)]
pub(super) struct PodSet {
    pub pod: Pod,
    pub replicas: Replicas,
    /// Whether a controller makes another when one is evicted.
    pub replaced: bool,
    pub submit_at: Duration,
    /// As it was recorded.
    pub end: Option<End>,
    /// It is another scheduler's, and only takes room.
    pub is_foreign: bool,
    pub origin: Origin,
}

impl PodSet {
    pub fn new(pod: Pod, replicas: Replicas, replaced: bool, origin: Origin) -> Self {
        let submit_at = pod.template.submit_at;
        Self { pod, replicas, replaced, submit_at, end: None, is_foreign: false, origin }
    }

    pub fn run_for(&self) -> Option<Duration> {
        match self.end {
            Some(End::RanFor(span)) => Some(span),
            _ => self.pod.template.run_for,
        }
    }

    pub fn withdrawn_at(&self) -> Option<Time> {
        match self.end? {
            End::WithdrawnAt(at) => Some(Time::ZERO + at),
            End::RanFor(_) => None,
        }
    }

    pub fn expand(
        self,
        all: &mut Vec<Self>,
        timeline: &mut Timeline,
        report: &mut Report,
    ) -> Parsed<()> {
        let (line, template) = (self.origin.line, &self.pod.template);
        match self.replicas {
            Replicas::Itself => all.push(self),
            Replicas::Count { total, at_once } => {
                timeline.count_asks(total, line)?;
                timeline.count_copies(if total == at_once { total } else { 0 }, line)?;
                let has_own_app =
                    template.app_id.as_ref().is_some_and(|id| id.ends_with(UNIQUE_SUFFIX));
                let has_own_claims = template.mounts.iter().any(|mount| mount.template().is_some())
                    || template
                        .device_claims
                        .iter()
                        .any(|claim| claim.is_template && total == at_once);
                if total == at_once && (has_own_app || has_own_claims) {
                    // Their apps or claims are copies too.
                    timeline.count_copies(total, line)?;
                    all.extend((0..total).map(|index| self.single(&index)));
                    return Ok(());
                }
                if has_own_claims && at_once > 1 {
                    let cause = "the Job's pods run in turns, so they are taken to share each ephemeral volume";
                    report.warn_once(cause, Problem::new(line, cause));
                }
                all.push(self);
            }
            Replicas::PerNode { host_network } => {
                let mut wanted = template.placement.fixed.clone();
                add_daemon_tolerations(&mut wanted, host_network);
                let suits = |node: &NodeSpec| wanted.selects(node) && wanted.tolerates(node);
                let count = timeline.nodes().filter(|(_, node)| suits(node)).count() as u32;
                timeline.count_asks(count, line)?;
                timeline.count_copies(count, line)?;
                for (step, node) in timeline.nodes().filter(|(_, node)| suits(node)) {
                    let mut daemon = self.single(&node.name);
                    let fixed = &mut Arc::make_mut(&mut daemon.pod.template).placement.fixed;
                    fixed.clone_from(&wanted);
                    fixed.required_node = Some(node.name.clone());
                    daemon.submit_at = daemon.submit_at.max(step.at.since(Time::ZERO));
                    all.push(daemon);
                }
                if count == 0 {
                    let cause = "the DaemonSet adds no pods, since no node suits it";
                    report.warn_once(cause, Problem::new(line, cause));
                }
            }
        }
        Ok(())
    }

    fn single(&self, suffix: &dyn fmt::Display) -> Self {
        let mut single = Self { replicas: Replicas::Itself, ..self.clone() };
        single.pod.name = format_args!("{}-{suffix}", self.pod.name).into();
        single
    }
}
