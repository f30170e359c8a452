//! The binary, with its child processes. Nothing here needs Go.

use std::process::{Command, Output};

use serde_json::Value;

fn bench(args: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_longshore-bench"));
    command.args(args).args(["--scale=0.01", "--repeat=1"]).env("PATH", "").output().unwrap()
}

fn rows(output: &Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn without_go_there_are_our_own_figures_and_no_speedup() {
    let output = bench(&["compare", "uniform", "churn", "--json"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("Go is not on the PATH"));
    let rows = rows(&output);
    assert_eq!(rows[0]["workload"], "uniform");
    assert_eq!(rows[0].get("speedup"), Some(&Value::Null));
    assert_eq!(rows[0]["longshore"]["placed"], 500);
    assert_eq!(rows[0]["longshore"]["peak_bytes"].is_u64(), cfg!(target_os = "linux"));
    assert_eq!(rows[1]["variants"][0]["variant"], "global-mutex");
}

#[test]
fn a_missing_peer_is_an_error_that_names_it() {
    let output = bench(&["compare", "uniform", "--peer", "no-such-peer"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot start \"no-such-peer\""));
}

#[cfg(unix)]
#[test]
fn the_peer_gets_the_better_of_its_settings_and_a_stopped_run_is_noted() {
    let peer = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fake-peer.sh");
    let row = &rows(&bench(&["compare", "uniform", "--json", "--peer", peer]))[0];
    assert_eq!(row["yunikorn"][0]["settings"], "default");
    assert_eq!(row["yunikorn"][0]["rate"], 2.0);
    assert_eq!(row["speedup"], row["longshore"]["rate"].as_f64().unwrap() / 2.0);
    assert!(row["note"].as_str().unwrap().contains("stopped after 60 s"), "{row}");
}

#[test]
fn polling_gives_each_rate_as_a_share_of_the_others() {
    let rows = rows(&bench(&["polling", "--json"]));
    assert_eq!([0, 1, 2].map(|row| &rows[row]["trial"]), ["bare", "served", "polled"]);
    let rate = |row: usize| rows[row]["rate"].as_f64().unwrap();
    assert_eq!(
        [&rows[2]["of_bare"], &rows[2]["of_served"]],
        [rate(2) / rate(0), rate(2) / rate(1)]
    );
}

#[test]
fn polling_a_route_that_fails_is_an_error() {
    let output = bench(&["polling", "--also", "/api/v1/nothing"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot get /api/v1/nothing"));
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn a_commit_that_cannot_be_found_is_an_error_that_names_it() {
    let output = bench(&["compare", "uniform", "--against=no-such-commit"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("cannot find the commit \"no-such-commit\"")
    );
}
