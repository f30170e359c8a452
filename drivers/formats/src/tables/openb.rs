//! The node and pod lists of Alibaba's GPU cluster trace.

use std::collections::BTreeSet;

use longshore_engine::{
    AskSpec, Constraints, Name, NodeSpec, NodeTerm, Operator, Requirement, Resources, Time,
};

use super::table::{Row, Table};
use longshore_documents::report::{Parsed, Problem, Report};
use longshore_documents::scalar::parse_name;
use longshore_documents::timeline::Timeline;
use longshore_documents::workload::Task;

/// The label that a node's `model` becomes, and that a pod's `gpu_spec` tests.
const MODEL_LABEL: &str = "alibabacloud.com/gpu-card-model";
/// The column that every openb list has.
pub(super) const TELLTALE: &str = "cpu_milli";

const COLUMNS_NEEDED: &str = "an openb node list needs sn, cpu_milli, memory_mib and gpu; \
                                         a pod list name, cpu_milli, memory_mib and num_gpu";
const NODE_COLUMNS: [&str; 5] = ["sn", "cpu_milli", "memory_mib", "gpu", "model"];
const POD_COLUMNS: [&str; 11] = [
    "name",
    "cpu_milli",
    "memory_mib",
    "num_gpu",
    "gpu_milli",
    "gpu_spec",
    "qos",
    "pod_phase",
    "creation_time",
    "deletion_time",
    "scheduled_time",
];

pub(super) fn read_list(
    table: &mut Table<'_>,
    timeline: &mut Timeline,
    report: &mut Report,
) -> Parsed<()> {
    let is_node_list = table.has("sn");
    let known: &[&str] = if is_node_list { &NODE_COLUMNS } else { &POD_COLUMNS };
    if let Some(missing) = known[..4].iter().find(|column| !table.has(column)) {
        return Err(table
            .problem(format!("the column `{missing}` is missing"))
            .fix(COLUMNS_NEEDED));
    }
    table.check_columns(known, report)?;
    let mut has_rows = false;
    while let Some(row) = table.next_row()?.filter(|_| !report.is_full()) {
        has_rows = true;
        if row.is_total(report) {
            continue;
        }
        let added = row.check_width().and_then(|()| match is_node_list {
            true => timeline.add_trace_node(node(&row)?, report.origin(row.line)),
            false => add_pod(&row, timeline, report),
        });
        report.ok(added);
    }
    if !has_rows {
        report.warn(table.problem("the list has a header and no rows"));
    }
    Ok(())
}

fn processors_and_memory(row: &Row<'_>) -> Parsed<Resources> {
    let cpu = row.count("cpu_milli", Resources::AMOUNT_MAX)?;
    let memory = row.count("memory_mib", Resources::AMOUNT_MAX >> 20)? << 20;
    Ok(Resources::new().with(Resources::CPU, cpu).with(Resources::MEMORY, memory))
}

fn node(row: &Row<'_>) -> Parsed<NodeSpec> {
    let gpus = if row.is_empty("gpu") { 0 } else { row.count("gpu", NodeSpec::GPUS_MAX)? };
    let capacity = processors_and_memory(row)?.with(Resources::GPU, gpus * 1000);
    let mut node = NodeSpec::new(row.parse("sn", parse_name)?, capacity);
    if !row.is_empty("model") {
        node.labels.insert(MODEL_LABEL.into(), row.parse("model", parse_name)?);
    }
    Ok(node)
}

fn add_pod(row: &Row<'_>, timeline: &mut Timeline, report: &Report) -> Parsed<()> {
    let name = row.parse("name", parse_name)?;
    let mut ask = AskSpec::new(&name, processors_and_memory(row)?.with(Resources::GPU, gpu(row)?));
    let models = row.cell("gpu_spec").split('|').map(str::trim).filter(|model| !model.is_empty());
    let models = models.map(parse_name).collect::<Result<BTreeSet<Name>, _>>();
    let models = models.map_err(|invalid| invalid.at(row.line, "`gpu_spec`"))?;
    if !models.is_empty() {
        let operator = Operator::In(models.into_iter().collect());
        let labels = vec![Requirement { key: MODEL_LABEL.into(), operator }];
        let mut constraints = Constraints::default();
        constraints.node_affinity = Some(vec![NodeTerm { labels, name: Vec::new() }]);
        ask.constraints = timeline.constraints.share(constraints);
    }
    let created = row.seconds("creation_time")?.unwrap_or_default();
    let mut task = Task::new(name.clone(), ask);
    if let Some(deleted) = row.seconds("deletion_time")? {
        let backwards = || Problem::new(row.line, "`deletion_time` is before `creation_time`");
        task.run_for = Some(deleted.checked_sub(created).ok_or_else(backwards)?);
    }
    task.recorded_wait =
        row.seconds("scheduled_time")?.and_then(|started| started.checked_sub(created));
    timeline.count_asks(1, row.line)?;
    let origin = report.origin(row.line);
    task.app_spec = Some(timeline.add_trace_app(timeline.user.app(name), &origin)?);
    timeline.add_trace_task(Time::ZERO + created, task, origin)
}

fn gpu(row: &Row<'_>) -> Parsed<i64> {
    let devices =
        if row.is_empty("num_gpu") { 0 } else { row.count("num_gpu", NodeSpec::GPUS_MAX)? };
    if row.is_empty("gpu_milli") {
        return Ok(devices * 1000);
    }
    match (devices, row.count("gpu_milli", 1000)?) {
        (0, 0) | (_, 1000) => Ok(devices * 1000),
        (1, share @ 1..) => Ok(share),
        (_, share) => {
            let cause = format!("`num_gpu` {devices} does not go with `gpu_milli` {share}");
            Err(Problem::new(row.line, cause)
                .fix("ask for whole GPUs at 1000, or for a share of one"))
        }
    }
}
