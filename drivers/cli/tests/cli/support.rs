use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Two asks of 3 cpus for a node of 4, which run for a minute each.
pub const TWO_IN_TURN: &str = "\
steps:
  - {at: 0s, addNode: {name: n, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: a, queue: root.q}}
  - {at: 0s, addAsk: {app: a, name: x, request: {cpu: 3}, runFor: 1m}}
  - {at: 0s, addApp: {id: b, queue: root.q}}
  - {at: 0s, addAsk: {app: b, name: y, request: {cpu: 3}, runFor: 1m}}
";

/// A directory of its own, in which commands run.
pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Output {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Of all its files, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path()).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names = Vec::from_iter(entries.map(|name| name.into_string().unwrap()));
        names.sort();
        names
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_longshore"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.pipe("", line)
    }

    pub fn pipe(&self, input: &str, line: &str) -> Output {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Output {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Runs of white space count as one space.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let squeezed = Vec::from_iter(self.stdout.split_whitespace()).join(" ");
        assert!(squeezed.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn remarks(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Simulates one input, which is called `s.yaml`, on one thread.
pub fn simulate(input: &str, flags: &str) -> Output {
    Folder::with(&[("s.yaml", input)]).run(&format!("simulate s.yaml --threads 1 {flags}"))
}

/// The summary of a run that passes.
#[track_caller]
pub fn summary(input: &str, flags: &str) -> Value {
    simulate(input, &format!("--json {flags}")).exits(0).json()
}
