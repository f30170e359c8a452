use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use longshore_engine::NodePolicy;
use longshore_formats::parse_duration;
use longshore_sim::Settings;

/// Far above any machine's cores, and low enough that a slip of the finger cannot exhaust it.
const THREADS_MAX: u64 = 1024;

const EXAMPLES: &str = "\
Examples:
  longshore simulate
  longshore simulate scenario.yaml --threads 1 --events run.jsonl
  longshore simulate jobs/ --queues queues.yaml --nodes 100:cpu=32,memory=128Gi
  kubectl get nodes,pods -A -o yaml | longshore simulate - --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scenarios, Kubernetes YAML or JSON, queue configurations, Alibaba openb CSV, Standard
    /// Workload Format logs or YARN SLS JSON, gzipped or not; - is standard input
    #[arg(value_name = "FILE|DIR|-")]
    pub inputs: Vec<PathBuf>,

    /// queues.yaml, a ConfigMap, its data or Helm values holding one, or capacity-scheduler.xml
    /// [default: every app gets the queue that it names, else root.default]
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub queues: Option<PathBuf>,
    /// The partition of the queue configuration to run [default: default, else the only one]
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub partition: Option<String>,
    /// More nodes, repeatable: 100:cpu=32,memory=128Gi,nvidia.com/gpu=8 (pods=110 unless given)
    #[arg(long, value_name = "SPEC", help_heading = "Cluster")]
    pub nodes: Vec<String>,
    /// Who submits the work that names no user, as in ann:ml,ops [default: nobody]
    #[arg(long, value_name = "NAME[:GROUPS]", help_heading = "Cluster")]
    pub user: Option<String>,
    /// fair spreads work, binpacking leaves nodes empty and defrag keeps GPUs usable; overrides the
    /// queue configuration
    #[arg(long, value_name = "NAME", ignore_case = true, help_heading = "Cluster")]
    node_policy: Option<PolicyName>,

    /// Threads that search for nodes; 1 is reproducible [default: all cores]
    #[arg(long, value_name = "N", help_heading = "Run")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=THREADS_MAX))]
    threads: Option<usize>,
    /// Stop once this instant is wholly done, as in 90s or 1h30m [default: when no step, task end
    /// or timeout is left]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = "Run")]
    #[arg(allow_hyphen_values = true)]
    until: Option<Duration>,
    /// How much fits? Ignore times and offer asks one by one in file order; nothing ends, and an
    /// ask that does not fit is dropped
    #[arg(long, help_heading = "Run")]
    pack: bool,

    /// Write the event log, as JSON Lines
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub events: Option<PathBuf>,
    /// Print the summary as JSON instead of tables
    #[arg(long, help_heading = "Output")]
    pub json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PolicyName {
    Fair,
    Binpacking,
    Defrag,
}

impl Args {
    pub fn settings(&self) -> Settings {
        let node_policy = self.node_policy.map(|name| match name {
            PolicyName::Fair => NodePolicy::Fair,
            PolicyName::Binpacking => NodePolicy::BinPacking,
            PolicyName::Defrag => NodePolicy::Defrag,
        });
        Settings { threads: self.threads, until: self.until, pack: self.pack, node_policy }
    }
}
