use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use longshore_formats::{parse_duration, parse_quantity};
use longshore_kube::{Options, Selector};
use tracing::Level;

const EXAMPLES: &str = "\
Examples:
  longshore serve
  longshore serve --shadow --namespace yunikorn --scheduler-name yunikorn
  longshore serve --only-namespace ml --node-selector pool=canary
  longshore serve --namespace yunikorn --scheduler-name yunikorn --listen :9080";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// [default: $KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    kubeconfig: Option<PathBuf>,
    /// Where the ConfigMaps and the Lease are [default: $NAMESPACE, else that of the credentials]
    #[arg(long, value_name = "NS", value_parser = object_name, help_heading = "Cluster")]
    namespace: Option<String>,

    /// Read this ConfigMap over the usual ones, and schedule nothing until it exists
    #[arg(long, value_name = "NAME", value_parser = object_name, help_heading = "Cluster")]
    config_map: Option<String>,

    /// Take the pods that name this scheduler, repeatable; give yunikorn to take over its pods
    /// [default: longshore; a shadow follows every pod]
    #[arg(long, value_name = "NAME", value_parser = object_name, help_heading = "Scope")]
    scheduler_name: Vec<String>,
    /// Take only the pods of this namespace, repeatable
    #[arg(long, value_name = "NS", value_parser = object_name, help_heading = "Scope")]
    only_namespace: Vec<String>,
    /// Use only the nodes with these labels, as in pool=canary,!spot
    #[arg(long, value_name = "SELECTOR", help_heading = "Scope")]
    node_selector: Option<Selector>,
    /// Decide and report, but write nothing to the cluster
    #[arg(long, help_heading = "Scope")]
    pub shadow: bool,

    /// Hold a gang's room inside the scheduler only, where autoscalers cannot see it
    #[arg(long, help_heading = "Run")]
    no_placeholder_pods: bool,
    /// Threads that search for nodes [default: all cores]
    #[arg(long, value_name = "N", help_heading = "Run")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,

    /// The replicas that share this Lease elect one leader [default: longshore]
    #[arg(long, value_name = "NAME", value_parser = object_name, help_heading = "Replicas")]
    lease_name: Option<String>,
    /// How long a standby waits for a silent leader [default: 15s]
    #[arg(long, value_name = "DURATION", value_parser = lease_duration, help_heading = "Replicas")]
    lease_duration: Option<Duration>,
    /// This replica's name, which no other may share [default: the host's, with a random suffix]
    #[arg(long, value_name = "NAME", help_heading = "Replicas")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    identity: Option<String>,
    /// Where standby replicas reach this one's API [default: $POD_IP, else the address listened on]
    #[arg(long, value_name = "URL", value_parser = http_url, help_heading = "Replicas")]
    advertise: Option<String>,

    /// Where to serve the API, the dashboard, metrics and probes; :PORT is every address, of IPv4 and IPv6
    #[arg(long, value_name = "ADDR", value_parser = address, default_value = "127.0.0.1:9080", help_heading = "Output")]
    pub listen: SocketAddr,
    /// Require the bearer token in this file for all but the probes [default: callers on other
    /// machines need a token that the cluster authorises]
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub token_file: Option<PathBuf>,
    /// Write the event log, as JSON Lines
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub events: Option<PathBuf>,
    /// Record what arrives and how long it runs, for `longshore simulate`
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub record: Option<PathBuf>,
    /// The most that the event log may take with its earlier files, and the recording likewise
    #[arg(long, value_name = "SIZE", default_value = "4Gi", value_parser = size, help_heading = "Output")]
    pub file_limit: u64,

    /// The form of the log on standard error
    #[arg(long, value_name = "FORMAT", default_value = "text", help_heading = "Output")]
    pub log_format: LogFormat,
    /// error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info", help_heading = "Output")]
    pub log_level: Level,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl Args {
    pub fn into_options(self, listening: SocketAddr) -> Options {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let pod_ip = variable("POD_IP").and_then(|ip| ip.parse().ok());
        let mut options = Options::default();
        options.kubeconfig = self.kubeconfig;
        options.namespace = self.namespace.or_else(|| variable("NAMESPACE"));
        options.config_map = self.config_map;
        options.scheduler_names = self.scheduler_name;
        options.only_namespaces = self.only_namespace;
        options.node_selector = self.node_selector.unwrap_or_default();
        options.shadow = self.shadow;
        options.placeholder_pods = !self.no_placeholder_pods;
        options.record = self.record.is_some();
        options.threads = self.threads;
        options.lease_name = self.lease_name.unwrap_or(options.lease_name);
        options.lease_duration = self.lease_duration.unwrap_or(options.lease_duration);
        options.identity = self.identity.unwrap_or(options.identity);
        options.advertise = self.advertise.or_else(|| own_url(listening, pod_ip));
        options
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let Some(port) = text.strip_prefix(':').and_then(|port| port.parse().ok()) else {
        return text.parse().map_err(|_| "give an address such as 127.0.0.1:9080, or :9080".into());
    };
    // A socket of IPv6 takes IPv4 too, but a kernel may have been built without it.
    let every = [Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()]
        .map(|ip| SocketAddr::new(ip, 0));
    let found = UdpSocket::bind(&every[..]).and_then(|socket| socket.local_addr());
    found.map(|it| SocketAddr::new(it.ip(), port)).map_err(|error| error.to_string())
}

fn size(text: &str) -> Result<u64, String> {
    parse_quantity("memory", text).map(i64::unsigned_abs).map_err(|error| error.to_string())
}

fn own_url(listening: SocketAddr, pod_ip: Option<IpAddr>) -> Option<String> {
    let ip = Some(listening.ip()).filter(|ip| !ip.is_unspecified()).or(pod_ip)?;
    Some(format!("http://{}", SocketAddr::new(ip, listening.port())))
}

fn object_name(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c);
    let is_name = (1..=253).contains(&text.len())
        && text.chars().all(is_allowed)
        && text.trim_matches(['-', '.']) == text;
    is_name.then(|| text.into()).ok_or("give one name, of lower-case letters, digits, - and .")
}

fn lease_duration(text: &str) -> Result<Duration, String> {
    let duration = parse_duration(text).map_err(|error| error.to_string())?;
    let is_usable = (Duration::from_secs(2)..=Duration::from_hours(1)).contains(&duration);
    is_usable.then_some(duration).ok_or_else(|| "give from 2s to 1h".into())
}

fn http_url(text: &str) -> Result<String, &'static str> {
    let host = text.strip_prefix("http://").map(|rest| rest.trim_end_matches('/'));
    let host = host.filter(|host| !host.is_empty() && !host.contains(['/', ' ']));
    host.map(|host| format!("http://{host}")).ok_or("give a URL such as http://10.0.0.7:9080")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_port_is_reached_over_each_protocol_that_the_machine_has() {
        let listener = std::net::TcpListener::bind(address(":0").unwrap()).unwrap();
        let port = listener.local_addr().unwrap().port();
        for ip in [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()] {
            assert_eq!(
                std::net::TcpStream::connect((ip, port)).is_ok(),
                UdpSocket::bind((ip, 0)).is_ok()
            );
        }
    }

    #[test]
    fn a_replica_advertises_only_an_address_that_it_listens_on() {
        let url = |listening: &str, pod_ip: &str| {
            own_url(listening.parse().unwrap(), pod_ip.parse().ok()).unwrap_or_default()
        };
        assert_eq!(url("0.0.0.0:9080", "fd00::7"), "http://[fd00::7]:9080");
        assert_eq!(url("127.0.0.1:9080", "10.0.0.7"), "http://127.0.0.1:9080");
        assert_eq!(url("0.0.0.0:9080", ""), "");
    }
}
