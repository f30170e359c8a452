//! The job and node files of YARN's Scheduler Load Simulator.

use std::collections::BTreeMap;
use std::time::Duration;

use longshore_engine::{AppSpec, AskSpec, Name, NodeSpec, Resources, Time};

use super::share::resource;
use longshore_documents::limits::{ASKS_MAX, NODES_MAX};
use longshore_documents::report::{Parsed, Report};
use longshore_documents::scalar::parse_duration;
use longshore_documents::timeline::Timeline;
use longshore_documents::tree::Node;
use longshore_documents::workload::{Origin, Task};

/// The keys of a container that are not amounts of a resource.
const CONTAINER_KEYS: [&str; 9] = [
    "host",
    "start.ms",
    "end.ms",
    "duration.ms",
    "priority",
    "type",
    "execution.type",
    "allocation.id",
    "request.delay",
];

/// Jobs, kept until the first one's time is known, and the hosts on which they ran.
#[derive(Default)]
pub(crate) struct Sls {
    jobs: Vec<Job>,
    hosts: BTreeMap<Name, Origin>,
}

struct Job {
    origin: Origin,
    submitted: Duration,
    app: AppSpec,
    /// Each with the delay before it is asked for.
    containers: Vec<(Duration, Task)>,
}

impl Sls {
    pub fn recognises(document: &Node) -> bool {
        ["job.tasks", "job.start.ms", "am.type", "num.nodes"].iter().any(|key| document.has(key))
            || (document.has("rack") && document.has("nodes"))
    }

    pub fn add(
        &mut self,
        document: &Node,
        timeline: &mut Timeline,
        report: &mut Report,
    ) -> Parsed<()> {
        if document.has("rack") {
            return add_rack(document, timeline, report);
        }
        if let Some(count) = document.optional("num.nodes", |count| count.count(NODES_MAX))? {
            let names = (0..count).map(|index| format_args!("node-{index}").into());
            self.hosts.extend(names.map(|name| (name, report.origin(document.line))));
            return Ok(());
        }
        let submitted = milliseconds(document.need("job.start.ms")?)?;
        let containers = self.containers(document, report)?;
        let copies = document.optional("job.count", |count| count.count(ASKS_MAX))?.unwrap_or(1);
        let asks = containers
            .iter()
            .fold(0, |sum: u32, (_, task)| sum.saturating_add(task.count.unwrap_or(1)));
        timeline.count_asks(asks.saturating_mul(copies), document.line)?;
        timeline.count_copies(
            copies.saturating_sub(1).saturating_mul(1 + containers.len() as u32),
            document.line,
        )?;
        let id = document
            .name_at("job.id")?
            .unwrap_or_else(|| format_args!("job-{}", self.jobs.len()).into());
        for copy in 0..copies {
            let id = if copies == 1 { id.clone() } else { format_args!("{id}-{copy}").into() };
            let mut app = timeline.user.app(id);
            if let Some(user) = document.name_at("job.user")? {
                (app.user, app.groups) = (user, Vec::new());
            }
            app.queue = document.name_at("job.queue.name")?;
            let origin = report.origin(document.line);
            self.jobs.push(Job { origin, submitted, app, containers: containers.clone() });
        }
        Ok(())
    }

    /// In the order of YARN's priorities, which count only within a job and put the lowest first.
    fn containers(&mut self, job: &Node, report: &Report) -> Parsed<Vec<(Duration, Task)>> {
        let mut containers = Vec::new();
        for (index, node) in job.maps("job.tasks")?.iter().enumerate() {
            let mut task = container(node, index)?;
            task.count =
                node.optional("count", |count| count.count(ASKS_MAX))?.filter(|&count| count != 1);
            if let Some(host) = node.name_at("container.host")? {
                let name = host.rsplit('/').next().unwrap_or_default();
                self.hosts.entry(name.into()).or_insert_with(|| report.origin(node.line));
            }
            let delay = node.optional("container.request.delay", milliseconds)?.unwrap_or_default();
            let priority = node.optional("container.priority", Node::signed)?.unwrap_or(20);
            containers.extend((task.count != Some(0)).then_some((priority, delay, task)));
        }
        if containers.is_empty() {
            return Err(job.problem("the job has no containers in `job.tasks`"));
        }
        containers.sort_by_key(|&(priority, ..)| priority);
        Ok(containers.into_iter().map(|(_, delay, task)| (delay, task)).collect())
    }

    /// Like YARN's simulator, takes the hosts of the jobs as the nodes if no input has any.
    pub fn finish(self, timeline: &mut Timeline, report: &mut Report) {
        if timeline.nodes().next().is_none() {
            for (name, origin) in self.hosts {
                report.file = origin.file.clone();
                report.ok(timeline.add_trace_node(NodeSpec::new(name, default_size(10)), origin));
            }
        }

        for Job { origin, submitted, app, containers } in self.jobs {
            report.file = origin.file.clone();
            let Some(app) = report.ok(timeline.add_trace_app(app, &origin)) else { continue };
            for (delay, task) in containers {
                let task = Task { app: app.id.clone(), app_spec: Some(app.clone()), ..task };
                let at = Time::ZERO + submitted + delay;
                report.ok(timeline.add_trace_task(at, task, origin.clone()));
            }
        }
    }
}

/// YARN's default sizes are a core and a gibibyte for a container, and ten of each for a node.
fn default_size(units: i64) -> Resources {
    Resources::new().with(Resources::CPU, units * 1000).with(Resources::MEMORY, units << 30)
}

fn container(node: &Node, index: usize) -> Parsed<Task> {
    let mut request = default_size(1);
    for entry in node.entries()? {
        match entry.key.strip_prefix("container.") {
            Some(name) if !CONTAINER_KEYS.contains(&name) => set_amount(&mut request, name, entry)?,
            _ => {}
        }
    }
    let mut task =
        Task::new(Name::default(), AskSpec::new(format_args!("container-{index}"), request));
    task.ask.validate().map_err(|error| node.problem(error))?;
    task.run_for = Some(match node.get("container.duration.ms").or(node.get("duration.ms")) {
        Some(duration) => milliseconds(duration)?,
        None => (milliseconds(node.need("container.end.ms")?)?)
            .checked_sub(milliseconds(node.need("container.start.ms")?)?)
            .ok_or_else(|| node.problem("the container ends before it starts"))?,
    });
    Ok(task)
}

fn add_rack(rack: &Node, timeline: &mut Timeline, report: &mut Report) -> Parsed<()> {
    for entry in rack.maps("nodes")? {
        let mut node = NodeSpec::new(entry.need("node")?.name()?, default_size(10));
        node.labels.insert("rack".into(), rack.need("rack")?.name()?);
        for field in entry.entries()? {
            match field.key.as_str() {
                "node" => {}
                "labels" => {
                    let names =
                        field.text()?.split(',').filter_map(|label| label.split('(').next());
                    let names = names.map(str::trim).filter(|name| !name.is_empty());
                    node.labels.extend(names.map(|name| (name.into(), "true".into())));
                    let cause = "node labels are kept, but do not partition the cluster as in YARN";
                    report.warn_once(cause, field.problem(cause));
                }
                name => set_amount(&mut node.capacity, name, field)?,
            }
        }
        timeline.add_trace_node(node, report.origin(entry.line))?;
    }
    Ok(())
}

fn set_amount(amounts: &mut Resources, name: &str, entry: &Node) -> Parsed<()> {
    let (name, amount) = resource(name, entry.text()?, entry)?;
    amounts.set(name, amount);
    Ok(())
}

fn milliseconds(node: &Node) -> Parsed<Duration> {
    let count = node.big_count()?;
    node.parse(|_| parse_duration(&format!("{count}ms")))
}
