//! Tells what a YAML or JSON document is from its keys.

use crate::queues::Settings;
use crate::report::Problem;
use crate::scalar::suggestion;
use crate::source::Syntax;
use crate::tree::Node;
use crate::yarn::Sls;

pub(super) enum Kind {
    /// A Kubernetes object, or a list of them.
    Object,
    Scenario,
    Queues,
    /// Helm values, or the data of a ConfigMap.
    Settings,
    Sls,
    /// With what it is instead, and what to do.
    Unused(Problem),
}

const INPUTS: &str = "the inputs are scenarios, Kubernetes objects, queue configurations, openb CSV, \
                      Standard Workload Format and YARN SLS files";

impl Kind {
    pub fn of(document: &Node) -> Self {
        let has = |key| document.has(key);
        let unused = |what: &str, fix: &str| Self::Unused(document.problem(what).fix(fix));
        if has("kind") || has("items") {
            Self::Object
        } else if has("steps") {
            Self::Scenario
        } else if has("partitions") || has("checksum") {
            Self::Queues
        } else if Settings::is_fragment(document) {
            Self::Settings
        } else if Sls::recognises(document) {
            Self::Sls
        } else if has("jobID") || has("mapTasks") {
            unused(
                "this is a Rumen job history, which is not read",
                "convert it with Hadoop's rumen2sls.sh",
            )
        } else if has("num_jobs") && has("workloads") {
            unused(
                "this is a YARN SYNTH workload, which is not read",
                "give an SLS job file, or a scenario",
            )
        } else if has("seq") && has("event") {
            unused("this is an event log, not a workload", "check it with `longshore audit`")
        } else if has("apiVersion") {
            unused("the object has no `kind`", "add one, as in `kind: Pod`")
        } else if has("at") {
            unused("this is a step outside a scenario", "put the steps in a list under `steps:`")
        } else if has("queues") {
            unused(
                "`queues` stands alone",
                "put it in a partition under `partitions:`, or add a scenario's `steps:`",
            )
        } else {
            let keys = document.entries().unwrap_or_default().iter().take(20);
            let mut guesses =
                keys.map(|entry| suggestion(&entry.key, &["steps", "partitions", "kind"]));
            let guess = guesses.find(|guess| guess.ends_with('?'));
            unused("this is no kind of input that is known", guess.as_deref().unwrap_or(INPUTS))
        }
    }
}

/// What to say of text that is neither a tree nor a trace.
pub(super) fn unused_text(syntax: Syntax, head: &str) -> Problem {
    if syntax != Syntax::AleaMachines {
        return Problem::new(0, "this is no kind of input that is known").fix(INPUTS);
    }
    let flag = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, nodes, processors, ..] => Some(format!("--nodes {nodes}:cpu={processors}")),
        _ => None,
    };
    let flags: Vec<String> = head.lines().filter_map(flag).take(20).collect();
    Problem::new(0, "this is a machine list of the Alea simulator, which is not read")
        .fix(format!("give its machines as {}", flags.join(" ")))
}
