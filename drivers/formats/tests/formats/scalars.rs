use std::time::Duration;

use longshore_formats::{parse_duration, parse_quantity, printable};

#[test]
fn quantities_have_their_exact_values() {
    for (resource, text, amount) in [
        ("cpu", "2", 2000),
        ("vcore", "500 m", 500),
        ("cpu", ".15", 150),
        ("cpu", "1e-4", 1),
        ("cpu", "250000u", 250),
        ("nvidia.com/gpu", "0.25", 250),
        ("memory", "1.5Gi", 3 << 29),
        ("memory", "1E", 10_i64.pow(18)),
        ("memory", "1E3", 1000),
        ("memory", "1500m", 2),
        ("memory", "9223372036854775807", i64::MAX),
        ("memory", "1.000000000000000000000000000000000000000000001", 2),
        ("memory", "1e-99999999999", 1),
        ("pods", "007", 7),
        ("pods", "1.5k", 1500),
        ("pods", "0e99999999999", 0),
    ] {
        assert_eq!(parse_quantity(resource, text), Ok(amount), "{resource}: {text}");
    }
}

#[test]
fn a_bad_quantity_is_refused_with_its_cause() {
    for (resource, text, words) in [
        ("cpu", "-1", "negative"),
        ("cpu", "1E", "too large"),
        ("memory", "8Ei", "too large"),
        ("memory", "1e99999999999", "too large"),
        ("memory", "4GB", "Gi for powers of 1024"),
        ("memory", "1K", "use k"),
        ("pods", "500m", "fraction"),
        ("cpu", "", "not a quantity"),
        ("cpu", "1,5", "not a quantity"),
    ] {
        let error = parse_quantity(resource, text).unwrap_err().to_string();
        assert!(error.contains(words), "{text}: {error}");
    }
}

#[test]
fn durations_add_up_their_parts() {
    for (text, millis) in [("0", 0), ("1.5", 1500), ("1h30m", 5_400_000), ("1d1ms", 86_400_001)] {
        assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
    }
    for text in ["", "s", "-1s", "1m30", "1h-5m", "5 minutes", "1y", "200000d", "1e99s"] {
        assert!(parse_duration(text).is_err(), "{text}");
    }
}

#[test]
fn printable_text_cannot_drive_a_terminal() {
    assert_eq!(printable("é\x1b[2J\n\u{202e}").to_string(), r"é\u{1b}[2J\n\u{202e}");
    assert_eq!(format!("{:4}|", printable("a")), "a   |");
}
