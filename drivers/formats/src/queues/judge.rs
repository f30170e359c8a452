//! Decides what a departure from YuniKorn's reading amounts to.

use longshore_engine::Pool;

use longshore_documents::report::{Problem, Report};
use longshore_documents::tree::Node;

/// Whose rules a queue configuration must meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Accepts every file that YuniKorn runs with, and others whose meaning is plain.
    #[default]
    Longshore,
    /// Also refuses what YuniKorn would refuse or read differently.
    YuniKorn,
}

pub(crate) struct Judge<'a> {
    pub(super) report: &'a mut Report,
    /// `None` for a configuration that was never YuniKorn's, such as one inside a scenario.
    dialect: Option<Dialect>,
    /// Those of the partition that is being read.
    pub(super) pools: Vec<Pool>,
}

impl<'a> Judge<'a> {
    pub fn new(report: &'a mut Report, dialect: Option<Dialect>) -> Self {
        Self { report, dialect, pools: Vec::new() }
    }

    /// Something whose meaning is plain, but that YuniKorn does not have.
    pub(super) fn extension(&mut self, problem: Problem) {
        if self.dialect == Some(Dialect::YuniKorn) {
            self.report.error(problem);
        }
    }

    /// Something that YuniKorn loads and takes to mean something else.
    pub(super) fn differs(&mut self, problem: Problem) {
        match self.dialect {
            Some(Dialect::YuniKorn) => self.report.error(problem),
            Some(Dialect::Longshore) => self.report.warn(problem),
            None => {}
        }
    }

    /// Something valid that a real cluster can hardly mean. A scenario may make up its resources.
    pub(super) fn doubts(&mut self, problem: Problem) {
        if self.dialect.is_some() {
            self.report.warn_once(&problem.cause.clone(), problem);
        }
    }

    /// Reports every unknown key, and returns whether the node is a map.
    pub(super) fn keys(&mut self, map: &Node, known: &[&str]) -> bool {
        map.unknown_keys(known).into_iter().for_each(|problem| self.report.error(problem));
        map.entries().is_ok()
    }

    /// The map under a key, with its own keys checked.
    pub(super) fn section<'n>(
        &mut self,
        of: &'n Node,
        key: &str,
        known: &[&str],
    ) -> Option<&'n Node> {
        of.get(key).filter(|section| self.keys(section, known))
    }
}
