use std::net::SocketAddr;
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
  longshore simulate --until 32m --listen 127.0.0.1:9080
  longshore simulate scenario.yaml --threads 1 --events run.jsonl
  longshore simulate jobs/ --queues queues.yaml --nodes 100:cpu=32,memory=128Gi
  longshore simulate dump.yaml --queues now.yaml --queues planned.yaml --report change.html
  longshore simulate sacct.txt --nodes 80:cpu=64,memory=256Gi --more-nodes 20:cpu=64,memory=256Gi
  kubectl get nodes,pods -A -o yaml | longshore simulate - --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scenarios, Kubernetes YAML or JSON, queue configurations, tables of jobs (sacct, CSV), Standard
    /// Workload Format logs or YARN SLS JSON, gzipped or not; - is standard input
    #[arg(value_name = "FILE|DIR|-")]
    pub inputs: Vec<PathBuf>,

    /// Which columns of a table of jobs hold what, as in submit=Queued,duration=Minutes:min
    #[arg(long, value_name = "FIELD=TITLE[:UNIT]")]
    pub columns: Vec<String>,

    /// queues.yaml, a ConfigMap, its data or Helm values holding one, or capacity-scheduler.xml.
    /// Give it twice to run both and see the difference [default: every app gets the queue that it names, else root.default]
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub queues: Vec<PathBuf>,
    /// The partition of the queue configuration to run [default: default, else the only one]
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub partition: Option<String>,
    /// More nodes, repeatable: 100:cpu=32,memory=128Gi,nvidia.com/gpu=8 (pods=110 unless given)
    #[arg(long, value_name = "SPEC", help_heading = "Cluster")]
    pub nodes: Vec<String>,

    /// Compare with a run that has these nodes as well, repeatable
    #[arg(long, value_name = "SPEC", help_heading = "Cluster")]
    pub more_nodes: Vec<String>,

    /// Compare with a run that has these nodes in place of --nodes, repeatable
    #[arg(long, value_name = "SPEC", help_heading = "Cluster")]
    pub other_nodes: Vec<String>,
    /// Who submits the work that names no user, as in ann:ml,ops [default: nobody]
    #[arg(long, value_name = "NAME[:GROUPS]", help_heading = "Cluster")]
    pub user: Option<String>,
    /// fair spreads work, binpacking leaves nodes empty and defrag keeps GPUs usable; overrides the
    /// queue configuration. Give it twice to compare
    #[arg(long, value_name = "NAME", ignore_case = true, help_heading = "Cluster")]
    pub node_policy: Vec<PolicyName>,

    /// Threads that search for nodes; 1 is reproducible [default: all cores; 1 when comparing]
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

    /// The most apps, asks and gang members that may exist at once; each takes up to 2.5 KB
    #[arg(long, value_name = "N", default_value_t = Settings::LIVE_LIMIT, help_heading = "Run")]
    live_limit: u64,

    /// Write the event log, as JSON Lines; when comparing, that of the second run
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub events: Option<PathBuf>,
    /// Print the summary as JSON instead of tables
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Write one self-contained HTML page with charts
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub report: Option<PathBuf>,
    /// Serve the dashboard and the REST API on the state in which the run ends, until Ctrl-C, as in
    /// 127.0.0.1:9080; when comparing, the second run's
    #[arg(long, value_name = "ADDR", help_heading = "Output")]
    pub listen: Option<SocketAddr>,
    /// Have --listen require the bearer token in this file
    #[arg(long, value_name = "FILE", requires = "listen", help_heading = "Output")]
    pub token_file: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum PolicyName {
    Fair,
    Binpacking,
    Defrag,
}

impl Args {
    pub fn compares(&self) -> bool {
        self.queues.len() == 2
            || self.node_policy.len() == 2
            || !self.more_nodes.is_empty()
            || !self.other_nodes.is_empty()
    }

    /// For the first run, or with 1 for the second.
    pub fn settings(&self, side: usize) -> Settings {
        let node_policy = of_side(&self.node_policy, side).map(|name| match name {
            PolicyName::Fair => NodePolicy::Fair,
            PolicyName::Binpacking => NodePolicy::BinPacking,
            PolicyName::Defrag => NodePolicy::Defrag,
        });
        // A difference should come from the change, not from a race between threads.
        let threads = self.threads.or(self.compares().then_some(1));
        let mut settings = Settings::default();
        (settings.threads, settings.node_policy) = (threads, node_policy);
        (settings.until, settings.pack) = (self.until, self.pack);
        (settings.live_limit, settings.keeps_history) =
            (Some(self.live_limit), self.report.is_some());
        settings
    }
}

/// What is given once serves both runs.
pub fn of_side<T>(given: &[T], side: usize) -> Option<&T> {
    given.get(side).or(given.first())
}
