//! The model's values in the engine's terms.

use std::sync::Arc;

use longshore_engine::*;

use crate::model::{App, Model};
use crate::script::{Amounts, GROUP, Machine, QUEUES, Request, Scope, USERS};

pub fn resources([cpu, memory, gpu]: Amounts) -> Resources {
    Resources::new()
        .with(Resources::CPU, cpu)
        .with(Resources::MEMORY, memory)
        .with(Resources::GPU, gpu)
}

fn zone(is_east: bool) -> Labels {
    Labels::from_iter([("zone".into(), if is_east { "east" } else { "west" }.into())])
}

fn constraints(request: Request) -> Option<Arc<Constraints>> {
    let mut constraints = Constraints::default();
    constraints.node_selector = zone(true);
    request.needs_east.then(|| Arc::new(constraints))
}

pub fn node(name: &Name, machine: Machine) -> NodeSpec {
    let mut node = NodeSpec::new(name.clone(), resources(machine.capacity));
    (node.labels, node.schedulable) = (zone(machine.is_east), !machine.is_cordoned);
    node
}

pub fn update(machine: Machine) -> NodeUpdate {
    let mut update = NodeUpdate::default();
    update.capacity = Some(resources(machine.capacity));
    (update.labels, update.schedulable) = (Some(zone(machine.is_east)), Some(!machine.is_cordoned));
    update
}

/// Its task groups are named by their positions.
pub fn app(app: &App) -> AppSpec {
    let mut spec = AppSpec::new(app.id.clone()).in_queue(QUEUES[app.leaf]);
    spec.user = USERS[app.user].into();
    spec.groups.extend(app.is_in_group().then(|| GROUP.into()));
    let groups = app.gang.iter().enumerate().map(|(number, &(members, request))| {
        let mut group = TaskGroup::new(number.to_string(), members, resources(request.amounts));
        group.constraints = constraints(request);
        group
    });
    spec.gang = (!app.gang.is_empty()).then(|| GangSpec::new(groups.collect()));
    spec
}

pub fn task_group_of(placeholder: &str) -> usize {
    let group = placeholder.strip_prefix("placeholder-").and_then(|rest| rest.split_once('-'));
    group.expect("only placeholders come unannounced").0.parse().unwrap()
}

/// A member belongs to the first task group.
pub fn ask(name: &Name, request: Request, is_member: bool) -> AskSpec {
    let mut ask = AskSpec::new(name.clone(), resources(request.amounts));
    (ask.constraints, ask.task_group) = (constraints(request), is_member.then(|| "0".into()));
    ask
}

pub fn config(model: &Model) -> Config {
    let mut queues = QUEUES.map(|path| QueueConfig::new(path.rsplit('.').next().unwrap()));
    for (&(queue, scope), cap) in &model.limits {
        let (queue, mut limit) = (&mut queues[queue], Limit::default());
        limit.max = cap.cpu.map_or(Quota::new(), |max| Quota::new().with(Resources::CPU, max));
        limit.max_applications = cap.apps.map(|max| max as u64);
        match scope {
            Scope::Queue => {
                (queue.max, queue.max_applications) = (limit.max, limit.max_applications);
                continue;
            }
            Scope::EachUser => limit.users.push("*".into()),
            Scope::Group => limit.groups.push(GROUP.into()),
        }
        queue.limits.push(limit);
    }
    let [x, y, b, mut a, root] = queues;
    a.children = vec![x, y];
    let mut config = Config::with_queues(vec![a, b]);
    (config.root.max, config.root.max_applications) = (root.max, root.max_applications);
    config.root.limits = root.limits;
    config
}
