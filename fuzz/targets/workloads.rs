//! Scenarios, Kubernetes objects, openb CSV, SWF and SLS, and the flags that go with them.
//!
//! A form feed separates files. One that starts with `--nodes=` or `--user=` is that flag instead.
#![no_main]

use longshore_engine::AppSpec;
use longshore_formats::{Action, Options, Source, load};
use longshore_fuzz::{assert_clear, assert_runs};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut sources, mut options) = (Vec::new(), Options::default());
    for part in input.splitn(4, |&byte| byte == b'\x0c') {
        let flag = |name: &str| Some(str::from_utf8(part).ok()?.strip_prefix(name)?.to_owned());
        match (flag("--nodes="), flag("--user=")) {
            (Some(nodes), _) => options.nodes.push(nodes),
            (_, Some(user)) => options.user = Some(user),
            _ => sources.push(Source::from_bytes("input", part.into())),
        }
    }
    match load(sources, options) {
        Ok(loaded) => {
            assert_clear(&loaded.warnings);
            loaded.workload.config.iter().for_each(assert_runs);
            assert!(loaded.workload.steps.is_sorted_by_key(|step| step.at));
            loaded.workload.steps.iter().for_each(|step| assert_valid(&step.action));
        }
        Err(refusal) => {
            assert!(!refusal.errors.is_empty());
            assert_clear(refusal.errors.iter().chain(&refusal.warnings));
        }
    }
});

/// Errors are found before a run starts, so the engine must find none in a step.
fn assert_valid(action: &Action) {
    let check_app = |app: &AppSpec| drop(app.gang.as_ref().map(|gang| gang.validate().unwrap()));
    match action {
        Action::AddNode(node) => node.validate().unwrap(),
        Action::AddApp(app) => check_app(app),
        Action::AddAsk(task) => {
            task.app_spec.iter().for_each(|app| check_app(app));
            task.ask.validate().unwrap();
        }
        Action::Reload(config) => config.validate().unwrap(),
        _ => {}
    }
}
