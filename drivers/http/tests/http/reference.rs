//! Replies against those of a real YuniKorn, for the same cluster.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::mem::discriminant;
use std::path::PathBuf;

use serde_json::Value;

use crate::sample;
use crate::support::{Reply, Site, agent, config};

/// What an item of an unordered list is known by.
const IDENTITIES: [&str; 11] = [
    "applicationID",
    "allocationKey",
    "nodeID",
    "queuename",
    "queuePath",
    "userName",
    "groupName",
    "bucketName",
    "type",
    "Name",
    "name",
];
/// Fields whose values differ between any two runs, or in their words. Their types must agree.
const FREE: [&str; 20] = [
    "timestamp",
    "time",
    "startTime",
    "submissionTime",
    "finishedTime",
    "requestTime",
    "allocationTime",
    "allocationDelay",
    "lastStateTransitionTime",
    "lastOccurrence",
    "count",
    "clusterId",
    "rmId",
    "buildVersion",
    "Checksum",
    "rejectedMessage",
    "reason",
    "InstanceUUID",
    "HighestID",
    "si/node-partition",
];
/// Lists of other lengths, in which each of our items must have the fields of one of theirs.
const OPEN: [&str; 3] = ["EventRecords", "HealthChecks", "allocationLog"];
/// Every other difference.
const KNOWN: &[&str] = &[
    // Go's runtime, and settings that Longshore does not keep.
    "lacks DeadlockDetectionEnabled",
    "lacks DeadlockTimeoutSeconds",
    "lacks logLevel",
    "lacks Limit",
    "lacks UserGroupResolver",
    // Not in the engine's events. Only a rejected app lacks its user and groups.
    "lacks user",
    "lacks groups",
    "lacks originator",
    "lacks preemptable",
    "lacks priority",
    "lacks schedulingAttempted",
    "lacks triggeredScaleUp",
    "lacks placeholderResource",
    // Nodes have the attributes that YuniKorn gives them on Kubernetes, which its sample did not run on.
    "adds si.io/hostname",
    "adds si.io/rackname",
    "lacks si/hostname",
    "lacks si/instance-type",
    "lacks si/rackname",
    "lacks rackName",
    // The sample has no pods and no driver's state, and its clock stands still while it places.
    "lacks allocationTags",
    "lacks rmDiagnostics",
    "lacks allocationDelay",
];

fn read(name: &str) -> String {
    let data = PathBuf::from(std::env::var_os("LONGSHORE_DATA").expect("LONGSHORE_DATA is set"));
    std::fs::read_to_string(data.join("yunikorn-reference/rest").join(name)).unwrap()
}

fn site() -> Site {
    sample::site_with(config(&read("queues.yaml")))
}

fn request(site: &Site, route: &str, note: &str) -> Reply {
    let (method, target) = route.split_once(' ').unwrap();
    let twins =
        "partitions: [{name: default, queues: [{name: root, queues: [{name: a}, {name: a}]}]}]";
    match note {
        "Accept: application/json" => {
            site.send(method, target, &[("accept", "application/json")], b"")
        }
        "body: queues.yaml" => site.send(method, target, &[], read("queues.yaml").as_bytes()),
        "body: two sibling queues named a" => site.send(method, target, &[], twins.as_bytes()),
        _ => site.send(method, target, &[], b""),
    }
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn replies_differ_from_yunikorns_only_as_documented() {
    let (site, index) = (site(), read("index.tsv"));
    let (mut found, mut compared) = (BTreeSet::new(), 0);
    for line in index.lines().skip(1) {
        let [route, status, file, media_type, note] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        if ["stack", "pprof", "stream"].iter().any(|word| route.contains(word)) {
            continue;
        }
        let ours = request(&site, route, note);
        assert_eq!(ours.status.to_string(), status, "{route}: {}", ours.body);
        if file != "-" {
            assert!(media_type.starts_with(ours.header("content-type").unwrap()), "{route}");
        }
        if file.starts_with("error-") {
            assert_eq!(ours.body.trim_end(), read(file).trim_end(), "{route}");
        } else if file.ends_with(".json") {
            compare("", &serde_json::from_str(&read(file)).unwrap(), &ours.json(), &mut found);
        }
        compared += 1;
    }
    assert!(compared > 45, "{compared}");
    assert_eq!(found, KNOWN.iter().map(|known| known.to_string()).collect());
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn the_stream_has_yunikorns_lines() {
    let site = site();
    let body = agent().get(site.url("/ws/v1/events/stream?count=5")).call().unwrap().into_body();
    let parse = |line: &str| serde_json::from_str::<Value>(line).unwrap();
    let lines = BufReader::new(body.into_reader()).lines().take(6);
    let ours: Vec<_> = lines.map(|line| parse(&line.unwrap())).collect();
    let theirs: Vec<_> = read("events-stream.ndjson").lines().map(parse).collect();
    assert_fields_known(&ours[0], &theirs[..1]);
    // Both end with an app's completion, but tell it in another order.
    let completion = |lines: &[Value]| -> BTreeSet<String> {
        let timeless = lines[3..].iter().cloned().map(|mut line| {
            assert!(line["timestampNano"].take().is_u64());
            line.to_string()
        });
        timeless.collect()
    };
    assert_eq!(completion(&ours), completion(&theirs));
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn metrics_have_yunikorns_names_types_and_labels() {
    let (ours, listed) = (site().get("/ws/v1/metrics").body, read("metrics-names.txt"));
    let families =
        listed.lines().filter(|line| !line.starts_with('#') && !line.contains("runtime_go"));
    let mut missing = Vec::new();
    for family in families {
        let [name, kind, labels] = family.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{family}")
        };
        if !ours.contains(&format!("# TYPE {name} {kind}\n")) {
            missing.push(name.strip_prefix("yunikorn_scheduler_").unwrap());
            continue;
        }
        let series: Vec<_> =
            ours.lines().filter(|line| line.starts_with(&format!("{name}{{"))).collect();
        for (label, values) in labels.split(' ').filter_map(|label| label.split_once('{')) {
            for value in values.trim_end_matches('}').split('|') {
                let pair = format!("{label}=\"{value}\"");
                assert!(series.iter().any(|line| line.contains(&pair)), "{name} lacks {pair}");
            }
        }
    }
    // These time steps that Longshore does not take one by one.
    let steps =
        ["node_sorting_latency", "trynode_evaluation", "trynode_latency", "trypreemption_latency"];
    assert_eq!(missing, steps.map(|step| format!("{step}_milliseconds")));
}

fn compare(key: &str, theirs: &Value, ours: &Value, found: &mut BTreeSet<String>) {
    match (theirs, ours) {
        (Value::Object(theirs), Value::Object(ours)) => {
            for name in theirs.keys().chain(ours.keys()) {
                match (theirs.get(name), ours.get(name)) {
                    (Some(theirs), Some(ours)) => compare(name, theirs, ours, found),
                    (Some(_), None) => drop(found.insert(format!("lacks {name}"))),
                    _ => drop(found.insert(format!("adds {name}"))),
                }
            }
        }
        (Value::Array(theirs), Value::Array(ours)) if OPEN.contains(&key) => {
            assert!(!ours.is_empty(), "{key}");
            ours.iter().for_each(|item| assert_fields_known(item, theirs));
        }
        (Value::Array(theirs), Value::Array(ours)) if theirs.len() == ours.len() => {
            for (theirs, ours) in sorted(theirs).into_iter().zip(sorted(ours)) {
                compare(key, theirs, ours, found);
            }
        }
        _ if FREE.contains(&key) && discriminant(theirs) == discriminant(ours) => {}
        (Value::Number(theirs), Value::Number(ours)) if theirs.as_f64() == ours.as_f64() => {}
        _ if theirs == ours => {}
        _ => drop(found.insert(format!("{key} is {ours}, not {theirs}"))),
    }
}

fn sorted(items: &[Value]) -> Vec<&Value> {
    let identity = |item: &&Value| {
        let named = IDENTITIES.iter().find_map(|key| item.get(key));
        named.unwrap_or(item).as_str().map(str::to_owned)
    };
    let mut items: Vec<_> = items.iter().collect();
    items.sort_by_key(identity);
    items
}

/// Each field must be one that theirs have, with the same type.
fn assert_fields_known(item: &Value, theirs: &[Value]) {
    for (name, value) in item.as_object().unwrap() {
        let mut values = theirs.iter().filter_map(|item| item.get(name));
        assert!(
            values.any(|theirs| discriminant(theirs) == discriminant(value)),
            "{name} in {item}"
        );
    }
}
