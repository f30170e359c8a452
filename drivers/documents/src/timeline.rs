//! Gathers the steps of all inputs, within the limits on counts, and puts them in order.

use std::collections::HashMap;
use std::sync::Arc;

use longshore_engine::{AppSpec, Constraints, Name, NodeSpec, Resources, Time};

use crate::limits::{ASKS_MAX, COPIES_MAX, NODE_LABELS_MAX, NODES_MAX, STEPS_MAX};
use crate::report::{Parsed, Problem, quoted};
use crate::values::Shared;
use crate::workload::{Action, Origin, Step, Task};

/// The pod slots of a node whose input does not say: the kubelet's default.
pub const DEFAULT_PODS: i64 = 110;

/// Who submits an app that names no user.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct User {
    pub name: Name,
    pub groups: Vec<Name>,
}

impl User {
    pub fn app(&self, id: Name) -> AppSpec {
        let mut app = AppSpec::new(id);
        (app.user, app.groups) = (self.name.clone(), self.groups.clone());
        app
    }
}

impl Default for User {
    fn default() -> Self {
        Self { name: "nobody".into(), groups: Vec::new() }
    }
}

/// Within an instant come nodes, then pods, then the rest, each in the order of reading.
#[derive(Default)]
pub struct Timeline {
    pub user: User,
    pub ignore_times: bool,
    /// The levels of the network, if an object gives them.
    pub topology: Option<Vec<Name>>,
    pub constraints: Shared<Constraints>,
    /// Those of node lists and `--nodes`. A scenario may add one name many times.
    listed_nodes: HashMap<Name, Origin>,
    nodes: Vec<Step>,
    /// Places in `nodes`.
    trace_nodes: Vec<usize>,
    scenario_nodes: Vec<Step>,
    pods: Vec<Step>,
    rest: Vec<Step>,
    /// Places in `rest`.
    trace_tasks: Vec<usize>,
    /// The ids of the apps that rows of traces became.
    trace_apps: HashMap<Name, Origin>,
    node_count: u64,
    label_count: u64,
    ask_count: u64,
    copy_count: u64,
    step_count: u64,
}

impl Timeline {
    pub fn new(user: User, ignore_times: bool) -> Self {
        Self { user, ignore_times, ..Self::default() }
    }

    pub fn count_nodes(&mut self, more: u32, line: u32) -> Parsed<()> {
        count(&mut self.node_count, more, NODES_MAX, "nodes", line)
    }

    pub fn count_labels(&mut self, more: u32, line: u32) -> Parsed<()> {
        count(&mut self.label_count, more, NODE_LABELS_MAX, "labels and taints on nodes", line)
    }

    pub fn count_asks(&mut self, more: u32, line: u32) -> Parsed<()> {
        count(&mut self.ask_count, more, ASKS_MAX, "asks", line)
    }

    pub fn count_copies(&mut self, more: u32, line: u32) -> Parsed<()> {
        count(&mut self.copy_count, more, COPIES_MAX, "copies of pods and apps", line)
    }

    pub fn count_step(&mut self, line: u32) -> Parsed<()> {
        count(&mut self.step_count, 1, STEPS_MAX, "steps", line)
    }

    /// Adds a node that is there from the start.
    pub fn add_node(&mut self, node: NodeSpec, origin: Origin) -> Parsed<()> {
        node.validate().map_err(|error| Problem::new(origin.line, error))?;
        self.count_nodes(1, origin.line)?;
        unique(&mut self.listed_nodes, "node", &node.name, &origin)?;
        self.nodes.push(Step { at: Time::ZERO, origin, action: Action::AddNode(Box::new(node)) });
        Ok(())
    }

    pub fn add_trace_node(&mut self, node: NodeSpec, origin: Origin) -> Parsed<()> {
        self.add_node(node, origin)?;
        self.trace_nodes.push(self.nodes.len() - 1);
        Ok(())
    }

    /// Claims an id for the app of a trace's row. Two rows with one id would merge silently.
    pub fn add_trace_app(&mut self, app: AppSpec, origin: &Origin) -> Parsed<Arc<AppSpec>> {
        unique(&mut self.trace_apps, "app", &app.id, origin)?;
        Ok(Arc::new(app))
    }

    pub fn has_trace_app(&self, id: &str) -> bool {
        self.trace_apps.contains_key(id)
    }

    pub fn trace_app_count(&self) -> usize {
        self.trace_apps.len()
    }

    /// `at` is on the trace's own clock.
    pub fn add_trace_task(&mut self, at: Time, task: Task, origin: Origin) -> Parsed<()> {
        task.ask.validate().map_err(|error| Problem::new(origin.line, error))?;
        self.trace_tasks.push(self.rest.len());
        self.rest.push(Step { at, origin, action: Action::AddAsk(Box::new(task)) });
        Ok(())
    }

    pub fn add_pod_step(&mut self, at: Time, action: Action, origin: &Origin) {
        self.pods.push(Step { at, origin: origin.clone(), action });
    }

    /// Nodes with which a scenario opens an instant go before the asks of other inputs. Its own
    /// steps stay in their order.
    pub fn add_scenario(&mut self, mut steps: Vec<Step>) {
        self.sort(&mut steps);
        let mut last_other = None;
        for step in steps {
            if matches!(step.action, Action::AddNode(_)) && last_other != Some(step.at) {
                self.scenario_nodes.push(step);
            } else {
                last_other = Some(step.at);
                self.rest.push(step);
            }
        }
    }

    /// Every node that any input adds, and when.
    pub fn nodes(&self) -> impl Iterator<Item = (&Step, &NodeSpec)> {
        let steps = self.nodes.iter().chain(&self.scenario_nodes).chain(&self.rest);
        steps.filter_map(|step| match &step.action {
            Action::AddNode(node) => Some((step, &**node)),
            _ => None,
        })
    }

    pub fn nodes_mut(&mut self) -> impl Iterator<Item = &mut NodeSpec> {
        let steps = self.nodes.iter_mut().chain(&mut self.scenario_nodes).chain(&mut self.rest);
        steps.filter_map(|step| match &mut step.action {
            Action::AddNode(node) => Some(&mut **node),
            _ => None,
        })
    }

    /// Makes the nodes of traces, which know nothing of pods, fit for them.
    pub fn give_pod_slots(&mut self) {
        for &index in &self.trace_nodes {
            if let Action::AddNode(node) = &mut self.nodes[index].action {
                node.capacity.set(Resources::PODS, DEFAULT_PODS);
            }
        }
    }

    /// Counts the times of traces from the first submission. Those in Unix time keep their distance
    /// from each other, and so do the rest.
    fn start_traces_at_zero(&mut self) {
        // No trace counts ten years from its own start, and none is from before 1980.
        let clock = |at: Time| usize::from(at >= Time::from_secs(10 * 365 * 86_400));
        let mut first = [Time::NEVER; 2];
        for at in self.trace_tasks.iter().map(|place| self.rest[*place].at) {
            first[clock(at)] = first[clock(at)].min(at);
        }
        for place in &self.trace_tasks {
            let at = &mut self.rest[*place].at;
            *at = Time::ZERO + at.since(first[clock(*at)]);
        }
    }

    pub fn into_steps(mut self) -> Vec<Step> {
        self.start_traces_at_zero();
        let mut steps = std::mem::take(&mut self.nodes);
        for more in [&mut self.scenario_nodes, &mut self.pods, &mut self.rest] {
            steps.extend(std::mem::take(more));
        }
        self.sort(&mut steps);
        steps
    }

    fn sort(&self, steps: &mut [Step]) {
        if self.ignore_times {
            steps.iter_mut().for_each(|step| step.at = Time::ZERO);
        }
        steps.sort_by_key(|step| step.at);
    }
}

fn count(total: &mut u64, more: u32, most: u32, what: &str, line: u32) -> Parsed<()> {
    *total += u64::from(more);
    if *total > most.into() {
        return Err(Problem::new(line, format!("the inputs have more than {most} {what}")));
    }
    Ok(())
}

fn unique(
    seen: &mut HashMap<Name, Origin>,
    what: &str,
    name: &Name,
    origin: &Origin,
) -> Parsed<()> {
    if let Some(first) = seen.get(name) {
        let cause = format!("the {what} {} is already given at {first}", quoted(name));
        return Err(Problem::new(origin.line, cause).fix("leave one out, or rename it"));
    }
    seen.insert(name.clone(), origin.clone());
    Ok(())
}
