use longshore_engine::{AskSpec, Config, Resources};

use serde_json::json;

use crate::sample;
use crate::support::{HOSTILE, ORIGIN, Site, column, config, escaped, verdict};

const P: &str = "/ws/v1/partition/default";

#[test]
fn a_queue_shows_its_use_its_headroom_and_what_it_inherits() {
    let site = sample::site();
    let queue = site.json(&format!("{P}/queue/root.ENG.batch"));
    assert_eq!(queue["allocatedResource"], json!({"vcore": 4000, "memory": 8_u64 << 30}));
    assert_eq!(queue["pendingResource"]["vcore"], 2000);
    assert_eq!(
        queue["headroom"],
        json!({"vcore": 8000, "memory": 66_u64 << 30, "nvidia.com/gpu": 1})
    );
    assert_eq!(queue["absUsedCapacity"], json!({"vcore": 33}));
    assert_eq!(
        (&queue["preemptionDelay"], &queue["currentPriority"]),
        (&json!("1m30s"), &json!(15))
    );

    let parent = site.json(&format!("{P}/queue/root.eng"));
    assert_eq!(parent["childNames"], json!(["root.eng.batch", "root.eng.ml"]));
    assert!(parent.get("children").is_none() && parent["isPreemptionFence"] == true);
    assert_eq!(site.json(&format!("{P}/queue/root.eng?subtree"))["children"][0], queue);
    assert_eq!(site.json(&format!("{P}/queues"))["maxResource"]["vcore"], 24_000);
}

#[test]
fn apps_are_listed_by_queue_and_state() {
    let site = sample::site();
    let ids = |route| column(&site.json(&format!("{P}/{route}")), "applicationID");
    assert_eq!(ids("applications/active"), json!(["app-running", "app-pending", "app-gang"]));
    assert_eq!(ids("applications/Active?status=ACCEPTED"), json!(["app-pending"]));
    assert_eq!(ids("applications/completed"), json!(["app-completed"]));
    assert_eq!(ids("applications/rejected"), json!(["app-rejected"]));
    assert_eq!(ids("queue/root.eng.ml/applications"), json!(["app-gang"]));
    assert_eq!(ids("queue/root.eng/applications"), json!([]));
    let gang = site.json(&format!("{P}/queue/root.eng.ml/application/app-gang"));
    assert_eq!(gang["placeholderData"][0]["replaced"], 1);
    assert_eq!([&gang["usedResource"]["vcore"], &gang["maxUsedResource"]["vcore"]], [1000, 3000]);
    assert_eq!(column(&gang["allocations"], "placeholderUsed"), json!([null, null, true]));
}

#[test]
fn a_request_names_its_pod_and_says_why_it_waits() {
    let site = Site::new();
    site.pod(&site.app("etl", "root.a"), "ns/w", 1);
    let request = &site.json(&format!("{P}/application/etl"))["requests"][0];
    let tags = json!({"kubernetes.io/meta/namespace": "ns", "kubernetes.io/meta/podName": "w"});
    assert_eq!(request["allocationTags"], tags);
    assert_eq!(
        request["allocationLog"][0]["message"],
        site.json("/api/v1/explain?name=ns/w")["reason"]
    );
    assert_eq!(request["requestTime"], ORIGIN * 1_000_000_000);
}

#[test]
fn a_node_shows_what_is_allocated_occupied_and_available() {
    let site = sample::site();
    let node = site.json(&format!("{P}/node/node-1"));
    let cores = ["capacity", "allocated", "occupied", "available", "utilized"]
        .map(|key| node[key]["vcore"].as_i64());
    assert_eq!(cores, [8000, 1000, 250, 6750, 12].map(Some));
    assert_eq!(column(&node["foreignAllocations"], "allocationKey"), json!(["foreign-0"]));
    assert_eq!(site.json(&format!("{P}/nodes"))[0], node);
}

#[test]
fn a_bucket_of_utilization_includes_its_upper_bound() {
    let site = Site::new();
    site.node("busy", 10);
    site.ask(&site.app("etl", "root.a"), "w", 2);
    site.node("idle", 10);
    site.settle();
    let buckets =
        &site.json("/ws/v1/scheduler/node-utilizations")[0]["utilizations"][0]["utilization"];
    assert_eq!(buckets[0]["nodeNames"], json!(["idle"]));
    assert_eq!(buckets[1], json!({"bucketName": "10-20%", "numOfNodes": 1, "nodeNames": ["busy"]}));
}

#[test]
fn gpus_are_whole_devices_and_a_fraction_is_rounded_up() {
    let site = sample::site();
    let request = Resources::new().with(Resources::GPU, 250);
    site.engine.add_ask(&site.app("small", "root.ops"), AskSpec::new("w", request)).unwrap();
    site.settle();
    let capacity = &site.json("/ws/v1/partitions")[0]["capacity"];
    let gpus = ["capacity", "usedCapacity", "utilization"]
        .map(|key| capacity[key][Resources::GPU].as_i64());
    assert_eq!(gpus, [2, 1, 12].map(Some));
}

#[test]
fn usage_follows_a_user_and_a_group_down_to_their_limits() {
    let site = sample::site();
    let user = site.json(&format!("{P}/usage/user/alice"));
    assert_eq!(user["groups"], json!({"app-running": "dev"}));
    let leaf = &user["queues"]["children"][0]["children"][0];
    assert_eq!(
        [&leaf["resourceUsage"]["vcore"], &leaf["maxResources"]["vcore"], &leaf["maxApplications"]],
        [4000, 4000, 2]
    );
    assert_eq!(
        column(&site.json(&format!("{P}/usage/users")), "userName"),
        json!(["alice", "bob", "carol"])
    );
    assert_eq!(
        site.json(&format!("{P}/usage/groups")),
        json!([site.json(&format!("{P}/usage/group/dev"))])
    );
}

#[test]
fn what_is_unknown_or_malformed_gets_yunikorns_error() {
    let site = sample::site();
    for (route, status, start) in [
        ("/ws/v1/partition/other/nodes".to_owned(), 404, "Partition not found"),
        (format!("{P}/queue/root.none"), 404, "Queue not found"),
        (format!("{P}/queue/root..eng"), 400, "invalid queue name"),
        (format!("{P}/application/app-completed"), 404, "Application not found"),
        (format!("{P}/queue/root.ops/application/app-gang"), 404, "Application not found"),
        (format!("{P}/node/none"), 404, "Node not found"),
        (format!("{P}/node/%FF"), 400, "Invalid URL"),
        (format!("{P}/usage/user/dave"), 404, "User not found"),
        (format!("{P}/usage/group/a@b"), 400, "Invalid group name"),
        (format!("{P}/applications/asleep"), 400, "Only following application states"),
        (format!("{P}/applications/active?status=failed"), 400, "Only following active statuses"),
        (
            "/ws/v1/events/batch?start=-1".to_owned(),
            400,
            "Failed to deserialize query string: start",
        ),
    ] {
        let found = site.failure(&route);
        assert!(found.0 == status && found.1.starts_with(start), "{route}: {found:?}");
    }
}

#[test]
fn any_name_can_be_put_in_a_url_and_comes_back_whole() {
    let site = Site::new();
    site.node(HOSTILE, 1);
    site.ask(&site.app(HOSTILE, "root.a"), HOSTILE, 1);
    let reply = site.get(&format!("{P}/application/{}", escaped(HOSTILE)));
    assert_eq!(reply.json()["allocations"][0]["nodeId"], HOSTILE);
    assert_eq!(reply.header("x-content-type-options"), Some("nosniff"));
    assert!(!reply.body.trim_end().contains(char::is_control));
    assert_eq!(site.json(&format!("{P}/node/{}", escaped(HOSTILE)))["nodeID"], HOSTILE);
    assert_eq!(site.json(&format!("/api/v1/app?id={}", escaped(HOSTILE)))["id"], HOSTILE);
}

#[test]
fn the_configuration_that_is_shown_reads_back_as_the_same() {
    for original in [config(sample::QUEUES), Config::default()] {
        let text = Site::with(original.clone(), |_| {}).get("/ws/v1/config").body;
        let mut shown = config(&text.replace("extra:\n  log.level: ERROR\n", ""));
        shown.node_weights.sort_by(|a, b| a.0.cmp(&b.0));
        assert_eq!(shown, original, "{text}");
    }
}

#[test]
fn the_checksum_changes_with_a_reload() {
    let site = Site::new();
    let shown = || site.send("GET", "/ws/v1/config", &[("accept", "application/json")], b"").json();
    let before = shown();
    assert_eq!(shown(), before);
    site.engine.reload(config(sample::QUEUES)).unwrap();
    assert_ne!(shown()["Checksum"], before["Checksum"]);
    assert_eq!(shown()["Extra"], json!({"log.level": "ERROR"}));
    let rules = site.json(&format!("{P}/placementrules"));
    assert_eq!(column(&rules, "name"), json!(["provided", "user", "tag", "recovery"]));
    assert_eq!(rules[2]["filter"], json!({"type": "deny", "userExp": "^test-.*"}));
}

#[test]
fn validate_conf_judges_a_file_and_applies_nothing() {
    let site = Site::new();
    let judge = |body: &[u8]| site.send("POST", "/ws/v1/validate-conf", &[], body).json();
    assert_eq!(judge(sample::QUEUES.as_bytes()), json!({"allowed": true}));
    assert_eq!(*site.engine.config(), Config::default());
    let verdict = judge(sample::QUEUES.replace("vcore: 12", "vcore: lots").as_bytes());
    assert_eq!(verdict["allowed"], false);
    assert!(verdict["reason"].as_str().unwrap().starts_with("queues.yaml:20: "), "{verdict}");
    assert_eq!(judge(b"\x1f\x8b\x08")["reason"], "the configuration is not UTF-8 text");
}

#[test]
fn history_has_a_sample_a_minute_for_the_last_day() {
    let site = sample::site();
    let first = json!([{"timestamp": (ORIGIN + 60) * 1_000_000_000, "totalContainers": "5"}]);
    assert_eq!(site.json("/ws/v1/history/containers"), first);
    site.advance_to(86_400 * 365);
    let samples = site.json("/ws/v1/history/apps");
    assert_eq!(samples.as_array().unwrap().len(), 1440);
    assert_eq!(
        samples[1439],
        json!({"timestamp": (ORIGIN + 86_400 * 365) * 1_000_000_000, "totalApplications": "2"})
    );
}

#[test]
fn the_health_check_gives_the_auditors_verdict() {
    let site = Site::new();
    let check = |audit| {
        site.script.status.lock().unwrap().audit = Some(audit);
        site.json("/ws/v1/scheduler/healthcheck")
    };
    assert_eq!(check(verdict(0))["Healthy"], true);
    let failed = check(verdict(1));
    assert_eq!(failed["Healthy"], false);
    assert_eq!(
        failed["HealthChecks"][1]["DiagnosisMessage"],
        format!("broken promises: 1 in 2 events; {}", verdict(1).violations[0])
    );
}

#[test]
fn the_state_dump_holds_the_other_replies_and_the_drivers_state() {
    let site = sample::site();
    *site.script.findings.lock().unwrap() = Some(json!({"pods": 3}));
    let dump = site.json("/debug/fullstatedump");
    assert_eq!(dump["queues"][0], site.json(&format!("{P}/queues")));
    assert_eq!(dump["nodes"][0]["nodesInfo"], site.json(&format!("{P}/nodes")));
    assert_eq!(dump["clusterInfo"], site.json("/ws/v1/clusters"));
    assert_eq!(dump["rmDiagnostics"], site.json("/api/v1/dump"));
    assert_eq!(site.get("/ws/v1/fullstatedump").header("location"), Some("/debug/fullstatedump"));
}
