//! Files as they come from shells, spreadsheets and web pages: the clean result, or the cause.

use longshore_formats::{Dialect, read_queues};

use crate::support::*;

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  priority: -2
  containers:
  - resources:
      requests:
        cpu: 4
";

const NODE_LIST: &str = "\
apiVersion: v1
items:
- {kind: Node, metadata: {name: n}, status: {allocatable: {cpu: 8, pods: 9}}}
kind: List
metadata: {resourceVersion: ''}
";

const JOBS: &str = "\
; MaxProcs: 2
1 100 5 60 4 -1 -1 2 120 -1 1 7 3 -1 2 -1 -1 -1
2 160 0 30 1 -1 -1 1 -1 -1 1 8 3 -1 2 -1 -1 -1
";

fn findings_in_queue_file(text: &str) -> String {
    let found = read_queues(source("in", text), Dialect::Longshore).diagnostics;
    found.iter().map(|found| format!("{}: {found}\n", found.severity)).collect()
}

#[test]
fn objects_that_are_joined_without_a_separator_are_all_read() {
    let other = POD.replace("name: a", "name: b");
    for parts in [[POD, &other, NODE_LIST], [NODE_LIST, POD, &other]] {
        let joined = loaded(&parts.concat());
        assert_eq!(outline(&joined), outline(&loaded(&parts.join("---\n"))));
        assert_eq!((nodes(&joined).len(), tasks(&joined).len()), (1, 2));
        let second = parts[0].lines().count() + 1;
        assert_warned(&joined, &format!("in:{second}: another object starts here"));
    }
}

#[test]
fn a_dump_that_is_cut_between_two_items_is_noticed() {
    let cut = loaded(NODE_LIST.split_once("kind: List").unwrap().0);
    assert_warned(&cut, "may be cut off");
    assert_eq!(loaded(NODE_LIST).warnings, []);
}

#[test]
fn no_break_spaces_are_named_wherever_they_change_the_structure() {
    for (plain, pasted, line) in [
        ("        cpu", "\u{a0}\u{a0}\u{a0}\u{a0}cpu", 9),
        ("        cpu", "      \u{200b}cpu", 9),
        ("cpu:", "cpu\u{202f}:", 9),
        ("- resources", "-\u{a0}resources", 7),
        ("kind: Pod", "kind:\u{a0}Pod", 2),
    ] {
        assert_refused(POD.replace(plain, pasted), line, "no-break");
    }
    assert_refused(POD.replace("cpu: ", "cpu:\u{a0}"), 8, r"`cpu:\u{a0}4`");
    let in_a_value =
        POD.replace("name: a", "name: a, annotations: {note: \u{a0}Contact:\u{a0}Ann}");
    assert_eq!(loaded(&in_a_value).warnings, []);
}

#[test]
fn a_whole_number_may_have_a_point() {
    assert_eq!(tasks(&loaded(&POD.replace("-2", "-2.0")))[0].ask.priority, -2);
    assert_refused(POD.replace("-2", "-2.5"), 5, "whole number");
}

#[test]
fn what_json_forbids_is_named() {
    assert_refused("// exported\n{\"steps\": []}", 1, "remove the comment");
    assert_refused("{\"steps\": [],\n}", 2, "remove the comma");
    assert_refused("{\"steps\": [{\"at\": 0, \"groups\": [1,\n]}]}", 2, "remove the comma");
    assert_refused("{\"steps\": [{\"at\"", 1, "cut off");
    assert_refused("{\"steps\": []}\n---\nkind: Pod", 3, "a file of its own");
}

#[test]
fn a_file_given_by_mistake_is_refused_on_its_first_line() {
    for (text, words) in [
        ("```yaml\nsteps: []\n```", "unexpected character: ``"),
        ("<!DOCTYPE html>\n<html lang=en>", "invalid XML"),
        (
            "version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
            "it starts with `version https://git-lfs",
        ),
        ("NAME   STATUS   AGE\nn1     Ready    3d\n", "kubectl get -o yaml"),
        ("JobID   User\n------- ----\n1       ann\n", "sacct --parsable2"),
    ] {
        assert_refused(text, 1, words);
        assert!(findings_in_queue_file(text).starts_with("error: in:1: "), "{text}");
    }
    let refusal = r#"{"kind": "Status", "status": "Failure", "message": "pods is forbidden"}"#;
    assert_refused(refusal, 1, "pods is forbidden");
    assert_refused(r#"{"type": "ADDED", "object": {}}"#, 1, "without --watch");
    assert_refused("\nNo resources found\n", 2, "it starts with `No resources found`");
    assert_refused(
        "sn,cpu,memory\nn1,4,8\n",
        1,
        "no column is known to hold the submit time; not known are `sn`",
    );
    assert_refused(["1,".repeat(20), "2,".repeat(20)].join("\n"), 1, "tables of jobs with titles");
    assert_refused("steps:\n- \0\n", 0, "line 2 has a NUL");
}

#[test]
fn a_queue_file_warns_of_what_it_does_not_read() {
    let map = "{kind: ConfigMap, metadata: {name: yunikorn-configs}, \
               data: {queues.yaml: 'partitions: [{name: default, queues: [{name: root}]}]'}}";
    assert_eq!(findings_in_queue_file(&format!("kind: List\nitems:\n- {map}")), "");
    let found = findings_in_queue_file(&format!("{map}\n---\npartitions: []"));
    assert!(found.starts_with("warning: in:3: this is skipped"), "{found}");
    assert!(findings_in_queue_file("").contains("the input is empty"));
}

#[test]
fn openb_lists_may_be_joined_in_one_file() {
    let lists = [
        "sn,cpu_milli,memory_mib,gpu\nn1,8000,1024,2\n",
        "GPU,SN,CPU_MILLI,MEMORY_MIB\n0,n2,500,1\n",
        "name,cpu_milli,memory_mib,num_gpu\np,1000,2,1\n",
    ];
    let joined = loaded(&lists.concat());
    assert_eq!(outline(&joined), ["0 n1", "0 n2", "0 p/p"]);
    assert_eq!(nodes(&joined)[1].capacity.to_string(), "cpu=0.5, memory=1Mi");
    assert!(joined.workload.steps.iter().map(|step| step.origin.line).eq([2, 4, 6]));
    assert_refused(lists.concat().replace("n2,500", "n2,"), 4, "`cpu_milli`: must not be empty");
    assert_refused(lists.concat().replace("num_gpu", "gpus"), 5, "`num_gpu` is missing");
}

#[test]
fn a_job_log_may_have_titles_and_a_spreadsheets_separators() {
    let clean = loaded(JOBS);
    let (header, rows) = JOBS.split_once('\n').unwrap();
    for delimiter in [" ", "\t", ",", ", ", ";"] {
        let rows = rows.replace(' ', delimiter);
        let names = "job submit wait run".replace(' ', delimiter);
        let blank = delimiter.repeat(17);
        let saved =
            loaded(&format!("Source: our cluster\n{header}{blank}\n{blank}\n{names}\n{rows}"));
        assert_eq!(outline(&saved), outline(&clean), "{delimiter:?}");
        assert_eq!(format!("{:?}", tasks(&saved)), format!("{:?}", tasks(&clean)));
        assert_warned(&saved, "in:1: a title is skipped");
    }
    assert_refused(
        format!("{header}\n{}", rows.replace(' ', ",").replace(",60,", ",,")),
        2,
        "field 4",
    );
    assert_refused(JOBS.replace("1 100", "one 100"), 2, "field 1");
    assert_refused(format!("{JOBS}the end"), 4, "2 fields");
}
