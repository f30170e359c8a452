//! Turns the jobs of a table into apps, once the nodes that they must fit are known.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use longshore_engine::{AskSpec, GangSpec, GangStyle, Name, Resources, TaskGroup, Time};

use longshore_documents::report::{Parsed, Problem, Report};
use longshore_documents::timeline::Timeline;
use longshore_documents::workload::Task;

/// Each job is tried on so many sizes of node.
const NODE_SIZES_MAX: usize = 64;

pub(crate) struct History {
    pub(super) file: Arc<str>,
    pub(super) jobs: Vec<Job>,
    /// Slurm lists a job again when it is requeued, and uses old ids anew.
    pub(super) repeats_ids: bool,
}

pub(super) struct Job {
    pub line: u32,
    pub id: Option<Name>,
    pub user: Option<Name>,
    pub queue: Option<Name>,
    pub submitted: Duration,
    pub run_for: Option<Duration>,
    pub recorded_wait: Option<Duration>,
    pub estimate: Option<Duration>,
    /// Over all its nodes.
    pub total: Resources,
    pub nodes: Option<u32>,
}

impl History {
    pub fn finish(self, timeline: &mut Timeline, report: &mut Report) {
        report.file = self.file;
        let mut seen = HashSet::new();
        let sizes =
            timeline.nodes().map(|(_, node)| &node.capacity).filter(|size| seen.insert(*size));
        let sizes = Vec::from_iter(sizes.cloned());
        let largest = sizes.iter().fold(Resources::new(), |most, size| most.max(size));
        for mut job in self.jobs {
            fit_to(&mut job, &largest, report);
            let mut id = job
                .id
                .take()
                .unwrap_or_else(|| format_args!("job-{}", timeline.trace_app_count() + 1).into());
            if self.repeats_ids && timeline.has_trace_app(&id) {
                id = format_args!("{id}~{}", job.line).into();
            }
            let members = job.nodes.map_or_else(
                || width(&job.total, &sizes[..sizes.len().min(NODE_SIZES_MAX)]),
                i64::from,
            );
            let added = add(job, (id, members), timeline, report);
            report.ok(added);
        }
    }
}

/// Leaves out the processors and memory that no node counts, and sizes a job that has no size.
fn fit_to(job: &mut Job, largest: &Resources, report: &mut Report) {
    for resource in [Resources::CPU, Resources::MEMORY] {
        let rest = job.total.clone().with(resource, 0);
        if job.total.get(resource) > 0
            && largest.get(resource) == 0
            && !largest.is_zero()
            && !rest.is_zero()
        {
            let cause = format!("no node has {resource}, so what jobs ask of it is left out");
            report.warn_once(&cause, Problem::new(job.line, &cause).fix("add it to the nodes"));
            job.total = rest;
        }
    }
    if job.total.is_zero() {
        let (cause, cpu) = match job.nodes {
            Some(nodes) => (
                "a job without a size takes whole nodes",
                largest.get(Resources::CPU).max(1000).saturating_mul(nodes.into()),
            ),
            None => ("a job without a size takes one cpu", 1000),
        };
        report.warn_once(cause, Problem::new(job.line, cause).fix("name the sizes with --columns"));
        job.total.set(Resources::CPU, cpu);
    }
}

/// The fewest nodes of one size that hold the job.
fn width(total: &Resources, sizes: &[Resources]) -> i64 {
    let needed = |size: &Resources| {
        let mut each =
            total.iter().map(|(name, amount)| Some((amount - 1).checked_div(size.get(name))? + 1));
        each.try_fold(1, |most, nodes| Some(nodes?.max(most)))
    };
    sizes.iter().filter_map(needed).min().unwrap_or(1)
}

/// Members with their sizes. Whole processors and GPUs stay whole, so the first may have one more.
fn split(total: &Resources, members: i64) -> Vec<(u32, Resources)> {
    let unit = |name: &str, amount: i64| {
        Some(Resources::scale(name)).filter(|unit| {
            *unit > 1 && amount % unit == 0 && (amount / unit >= members || name == Resources::GPU)
        })
    };
    let with_more =
        total.iter().filter_map(|(name, amount)| Some(amount / unit(name, amount)? % members));
    let cuts = Vec::from_iter(BTreeSet::from_iter(with_more.chain([0, members])));
    let size = |first: i64| {
        let part = |(name, amount): (_, i64)| match unit(name, amount) {
            Some(unit) => (
                name,
                (amount / unit / members + i64::from(first < amount / unit % members)) * unit,
            ),
            None => (name, (amount - 1) / members + 1),
        };
        total.iter().map(part).collect::<Resources>()
    };
    cuts.windows(2)
        .map(|cut| ((cut[1] - cut[0]) as u32, size(cut[0])))
        .filter(|(_, size)| !size.is_zero())
        .collect()
}

fn add(
    job: Job,
    (id, members): (Name, i64),
    timeline: &mut Timeline,
    report: &Report,
) -> Parsed<()> {
    if members as u64 > GangSpec::MEMBERS_MAX {
        return Err(Problem::new(
            job.line,
            format!("the job is wider than {} nodes", GangSpec::MEMBERS_MAX),
        ));
    }
    let names = ["task", "task-b", "task-c"].map(Name::from);
    let groups = split(&job.total, members).into_iter().zip(names);
    let groups =
        Vec::from_iter(groups.map(|((count, size), name)| TaskGroup::new(name, count, size)));
    let mut app = timeline.user.app(id);
    if members > 1 {
        let mut gang = GangSpec::new(groups.clone());
        (gang.style, gang.timeout) = (GangStyle::Hard, None);
        gang.validate().map_err(|error| Problem::new(job.line, error))?;
        (app.gang, app.rigid) = (Some(gang), true);
    }
    if let Some(user) = job.user {
        (app.user, app.groups) = (user, Vec::new());
    }
    (app.queue, app.finds_leaf) = (job.queue, true);
    let origin = report.origin(job.line);
    let app = timeline.add_trace_app(app, &origin)?;
    groups.into_iter().try_for_each(|TaskGroup { name, min_member, min_resource, .. }| {
        let mut task = Task::new(app.id.clone(), AskSpec::new(&name, min_resource));
        (task.ask.task_group, task.count) = (members > 1).then_some((name, min_member)).unzip();
        (task.ask.estimate, task.run_for, task.recorded_wait) =
            (job.estimate, job.run_for, job.recorded_wait);
        // A job that is evicted is queued again.
        (task.app_spec, task.resubmit) = (Some(Arc::clone(&app)), true);
        timeline.add_trace_task(Time::ZERO + job.submitted, task, origin.clone())
    })
}
