//! `longshore explain`: asks a running scheduler why something waits.

use std::path::PathBuf;
use std::time::Duration;

use longshore_formats::printable;
use longshore_http::Token;
use serde::Deserialize;
use serde_json::Value;

use crate::exit::{Fault, Finding};
use crate::terminal;

const TIMEOUT: Duration = Duration::from_secs(30);

const EXAMPLES: &str = "\
Examples:
  longshore explain train-42
  longshore explain ml/train-42-worker-0 --json
  longshore explain train-42 --server http://127.0.0.1:9080 --token-file token";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An app's id, or a pod, a Job or another owner as NAMESPACE/NAME
    #[arg(value_name = "APP|POD|OWNER")]
    name: String,
    /// Where the scheduler listens
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:9080")]
    server: String,
    /// A file with the bearer token, if the scheduler wants one
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Print the whole answer as JSON
    #[arg(long)]
    json: bool,
}

/// The part of the server's answer that people are shown.
#[derive(Deserialize)]
struct Answer {
    kind: String,
    name: String,
    state: String,
    node: Option<String>,
    waiting: bool,
    reason: Option<String>,
    start: Option<String>,
}

pub fn run(args: Args) -> Result<Finding, Fault> {
    let reply = fetch(&args)?;
    let answer = Answer::deserialize(&reply).map_err(|_| not_a_scheduler(&args.server))?;
    let start = answer.start.iter().map(|start| format!("\nstart: {}", printable(start)));
    let text = match args.json {
        true => terminal::json(&reply),
        false => format!("{}{}", printable(&answer.sentence()), String::from_iter(start)),
    };
    terminal::print(text).map(|()| Finding::Passed).map_err(Fault::new)
}

fn fetch(Args { name, server, token_file, .. }: &Args) -> Result<Value, Fault> {
    let scheme = if server.contains("://") { "" } else { "http://" };
    let url = format!("{scheme}{}/api/v1/explain", server.trim_end_matches('/'));
    let is_local = url.parse().is_ok_and(|url: ureq::http::Uri| {
        matches!(url.host(), Some("127.0.0.1" | "localhost" | "[::1]"))
    });
    let config = ureq::Agent::config_builder()
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(TIMEOUT));
    let mut request = ureq::Agent::from(config.build()).get(url).query("name", name);
    if let Some(path) = token_file {
        let token = Token::read(path).map_err(|error| Fault::in_file(path, error))?;
        request = request.header("authorization", token.authorization());
    }
    let mut reply = request.call().map_err(|error| {
        Fault::new(format_args!("cannot ask {server}: {error}")).with_fix(
            "give --server, or forward the scheduler's port 9080 with `kubectl port-forward`",
        )
    })?;
    let body: Value = reply.body_mut().read_json().map_err(|_| not_a_scheduler(server))?;
    match (reply.status().as_u16(), body["message"].as_str()) {
        (200, _) => Ok(body),
        (401, Some(message)) => Err(Fault::new(message).with_fix("give --token-file")),
        (404, Some(message)) => {
            Err(Fault::new(message).with_fix("name a pod as NAMESPACE/NAME, and a Job likewise"))
        }
        (_, Some(message)) => Err(Fault::new(message)),
        (_, None) => Err(not_a_scheduler(server)),
    }
}

fn not_a_scheduler(server: &str) -> Fault {
    Fault::new(format_args!("{server} does not answer as Longshore does"))
}

impl Answer {
    fn sentence(&self) -> String {
        let Self { kind, name, state, .. } = self;
        let state = state.to_lowercase();
        match (self.waiting, &self.reason, &self.node) {
            (true, Some(reason), _) => format!("{kind} {name} waits: {reason}"),
            (true, None, _) => format!("{kind} {name} is being placed or removed right now"),
            (false, Some(reason), _) => format!("{kind} {name} was {state}: {reason}"),
            (false, None, Some(node)) => {
                format!("{kind} {name} does not wait: it is {state} on {node}")
            }
            (false, None, None) => {
                format!("{kind} {name} does not wait: its state is {}", self.state)
            }
        }
    }
}
