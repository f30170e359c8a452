//! `longshore explain` against a server in this process.

use std::sync::Arc;
use std::time::SystemTime;

use longshore_engine::{AppSpec, AskSpec, Config, Engine, NodeSpec, Resources};
use longshore_http::{Options, Server, Status, Token, View};

use crate::support::*;

const MANUAL: &str = include_str!("../../../../docs/http.md");

/// A node of 4 cpus, on which `holder` runs while `train` waits.
fn scheduler(holder: &str, token: Option<&str>) -> (Arc<Engine>, Server) {
    let cores = |count: i64| Resources::new().with("cpu", count * 1000);
    let engine = Arc::new(Engine::builder(Config::default()).threads(1).build().unwrap());
    engine.add_node(NodeSpec::new("n", cores(4))).unwrap();
    for id in [holder, "train"] {
        let app = engine.add_app(AppSpec::new(id)).unwrap();
        engine.add_ask(&app, AskSpec::new("w", cores(3))).unwrap();
        engine.schedule();
    }
    let (view, mut options) = (View::new(Arc::new(Status::default())), Options::default());
    let feed = view.feed(SystemTime::now());
    feed.set_engine(Arc::clone(&engine));
    feed.events(engine.take_events());
    options.address.set_port(0);
    options.token = token.map(|token| Token::new(token).unwrap());
    (engine, Server::start(view, options).unwrap())
}

fn explain(server: &Server, line: &str) -> Output {
    let folder = Folder::with(&[("token", "s3cret\n"), ("empty", "")]);
    folder.run(&format!("explain {line} --server http://{}/", server.address()))
}

#[test]
fn the_engines_text_is_printed_unchanged_as_the_manual_shows() {
    let (engine, server) = scheduler("etl", None);
    let text = engine.snapshot().explain_app(&engine.app("train").unwrap()).unwrap().to_string();
    let printed = explain(&server, "train").exits(0).stdout;
    assert_eq!(
        printed,
        format!("app train waits: {text}\nstart: unknown until room is reserved for it\n")
    );
    assert!(MANUAL.contains(&format!("$ longshore explain train\n{printed}")), "{printed}");
    assert_eq!(explain(&server, "train/w --json").exits(0).json()["reason"], text);
}

#[test]
fn what_does_not_wait_is_a_result_and_what_is_unknown_is_an_error() {
    let (_engine, server) = scheduler("etl", None);
    explain(&server, "etl").exits(0).prints("app etl does not wait: its state is Running");
    explain(&server, "etl/w").exits(0).prints("ask etl/w does not wait: it is running on n");
    explain(&server, "nobody").exits(2).remarks("there is no app or pod \"nobody\"");
}

#[test]
fn a_hostile_name_reaches_the_server_whole_and_the_terminal_as_text() {
    let name = "<script>\"&name=x#%2F+\n\u{1b}[2J";
    let (_engine, server) = scheduler(name, None);
    let shown = r#"<script>"&name=x#%2F+\n\u{1b}[2J"#;
    explain(&server, "train").exits(0).prints(&format!("held by {shown} (3)"));
    let mut command = Folder::with(&[]).command(&format!("explain --server {}", server.address()));
    let output = Output::from(command.current_dir(".").arg(name).output().unwrap()).exits(0);
    assert_eq!(output.stdout, format!("app {shown} does not wait: its state is Running\n"));
    assert!(!explain(&server, "train --json").exits(0).stdout.contains('\u{1b}'));
}

#[test]
fn a_token_comes_from_a_file() {
    let (_engine, server) = scheduler("etl", Some("s3cret"));
    explain(&server, "train").exits(2).remarks("fix: give --token-file");
    explain(&server, "train --token-file empty").exits(2).remarks("empty: the token is empty");
    explain(&server, "train --token-file token").exits(0).prints("app train waits");
}

#[test]
fn a_server_that_is_no_scheduler_or_no_url_is_named() {
    let (_engine, server) = scheduler("etl", None);
    let ask = |url: &str| Folder::with(&[]).run(&format!("explain train --server {url}")).exits(2);
    let elsewhere = format!("http://{}/elsewhere", server.address());
    ask(&elsewhere).remarks(&format!("{elsewhere} does not answer as Longshore does"));
    ask("http://[").remarks("cannot ask http://[: ");
}

#[test]
fn every_flag_is_in_the_manual() {
    let help = Folder::with(&[]).run("explain --help").exits(0).stdout;
    let flags = help.lines().filter_map(|line| line.split_whitespace().next());
    for flag in flags.filter(|word| word.starts_with("--")) {
        assert!(MANUAL.contains(&format!("`{flag}")), "{flag} is missing");
    }
}
