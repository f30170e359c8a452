//! Gangs that change hands. The pods here have the form that YuniKorn writes; it does not run.

use std::collections::BTreeSet;

use crate::support::*;

fn member(app: &str, index: usize) -> Pod {
    Pod::member(app, index, 3, "1").scheduler("yunikorn").queue("root.ml").timeout("Hard", 600)
}

fn placeholder(originator: &Value, index: usize) -> Pod {
    let app = Pod(originator.clone()).app_id().to_owned();
    let name = format!("tg-{app}-workers-abcde0123{index}");
    let mut pod = member(&app, 0).with(json!({"metadata": {"name": name}})).owned_by(originator);
    pod.0["metadata"]["ownerReferences"][0]["controller"] = false.into();
    pod.0["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = true.into();
    pod.annotation(PLACEHOLDER, "true").spec(json!({"terminationGracePeriodSeconds": 0}))
}

#[test]
fn yunikorns_apps_and_placeholders_are_adopted_in_mid_gang() {
    let cluster = Cluster::with("takeover");
    cluster.create_nodes(1, 8);
    cluster.configure(queues(json!([limited("ml", 7)])));
    let plain = |name: &str| Pod::new(name, "1").scheduler("yunikorn").app(name).queue("root.ml");
    cluster.create(plain("running").on("n0"));
    // One gang has a member running. The other has a placeholder bound, one waiting and one to come.
    let started = cluster.create(member("started", 0).on("n0"));
    cluster.create_all([1, 2].map(|index| placeholder(&started, index).on("n0")));
    let gathering = cluster.create(member("gathering", 0));
    cluster.create_all([placeholder(&gathering, 0).on("n0"), placeholder(&gathering, 1)]);
    let adopted = cluster.history().len();
    cluster.serve(&cluster.deployed_flags("takeover"));

    cluster.await_bound("gathering-0");
    cluster.create(plain("over-quota"));
    cluster.await_pod("over-quota", "is held", |pod| pod.why_it_waits().contains("root.ml"));
    cluster.run_all(
        ["started", "gathering"].into_iter().flat_map(|app| [member(app, 1), member(app, 2)]),
    );
    let names = cluster.history().split_off(adopted).into_iter().map(|it| it.pod.name());
    let made =
        BTreeSet::from_iter(names.filter(|it| it.starts_with("tg-") && !it.contains("abcde")));
    assert!(made.len() <= 1 && made.iter().all(|it| it.starts_with("tg-gathering")), "{made:?}");
    assert!(cluster.evicted().is_empty() && cluster.pod("over-quota").waits());
    cluster.complete("running");
    cluster.finish();
}

#[test]
fn a_gang_is_left_in_the_form_that_yunikorn_adopts() {
    let cluster = Cluster::with("takeover");
    cluster.create_nodes(1, 4);
    cluster.create(priority_class("high", 10));
    // Placeholders meet the strictest pod security standard, so the member is admitted before it.
    let groups = json!([{
        "name": "workers", "minMember": 3, "minResource": {"cpu": "1"},
        "labels": {"team": "ml"}, "annotations": {"note": "kept"},
        "nodeSelector": {HOSTNAME: "n0"}, "tolerations": [{"key": "gpu", "operator": "Exists"}],
    }]);
    let first = member("train", 0).annotation(TASK_GROUPS, &groups.to_string()).priority("high");
    let first = cluster.create(first.spec(json!({"imagePullSecrets": [{"name": "registry"}]})));
    cluster.kubectl("label namespace default pod-security.kubernetes.io/enforce=restricted");
    let scheduler = cluster.serve(&cluster.deployed_flags("takeover"));
    cluster.await_bound("train-0");
    let left =
        || cluster.pods(|pod| pod.is_placeholder() && pod.holds_room() && !pod.is_terminating());
    cluster.eventually("two placeholders are left", || left().len() == 2);
    scheduler.terminate();

    let annotations = &first["metadata"]["annotations"];
    let expected = json!({
        "/metadata/labels": {"team": "ml", "yunikorn.apache.org/app-id": "train", "yunikorn.apache.org/queue": "root.ml"},
        "/metadata/annotations": {
            "note": "kept", PLACEHOLDER: "true", TASK_GROUP: "workers",
            TASK_GROUPS: annotations[TASK_GROUPS], GANG_OPTIONS: annotations[GANG_OPTIONS],
        },
        "/metadata/ownerReferences": placeholder(&first, 0).0["metadata"]["ownerReferences"],
        "/spec/schedulerName": "yunikorn",
        "/spec/priorityClassName": "high",
        "/spec/imagePullSecrets": [{"name": "registry"}],
        "/spec/nodeSelector": groups[0]["nodeSelector"],
        "/spec/tolerations/0": groups[0]["tolerations"][0],
        "/spec/restartPolicy": "Never",
        "/spec/terminationGracePeriodSeconds": 0,
        "/spec/containers/0/name": "pause",
        "/spec/containers/0/resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "1"}},
    });
    assert_eq!(left().len(), 2);
    for pod in left() {
        assert_eq!(pod.name().strip_prefix("tg-train-workers-").map(str::len), Some(10));
        for (pointer, value) in expected.as_object().unwrap() {
            assert_eq!(pod.0.pointer(pointer), Some(value), "{pointer}");
        }
    }
}
