//! Builds JSON Lines logs. Unless a test says otherwise the app is `a`, of user `ann` in
//! `root.q`, and the node is `n`.

use longshore_audit::{Auditor, Promise, replay};
use serde_json::{Value, json};

pub const GPU: &str = "nvidia.com/gpu";

/// One event, without `seq` and `t` unless it sets them.
#[derive(Clone)]
pub struct Line(pub Value);

impl Line {
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }

    pub fn of(self, app: &str) -> Self {
        self.with("app", app)
    }

    pub fn on(self, node: &str) -> Self {
        self.with("node", node)
    }

    pub fn recovered(self) -> Self {
        self.with("recovered", true)
    }
}

#[derive(Clone, Default)]
pub struct Log(Vec<Line>);

pub fn log(lines: impl IntoIterator<Item = Line>) -> Log {
    Log::default().then(lines)
}

/// Node `n` with 4 cpu, and app `a`.
pub fn small_cluster() -> Log {
    log([node(cpu(4)), app()])
}

impl Log {
    pub fn then(&self, lines: impl IntoIterator<Item = Line>) -> Self {
        Self(self.0.iter().cloned().chain(lines).collect())
    }

    /// Adds the ask that `allocation` is for, and then the allocation.
    pub fn run(&self, allocation: Line) -> Self {
        let mut added = allocation.clone().with("event", "ask_added");
        let fields = ["event", "app", "ask", "request", "task_group"];
        added.0.as_object_mut().unwrap().retain(|field, _| fields.contains(&field.as_str()));
        self.then([added, allocation])
    }

    pub fn text(&self) -> String {
        let numbered = self.0.iter().zip(1..).map(|(Line(line), seq)| {
            let mut fields = line.as_object().unwrap().clone();
            fields.entry("seq").or_insert(json!(seq));
            fields.entry("t").or_insert(json!(0));
            format!("{}\n", Value::Object(fields))
        });
        numbered.collect()
    }

    pub fn audit(&self) -> Auditor {
        replay(self.text().as_bytes()).unwrap()
    }

    #[track_caller]
    pub fn passes(&self) -> Auditor {
        let auditor = self.audit();
        assert_eq!(auditor.violations(), [], "\n{}", self.text());
        assert!(auditor.is_clean());
        auditor
    }

    /// Asserts that this is the log's only violation.
    #[track_caller]
    pub fn breaks(&self, promise: Promise, message: &str) -> Auditor {
        let auditor = self.audit();
        assert_eq!(found(&auditor), [(promise, message)], "\n{}", self.text());
        assert!(!auditor.is_clean());
        auditor
    }
}

pub fn found(auditor: &Auditor) -> Vec<(Promise, &str)> {
    auditor.violations().iter().map(|found| (found.promise, found.message.as_str())).collect()
}

pub fn cpu(cores: impl Into<f64>) -> Value {
    json!({"cpu": cores.into()})
}

pub fn event(kind: &str) -> Line {
    Line(json!({"event": kind}))
}

pub fn config(queues: Value) -> Line {
    event("config").with("queues", queues)
}

pub fn node(capacity: Value) -> Line {
    event("node_added").on("n").with("capacity", capacity)
}

pub fn node_updated(capacity: Value) -> Line {
    node(capacity).with("event", "node_updated")
}

pub fn node_removed() -> Line {
    event("node_removed").on("n")
}

pub fn foreign(kind: &str, request: Value) -> Line {
    event(kind).on("n").with("name", "f").with("request", request)
}

pub fn app() -> Line {
    event("app_added").of("a").with("queue", "root.q").with("user", "ann")
}

/// An app with a gang of 1-cpu members, by task group.
pub fn gang_app(style: &str, groups: &[(&str, u32)]) -> Line {
    let group = |&(name, min)| json!({"name": name, "min_member": min, "min_resource": cpu(1)});
    app()
        .with("gang", json!({"style": style, "groups": Value::from_iter(groups.iter().map(group))}))
}

pub fn state(state: &str) -> Line {
    event("app_state").of("a").with("state", state)
}

pub fn app_removed() -> Line {
    event("app_removed").of("a")
}

pub fn ask(name: &str, request: Value) -> Line {
    event("ask_added").of("a").with("ask", name).with("request", request)
}

pub fn resized(name: &str, request: Value) -> Line {
    ask(name, request).with("event", "ask_resized")
}

pub fn ask_removed(name: &str) -> Line {
    event("ask_removed").of("a").with("ask", name).with("reason", "removed")
}

pub fn allocated(name: &str, request: Value) -> Line {
    about("allocated", name).with("request", request)
}

/// A real ask of task group `w`.
pub fn member(name: &str, request: Value) -> Line {
    allocated(name, request).with("task_group", "w")
}

/// A 1-cpu placeholder of task group `w`, in batch 1.
pub fn placeholder(name: &str) -> Line {
    member(name, cpu(1)).with("placeholder", true).with("batch", 1)
}

pub fn released(name: &str) -> Line {
    about("released", name).with("reason", "finished")
}

/// An event that names an ask and a node.
pub fn about(kind: &str, name: &str) -> Line {
    event(kind).of("a").with("ask", name).on("n")
}
