//! Standard Workload Format: the logs of the Parallel Workloads Archive.

mod job;

use std::collections::HashSet;
use std::sync::Arc;

use longshore_engine::{AskSpec, GangSpec, GangStyle, NodeSpec, Resources, TaskGroup, Time};

use longshore_documents::limits::NODES_MAX;
use longshore_documents::report::{Parsed, Problem, Report, quoted};

use job::Job;
use longshore_documents::source::{Text, swf_fields};
use longshore_documents::timeline::Timeline;
use longshore_documents::workload::Task;

/// The name of each job's task group and of its asks.
const MEMBER: &str = "task";

/// A log, kept until it is known whether other inputs bring nodes or queues.
pub(crate) struct Log {
    file: Arc<str>,
    jobs: Vec<Job>,
    /// The header's count, and its line.
    processors: Option<(u32, u32)>,
}

impl Log {
    pub fn read(text: &mut Text, timeline: &mut Timeline, report: &mut Report) -> Parsed<Self> {
        let (mut jobs, mut numbers) = (Vec::new(), HashSet::new());
        let (mut max_procs, mut max_nodes) = (None, None);
        for (line, row) in (1..u32::MAX).zip(std::iter::from_fn(|| text.line())) {
            let row = row.trim_start();
            if let Some(comment) = row.strip_prefix('"').unwrap_or(row).strip_prefix([';', '#']) {
                let (key, value) = comment.split_once(':').unwrap_or_default();
                let mut count = || Some((report.ok(header_count(key, value, line))??, line));
                match key.trim().to_ascii_lowercase().as_str() {
                    "maxprocs" => max_procs = count(),
                    "maxnodes" => max_nodes = count(),
                    _ => {}
                }
            } else if swf_fields(row).all(str::is_empty) {
                continue;
            } else if numbers.is_empty() && is_title(row) {
                let cause = "a title is skipped; fields are read by their place, not by name";
                report.warn_once(cause, Problem::new(line, cause));
            } else {
                let job = Job::read(row, line, report);
                let Some(job) = report.or_default(job) else {
                    if report.is_full() {
                        break;
                    }
                    continue;
                };
                if !numbers.insert(job.number) && job.is_partial {
                    let cause = "a further part of a job that was checkpointed is skipped";
                    report.warn_once(cause, Problem::new(line, cause));
                    continue;
                }
                timeline.count_asks(1, line)?;
                jobs.push(job);
            }
        }
        if jobs.is_empty() && report.error_count() == 0 {
            report.warn(Problem::new(0, "the log has no jobs"));
        }
        Ok(Self { file: report.file.clone(), jobs, processors: max_procs.or(max_nodes) })
    }

    /// Without a queue configuration no job names a queue, so that all share `root.default`.
    pub fn finish(self, has_queues: bool, timeline: &mut Timeline, report: &mut Report) {
        report.file = self.file.clone();
        if timeline.nodes().next().is_none() {
            let added = self.add_nodes(timeline, report);
            report.ok(added);
        }

        for job in self.jobs {
            let added = add_job(job, has_queues, timeline, report);
            report.ok(added);
        }
    }

    fn add_nodes(&self, timeline: &mut Timeline, report: &mut Report) -> Parsed<()> {
        let Some((count, line)) = self.processors else {
            let problem = Problem::new(0, "the header has no MaxProcs, and no input has nodes");
            report.warn(problem.fix("describe the machine, as in --nodes 64:cpu=16"));
            return Ok(());
        };
        if count > NODES_MAX {
            let cause = format!("{count} processors would be more than {NODES_MAX} nodes");
            return Err(Problem::new(line, cause).fix("give larger nodes with --nodes"));
        }
        (0..count).try_for_each(|index| {
            let node = NodeSpec::new(format_args!("node-{index}"), one_processor());
            timeline.add_trace_node(node, report.origin(line))
        })
    }
}

/// The number with which a header's value starts. Empty cells or a remark may follow it.
fn header_count(key: &str, value: &str, line: u32) -> Parsed<Option<u32>> {
    let value = value.trim_start_matches([' ', '\t', '"', ',', ';']);
    let end = value.find(|c: char| c.is_alphabetic() || c == '(').unwrap_or(value.len());
    let number = value[..end].trim_end_matches([' ', '\t', ',', ';', '"']);
    if matches!(number, "" | "-1") {
        return Ok(None);
    }
    let fix = "write it without separators";
    // `1.000` would pass for a whole number.
    let count = number.parse::<u32>().ok().filter(|_| end == value.len() || end > number.len());
    let count = count.ok_or_else(|| {
        Problem::new(
            line,
            format!("{}: {} is not a whole number", key.trim(), quoted(value.trim())),
        )
        .fix(fix)
    })?;
    Ok((count > 0).then_some(count))
}

/// Words, where even a damaged job would have mostly numbers.
fn is_title(row: &str) -> bool {
    let numbers = swf_fields(row).filter(|field| field.parse::<f64>().is_ok()).count();
    numbers < 5 && !row.starts_with(|c: char| c.is_ascii_digit())
}

fn add_job(job: Job, has_queues: bool, timeline: &mut Timeline, report: &Report) -> Parsed<()> {
    let mut gang = GangSpec::new(vec![TaskGroup::new(MEMBER, job.processors, one_processor())]);
    (gang.style, gang.timeout) = (GangStyle::Hard, None);
    gang.validate().map_err(|error| Problem::new(job.line, error))?;
    let mut app = timeline.user.app(format_args!("job-{}", job.number).into());
    (app.gang, app.rigid) = (Some(gang).filter(|_| job.processors > 1), true);
    if let Some(user) = job.user {
        (app.user, app.groups) = (user, Vec::new());
    }
    if let Some(group) = job.group {
        app.groups = vec![group];
    }
    app.queue = job.queue.clone().filter(|_| has_queues);
    app.tags.extend(job.queue.map(|queue| ("queue".into(), queue)));

    let mut task = Task::new(app.id.clone(), AskSpec::new(MEMBER, one_processor()));
    (task.ask.task_group, task.ask.estimate) =
        (app.gang.is_some().then(|| MEMBER.into()), job.estimate);
    (task.count, task.run_for) = (Some(job.processors), Some(job.run_for));
    task.recorded_wait = job.recorded_wait;
    let origin = report.origin(job.line);
    task.app_spec = Some(timeline.add_trace_app(app, &origin)?);
    timeline.add_trace_task(Time::ZERO + job.submitted, task, origin)
}

fn one_processor() -> Resources {
    Resources::new().with(Resources::CPU, 1000)
}
