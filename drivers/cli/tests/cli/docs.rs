//! The examples in the manual work as they are written.

use crate::support::*;

const INPUTS: &str = include_str!("../../../../docs/inputs.md");
const QUEUES: &str = include_str!("../../../../docs/queues.md");
const SIMULATING: &str = include_str!("../../../../docs/simulating.md");

fn yaml_blocks(page: &str) -> Vec<&str> {
    let blocks = page.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let blocks: Vec<_> = blocks.collect();
    assert!(!blocks.is_empty(), "the page has no example");
    blocks
}

#[test]
fn the_scenarios_meet_their_expectations() {
    for scenario in [INPUTS, SIMULATING].into_iter().flat_map(yaml_blocks) {
        let folder = Folder::with(&[("s.yaml", scenario), ("queues.yaml", yaml_blocks(QUEUES)[0])]);
        let output = folder.run("simulate s.yaml").exits(0).prints("Expectations passed");
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn the_queue_configurations_are_valid() {
    for block in yaml_blocks(QUEUES) {
        // A fragment holds keys of a partition.
        let whole = match block.starts_with("partitions:") {
            true => block.into(),
            false => format!(
                "partitions:\n- queues: [{{name: root}}]\n  {}",
                block.replace('\n', "\n  ")
            ),
        };
        Folder::with(&[]).pipe(&whole, "check -").exits(0).prints("0 warnings");
    }
}

#[test]
fn every_flag_is_in_the_manual() {
    for command in ["simulate", "check", "audit"] {
        let help = Folder::with(&[]).run(&format!("{command} --help")).exits(0).stdout;
        let flags = help.lines().filter_map(|line| line.split_whitespace().next());
        for flag in flags.filter(|word| word.starts_with("--")) {
            assert!(SIMULATING.contains(&format!("`{flag}")), "{command} {flag} is missing");
        }
    }
}
