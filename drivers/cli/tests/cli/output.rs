//! A closed pipe, a full disk or an interruption leaves no panic and no file that looks whole.
#![cfg(target_os = "linux")]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use crate::support::*;

/// Each flag that names an output file.
const FILE_FLAGS: [&str; 2] = ["--events", "--report"];

const PRINTING: [&str; 9] = [
    "--help",
    "--version",
    "simulate --help",
    "simulate s.yaml",
    "simulate s.yaml --json",
    "check q.yaml",
    "audit log",
    "audit log --json",
    "completions zsh",
];

/// A million pods, one after the other: quick to read and slow to run.
const LONG_JOB: &str = "
kind: Job
metadata: {name: long}
spec: {completions: 1000000, template: {spec: {containers: [{command: [sleep, '1']}]}}}
";

fn inputs() -> Folder {
    let queues = "partitions: [{name: default, queues: [{name: root}]}]";
    let folder = Folder::with(&[("s.yaml", TWO_IN_TURN), ("q.yaml", queues)]);
    folder.run("simulate s.yaml --events log").exits(0);
    folder
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = inputs();
    for line in PRINTING {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(line);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(0), "{line}");
    }
}

#[test]
fn a_result_that_cannot_be_printed_is_an_error() {
    let (folder, full) = (inputs(), || File::create("/dev/full").unwrap());
    for line in PRINTING {
        let output = Output::from(folder.command(line).stdout(full()).output().unwrap());
        output.exits(2).remarks("cannot write to standard output: No space left");
        let status = folder.command(line).stdout(full()).stderr(full()).status().unwrap();
        assert_eq!(status.code(), Some(2), "{line}");
    }
}

#[test]
fn a_write_that_fails_halfway_leaves_the_earlier_file() {
    for flag in FILE_FLAGS {
        let folder = Folder::with(&[("out", "earlier"), ("s.yaml", TWO_IN_TURN)]);
        let limited = format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" simulate s.yaml {flag} out");
        let mut shell = Command::new("sh");
        shell.args(["-c", &limited, env!("CARGO_BIN_EXE_longshore")]).current_dir(folder.path());
        Output::from(shell.output().unwrap()).exits(2).remarks("out: cannot write");
        assert_eq!(folder.names(), ["out", "s.yaml"]);
        assert_eq!(folder.read("out"), "earlier");
    }
}

#[test]
fn an_interrupted_run_leaves_the_earlier_file_and_only_a_kill_leaves_a_draft() {
    for flag in FILE_FLAGS {
        for (signal, drafts_left) in [(2, 0), (15, 0), (9, 1)] {
            let folder = Folder::with(&[("out", "earlier"), ("job.yaml", LONG_JOB)]);
            let line = format!("simulate job.yaml --nodes 1:cpu=1 --threads 1 {flag} out");
            let mut child = folder.command(&line).spawn().unwrap();
            let drafts = || folder.names().iter().filter(|name| name.ends_with(".partial")).count();
            while drafts() == 0 {
                assert_eq!(child.try_wait().unwrap(), None, "it ended without a draft");
                std::thread::sleep(Duration::from_millis(5));
            }
            let kill = format!("kill -{signal} {}", child.id());
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
            let output = child.wait_with_output().unwrap();
            assert_eq!(output.status.signal(), Some(signal));
            assert_eq!(String::from_utf8_lossy(&output.stderr), "");
            assert_eq!((folder.read("out").as_str(), drafts()), ("earlier", drafts_left));
        }
    }
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_the_links_to_it() {
    for flag in FILE_FLAGS {
        let folder = Folder::with(&[("real", "earlier"), ("s.yaml", TWO_IN_TURN)]);
        let (real, link) = (folder.path().join("real"), folder.path().join("link"));
        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        symlink("real", &link).unwrap();
        folder.run(&format!("simulate s.yaml {flag} link")).exits(0);
        assert!(link.is_symlink() && folder.read("real").contains("root.q"));
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn an_output_may_be_a_pipe() {
    simulate(TWO_IN_TURN, "--events /dev/stderr").exits(0).remarks(r#""event":"released""#);
    simulate(TWO_IN_TURN, "--report /dev/stderr").exits(0).remarks("</html>");
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_the_run() {
    let folder = Folder::with(&[("job.yaml", LONG_JOB)]);
    for flag in FILE_FLAGS {
        for path in ["absent/out", "absent/", "."] {
            let output = folder.run(&format!("simulate job.yaml --nodes 1:cpu=1 {flag} {path}"));
            output.exits(2).remarks(&format!("{path}: cannot write"));
        }
    }
    assert_eq!(folder.names(), ["job.yaml"]);
}
