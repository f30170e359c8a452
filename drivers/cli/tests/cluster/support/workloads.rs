//! Gangs, controllers and queue files, as tests write them.

use std::ops::Range;

use serde_json::{Value, json};

use super::objects::Pod;

pub const TASK_GROUP: &str = "yunikorn.apache.org/task-group-name";
pub const TASK_GROUPS: &str = "yunikorn.apache.org/task-groups";
pub const GANG_OPTIONS: &str = "yunikorn.apache.org/schedulingPolicyParameters";
pub const NO_PLACEHOLDER_PODS: &str = "--no-placeholder-pods";

/// Makes two tests of a function that takes `serve`'s flags.
macro_rules! with_and_without_placeholder_pods {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn with_placeholder_pods() {
                super::$test("");
            }

            #[test]
            fn without_placeholder_pods() {
                super::$test($crate::support::NO_PLACEHOLDER_PODS);
            }
        }
    )+};
}
pub(crate) use with_and_without_placeholder_pods;

impl Pod {
    /// Member `index` of the gang `app`, which has one group of `size` such pods.
    pub fn member(app: &str, index: usize, size: usize, cpu: &str) -> Self {
        let groups = json!([{"name": "workers", "minMember": size, "minResource": {"cpu": cpu}}]);
        let pod = Self::new(&format!("{app}-{index}"), cpu).app(app);
        pod.annotation(TASK_GROUPS, &groups.to_string()).annotation(TASK_GROUP, "workers")
    }

    /// Every member of such a gang.
    pub fn gang(app: &str, size: usize, cpu: &str) -> impl Iterator<Item = Self> {
        (0..size).map(move |index| Self::member(app, index, size, cpu))
    }

    pub fn timeout(self, style: &str, seconds: u32) -> Self {
        let options = format!("placeholderTimeoutInSeconds={seconds} gangSchedulingStyle={style}");
        self.annotation(GANG_OPTIONS, &options)
    }

    /// The played kubelet lets it succeed, much sooner than a real one would.
    pub fn sleeps(self, seconds: u32) -> Self {
        self.container(json!({"command": ["sleep", seconds.to_string()]}))
    }

    pub fn priority(self, class: &str) -> Self {
        self.spec(json!({"priorityClassName": class}))
    }

    /// It may evict the work of [`super::Cluster::full_of_batch_work`].
    pub fn urgent(name: &str, cpu: &str) -> Self {
        Self::new(name, cpu).app("urgent").queue("root.prod")
    }

    /// A Job that runs `tasks` such pods at once, and fails with the first that fails.
    pub fn job(self, name: &str, tasks: usize) -> Value {
        let template = self.template();
        json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": name, "namespace": "default"},
            "spec": {"completions": tasks, "parallelism": tasks, "backoffLimit": 0, "template": template},
        })
    }
}

pub fn priority_class(name: &str, value: i32) -> Value {
    let version = "scheduling.k8s.io/v1";
    json!({"apiVersion": version, "kind": "PriorityClass", "metadata": {"name": name}, "value": value})
}

/// ConfigMap data with these queues under root. Anyone may submit, and name a new queue; a pod
/// that names none goes to its namespace's. A queue preempts after a second.
pub fn queues(children: Value) -> Value {
    let root = json!({
        "name": "root",
        "submitacl": "*",
        "properties": {"preemption.delay": "1s"},
        "queues": children,
    });
    let rules = json!([
        {"name": "provided", "create": true},
        {"name": "tag", "value": "namespace", "create": true},
    ]);
    let partition = json!({"name": "default", "placementrules": rules, "queues": [root]});
    json!({"longshore.usersAreRecorded": "true", "queues.yaml": json!({"partitions": [partition]}).to_string()})
}

pub fn limited(name: &str, cpus: u32) -> Value {
    json!({"name": name, "resources": {"max": {"vcore": cpus}}})
}

pub fn guaranteed(name: &str, cpus: u32) -> Value {
    json!({"name": name, "resources": {"guaranteed": {"vcore": cpus}}})
}

/// Those of `LONGSHORE_SEEDS`, such as `100..200` or `50`, if it is set.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("LONGSHORE_SEEDS") else { return usual };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    start.parse().unwrap()..end.parse().unwrap()
}
