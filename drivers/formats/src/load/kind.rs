//! Tells what a YAML or JSON document is from its keys.

use crate::queues::Settings;
use crate::yarn::{Properties, Sls};
use longshore_documents::report::{Problem, quoted};
use longshore_documents::scalar::suggestion;
use longshore_documents::tree::Node;

pub(super) const STATE_DUMP_OBJECTS: &str = "rmDiagnostics";

const INPUTS: &str = "the inputs are scenarios, queue configurations, Kubernetes objects as from \
    `kubectl get -o yaml`, tables of jobs with titles as from `sacct --parsable2`, Standard Workload \
    Format and YARN SLS files";

pub(super) enum Kind {
    /// A Kubernetes object, or a list of them.
    Object,
    /// The reply of `/debug/fullstatedump`, which holds such a list.
    StateDump,
    Scenario,
    Queues,
    /// Helm values, or the data of a ConfigMap.
    Settings,
    /// JSON that holds properties of Hadoop.
    Yarn,
    Sls,
    /// With what it is instead, and what to do.
    Unused(Problem),
}

impl Kind {
    pub fn of(document: &Node) -> Self {
        let has = |key| document.has(key);
        let unused = |what: &str, fix: &str| Self::Unused(document.problem(what).fix(fix));
        let text = |key| document.text_at(key).unwrap_or_default();
        if (text("kind"), text("status")) == ("Status", "Failure") {
            let what =
                format!("this is a refusal from the API server: {}", quoted(text("message")));
            unused(&what, "get the objects again")
        } else if has("kind") || has("items") {
            Self::Object
        } else if has("steps") {
            Self::Scenario
        } else if document.get(STATE_DUMP_OBJECTS).is_some_and(|list| list.has("items")) {
            Self::StateDump
        } else if has("partitions") && has("clusterInfo") {
            unused(
                "this state dump lacks the cluster's objects, which only `longshore serve` adds",
                "give `kubectl get nodes,pods -A -o yaml` and the queue configuration",
            )
        } else if has("partitions") || has("checksum") {
            Self::Queues
        } else if Settings::is_fragment(document) {
            Self::Settings
        } else if Properties::are_within(document) {
            Self::Yarn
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
        } else if has("type") && has("object") {
            unused("this is an event of a watch", "get the objects without --watch")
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

/// Its first line tells the user more than a guess would.
pub(super) fn unknown_text(head: &str) -> Problem {
    let mut lines = (1..).zip(head.lines().map(str::trim));
    let (line, first) = lines.find(|(_, line)| !line.is_empty()).unwrap_or_default();
    let cause = format!("this is no kind of input that is known; it starts with {}", quoted(first));
    Problem::new(line, cause).fix(INPUTS)
}
