//! The Helm chart, the commands of docs/operating.md, and what monitors the scheduler.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::support::*;

fn read(path: &str) -> String {
    fs::read_to_string(format!("{REPOSITORY}/{path}")).unwrap()
}

#[test]
fn the_manual_installs_upgrades_and_rolls_back() {
    let cluster = Cluster::bare("");
    cluster.create_nodes(1, 8);
    let mut page = Page::open(&cluster, "operating.md");
    page.run("helm install");
    let deployed = "-n longshore get deployment longshore -o jsonpath={.spec.template.spec.containers[0].args[*]}";
    let scheduler =
        cluster.serve(cluster.kubectl(deployed).strip_prefix("serve --listen=:9080").unwrap());
    scheduler.await_ready();
    page.scheduler = Some(scheduler.clone());
    let await_waiting = |max: u32| {
        cluster.eventually(&format!("the Job waits at a maximum of {max}"), || {
            scheduler
                .explain("default/train")
                .is_some_and(|text| text.contains(&format!("max of {max};")))
        });
    };

    page.run("job.yaml");
    await_waiting(2);
    assert!(page.run("longshore explain").contains("cpu is held by default/train (2)"));
    page.run("helm upgrade");
    await_waiting(3);
    page.run("helm rollback");
    await_waiting(2);
    page.run("configmap.yaml");
    cluster.eventually("the brake is on", || {
        scheduler.get("/api/v1/overview")["status"]["preemption_paused"] == true
    });

    let metrics = scheduler.http("/metrics", None).1;
    let families = metrics
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE longshore_")?.split(' ').next());
    let (families, manual) = (BTreeSet::from_iter(families), read("docs/operating.md"));
    families.iter().for_each(|name| {
        assert!(manual.contains(&format!("`{name}`")), "{name} is not in the manual")
    });
    for file in ["alerts.yaml", "grafana.json"] {
        let text = read(&format!("drivers/kube/deploy/monitoring/{file}"));
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        for name in
            words.filter(|word| word.starts_with("longshore_") || word.starts_with("yunikorn_"))
        {
            assert!(
                metrics.contains(&format!("\n{name}")),
                "{file} reads {name}, which is not served"
            );
        }
    }

    scheduler.terminate();
    page.run("helm uninstall");
    assert_eq!(page.blocks.next(), None);
    assert!(
        !cluster
            .kubectl("get clusterroles,priorityclasses,flowschemas -o name")
            .contains("longshore")
    );
}

#[test]
fn the_chart_makes_what_the_plain_manifests_make() {
    let cluster = Cluster::bare("");
    let objects = |command: &str| {
        let line = format!("{command} | kubectl label --local -f - -o json compared=yes");
        let text = output_of(cluster.command("bash").args(["-eo", "pipefail", "-c", &line]));
        // Kustomize doubles some line breaks in the policy's expressions.
        let text = text.replace(r"\n\n", r"\n");
        let all =
            serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(Result::unwrap);
        let named = all.map(|mut it| {
            // Kustomize does not know that these have no namespace, and the API server drops it.
            if it["apiVersion"] == "admissionregistration.k8s.io/v1" {
                it["metadata"]["namespace"] = Value::Null;
            }
            (format!("{} {}", it["kind"], it["metadata"]["name"]), it)
        });
        // Helm makes the namespace itself, and knows the one in which the FlowSchema's account is.
        BTreeMap::from_iter(
            named.filter(|(_, it)| it["kind"] != "Namespace" && it["kind"] != "FlowSchema"),
        )
    };
    let shadow = "-n yunikorn --set shadow=true,schedulerNames={yunikorn}";
    for (directory, flags) in [("base", "-n longshore"), ("shadow", shadow)] {
        let plain = objects(&format!("kubectl kustomize drivers/kube/deploy/{directory}"));
        let chart = objects(&format!("helm template longshore drivers/kube/deploy {flags}"));
        assert!(
            plain.len() > 8 && plain.keys().eq(chart.keys()),
            "{:?} {:?}",
            plain.keys(),
            chart.keys()
        );
        plain.iter().for_each(|(name, object)| assert_eq!(&chart[name], object));
    }
    let monitored = "--set serviceMonitor.enabled=true,prometheusRule.enabled=true,image.tag=next";
    let all = objects(&format!("helm template longshore drivers/kube/deploy {monitored}"));
    let of = |kind: &str| &all[&format!(r#""{kind}" "longshore""#)];
    assert_eq!(
        of("ServiceMonitor")["spec"]["selector"]["matchLabels"],
        of("Service")["spec"]["selector"]
    );
    assert_eq!(
        of("PrometheusRule")["spec"]["groups"][0]["rules"][0]["alert"],
        "LongshoreHasNoLeader"
    );
    assert_eq!(
        of("Deployment")["spec"]["template"]["spec"]["containers"][0]["image"],
        "longshore:next"
    );
}

#[test]
fn nothing_is_scheduled_without_the_config_map_that_was_named() {
    let cluster = Cluster::start();
    cluster.create_nodes(1, 4);
    let scheduler = cluster.serve("--config-map queues-7hk2m9fg4t");
    cluster.create_all(["a", "b"].map(|name| Pod::new(name, "1").app(name).queue("root.ml")));
    cluster.eventually("it says what it lacks", || {
        scheduler.http("/healthz", None).1.contains("queues-7hk2m9fg4t does not exist")
    });
    cluster.throughout(2, "nothing is bound", || cluster.pods(Pod::holds_room).is_empty());
    let metadata = json!({"name": "queues-7hk2m9fg4t", "namespace": "longshore"});
    cluster.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": queues(json!([limited("ml", 1)]))}));
    cluster.await_bound("a");
    cluster.await_pod("b", "is held by its quota", |pod| pod.why_it_waits().contains("max of 1"));
}
