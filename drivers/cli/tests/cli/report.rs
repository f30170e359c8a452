//! How `--report` writes its file. What the page shows is tested in a browser.

use std::fmt::Write;

use crate::support::*;

#[test]
fn a_report_replaces_an_earlier_one_and_leaves_nothing_else() {
    let folder = Folder::with(&[("s.yaml", TWO_IN_TURN), ("r.html", "earlier")]);
    folder.run("simulate s.yaml --report r.html").exits(0).prints("Audit passed");
    let page = folder.read("r.html");
    assert!(page.starts_with("<!DOCTYPE html>") && page.ends_with("</html>\n"));
    assert_eq!(folder.names(), ["r.html", "s.yaml"]);
}

#[test]
fn a_failed_expectation_is_reported_too() {
    let failing = format!("{TWO_IN_TURN}  - {{at: 0s, expect: {{preempted: 1}}}}");
    let folder = Folder::with(&[("s.yaml", &failing)]);
    folder.run("simulate s.yaml --report r.html").exits(1);
    let page = folder.read("r.html");
    assert!(page.contains("Expectations failed") && page.contains("s.yaml:7: at 0s"));
}

#[test]
fn a_report_that_cannot_be_written_is_found_out_before_the_run() {
    let folder = Folder::with(&[("s.yaml", TWO_IN_TURN)]);
    for (flags, message) in [
        ("--report no/such/folder.html", "cannot write the report"),
        ("--report new/", "cannot write the report"),
        ("--report .", "cannot write the report"),
        ("--report -", "standard output is for the summary"),
        ("--report ./s.yaml", "the report would overwrite this input"),
        ("--report out --events ./out", "the report would overwrite the event log"),
    ] {
        let output = folder.run(&format!("simulate s.yaml {flags}")).exits(2).remarks(message);
        assert_eq!(output.stdout, "", "{flags}");
    }
    assert_eq!(folder.names(), ["s.yaml"]);
}

#[test]
fn the_size_of_a_report_is_bounded() {
    let size = |apps: u32| {
        let mut scenario =
            "steps:\n  - {at: 0, addNode: {name: n, capacity: {cpu: 9}}}\n".to_owned();
        for n in 0..apps {
            let (at, app) = (format!("at: {n}h"), format!("app: a{n}"));
            let (runs, waits) = (format!("cpu: {}", 1 + n % 7), format!("cpu: {}", 10 + n));
            writeln!(scenario, "  - {{{at}, addApp: {{id: a{n}, queue: root.q{n}}}}}").unwrap();
            for ask in [
                format!("name: runs, request: {{{runs}}}, runFor: 30m"),
                format!("name: waits, request: {{{waits}}}"),
            ] {
                writeln!(scenario, "  - {{{at}, addAsk: {{{app}, {ask}}}}}").unwrap();
            }
        }
        let folder = Folder::with(&[("s.yaml", &scenario)]);
        folder.run("simulate s.yaml --threads 1 --report r.html").exits(0);
        folder.read("r.html").len()
    };
    let (small, large) = (size(300), size(600));
    assert!(large < small + small / 20 && large < 300_000, "{small} and {large} bytes");
}
