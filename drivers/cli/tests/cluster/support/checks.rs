//! What must hold in every test, and what is shown when one fails.

use super::*;

const LOG_LINES_SHOWN: usize = 80;

/// Has the API server record each request of the scheduler's accounts.
pub(super) fn audit_flags(plane: &ControlPlane) -> String {
    let accounts = ["system:serviceaccounts:longshore", "system:serviceaccounts:yunikorn"];
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "Metadata", "userGroups": accounts}],
    });
    let policy = plane.write("audit-policy.json", &policy.to_string());
    format!("--audit-policy-file {policy} --audit-log-path {}", plane.path("audit").display())
}

impl Cluster {
    /// Every request of a scheduler so far, from the API server's audit log.
    pub fn requests(&self) -> Vec<Value> {
        let log = self.read("audit");
        let requests = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        requests.filter(|request| request["user"]["username"] != "admin").collect()
    }

    /// Ends a test that should leave no pod stranded, no placeholder and no room held by mistake.
    /// The queue configuration must let anyone fill the cluster through `root.probe`.
    #[track_caller]
    pub fn finish(self) {
        self.eventually("no pod is stranded", || {
            let is_ours = |pod: &Pod| pod.text("/spec/schedulerName") != "default-scheduler";
            self.pods(|pod| is_ours(pod) && (pod.waits() || pod.is_terminating())).is_empty()
        });
        self.eventually("no placeholder is left", || self.pods(Pod::is_placeholder).is_empty());
        self.fill_every_node();
        let running = self.schedulers().into_iter().filter(|it| it.status().is_none());
        running.for_each(|scheduler| scheduler.terminate());
    }

    /// Room that only the scheduler's books hold shows when a pod asks for all that is free.
    #[track_caller]
    fn fill_every_node(&self) {
        let mut probes = Vec::new();
        for node in self.api.list("/api/v1/nodes") {
            let name = node["metadata"]["name"].as_str().unwrap();
            let capacity = thousandths(&node["status"]["allocatable"]["cpu"]);
            let free = capacity - self.watcher.seen().used(name, "cpu");
            if free > 0 && node["spec"]["unschedulable"] != true {
                let there = json!({
                    "nodeSelector": {HOSTNAME: name},
                    "tolerations": [{"operator": "Exists"}],
                });
                let probe = Pod::new(&format!("all-that-is-free-on-{name}"), &format!("{free}m"));
                probes.push(probe.name());
                self.create(probe.app("probe").queue("root.probe").spec(there));
            }
        }
        for probe in probes {
            self.await_bound(&probe);
        }
    }

    #[track_caller]
    pub(super) fn assert_sound(&self) {
        self.schedulers().iter().for_each(|scheduler| scheduler.assert_alive());
        let overcommits = self.watcher.seen().overcommits.clone();
        assert!(overcommits.is_empty(), "a node was overcommitted: {overcommits:#?}");
    }

    /// Requests that RBAC refused. Those that a restarting API server refused before it had read
    /// the roles do not count, and are told apart by the same request succeeding at another time.
    fn forbidden(&self) -> Vec<String> {
        let (mut allowed, mut forbidden) = (Vec::new(), Vec::new());
        for request in self.requests() {
            let object = &request["objectRef"];
            let what = [&request["verb"], &object["resource"], &object["subresource"]];
            let what = what.map(|part| part.as_str().unwrap_or_default()).join(" ");
            match request["annotations"]["authorization.k8s.io/decision"].as_str() {
                Some("forbid") => forbidden.push(what),
                _ => allowed.push(what),
            }
        }
        forbidden.retain(|what| !allowed.contains(what));
        forbidden.sort();
        forbidden.dedup();
        forbidden
    }

    fn print_state(&self) {
        for scheduler in self.schedulers() {
            let log = scheduler.log();
            let skipped = log.lines().count().saturating_sub(LOG_LINES_SHOWN);
            eprintln!("--- the log of {}, after {skipped} lines", scheduler.name);
            log.lines().skip(skipped).for_each(|line| eprintln!("{line}"));
        }
        eprintln!("--- pods");
        for pod in self.pods(|_| true) {
            let (node, phase) = (pod.node().unwrap_or("-"), pod.text("/status/phase"));
            let condition = pod.condition("PodScheduled").filter(|it| it["status"] == "False");
            let why = condition.map(|it| format!("{} {}", it["reason"], it["message"]));
            eprintln!("{} {node} {phase} {}", pod.name(), why.unwrap_or_default());
        }
        eprintln!("--- refused by RBAC: {:?}", self.forbidden());
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let (overcommits, forbidden) = (self.watcher.seen().overcommits.clone(), self.forbidden());
        self.schedulers().iter().for_each(|scheduler| scheduler.kill());
        if thread::panicking() || !overcommits.is_empty() || !forbidden.is_empty() {
            self.print_state();
        }
        if !thread::panicking() {
            assert!(overcommits.is_empty(), "a node was overcommitted: {overcommits:#?}");
            assert!(forbidden.is_empty(), "the shipped RBAC refused {forbidden:?}");
        }
    }
}
