//! A `longshore serve` process.

use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fs, iter};

use serde_json::Value;
use ureq::Agent;

use super::plane::{ControlPlane, output_of};
use super::wait::{Outcome, poll};

pub const BINARY: &str = env!("CARGO_BIN_EXE_longshore");

pub struct Scheduler {
    pub name: String,
    child: Mutex<Child>,
    may_exit: AtomicBool,
    log: PathBuf,
    events: PathBuf,
}

impl Scheduler {
    pub(super) fn spawn(plane: &ControlPlane, name: String, flags: &[&str]) -> Self {
        let [log, events] = ["log", "events"].map(|kind| plane.path(&format!("{name}.{kind}")));
        let mut command = Command::new(BINARY);
        command.args(["serve", "--listen", "127.0.0.1:0", "--log-format", "json"]).args(flags);
        let child = Mutex::new(plane.spawn(&name, command.arg("--events").arg(&events)));
        Self { name, child, may_exit: AtomicBool::new(false), log, events }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// The first line of its log that holds all these words, once there is one.
    #[track_caller]
    pub fn logs(&self, words: &[&str]) -> Value {
        let line = self.eventually(&format!("{} logs {words:?}", self.name), || {
            let log = self.log();
            let mut whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
            whole_lines.find(|line| words.iter().all(|word| line.contains(word))).map(String::from)
        });
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("a log line is not JSON: {line}"))
    }

    /// Its event log so far.
    pub fn events(&self) -> Vec<Value> {
        let text = fs::read_to_string(&self.events).unwrap_or_default();
        text.lines().map_while(|line| serde_json::from_str(line).ok()).collect()
    }

    #[track_caller]
    pub fn url(&self) -> String {
        let line = self.logs(&["listening", "address"]);
        let mut places = iter::once(&line).chain(line.get("fields"));
        format!("http://{}", places.find_map(|it| it["address"].as_str()).unwrap())
    }

    /// The status and the body of its answer to a `GET`, or to a `POST` of `body`.
    #[track_caller]
    pub fn http(&self, path: &str, body: Option<&str>) -> (u16, String) {
        let config = Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = Agent::from(config.timeout_global(Some(Duration::from_secs(60))).build());
        let url = format!("{}{path}", self.url());
        let response = match body {
            Some(body) => agent.post(url).send(body),
            None => agent.get(url).call(),
        };
        let mut response = response.unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }

    /// The JSON of a route that must answer.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let (status, body) = self.http(path, None);
        assert_eq!(status, 200, "{path}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    #[track_caller]
    pub fn await_ready(&self) {
        self.eventually("the scheduler is ready", || self.http("/readyz", None).0 == 200);
    }

    /// What `longshore explain` prints, if it succeeds.
    pub fn explain(&self, subject: &str) -> Option<String> {
        let mut command = Command::new(BINARY);
        let output = command.args(["explain", subject, "--server", &self.url()]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    /// From now on, its end does not fail the test.
    pub fn may_exit(&self) {
        self.may_exit.store(true, Ordering::Relaxed);
    }

    pub fn signal(&self, name: &str) {
        let id = self.child.lock().unwrap().id();
        output_of(Command::new("sh").args(["-c", &format!("kill -{name} {id}")]));
    }

    /// `kill -9`
    pub fn kill(&self) {
        self.may_exit();
        let mut child = self.child.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = child.kill().and_then(|()| child.wait());
    }

    /// Sends SIGTERM. The process must end well, and its event log must pass the audit.
    #[track_caller]
    pub fn terminate(&self) {
        self.may_exit();
        self.signal("TERM");
        let status = poll("the scheduler exits", || self.status());
        assert!(status.success(), "{} ended with {status}", self.name);
        if !self.events().is_empty() {
            output_of(Command::new(BINARY).arg("audit").arg(&self.events));
        }
    }

    pub fn status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().unwrap()
    }

    #[track_caller]
    pub(super) fn assert_alive(&self) {
        if let Some(status) = self.status().filter(|_| !self.may_exit.load(Ordering::Relaxed)) {
            panic!("{} ended by itself, with {status}", self.name);
        }
    }

    #[track_caller]
    fn eventually<O: Outcome>(&self, what: &str, mut look: impl FnMut() -> O) -> O::Value {
        poll(what, || {
            self.assert_alive();
            look()
        })
    }
}
