//! The shipped admission policies, as the API server applies them.

use crate::support::*;

const ANN: &str = r#"{"user":"ann","groups":["ml","system:authenticated"]}"#;
const BOSS: &str = r#"{"user":"boss","groups":["admins"]}"#;

/// Each kind that holds a pod, with the pointer to that pod.
fn holders(name: &str, pod: Pod) -> Vec<(Value, &'static str)> {
    let metadata = json!({"name": name, "namespace": pod.text("/metadata/namespace")});
    let bare = pod.with(json!({"metadata": metadata}));
    // Only templates have the label, or a controller of no replicas would adopt and delete the pod.
    let pod = bare.clone().label("of", name);
    let job = json!({"template": pod.clone().template(), "suspend": true});
    let service = pod.clone().spec(json!({"restartPolicy": "Always"})).template();
    let set =
        json!({"template": service, "selector": {"matchLabels": {"of": name}}, "replicas": 0});
    let cron = json!({"schedule": "@yearly", "jobTemplate": {"spec": job}});
    let holder = |version: &str, kind: &str, spec: &Value| json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec});
    let replicated = json!({"template": service, "replicas": 0});
    let mut all = vec![
        (bare.into(), ""),
        (holder("batch/v1", "CronJob", &cron), "/spec/jobTemplate/spec/template"),
        (holder("batch/v1", "Job", &job), "/spec/template"),
        (holder("v1", "ReplicationController", &replicated), "/spec/template"),
    ];
    // The ReplicaSet is last, so that the Deployment has made its own by then.
    for kind in ["DaemonSet", "Deployment", "StatefulSet", "ReplicaSet"] {
        all.push((holder("apps/v1", kind, &set), "/spec/template"));
    }
    all
}

fn claiming(info: &str) -> Pod {
    Pod::new("claim", "1").annotation(USER_INFO, info)
}

/// A merge patch that sets the annotation of the pod at `pointer`.
fn claim_at(pointer: &str, info: Value) -> Value {
    let pod = json!({"metadata": {"annotations": {USER_INFO: info}}});
    pointer.rsplit('/').filter(|key| !key.is_empty()).fold(pod, |inner, key| json!({key: inner}))
}

fn claim_of<'a>(object: &'a Value, pointer: &str) -> &'a Value {
    &object.pointer(pointer).unwrap()["metadata"]["annotations"][USER_INFO]
}

fn dry_run(api: &Api, object: impl Into<Value>) -> Reply {
    let object = object.into();
    api.call("POST", &format!("{}?dryRun=All", collection_of(&object)), Some(&object))
}

#[track_caller]
fn assert_denied(reply: Reply, text: &str) {
    let refusal = reply.expect_err("it should be denied");
    assert!(refusal.status == 403 && refusal.message.contains(text), "{refusal:?}");
}

/// Lets everyone write workloads, and returns Ann's client once the policy is in force.
fn open_to_users(cluster: &Cluster) -> Api {
    cluster.kubectl(
        "create clusterrole users --verb=* --resource=pods,pods/status,replicationcontrollers,\
         jobs,cronjobs,daemonsets,deployments,replicasets,statefulsets",
    );
    cluster.kubectl(
        "create clusterrolebinding users --clusterrole=users --group=system:authenticated",
    );
    let ann = cluster.api.as_user("ann", &["ml"]);
    cluster.eventually("the policy is in force", || {
        dry_run(&ann, claiming(BOSS)).is_err_and(|refusal| refusal.message.contains(USER_INFO))
    });
    ann
}

#[test]
fn users_can_name_only_themselves() {
    let cluster = Cluster::start();
    let ann = open_to_users(&cluster);
    let with_more_groups = r#"{"user":"ann","groups":["ml","system:authenticated","admins"]}"#;
    let with_two_users = r#"{"user":"ann","groups":["ml","system:authenticated"],"user":"boss"}"#;
    for forgery in [BOSS, with_more_groups, with_two_users, r#"{"user":"ann"}"#] {
        for (object, _) in holders("forged", claiming(forgery)) {
            assert_denied(ann.try_create(&object), ANN);
        }
    }
    for (object, _) in holders("anonymous", Pod::new("anonymous", "1")) {
        ann.try_create(&object).unwrap();
    }

    let bob = cluster.api.as_user("bob", &[]);
    for (object, pointer) in holders("own", claiming(ANN)) {
        let path = path_of(&ann.try_create(&object).unwrap());
        bob.patch(&path, &json!({"metadata": {"labels": {"touched-by": "bob"}}}));
        // A Job's template may change only while it is suspended, as this one is.
        assert_denied(ann.call("PATCH", &path, Some(&claim_at(pointer, BOSS.into()))), USER_INFO);
    }
    for (path, info) in
        [("own", Value::Null), ("own/status", BOSS.into()), ("anonymous", ANN.into())]
    {
        let path = format!("/api/v1/namespaces/default/pods/{path}");
        assert_denied(ann.call("PATCH", &path, Some(&claim_at("", info))), "cannot change");
    }

    // A name that needs escapes is matched as Go writes it, and cannot break out of its quotes.
    let odd = cluster.api.as_user(r#"x","groups":["admins"],"y":"\<&>"#, &[]);
    let escaped = r#""x\",\"groups\":[\"admins\"],\"y\":\"\\\u003c\u0026\u003e""#;
    let info = format!(r#"{{"user":{escaped},"groups":["system:authenticated"]}}"#);
    dry_run(&odd, claiming(&info)).unwrap();

    let controller = "system:serviceaccount:kube-system:job-controller";
    dry_run(&cluster.api.as_user(controller, &[]), claiming(BOSS)).unwrap();
    let scheduler = cluster.api.as_user("system:serviceaccount:longshore:longshore", &[]);
    assert_denied(dry_run(&scheduler, claiming(BOSS)), USER_INFO);

    cluster.kubectl(
        "create rolebinding portal --clusterrole=longshore-submit-for-others --user=portal",
    );
    let portal = cluster.api.as_user("portal", &[]);
    cluster.eventually("the portal may", || dry_run(&portal, claiming(BOSS)).is_ok());
    let elsewhere = Pod::new("kube-public/claim", "1").annotation(USER_INFO, BOSS);
    assert_denied(dry_run(&portal, elsewhere), USER_INFO);
}

#[test]
fn the_mutating_policy_does_the_admission_controllers_work() {
    let cluster = Cluster::bare(MUTATING_POLICIES);
    cluster.install("base");
    cluster.install("admission-beta");
    let ann = open_to_users(&cluster);
    let plain = |name: &str| Pod::new(name, "1").scheduler("default-scheduler");
    let is_taken = |pod: Pod| {
        let pod = dry_run(&ann, pod).unwrap_or_default();
        pod["spec"]["schedulerName"] == "yunikorn" && claim_of(&pod, "") == ANN
    };
    cluster.eventually("the policy is in force", || is_taken(plain("p")));

    for pod in [plain("p"), plain("p").annotation("other", "kept"), claiming("")] {
        let other = pod.0["metadata"]["annotations"]["other"].clone();
        for (object, pointer) in holders("p", pod) {
            let admitted =
                cluster.eventually("its kind is known", || match dry_run(&ann, object.clone()) {
                    Err(refusal) if refusal.status == 503 => None,
                    reply => Some(reply.unwrap()),
                });
            assert_eq!(claim_of(&admitted, pointer), ANN, "{admitted}");
            assert_eq!(
                admitted.pointer(pointer).unwrap()["metadata"]["annotations"]["other"],
                other
            );
        }
    }
    assert_denied(dry_run(&ann, claiming(BOSS)), USER_INFO);
    let odd = dry_run(&cluster.api.as_user(r#"a"\<b>&"#, &[]), plain("p")).unwrap();
    let info: Value = serde_json::from_str(claim_of(&odd, "").as_str().unwrap()).unwrap();
    assert_eq!(info["user"], r#"a"\<b>&"#);

    // The submitter's name reaches the pods through controllers, even from a template with no metadata.
    let template = json!({"spec": plain("p").0["spec"]});
    let metadata = json!({"name": "job", "namespace": "default"});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template}});
    ann.try_create(&job).unwrap();
    let pod = cluster.eventually("the Job has a pod", || cluster.pods(|_| true).pop());
    assert_eq!((pod.text("/spec/schedulerName"), claim_of(&pod.0, "")), ("yunikorn", &json!(ANN)));

    assert!(!is_taken(plain("p").label("app", "yunikorn")));
    let untouched = dry_run(&ann, plain("kube-system/p")).unwrap();
    assert_eq!(untouched["spec"]["schedulerName"], "default-scheduler");
    let switch = "yunikorn.apache.org/namespace.enableYuniKorn";
    cluster.kubectl(&format!("annotate namespace kube-system {switch}=true"));
    cluster.eventually("kube-system has opted in", || is_taken(plain("kube-system/p")));
    cluster.kubectl(&format!("annotate namespace default {switch}=false"));
    cluster.eventually("default has opted out", || {
        dry_run(&ann, plain("p")).unwrap()["spec"]["schedulerName"] == "default-scheduler"
    });
}

#[test]
fn queues_with_acls_wait_for_the_identity_policy_and_then_know_who_made_a_job() {
    let cluster = Cluster::bare(MUTATING_POLICIES);
    cluster.install("base");
    cluster.create_nodes(1, 4);
    let file = "partitions: [{name: default, queues: [{name: root, queues: [{name: default, submitacl: ann}]}]}]";
    cluster.configure(json!({"queues.yaml": file}));
    let (ann, scheduler) = (open_to_users(&cluster), cluster.serve(""));
    scheduler.logs(&["configuration rejected", "deploy/identity"]);
    assert!(scheduler.http("/metrics", None).1.contains("longshore_configuration_refused 1"));
    cluster.install("identity-beta");
    let job = Pod::new("p", "1").job("job", 1);
    cluster.eventually("the policy is in force", || {
        dry_run(&ann, job.clone()).is_ok_and(|job| claim_of(&job, "/spec/template") == ANN)
    });
    ann.try_create(&job).unwrap();
    let pod = cluster.eventually("its pod runs", || cluster.pods(Pod::holds_room).pop());
    assert_eq!(pod.text("/spec/schedulerName"), "longshore");
    assert!(scheduler.http("/metrics", None).1.contains("longshore_configuration_refused 0"));
}
