use std::io::{self, BufReader, Read};

use longshore_audit::{LogCause, replay};

const FIRST: &str = r#"{"seq":1,"t":0,"event":"node_added","node":"n","capacity":{"cpu":1}}"#;

fn error_on_line_three(line: impl AsRef<[u8]>) -> String {
    let error = replay(format!("{FIRST}\n\n").as_bytes().chain(line.as_ref())).unwrap_err();
    assert_eq!(error.line, 3);
    error.to_string()
}

#[test]
fn a_byte_order_mark_crlf_and_blank_lines_are_fine() {
    let last = r#"{"seq":2,"t":0,"event":"node_removed","node":"n","note":"unknown field"}"#;
    let auditor = replay(format!("\u{feff}{FIRST}\r\n\r\n  \n{last}").as_bytes()).unwrap();
    assert!(auditor.is_clean());
    assert_eq!(auditor.event_count(), 2);
}

#[test]
fn another_programs_log_needs_only_the_fixed_fields() {
    let auditor = replay(include_str!("logs/other_program.jsonl").as_bytes()).unwrap();
    assert_eq!(auditor.violations(), []);
    assert!(auditor.is_empty());
}

#[test]
fn a_log_without_events_is_an_error() {
    for text in ["", "\u{feff}\r\n\n"] {
        assert!(matches!(replay(text.as_bytes()).unwrap_err().cause, LogCause::Empty));
    }
}

#[test]
fn a_line_cut_anywhere_is_reported_as_cut_short() {
    for end in 1..FIRST.len() {
        assert!(error_on_line_three(&FIRST[..end]).contains("cut short"), "{}", &FIRST[..end]);
    }
}

#[test]
fn an_unknown_event_is_named() {
    let error = error_on_line_three(r#"{"seq":2,"t":0,"event":"exploded"}"#);
    assert_eq!(error, r#"line 3: unknown event "exploded""#);
}

#[test]
fn a_malformed_line_says_what_is_wrong() {
    for (line, cause) in [
        ("{oops}", "key must be a string at column 2"),
        ("[1]", "expected a JSON object"),
        (r#"{"seq":2,"t":0,"event":"node_removed"}"#, "missing field `node`"),
        (r#"{"seq":2,"t":-1,"event":"node_removed","node":"n"}"#, "not a time"),
        (r#"{"seq":2,"t":0,"event":"node_added","node":"m","capacity":{"cpu":-1}}"#, "negative"),
        (r#"{"seq":2,"t":0,"event":"app_state","app":"a","state":"Lost"}"#, "`Lost`"),
        (r#"{"seq":2,"t":0,"event":"config","limits":{"root":4}}"#, "missing field `queues`"),
    ] {
        let error = error_on_line_three(line);
        assert!(error.starts_with("line 3: malformed event: ") && error.contains(cause), "{error}");
    }
    assert!(error_on_line_three(b"\x1f\x8b\xff").contains("malformed"));
}

#[test]
fn an_endless_line_is_refused() {
    let error = replay(BufReader::new(io::repeat(b'x'))).unwrap_err();
    assert_eq!(error.to_string(), "line 1: the line is longer than 32 MiB");
}

#[test]
fn a_failing_reader_is_not_taken_for_the_end() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("disk gone"))
        }
    }
    let error = replay(BufReader::new(format!("{FIRST}\n").as_bytes().chain(Failing))).unwrap_err();
    assert_eq!(error.to_string(), "line 2: cannot read the log: disk gone");
}
