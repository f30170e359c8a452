//! A small cluster with an app in each state. It is the one on which YuniKorn's replies were taken.

use longshore_engine::{AppSpec, AskSpec, Config, GangSpec, NodeSpec, Resources, TaskGroup};

use crate::support::{Site, config};

pub const QUEUES: &str = r#"
partitions:
  - name: default
    nodesortpolicy: {type: fair, resourceweights: {vcore: 2, memory: 1}}
    placementrules:
      - {name: provided}
      - {name: user, create: true, filter: {groups: [guests, visitors]}, parent: {name: fixed, value: root.users}}
      - {name: tag, value: team, filter: {type: deny, users: ["^test-.*"]}}
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: eng
            resources: {max: {vcore: 20, memory: 80Gi, nvidia.com/gpu: 1}}
            properties: {preemption.delay: 90s, preemption.policy: fence}
            queues:
              - name: batch
                maxapplications: 5
                properties: {application.sort.policy: fair, priority.offset: "10"}
                resources: {guaranteed: {vcore: 2500m}, max: {vcore: 12}}
                limits:
                  - {users: [alice], maxapplications: 2, maxresources: {vcore: 4}}
                  - {groups: [dev], maxresources: {vcore: 8}}
              - name: ml
          - {name: ops, adminacl: "bob ops"}
          - {name: users, parent: true, childtemplate: {maxapplications: 3}}
"#;

pub fn site() -> Site {
    site_with(config(QUEUES))
}

pub fn site_with(config: Config) -> Site {
    let site = Site::with(config, |_| {});
    let engine = &site.engine;
    for (name, gpus) in [("node-1", 0), ("node-2", 0), ("node-3", 2000)] {
        engine.add_node(NodeSpec::new(name, size(8000, 32768).with(Resources::GPU, gpus))).unwrap();
    }
    engine.set_foreign(&engine.node("node-1").unwrap(), "foreign-0", size(250, 512)).unwrap();

    let app = |id: &str, queue: &str, user: &str, group: &str| {
        let mut spec = AppSpec::new(id).in_queue(queue);
        (spec.user, spec.groups) = (user.into(), vec![group.into()]);
        spec
    };
    let ask = |app: &_, name: &str, request, adjust: &dyn Fn(&mut AskSpec)| {
        let mut spec = AskSpec::new(name, request);
        adjust(&mut spec);
        engine.add_ask(app, spec).unwrap()
    };

    let running = engine.add_app(app("app-running", "root.eng.batch", "alice", "dev")).unwrap();
    for (name, node) in
        [("running-0", Some("node-2")), ("running-1", Some("node-3")), ("running-2", None)]
    {
        ask(&running, name, size(2000, 4096), &|spec| {
            (spec.priority, spec.bound_to) = (5, node.map(Into::into))
        });
    }

    let pending = engine.add_app(app("app-pending", "root.ops", "bob", "ops")).unwrap();
    ask(&pending, "pending-0", size(10_000, 8192), &|_| {});

    let mut gang = app("app-gang", "root.eng.ml", "carol", "research");
    gang.gang = Some(GangSpec::new(vec![TaskGroup::new("workers", 3, size(1000, 2048))]));
    let gang = engine.add_app(gang).unwrap();
    for (name, node) in
        [("placeholder-1", "node-2"), ("placeholder-0", "node-1"), ("placeholder-2", "node-3")]
    {
        ask(&gang, name, size(1000, 2048), &|spec| {
            (spec.task_group, spec.bound_to) = (Some("workers".into()), Some(node.into()));
            spec.placeholder = true;
        });
    }

    let completed = engine.add_app(app("app-completed", "root.ops", "bob", "ops")).unwrap();
    let short = ask(&completed, "completed-0", size(500, 1024), &|_| {});
    engine.add_app(app("app-rejected", "root.missing", "bob", "ops")).unwrap_err();
    site.settle();

    site.advance_to(1);
    ask(&gang, "worker-0", size(1000, 2048), &|spec| spec.task_group = Some("workers".into()));
    engine.finish_ask(&short);
    site.settle();
    site.advance_to(40);
    site.advance_to(63);
    site
}

fn size(millicores: i64, mebibytes: i64) -> Resources {
    Resources::new().with("cpu", millicores).with("memory", mebibytes << 20)
}
