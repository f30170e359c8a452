use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use longshore_engine::{AppSpec, NodeSpec};
use longshore_formats::{Action, Diagnostics, Loaded, Options, Source, Task, load};

pub fn source(name: &str, text: &str) -> Source {
    Source::from_bytes(name, text.into())
}

pub fn try_load(bytes: impl Into<Vec<u8>>) -> Result<Loaded, Diagnostics> {
    load(vec![Source::from_bytes("in", bytes.into())], Options::default())
}

#[track_caller]
pub fn loaded(text: &str) -> Loaded {
    loaded_with(&[text], Options::default())
}

#[track_caller]
pub fn loaded_with(texts: &[&str], options: Options) -> Loaded {
    match load(texts.iter().map(|text| source("in", text)).collect(), options) {
        Ok(loaded) => loaded,
        Err(errors) => panic!("{errors}"),
    }
}

pub fn with_nodes(spec: &str) -> Options {
    let mut options = Options::default();
    options.nodes.push(spec.into());
    options
}

/// Asserts that the input is refused on that line, with those words in the cause or the fix.
#[track_caller]
pub fn assert_refused(input: impl Into<Vec<u8>>, line: u32, words: &str) {
    let refusal = try_load(input).map(drop).expect_err(words);
    let matches = |error: &&longshore_formats::Diagnostic| error.to_string().contains(words);
    let found = refusal.errors.iter().find(matches);
    assert_eq!(found.map(|error| error.origin.line), Some(line), "`{words}` in:\n{refusal}");
}

#[track_caller]
pub fn assert_warned(loaded: &Loaded, words: &str) {
    let found = loaded.warnings.iter().any(|warning| warning.to_string().contains(words));
    assert!(found, "`{words}` in {:#?}", loaded.warnings);
}

pub fn nodes(loaded: &Loaded) -> Vec<&NodeSpec> {
    pick(loaded, |action| if let Action::AddNode(node) = action { Some(&**node) } else { None })
}

pub fn tasks(loaded: &Loaded) -> Vec<&Task> {
    pick(loaded, |action| if let Action::AddAsk(task) = action { Some(&**task) } else { None })
}

pub fn pick<'a, T>(loaded: &'a Loaded, pick: impl Fn(&'a Action) -> Option<T>) -> Vec<T> {
    loaded.workload.steps.iter().filter_map(|step| pick(&step.action)).collect()
}

pub fn app(task: &Task) -> &AppSpec {
    task.app_spec.as_ref().expect("the task brings its app")
}

/// Each step as its second and what it adds.
pub fn outline(loaded: &Loaded) -> Vec<String> {
    let describe = |step: &longshore_formats::Step| {
        let what = match &step.action {
            Action::AddNode(node) => node.name.to_string(),
            Action::AddAsk(task) => {
                let count = task.count.map_or(String::new(), |count| format!("*{count}"));
                format!("{}/{}{count}", task.app, task.ask.name)
            }
            other => format!("{other:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
        };
        format!("{} {what}", step.at.as_secs_f64())
    };
    loaded.workload.steps.iter().map(describe).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
