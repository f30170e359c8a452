//! `simulate --listen`. What the dashboard shows is tested in a browser.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Child;

use serde_json::Value;

use crate::support::*;

struct Serving {
    child: Child,
    url: String,
}

impl Serving {
    fn start(folder: &Folder, flags: &str) -> Self {
        let line = format!("simulate s.yaml --listen 127.0.0.1:0 {flags}");
        let mut serving =
            Self { child: folder.command(&line).spawn().unwrap(), url: String::new() };
        let mut remarks = BufReader::new(serving.child.stderr.take().unwrap()).lines();
        let url = remarks.find_map(|line| {
            line.unwrap().split(' ').find(|word| word.starts_with("http://")).map(String::from)
        });
        serving.url = url.expect("the address is announced");
        serving
    }

    fn get(&self, path: &str) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        ureq::get(format!("{}{path}", self.url)).config().proxy(None).build().call()
    }

    fn json(&self, path: &str) -> Value {
        self.get(path).unwrap().body_mut().read_json().unwrap()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

#[test]
fn the_state_at_the_end_is_served_with_the_summarys_time_and_reason() {
    let folder = Folder::with(&[("s.yaml", TWO_IN_TURN)]);
    let summary = folder.run("simulate s.yaml --until 30s --json").exits(0).json();
    let serving = Serving::start(&folder, "--until 30s");
    serving.get("readyz").unwrap();
    let overview = serving.json("api/v1/overview");
    assert_eq!(overview["now"].as_f64(), Some(30.0));
    assert_eq!(overview["status"]["audit"]["events"], summary["audit"]["events"]);
    let reason = serving.json("api/v1/explain?name=b")["reason"].clone();
    assert!(reason.is_string());
    assert_eq!(reason, summary["waiting"][0]["reason"]);
}

#[test]
fn a_token_guards_the_data_but_not_the_page_that_asks_for_it() {
    let folder = Folder::with(&[("s.yaml", TWO_IN_TURN), ("token", "secret")]);
    let serving = Serving::start(&folder, "--token-file token");
    assert!(matches!(serving.get("api/v1/apps"), Err(ureq::Error::StatusCode(401))));
    let page = serving.get("").unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
}

#[test]
fn an_address_in_use_or_a_missing_token_is_found_out_before_the_run() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    for (flags, message) in [
        (&*format!("--listen {}", taken.local_addr().unwrap()), "cannot listen on 127.0.0.1"),
        ("--listen 127.0.0.1:0 --token-file absent", "absent"),
        ("--token-file s.yaml", "--listen"),
    ] {
        assert_eq!(simulate(TWO_IN_TURN, flags).exits(2).remarks(message).stdout, "");
    }
}

#[test]
fn the_exit_status_is_that_of_the_run() {
    for (preempted, status) in [(0, 0), (7, 1)] {
        let scenario = format!("{TWO_IN_TURN}  - {{at: 1s, expect: {{preempted: {preempted}}}}}\n");
        let folder = Folder::with(&[("s.yaml", &scenario)]);
        let mut serving = Serving::start(&folder, "--events log");
        let signal = format!("kill -INT {}", serving.child.id());
        assert!(std::process::Command::new("sh").args(["-c", &signal]).status().unwrap().success());
        assert_eq!(serving.child.wait().unwrap().code(), Some(status));
    }
}

#[test]
fn a_job_is_found_and_named_although_it_shares_its_app() {
    let job = |(name, cpu, gpus): (&str, u32, u32)| {
        format!(
            "---\n{{kind: Job, metadata: {{name: {name}, namespace: speech}}, spec: {{template: {{spec: \
            {{containers: [{{resources: {{limits: {{cpu: {cpu}, nvidia.com/gpu: {gpus}}}}}}}]}}}}}}}}\n"
        )
    };
    let jobs = [("train", 1, 5), ("eval", 6, 3), ("tune", 2, 2)].map(job).concat();
    let serving = Serving::start(
        &Folder::with(&[("s.yaml", &jobs)]),
        "--nodes 1:cpu=8,nvidia.com/gpu=8 --threads 1",
    );
    let answer = serving.json("api/v1/explain?name=speech/tune");
    let reason = answer["reason"].as_str().unwrap();
    assert!(
        reason.contains("nvidia.com/gpu is held by speech/train (5), speech/eval (3)"),
        "{reason}"
    );
    assert_eq!(serving.json("api/v1/explain?name=speech/eval")["state"], "running");
    assert_eq!(serving.json("api/v1/asks?search=speech/tr")["total"], 1);
}
