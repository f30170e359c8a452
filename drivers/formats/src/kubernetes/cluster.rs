//! The one place where a pod becomes an ask and an app, given its namespace and priority class.

use std::collections::HashMap;

use longshore_engine::{AppSpec, AskSpec, Name};

use super::metadata::Metadata;
use super::namespace::Namespace;
use super::pod::{ALLOW_PREEMPTION, Pod};
use crate::report::{Parsed, Problem, Report, quoted};
use crate::timeline::User;
use crate::tree::Node;

#[derive(Clone, Copy, Debug)]
struct PriorityClass {
    value: i32,
    may_preempt: bool,
    allow_preemption: bool,
}

impl PriorityClass {
    const fn of(value: i32) -> Self {
        Self { value, may_preempt: true, allow_preemption: true }
    }
}

/// The objects that pods refer to.
#[derive(Clone, Debug, Default)]
pub(super) struct Cluster {
    namespaces: HashMap<Name, Namespace>,
    classes: HashMap<Name, PriorityClass>,
    default_class: Option<Name>,
}

impl Cluster {
    pub fn add_namespace(&mut self, object: &Node, report: &mut Report) -> Parsed<()> {
        let metadata = Metadata::of(object)?;
        self.namespaces.insert(metadata.name(object)?, Namespace::read(metadata, report));
        Ok(())
    }

    pub fn remove_namespace(&mut self, name: &str) {
        self.namespaces.remove(name);
    }

    pub fn add_priority_class(&mut self, object: &Node) -> Parsed<()> {
        let metadata = Metadata::of(object)?;
        let name = metadata.name(object)?;
        let class = PriorityClass {
            value: object.need("value")?.signed()?,
            may_preempt: object.text_at("preemptionPolicy")? != "Never",
            allow_preemption: !matches!(
                metadata.annotation(ALLOW_PREEMPTION).map(Node::text),
                Some(Ok("false"))
            ),
        };
        self.remove_priority_class(&name);
        if object.flag("globalDefault", false)? {
            self.default_class = Some(name.clone());
        }
        self.classes.insert(name, class);
        Ok(())
    }

    pub fn remove_priority_class(&mut self, name: &str) {
        self.classes.remove(name);
        self.default_class.take_if(|default| *default == name);
    }

    pub fn ask(&self, pod: &Pod, report: &mut Report) -> AskSpec {
        let class = self.class(pod, report);
        let mut ask = pod.ask.clone();
        ask.priority = pod.priority.unwrap_or(class.value);
        ask.may_preempt = pod.may_preempt.unwrap_or(class.may_preempt);
        ask.protected = !pod.allow_preemption.unwrap_or(class.allow_preemption);
        ask.placeholder = pod.is_placeholder && ask.bound_to.is_some() && ask.task_group.is_some();
        ask
    }

    /// The app that the pod starts, if it is the first with its id.
    pub fn app(&self, pod: &Pod, default_user: &User) -> AppSpec {
        let mut app = pod.user.as_deref().unwrap_or(default_user).app(pod.app_id());
        app.queue = pod.queue.clone();
        app.gang = pod.gang.as_deref().cloned();
        app.rigid = pod.rigid;
        app.recovered = pod.ask.bound_to.is_some();
        app.tags.insert("namespace".into(), pod.namespace.clone());
        if let Some(namespace) = self.namespaces.get(&pod.namespace) {
            let parent = namespace.parent_queue.clone();
            app.tags.extend(parent.map(|queue| ("namespace.parentqueue".into(), queue)));
            app.queue_quota = namespace.quota.clone();
        }
        app
    }

    fn class(&self, pod: &Pod, report: &mut Report) -> PriorityClass {
        // A pod with a priority has been through admission, which applies the default class.
        let default = self.default_class.as_ref().filter(|_| pod.priority.is_none());
        let Some(name) = pod.priority_class.as_ref().or(default) else {
            return PriorityClass::of(0);
        };
        match (self.classes.get(name), name.as_str()) {
            (Some(class), _) => *class,
            (None, "system-cluster-critical") => PriorityClass::of(2_000_000_000),
            (None, "system-node-critical") => PriorityClass::of(2_000_001_000),
            (None, _) => {
                if pod.priority.is_none() {
                    let cause =
                        format!("there is no PriorityClass {}, so the priority is 0", quoted(name));
                    report.warn_once(
                        &cause,
                        Problem::new(pod.line, &cause).fix("add it to the inputs"),
                    );
                }
                PriorityClass::of(0)
            }
        }
    }
}
