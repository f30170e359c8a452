//! What the command says about itself.

use std::process::Command;

use crate::support::*;

fn help(command: &str) -> String {
    Folder::with(&[]).run(&format!("{command} --help")).exits(0).stdout
}

/// The indented lines under a heading.
fn section<'a>(help: &'a str, heading: &str) -> Vec<&'a str> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1);
    lines.map_while(|line| line.strip_prefix("  ")).collect()
}

fn subcommands() -> Vec<String> {
    let help = help("");
    let names = section(&help, "Commands:").into_iter().filter_map(|line| line.split(' ').next());
    let names: Vec<_> = names.filter(|name| !["", "help"].contains(name)).map(Into::into).collect();
    assert!(names.len() >= 4, "{help}");
    names
}

#[test]
fn the_version_is_the_crates() {
    let expected = format!("longshore {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(Folder::with(&[]).run("--version").exits(0).stdout, expected);
}

#[test]
fn every_command_has_examples_whose_flags_and_values_parse() {
    for command in subcommands().iter().map(String::as_str).chain([""]) {
        let help = help(command);
        let examples = section(&help, "Examples:");
        let calls = examples.iter().flat_map(|line| line.split(" | "));
        let calls: Vec<_> = calls.filter_map(|call| call.strip_prefix("longshore ")).collect();
        assert!(calls.iter().any(|call| call.starts_with(command)), "no example in:\n{help}");
        for call in calls {
            let call = call.split(['>', '#', '\\']).next().unwrap();
            // The parser stops at `--help`, once it has accepted all that comes before.
            Folder::with(&[]).run(&format!("{call} --help")).exits(0);
        }
    }
}

#[test]
fn each_shells_script_knows_every_command() {
    let commands = subcommands();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = Folder::with(&[]).run(&format!("completions {shell}")).exits(0).stdout;
        assert!(commands.iter().all(|command| script.contains(command)), "{shell}");
    }
    Folder::with(&[]).run("completions csh").exits(2).remarks("possible values: bash");
}

#[test]
#[cfg(unix)]
fn bash_completes_a_flag() {
    let script = Folder::with(&[]).run("completions bash").exits(0).stdout;
    let typed = "COMP_WORDS=(longshore simulate --que); COMP_CWORD=2";
    let completed = "_longshore longshore --que simulate; echo ${COMPREPLY[*]}";
    let folder = Folder::with(&[("try", &format!("{script}{typed}; {completed}"))]);
    let output = Command::new("bash").arg(folder.path().join("try")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--queues\n");
}
