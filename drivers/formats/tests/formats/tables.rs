//! Tables of jobs, as schedulers write them and as spreadsheets save them.

use longshore_formats::{Loaded, load};

use crate::support::*;

const NODES: &str = "4:cpu=16,memory=64Gi,nvidia.com/gpu=4";
const CLEAN: &str = "\
job_id,submit_time,duration,user,queue,cpus,gpus
a,2025-01-20 09:00:00,3600,ann,ml,4,1
b,2025-01-21 09:30:00,90,bob,etl,8,10
";
const SACCT: &str = "\
JobID|User|Account|Submit|Start|End|Elapsed|Timelimit|State|AllocTRES
7|ann|lab a|2025-01-06T09:00:00|2025-01-06T09:05:00|2025-01-07T10:05:00|1-01:00:00|2-00:00:00|COMPLETED|billing=8,cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=16G,node=2
7.batch||lab a|2025-01-06T09:05:00|2025-01-06T09:05:00|2025-01-07T10:05:00|1-01:00:00||COMPLETED|cpu=4,mem=8G,node=1
7.0||lab a|2025-01-06T09:05:00|2025-01-06T09:05:00|2025-01-07T10:05:00|1-01:00:00||COMPLETED|cpu=8,mem=16G,node=2
8_1|bob|b|2025-01-06T09:10:00|2025-01-06T09:10:00|2025-01-06T09:12:30|02:30|UNLIMITED|FAILED|cpu=1,mem=500M,node=1
8_[2-9]|bob|b|2025-01-06T09:10:00|Unknown|Unknown|00:00:00|UNLIMITED|PENDING|
9|bob|b|2025-01-06T09:11:00|None|2025-01-06T09:12:00|00:00:00|10:00|CANCELLED by 1|
";

fn read(text: &str) -> Loaded {
    loaded_with(&[text], with_nodes(NODES))
}

fn jobs(loaded: &Loaded) -> Vec<String> {
    tasks(loaded)
        .into_iter()
        .zip(&outline(loaded)[4..])
        .map(|(task, line)| {
            let (app, seconds) = (app(task), task.run_for.unwrap().as_secs());
            format!(
                "{line} {} {} {seconds}s {}",
                app.user,
                app.queue.as_deref().unwrap_or("-"),
                task.ask.request
            )
        })
        .collect()
}

#[test]
fn a_job_wider_than_a_node_is_a_gang_of_whole_gpus() {
    assert_eq!(
        jobs(&read(CLEAN)),
        [
            "0 a/task ann ml 3600s cpu=4, nvidia.com/gpu=1",
            "88200 b/task*1 bob etl 90s cpu=3, nvidia.com/gpu=4",
            "88200 b/task-b*1 bob etl 90s cpu=3, nvidia.com/gpu=3",
            "88200 b/task-c*1 bob etl 90s cpu=2, nvidia.com/gpu=3",
        ]
    );
}

#[test]
fn a_spreadsheets_ways_give_the_clean_result() {
    let dated = |one: &str, other: &str| {
        CLEAN.replace("2025-01-20 09:00:00", one).replace("2025-01-21 09:30:00", other)
    };
    for saved in [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t").replace('\n', "\r\n"),
        CLEAN.replace("job_id,submit_time", "Job ID,SUBMIT TIME"),
        format!("\u{feff}Jobs of January,,,,,,\n,,,,,,\n{CLEAN},,,,,,\nTotal,,3690,,,12,11\n"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace("duration", "Duration (min)").replace("3600", "60").replace(",90,", ",1.5,"),
        CLEAN.replace("3600", "1:00:00").replace(",90,", ",0:01:30,"),
        dated("1/20/2025 9:00", "1/21/2025 9:30"),
        dated("1/20/25 9:00 AM", "1/21/25 9:30 AM"),
        dated("20.01.2025 09:00", "21.01.2025 09:30"),
        dated("2025-01-20T09:00:00Z", "2025-01-21T10:30:00+01:00"),
        dated("1737363600", "1737451800"),
    ] {
        assert_eq!(jobs(&read(&saved)), jobs(&read(CLEAN)), "{saved}");
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_its_cause() {
    assert_refused(CLEAN.replace("3600", "\"3,600\""), 2, "`3,600` is not a duration");
    assert_refused(CLEAN.replace("3600", "3.600"), 2, "thousands");
    assert_refused(CLEAN.replace("3600", "1:00"), 2, "hours and minutes");
    assert_refused(CLEAN.replace("cpus", "runtime"), 1, "`runtime`");
    assert_refused(CLEAN.replace("submit_time", "when"), 1, "not known are `when`");
    let either_order =
        CLEAN.replace("2025-01-20", "01/02/2025").replace("2025-01-21", "02/02/2025");
    assert_refused(either_order, 1, "the day first, or the month");
}

#[test]
fn columns_maps_titles_and_units_that_are_not_known() {
    let odd = CLEAN
        .replace("submit_time,duration", "When,Spent")
        .replace("3600", "60")
        .replace(",90,", ",1.5,");
    let mut options = with_nodes(NODES);
    options.columns.push("submit=When,duration=Spent:min".into());
    assert_eq!(jobs(&loaded_with(&[&odd], options.clone())), jobs(&read(CLEAN)));
    options.columns.push("gpu=Cards".into());
    let refusal = load(vec![source("in", &odd)], options).unwrap_err().to_string();
    assert!(refusal.contains("--columns: there is no field `gpu`"), "{refusal}");
}

#[test]
fn sacct_gives_jobs_without_their_steps_and_with_their_real_waits() {
    let loaded = read(SACCT);
    assert_eq!(
        jobs(&loaded),
        [
            "0 7/task*2 ann lab_a 90000s cpu=4, memory=8Gi, nvidia.com/gpu=1",
            "600 8_1/task bob b 150s cpu=1, memory=500Mi",
        ]
    );
    let seconds = |task: &longshore_formats::Task| {
        [task.recorded_wait, task.ask.estimate].map(|it| it.map(|it| it.as_secs()))
    };
    assert_eq!(
        Vec::from_iter(tasks(&loaded).into_iter().map(seconds)),
        [[Some(300), Some(172_800)], [Some(0), None]]
    );
    assert_warned(&loaded, "never ran");
}

#[test]
fn a_number_in_a_logs_header_is_read_whole_or_refused() {
    let job = "1 0 0 60 2 -1 -1 2 120 -1 1 7 3 -1 1 -1 -1 -1\n";
    assert_eq!(nodes(&loaded(&format!("; MaxProcs: 1024\n{job}"))).len(), 1024);
    assert_refused(format!("; MaxProcs: 1,024\n{job}"), 1, "1,024");
}
