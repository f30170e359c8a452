//! The entry points: all inputs of a simulation, or one queue configuration.

mod config_maps;
mod configs;
mod flags;
mod inputs;
mod kind;

mod queue_file;

pub use config_maps::{ConfigMaps, read_config_maps};
pub use queue_file::{QueueFile, read_queues};

use crate::tables::Mapping;
use inputs::Inputs;
use longshore_documents::diagnostic::{Diagnostic, Diagnostics};
use longshore_documents::report::{Problem, Report};
use longshore_documents::source::Source;
use longshore_documents::timeline::Timeline;
use longshore_documents::workload::Workload;
use std::path::PathBuf;

/// What the command line adds to the inputs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The queue configuration. It replaces any that the inputs hold.
    pub queues: Option<Source>,
    /// More nodes, each as in `100:cpu=32,memory=128Gi`.
    pub nodes: Vec<String>,
    /// Nodes that are added even to those which a trace brings only where there are no others.
    pub more_nodes: Vec<String>,
    /// Which columns of a table of jobs hold what, each as in `submit=Queued,duration=Minutes:min`.
    pub columns: Vec<String>,
    /// Who submits the apps that name no user, as `NAME` or `NAME:GROUP,GROUP`.
    pub user: Option<String>,
    /// The partition to run. Without it, that is `default`, or else the only one.
    pub partition: Option<String>,
    /// Puts every step at time zero, so that asks stay in the order of their files.
    pub ignore_times: bool,
}

/// Inputs that can be replayed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// What they hold.
    pub workload: Workload,
    /// What was skipped or may not be meant. Repeats are merged.
    pub warnings: Vec<Diagnostic>,
    /// The files that scenarios named, which were read too.
    pub named_files: Vec<PathBuf>,
}

/// Reads inputs of any kinds into one workload. The kind of each is told from its content.
///
/// ```
/// # use longshore_formats::{Options, Source, load};
/// let pods = "name,cpu_milli,memory_mib,num_gpu\ntrain,4000,8192,1\n";
/// let mut options = Options::default();
/// options.nodes.push("2:cpu=8,memory=32Gi,nvidia.com/gpu=1".into());
/// let loaded = load(vec![Source::from_bytes("pods.csv", pods.into())], options)?;
/// assert_eq!(loaded.workload.steps.len(), 3);
/// # Ok::<(), longshore_formats::Diagnostics>(())
/// ```
pub fn load(sources: Vec<Source>, options: Options) -> Result<Loaded, Diagnostics> {
    let mut report = Report::default();
    let partition = options.partition.as_deref();
    let user = flags::user(options.user.as_deref(), &mut report);
    let overriding =
        options.queues.and_then(|source| queue_file::one_partition(source, partition, &mut report));
    let mut inputs = Inputs::new(
        Timeline::new(user, options.ignore_times),
        partition,
        Mapping::read(&options.columns, &mut report),
    );
    for source in sources {
        if !report.is_full() {
            inputs.read(source, &mut report);
        }
    }
    flags::add_nodes(&options.nodes, &mut inputs.timeline, &mut report);
    let workload = inputs.finish(overriding, &options.more_nodes, &mut report);
    if partition.is_some() && workload.config.is_none() && report.error_count() == 0 {
        report.file = "--partition".into();
        report.warn(Problem::new(0, "has no effect without a queue configuration"));
    }
    Ok(Loaded {
        workload,
        named_files: std::mem::take(&mut report.named_files),
        warnings: report.into_result()?,
    })
}
