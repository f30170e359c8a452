//! Event logs: the reader, and the auditor on streams that no engine would write.
#![no_main]

use longshore_audit::replay;
use longshore_engine::Event;

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let lines = || log.split(|&byte| byte == b'\n');
    match replay(log) {
        Ok(auditor) => {
            assert!((1..=lines().count() as u64).contains(&auditor.event_count()));
            assert_eq!(auditor.is_clean(), auditor.violations().is_empty());
            assert!(auditor.violations().iter().all(|found| !found.message.is_empty()));
        }
        Err(error) => assert!((1..=lines().count() as u64).contains(&error.line), "{error}"),
    }
    // What was read is written so that it reads the same again.
    for event in lines().filter_map(|line| serde_json::from_slice::<Event>(line).ok()) {
        let written = serde_json::to_string(&event).unwrap();
        assert_eq!(serde_json::from_str::<Event>(&written).unwrap(), event, "{written}");
    }
});
