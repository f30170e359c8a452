//! Dynamic Resource Allocation.

use std::collections::BTreeSet;

use crate::conventions::Convention::Kueue;
use crate::dra::*;
use crate::support::*;

const CLAIMS: &str = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";

/// The nodes each have two devices `big` and one `channel`. The last two are the rack `b`.
fn equipped(nodes: usize) -> Cluster {
    let cluster = Cluster::start();
    for index in 0..nodes {
        let name = format!("n{index}");
        cluster.create(Node::new(&name, 8).label("rack", if index < 2 { "a" } else { "b" }));
        cluster.create(slice(
            &name,
            [device("big", "80Gi"), device("big", "80Gi"), device("channel", "0")],
        ));
    }
    [class(), template("big", one("big")), template("channel", one("channel"))]
        .into_iter()
        .for_each(|it| drop(cluster.create(it)));
    cluster
}

fn claiming(name: &str, template: &str) -> Pod {
    Pod(with_template(Pod::new(name, "1").0, template))
}

/// Each allocated device, with the pod that is bound beside it.
fn allocated(cluster: &Cluster) -> Vec<String> {
    let mut all = Vec::new();
    for claim in cluster.api.list(CLAIMS) {
        for result in
            claim["status"]["allocation"]["devices"]["results"].as_array().into_iter().flatten()
        {
            let pod = cluster.pod(claim["status"]["reservedFor"][0]["name"].as_str().unwrap());
            assert_eq!(pod.node(), result["pool"].as_str());
            assert_eq!(
                claim["metadata"]["finalizers"],
                json!(["resource.kubernetes.io/delete-protection"])
            );
            all.push(format!("{}/{}", result["pool"], result["device"]));
        }
    }
    assert_eq!(BTreeSet::from_iter(&all).len(), all.len(), "{all:?}");
    all
}

#[test]
fn five_claims_share_four_devices_and_a_gang_takes_the_channels_of_an_idle_rack() {
    let cluster = equipped(4);
    let scheduler = cluster.serve("");
    let in_rack_a = |pod: Pod| pod.spec(json!({"nodeSelector": {"rack": "a"}}));
    cluster.run_all((0..4).map(|index| in_rack_a(claiming(&format!("p{index}"), "big"))));
    cluster.create(in_rack_a(claiming("fifth", "big")));
    cluster.await_pod("fifth", "names its request", |pod| {
        pod.why_it_waits().contains("2 nodes are without devices for gpu/main")
    });
    assert_eq!(allocated(&cluster).len(), 4);
    let dump = cluster.write("dump.json", &scheduler.get("/api/v1/dump").to_string());
    let replay = output_of(cluster.command(BINARY).args(["simulate", &dump, "--until", "0"]));
    assert!(replay.contains("2 nodes are without devices for gpu/main"), "{replay}");
    cluster.complete("p0");
    cluster.await_bound("fifth");

    cluster.run_all([in_rack_a(claiming("other", "channel"))]);
    cluster.run_all((0..2).map(|index| {
        let member = Pod(with_template(Kueue.pod(("train", 2), index, 1), "channel"));
        member.annotation("kueue.x-k8s.io/podset-required-topology", "rack")
    }));
    assert_eq!(
        BTreeSet::from(["train-0", "train-1"].map(|name| cluster.await_bound(name))),
        ["n2", "n3"].map(String::from).into()
    );
    assert_eq!(allocated(&cluster).len(), 7);
    cluster.finish();
}

#[test]
fn a_kill_between_any_two_writes_strands_no_device() {
    let cluster = equipped(2);
    let proxy = cluster.proxy();
    for (index, passed) in [0, 1, 2, 3].into_iter().enumerate() {
        let is_step = |request: &Request| {
            request.method == "PATCH" && request.path.contains("resourceclaims")
                || request.binds().is_some()
        };
        let (before, mut seen) = (proxy.requests(is_step).len(), 0);
        proxy.refuse(503, move |request| {
            is_step(request) && {
                seen += 1;
                seen > passed
            }
        });
        let scheduler = cluster.serve_through(&proxy.url, "--identity same");
        cluster.create(claiming(&format!("p{index}"), "big"));
        cluster.eventually("it has got that far", || {
            proxy.requests(is_step).len() - before > passed.min(2)
        });
        scheduler.kill();
        proxy.heal();
        let next = cluster.serve("--identity same");
        cluster.await_bound(&format!("p{index}"));
        next.await_ready();
        next.terminate();
        assert_eq!(allocated(&cluster).len(), index + 1);
    }
    cluster.serve("");
    cluster.finish();
}

#[test]
fn an_allocation_has_its_choice_its_configuration_and_all_who_share_it() {
    let cluster = equipped(1);
    let mut fabric = slice("fabric", [device("link", "0")]);
    fabric["spec"].as_object_mut().unwrap().remove("allNodes");
    let in_rack = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "rack", "operator": "In", "values": ["a"]}]}]});
    fabric["spec"]["nodeSelector"] = in_rack.clone();
    let of = |model| json!({"name": model, "deviceClassName": "gpu", "selectors": one(model)["requests"][0]["exactly"]["selectors"]});
    let config = |request| json!({"requests": [request], "opaque": {"driver": DRIVER, "parameters": {"for": request}}});
    let either = json!({"requests": [{"name": "main", "firstAvailable": [of("huge"), of("big")]}], "config": [config("main/huge"), config("main/big")]});
    let admin = json!({"requests": [{"name": "main", "exactly": {"deviceClassName": "gpu", "allocationMode": "All", "adminAccess": true}}]});
    cluster.api.patch(
        "/api/v1/namespaces/default",
        &json!({"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}}),
    );
    [fabric, claim("either", either), claim("link", one("link")), claim("admin", admin)]
        .into_iter()
        .for_each(|it| drop(cluster.create(it)));
    cluster.serve("");
    let pods = [("a", "either"), ("b", "either"), ("c", "link"), ("d", "link"), ("e", "admin")];
    cluster.run_all(pods.map(|(name, claim)| Pod(with_claim(Pod::new(name, "1").0, claim))));

    let [either, link, admin] = ["either", "link", "admin"]
        .map(|name| cluster.api.get(&format!("{CLAIMS}/{name}"))["status"].take());
    assert_eq!([&either, &link].map(|it| it["reservedFor"].as_array().unwrap().len()), [2, 2]);
    assert_eq!(either["allocation"]["devices"]["results"][0]["request"], "main/big");
    let copied = either["allocation"]["devices"]["config"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["source"], it["opaque"]["parameters"]]));
    assert_eq!(
        Value::from_iter(copied),
        json!([["FromClass", {"from": "class"}], ["FromClaim", {"for": "main/big"}]])
    );
    assert_eq!(link["allocation"]["nodeSelector"], in_rack);
    assert_eq!(admin["allocation"]["devices"]["results"][2]["adminAccess"], true);
    cluster.run_all([claiming("last", "big")]);
    cluster.finish();
}

#[test]
fn a_request_for_all_is_not_bound_past_its_users_limit() {
    let cluster = equipped(2);
    let limit =
        json!({"users": ["*"], "maxresources": {"gpu.deviceclass.resource.k8s.io/devices": 4}});
    cluster.configure(queues(json!([{"name": "default", "limits": [limit]}])));
    let all = json!({"requests": [{"name": "main", "exactly": {"deviceClassName": "gpu", "allocationMode": "All"}}]});
    cluster.create(template("all", all));
    let scheduler = cluster.serve("");
    cluster.run_all([claiming("first", "all")]);
    cluster.create(claiming("second", "all"));
    scheduler.logs(&["default/second", "would pass a limit"]);
    cluster.throughout(2, "it is not bound, and asks for no node", || {
        let pod = cluster.pod("second");
        pod.waits() && !pod.is_unschedulable()
    });
    cluster.complete("first");
    cluster.await_bound("second");
    cluster.finish();
}
