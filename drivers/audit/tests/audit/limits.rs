use longshore_audit::Promise::{NoOrphans, NoOvercommit};
use serde_json::{Value, json};

use crate::log::*;

/// `root`, with these fields, over an unlimited `root.q`.
fn root_with(mut root: Value) -> Line {
    root["queue"] = json!("root");
    config(json!([root, {"queue": "root.q"}]))
}

/// Apps `a` of ann in group dev, `b` of bob in group ops, and `c` of ann in no group.
fn cluster(root: Value) -> Log {
    log([
        root_with(root),
        node(json!({"cpu": 100, "fpga": 4})),
        app().with("charged_group", "dev"),
        app().of("b").with("user", "bob").with("charged_group", "ops"),
        app().of("c"),
    ])
}

fn limited(limits: Value) -> Log {
    cluster(json!({"limits": limits}))
}

fn takes(app: &str, cores: u32) -> Line {
    allocated("x", cpu(cores)).of(app)
}

#[test]
fn an_ancestors_max_binds_its_subtree() {
    let start = cluster(json!({"max": cpu(4)})).run(takes("a", 3));
    start.run(takes("b", 1)).passes();
    start
        .run(takes("b", 2))
        .breaks(NoOvercommit, "b/x takes queue root to cpu=5, over its max of 4");
    start.run(takes("b", 2).recovered()).passes();
}

#[test]
fn an_unlisted_resource_is_free_and_a_zero_forbids() {
    let fpga = || allocated("x", json!({"fpga": 1}));
    cluster(json!({"max": cpu(4)})).run(fpga()).passes();
    cluster(json!({"max": {"fpga": 0}}))
        .run(fpga())
        .breaks(NoOvercommit, "a/x takes queue root to fpga=1, over its max of 0");
}

#[test]
fn a_reload_replaces_all_limits_and_binds_only_new_work() {
    let start = cluster(json!({})).run(takes("a", 3)).then([root_with(json!({"max": cpu(1)}))]);
    start.run(allocated("y", json!({"fpga": 1}))).passes();
    start
        .run(takes("b", 1))
        .breaks(NoOvercommit, "b/x takes queue root to cpu=4, over its max of 1");
    start.then([root_with(json!({}))]).run(takes("b", 1)).passes();
}

#[test]
fn a_swap_passes_a_lowered_limit() {
    log([node(cpu(4)), gang_app("hard", &[("w", 1)]), placeholder("p")])
        .then([root_with(json!({"max": cpu(0), "limits": [{"user": "ann", "max": cpu(0)}]}))])
        .run(member("x", cpu(1)).with("replaces", "p"))
        .passes();
}

#[test]
fn a_user_limit_covers_all_that_users_apps() {
    let start = limited(json!([{"user": "ann", "max": cpu(2)}])).run(takes("a", 2));
    start.run(takes("b", 9)).passes();
    start
        .run(takes("c", 1))
        .breaks(NoOvercommit, "c/x takes user ann in root to cpu=3, over its max of 2");
}

#[test]
fn the_wildcard_user_gives_each_unnamed_user_an_allowance() {
    let start = limited(json!([{"user": "*", "max": cpu(2)}]));
    start.run(takes("a", 2)).run(takes("b", 2)).passes();
    limited(json!([{"user": "*", "max": cpu(2)}, {"user": "ann", "max_applications": 5}]))
        .run(takes("a", 9))
        .run(takes("b", 3))
        .breaks(NoOvercommit, "b/x takes user bob in root to cpu=3, over its max of 2");
}

#[test]
fn a_group_limit_covers_the_apps_charged_to_it() {
    let start = limited(json!([{"group": "dev", "max": cpu(2)}])).run(takes("b", 9));
    start.run(takes("a", 2)).passes();
    start
        .run(takes("a", 3))
        .breaks(NoOvercommit, "a/x takes group dev in root to cpu=3, over its max of 2");
}

#[test]
fn the_wildcard_group_pools_only_the_apps_charged_to_it() {
    let limits = json!({"limits": [{"group": "dev"}, {"group": "*", "max": cpu(3)}]});
    let pooled = |id, user| app().of(id).with("user", user).with("charged_group", "*");
    let run_four = |start: Log| {
        let outside = start.run(takes("a", 9)).run(takes("b", 9)).run(takes("c", 9));
        outside.then([pooled("d", "dan"), pooled("e", "eve")]).run(takes("d", 2))
    };
    let limited_late = run_four(cluster(json!({}))).then([root_with(limits.clone())]);
    for start in [run_four(cluster(limits)), limited_late] {
        start.run(takes("e", 1)).passes();
        start
            .run(takes("e", 2))
            .breaks(NoOvercommit, "e/x takes group * in root to cpu=4, over its max of 3");
    }
}

#[test]
fn a_recharge_moves_what_an_app_holds() {
    let limits = json!([{"group": "dev", "max": cpu(2), "max_applications": 1}]);
    let recharge = |app, group| event("app_recharged").of(app).with("charged_group", group);
    let start = limited(limits).run(takes("b", 2)).then([recharge("b", "dev")]);
    assert_eq!(
        found(&start.run(takes("a", 1)).audit()),
        [
            (NoOvercommit, "a/x takes group dev in root to cpu=3, over its max of 2"),
            (NoOvercommit, "a/x takes group dev in root to 2 running apps, over its max of 1"),
        ]
    );
    start.then([recharge("b", "ops")]).run(takes("a", 2)).passes();
}

#[test]
fn a_first_allocation_needs_a_slot_in_the_queue_the_user_and_the_group() {
    let cases = [
        (json!({"max_applications": 1}), "queue root"),
        (json!({"limits": [{"user": "ann", "max_applications": 1}]}), "user ann in root"),
        (json!({"limits": [{"group": "dev", "max_applications": 1}]}), "group dev in root"),
    ];
    for (root, whose) in cases {
        let start = cluster(root).run(takes("a", 1)).run(allocated("y", cpu(1)));
        let start = start.then([app().of("d").with("charged_group", "dev")]);
        let message = format!("d/x takes {whose} to 2 running apps, over its max of 1");
        start.run(takes("d", 1)).breaks(NoOvercommit, &message);
        start.run(takes("d", 1).recovered()).run(allocated("y", cpu(1)).of("d")).passes();
    }
}

#[test]
fn a_slot_is_held_until_completing_or_the_end() {
    let idle = cluster(json!({"max_applications": 1})).run(takes("a", 1)).then([released("x")]);
    idle.run(takes("b", 1))
        .breaks(NoOvercommit, "b/x takes queue root to 2 running apps, over its max of 1");
    idle.then([state("Completing")]).run(takes("b", 1)).passes();
    idle.then([app_removed()]).run(takes("b", 1)).passes();
}

#[test]
fn a_revived_app_takes_a_slot_unchecked() {
    cluster(json!({"max_applications": 1}))
        .run(takes("a", 1))
        .then([released("x"), state("Completing")])
        .run(takes("b", 1))
        .run(takes("a", 1))
        .run(takes("c", 1))
        .breaks(NoOvercommit, "c/x takes queue root to 3 running apps, over its max of 1");
}

#[test]
fn a_created_queue_has_limits_and_may_hang_under_a_queue_with_apps() {
    cluster(json!({}))
        .then([event("queue_updated").with("queue", "root.q.new").with("max", cpu(1))])
        .then([app().of("d").with("queue", "root.q.new")])
        .run(takes("a", 2))
        .run(takes("d", 2))
        .breaks(NoOvercommit, "d/x takes queue root.q.new to cpu=2, over its max of 1");
}

#[test]
fn once_configured_only_listed_queues_exist() {
    for (line, message) in [
        (app().with("queue", "root.z"), "app_added needs queue root.z"),
        (event("queue_removed").with("queue", "root.z"), "queue_removed needs queue root.z"),
        (event("queue_updated").with("queue", "root.z.y"), "queue_updated needs queue root.z"),
    ] {
        log([root_with(json!({})), line])
            .breaks(NoOrphans, &format!("{message}, which does not exist"));
    }
}

#[test]
fn a_queue_goes_only_when_it_is_empty() {
    let start = log([root_with(json!({})), app()]);
    let remove = |path| event("queue_removed").with("queue", path);
    let omit = || config(json!([{"queue": "root"}]));
    for (line, message) in [
        (remove("root.q"), "queue root.q is removed with 1 apps and 0 children"),
        (remove("root"), "queue root is removed with 0 apps and 1 children"),
        (omit(), "config omits queue root.q, which has 1 apps"),
    ] {
        start.then([line]).breaks(NoOrphans, message);
    }
    for line in [remove("root.q"), omit()] {
        let auditor = start.then([app_removed(), line]).passes();
        assert_eq!(auditor.queue_allocated("root.q", "cpu"), None);
    }
}
