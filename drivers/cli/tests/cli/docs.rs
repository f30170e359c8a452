//! The examples in the manual work as they are written.

use std::fs;
use std::path::Path;

use crate::support::*;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const README: &str = include_str!("../../../../README.md");
const INPUTS: &str = include_str!("../../../../docs/inputs.md");
const HTTP: &str = include_str!("../../../../docs/http.md");
const KUBERNETES: &str = include_str!("../../../../docs/kubernetes.md");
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
    let simulating = ["simulate", "check", "audit"].map(|command| (command, SIMULATING));
    for (command, page) in simulating.into_iter().chain([("serve", KUBERNETES), ("explain", HTTP)])
    {
        let help = Folder::with(&[]).run(&format!("{command} --help")).exits(0).stdout;
        let flags = help.lines().filter_map(|line| line.split_whitespace().next());
        for flag in flags.filter(|word| word.starts_with("--")) {
            assert!(page.contains(&format!("`{flag}")), "{command} {flag} is missing");
        }
    }
}

#[test]
fn the_readme_shows_what_the_demo_prints() {
    let shown = README.split("```text\n").nth(1).unwrap().split_once("```").unwrap().0;
    let printed = Folder::with(&[]).run("simulate --threads 1").exits(0).stdout;
    for line in shown.lines() {
        assert!(printed.lines().any(|own| own == line), "`{line}` is not in:\n{printed}");
    }
}

#[test]
fn the_readmes_commands_succeed() {
    let commands =
        Vec::from_iter(README.lines().filter_map(|line| line.strip_prefix("longshore ")));
    assert!(!commands.is_empty());
    let folder = Folder::with(&[]);
    for entry in fs::read_dir(format!("{REPOSITORY}/examples")).unwrap().map(Result::unwrap) {
        if let Ok(bytes) = fs::read(entry.path()) {
            folder.write(entry.file_name().to_str().unwrap(), bytes);
        }
    }
    for command in commands {
        assert_eq!(folder.run(&command.replace("examples/", "")).exits(0).stderr, "");
    }
}

#[test]
fn the_first_run_names_a_winner() {
    let commands = SIMULATING.split("```sh\n").nth(1).unwrap().split_once("```").unwrap().0;
    let (folder, programs) =
        (Folder::with(&[]), Path::new(env!("CARGO_BIN_EXE_longshore")).parent().unwrap());
    let script = format!("PATH=$0:$PATH\nln -s \"$1/examples\" .\n{commands}");
    let mut shell = std::process::Command::new("bash");
    shell.args(["-ec", &script]).arg(programs).arg(REPOSITORY).current_dir(folder.path());
    let output = Output::from(shell.output().unwrap()).exits(0).prints("Winners: root.");
    assert_eq!(output.stderr, "");
    assert!(folder.read("change.html").contains("Who loses"));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let docs = fs::read_dir(format!("{REPOSITORY}/docs")).unwrap().map(|it| it.unwrap().path());
    let pages = docs.filter(|path| path.is_file()).chain(
        ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "ARCHITECTURE.md"]
            .map(|name| Path::new(REPOSITORY).join(name)),
    );
    let anchor = |heading: &str| {
        let kept = |c: &char| c.is_alphanumeric() || " -".contains(*c);
        String::from_iter(heading.chars().filter(kept)).trim().to_lowercase().replace(' ', "-")
    };
    for page in pages {
        for rest in fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let link = rest.split_once(')').unwrap().0;
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            let is_there = target.exists() && (heading.is_empty() || has_heading());
            assert!(link.contains("://") || is_there, "{} links to {link}", page.display());
        }
    }
}
