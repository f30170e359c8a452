use std::time::Duration;

use longshore_engine::{Config, NodePolicy};
use longshore_formats::{Diagnostics, Loaded, Options, Source};

/// How a workload is run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// How many threads search for nodes. The default is all cores; one gives equal events for
    /// equal input.
    pub threads: Option<usize>,
    /// Stops once this instant is wholly done.
    pub until: Option<Duration>,
    /// Ignores times and offers asks one by one. Nothing ends, and what does not fit is dropped.
    pub pack: bool,
    /// Replaces the node policy of every queue configuration.
    pub node_policy: Option<NodePolicy>,
    /// The most apps, asks and gang members that may exist at once. The default is
    /// [`LIVE_LIMIT`](Self::LIVE_LIMIT).
    pub live_limit: Option<u64>,
    /// Whether the summary gets a [`History`](crate::History).
    pub keeps_history: bool,
}

impl Settings {
    /// A run of this size, on up to 100,000 nodes, fits in 6 GiB.
    pub const LIVE_LIMIT: u64 = 2_000_000;

    /// Reads inputs for a run with these settings: for packing, asks stay in file order.
    pub fn load(&self, sources: Vec<Source>, mut options: Options) -> Result<Loaded, Diagnostics> {
        options.ignore_times |= self.pack;
        longshore_formats::load(sources, options)
    }

    /// A queue configuration as a run with these settings has it.
    pub fn applied_to(&self, mut config: Config) -> Config {
        config.node_policy = self.node_policy.unwrap_or(config.node_policy);
        if self.pack {
            (config.preemption, config.quota_preemption) = (false, false);
        }
        config
    }
}
