use crate::support::*;

#[test]
fn asks_are_offered_in_file_order_and_nothing_ends() {
    let pods = "\
name,cpu_milli,memory_mib,num_gpu,creation_time,deletion_time
late,3000,0,0,50,60
early,4000,0,0,0,10
small,500,0,0,20,30
";
    let summary = summary(pods, "--pack --nodes 1:cpu=4");
    assert_eq!(summary["allocated"]["cpu"], 3.5 / 4.0);
    let asks =
        ["submitted", "placed", "dropped", "pending"].map(|key| summary["asks"][key].clone());
    assert_eq!(asks, [3, 2, 1, 0]);
    assert_eq!(summary["seconds"], 0);
}

#[test]
fn priority_plays_no_part_and_a_gang_is_dropped_whole() {
    let scenario = "
steps:
  - {at: 0s, addNode: {name: n, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: fits, gang: {groups: [{name: w, minMember: 2, minResource: {cpu: 1}}]}}}
  - {at: 0s, addAsk: {app: fits, name: w, count: 2, request: {cpu: 1}, taskGroup: w, runFor: 0s}}
  - {at: 1s, addApp: {id: wide, gang: {groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}}}
  - {at: 1s, addAsk: {app: wide, name: w, count: 3, request: {cpu: 1}, taskGroup: w}}
  - {at: 2s, removeApp: fits}
  - {at: 3s, addApp: {id: a}}
  - {at: 3s, addAsk: {app: a, name: low, request: {cpu: 2}}}
  - {at: 3s, addAsk: {app: a, name: high, request: {cpu: 2}, priority: 9}}
  - {at: 4s, expect: {apps: {fits: {running: 2}}, asks: {a/low: n, a/high: gone}}}
";
    let summary = summary(scenario, "--pack");
    assert_eq!(summary["asks"]["dropped"], 4);
    assert_eq!(summary["apps"]["removed"], 1);
    assert_eq!(summary["refused"]["count"], 0);
}
