use std::time::Duration;

use longshore_formats::Options;

use crate::support::*;

const NODES: &str = "sn,cpu_milli,memory_mib,gpu,model\nt4,8000,1024,2,T4\nplain,500,1,0,\n";
const PODS: &str =
    "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time
late,1000,2,1,250,T4|A10|T4,30,90
early,2000,0,2,1000,,10,
";

#[test]
fn an_openb_row_is_an_app_of_one_ask() {
    let loaded = loaded_with(&[PODS, NODES], Options::default());
    assert_eq!(outline(&loaded), ["0 t4", "0 plain", "0 early/early", "20 late/late"]);
    let (nodes, tasks) = (nodes(&loaded), tasks(&loaded));
    assert_eq!(nodes[0].capacity.to_string(), "cpu=8, memory=1Gi, nvidia.com/gpu=2");
    assert_eq!(tasks[0].ask.request.to_string(), "cpu=2, nvidia.com/gpu=2");
    assert_eq!(tasks[1].ask.request.to_string(), "cpu=1, memory=2Mi, nvidia.com/gpu=0.25");
    assert_eq!((tasks[0].run_for, tasks[1].run_for), (None, Some(Duration::from_secs(60))));
    let wanted = tasks[1].ask.constraints.as_ref().unwrap();
    assert!(wanted.selects(nodes[0]) && !wanted.selects(nodes[1]));
}

#[test]
fn ignoring_times_keeps_the_order_of_the_file() {
    let mut options = Options::default();
    options.ignore_times = true;
    assert_eq!(outline(&loaded_with(&[PODS], options)), ["0 late/late", "0 early/early"]);
}

#[test]
fn a_spreadsheet_export_gives_the_same_nodes() {
    let export = "Our nodes;;\n\nModel;GPU;\"Memory MiB\";CPU_Milli;SN\n;;;;\nT4;2.0; 1024;8000;t4\n\n;0;1;500;plain";
    let exported = loaded(export);
    assert_eq!(nodes(&exported), nodes(&loaded(NODES)));
    assert!(exported.workload.steps.iter().map(|step| step.origin.line).eq([5, 7]));
}

#[test]
fn a_row_of_totals_is_no_node() {
    let summed = loaded(&format!("{NODES}Total,8500,1025,2,\n"));
    assert_eq!(nodes(&summed), nodes(&loaded(NODES)));
    assert_warned(&summed, "in:4: a row of totals");
}

#[test]
fn a_bad_openb_row_is_refused_on_its_line() {
    assert_refused(PODS.replace(",30,90", ",30,20"), 2, "before `creation_time`");
    assert_refused(PODS.replace("2,1000,", "2,500,"), 3, "does not go with");
    assert_refused(PODS.replace("early,2000", "early,2.000"), 3, "separators");
    assert_refused(PODS.replace("early,2000", "early,-1"), 3, "`cpu_milli`");
    assert_refused(PODS.replace("early", "late"), 3, "already given at in:2");
    assert_refused(PODS.replace(",10,\n", ""), 3, "this row has 6");
    assert_refused(PODS.replace("memory_mib", "memory"), 1, "`memory_mib` is missing");
}

#[test]
fn the_nodes_of_a_trace_get_pod_slots_when_there_are_pods() {
    let pod = "{kind: Pod, metadata: {name: p}, spec: {containers: [{}]}}";
    let loaded = loaded_with(&[NODES, pod], Options::default());
    assert_eq!(nodes(&loaded)[0].capacity.get("pods"), 110);
}

const LOG: &str = "; MaxProcs: 2
1 100 5 60  4 -1 -1  2 120 -1 1  7  3 -1  2 -1 -1 -1
2 160 0 -1  3 -1 -1 -1  -1 -1 1 -1 -1 -1 -1 -1 -1 -1
3 170 0 10 -1 -1 -1 -1  -1 -1 5 -1 -1 -1 -1 -1 -1 -1
";

#[test]
fn an_swf_row_is_a_gang_without_a_timeout() {
    let loaded = loaded(LOG);
    assert_eq!(outline(&loaded), ["0 node-0", "0 node-1", "0 job-1/task*2", "60 job-2/task*3"]);
    let tasks = tasks(&loaded);
    assert_eq!([tasks[0].run_for, tasks[0].ask.estimate].map(|s| s.unwrap().as_secs()), [60, 120]);
    assert_eq!((tasks[1].run_for, tasks[1].ask.estimate), (Some(Duration::ZERO), None));
    let app = app(tasks[0]);
    let gang = app.gang.as_ref().unwrap();
    assert_eq!((gang.timeout, gang.validate().unwrap().to_string()), (None, "cpu=2".into()));
    assert_eq!(tasks[0].ask.task_group.as_ref(), Some(&gang.groups[0].name));
    assert!(app.user == "user-7" && app.groups == ["group-3"] && app.tags["queue"] == "queue-2");
    assert_eq!(app.queue, None);
    assert_warned(&loaded, "in:4: a job without a processor count");
}

#[test]
fn an_extended_log_starts_at_its_first_job_and_names_its_queues() {
    let row =
        |job, at| format!("{job} {at} 0 9 1 1 1 1 9 1 1 1 1 1 -1 1 1 1 {{7}} short 1:ppn=1\n");
    let mut options = with_nodes("1:cpu=4");
    options.queues = Some(source("q", "partitions: [{queues: [{name: short}]}]"));
    let loaded = loaded_with(&[&(row(0, 1_400_000_050) + &row(1, 1_400_000_000))], options);
    assert_eq!(outline(&loaded), ["0 node-0", "0 job-1/task*1", "50 job-0/task*1"]);
    assert_eq!(app(tasks(&loaded)[0]).queue.as_deref(), Some("short"));
}

#[test]
fn a_bad_swf_row_is_refused_on_its_line() {
    assert_refused(format!("{LOG}4 180 0 10 1"), 5, "5 fields");
    assert_refused(LOG.replace("2 160", "2 soon"), 3, "field 2");
    assert_refused(LOG.replace("2 160", "1 160"), 3, "already given");
    assert_refused(LOG.replace(" 3 -1 -1 -1", " 3000000 -1 -1 -1"), 3, "field 5");
}

#[test]
fn a_file_that_is_known_but_not_read_is_named() {
    assert_refused(r#"{"jobID": "a"} {"jobID": "b"}"#, 1, "Rumen");

    assert_refused(r#"{"seq": 0, "event": "config"}"#, 1, "longshore audit");
    assert_refused("<allocations/>", 0, "fair scheduler");
}
