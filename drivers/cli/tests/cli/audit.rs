use std::io::Write;

use flate2::write::GzEncoder;

use crate::support::*;

fn written_log() -> (Folder, String) {
    let folder = Folder::with(&[("s.yaml", TWO_IN_TURN)]);
    folder.run("simulate s.yaml --events log").exits(0);
    let log = folder.read("log");
    (folder, log)
}

#[test]
fn a_written_log_passes_from_a_file_a_pipe_or_gzip() {
    let (folder, log) = written_log();
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(log.as_bytes()).unwrap();
    folder.write("packed", gzip.finish().unwrap());
    let verdict = format!("no promise broken in {} events", log.lines().count());
    for output in
        [folder.run("audit log"), folder.run("audit packed"), folder.pipe(&log, "audit -")]
    {
        output.exits(0).prints(&verdict);
    }
}

#[test]
fn a_log_that_went_through_powershell_passes() {
    let (folder, log) = written_log();
    let text = format!("\u{feff}{}", log.replace('\n', "\r\n"));
    folder.write("wide", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(folder.run("audit wide").exits(0).stdout, folder.run("audit log").stdout);
}

#[test]
fn a_gzipped_log_without_its_end_does_not_pass() {
    let (folder, log) = written_log();
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(log.as_bytes()).unwrap();
    gzip.flush().unwrap();
    folder.write("cut", gzip.get_ref());
    folder.run("audit cut").exits(2).remarks("cut-off gzip");
}

#[test]
fn a_tampered_log_fails() {
    let (folder, log) = written_log();
    folder.write("shrunk", log.replace(r#""capacity":{"cpu":4}"#, r#""capacity":{"cpu":2}"#));
    folder
        .run("audit shrunk")
        .exits(1)
        .prints("Audit FAILED: 2 violations")
        .prints("a/x takes node n");
    let verdict = folder.run("audit shrunk --json").exits(1).json();
    assert_eq!(verdict["violations"][0]["promise"], "no_overcommit");

    let kept = log.lines().filter(|line| !line.contains("released"));
    folder.write("gaps", Vec::from_iter(kept).join("\n"));
    folder.run("audit gaps").exits(1).prints("ordered stream").prints("no orphans");
}

#[test]
fn an_unreadable_log_is_bad_input() {
    let (folder, log) = written_log();
    folder.write("cut", &log[..log.len() - 5]);
    folder.write("empty", "");
    let last = log.lines().count();
    folder.run("audit cut").exits(2).remarks(&format!("cut:{last}: the event is cut short"));
    folder.run("audit empty").exits(2).remarks("holds no events");
    folder.run("audit missing").exits(2).remarks("missing: cannot be read");
    folder.run("audit s.yaml").exits(2).remarks("s.yaml:1: malformed event").remarks("--events");
    folder.run("audit .").exits(2).remarks("a directory, not an event log");
}

#[test]
fn a_log_that_lost_any_number_of_whole_lines_fails() {
    let (folder, log) = written_log();
    for (end, _) in log.trim_end().match_indices('\n') {
        folder.pipe(&log[..=end], "audit -").exits(1).prints("it was cut short");
    }
    let unmarked = log.replace(r#","marks_last":true"#, "").replace(r#","last":true"#, "");
    folder.pipe(&unmarked, "audit -").exits(0);
}
