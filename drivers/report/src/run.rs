use std::time::Duration;

use longshore_engine::Config;
use longshore_sim::{History, Outcome, Summary};

/// A simulation that has ended.
#[derive(Debug)]
pub struct Run {
    /// `Before` or `After` in a comparison, and otherwise empty.
    pub side: &'static str,
    /// What sets it apart in a comparison.
    pub label: String,
    /// The queues at its start.
    pub config: Config,
    /// With a history, if it is to go on a page.
    pub summary: Summary,
    /// On the wall clock.
    pub took: Duration,
}

impl Run {
    /// Its heading in a comparison.
    pub fn title(&self) -> String {
        format!("{}: {}", self.side, self.label)
    }

    /// What a comparison needs of it.
    pub fn outcome(&self) -> Outcome<'_> {
        Outcome::new(&self.config, &self.summary)
    }

    pub(crate) fn history(&self) -> &History {
        self.summary.history.as_ref().expect("a run for a page keeps its history")
    }
}
