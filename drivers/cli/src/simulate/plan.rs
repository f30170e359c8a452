//! Reads the inputs into one run, or into two that are to be compared.

use std::path::Path;

use longshore_formats::{Action, Options, Source, Workload, printable};
use longshore_sim::Settings;

use super::args::{Args, of_side};
use super::paths;
use crate::exit::Fault;
use crate::{input, terminal};

pub struct Plan {
    pub workload: Workload,
    pub settings: Settings,
    /// What sets it apart in a comparison.
    pub label: String,
}

pub fn read(args: &Args) -> Result<Vec<Plan>, Fault> {
    let mut sources = Vec::new();
    for path in &args.inputs {
        sources.extend(Source::open(path)?);
    }
    if args.inputs.is_empty() {
        terminal::remark("No file was given, so this is the built-in demo. See --help for inputs.");
        sources.push(longshore_sim::demo());
    }
    let mut queues =
        args.queues.iter().map(|path| input::queue_file(path)).collect::<Result<Vec<_>, _>>()?;
    paths::spare(args, sources.iter().chain(&queues).filter_map(Source::path))?;
    if args.compares() {
        for list in [&mut sources, &mut queues] {
            *list = list.drain(..).map(Source::repeatable).collect::<Result<_, _>>()?;
        }
    }

    let (mut plans, mut warned) = (Vec::new(), Vec::new());
    for side in 0..=usize::from(args.compares()) {
        let mut options = options(args, side);
        options.queues = of_side(&queues, side).cloned();
        let settings = args.settings(side);
        let mut loaded = settings.load(sources.clone(), options)?;
        paths::spare(args, loaded.named_files.iter().map(AsRef::as_ref))?;
        loaded.warnings.retain(|warning| !warned.contains(warning));
        input::report(&loaded.warnings);
        warned = loaded.warnings;
        plans.push(Plan {
            workload: loaded.workload,
            label: label(args, side, &settings),
            settings,
        });
    }
    if let [first, second] = plans.as_slice() {
        let reload =
            first.workload.steps.iter().find(|step| matches!(step.action, Action::Reload(_)));
        if let Some(step) = reload.filter(|_| args.queues.len() == 2) {
            let warning = format!("{}: this reload replaces the queues of both runs", step.origin);
            terminal::remark(format_args!("warning: {}", printable(&warning)));
        }
        if args.events.is_some() {
            terminal::remark(format_args!(
                "note: the event log is that of the run with {}",
                printable(&second.label)
            ));
        }
    }
    Ok(plans)
}

fn options(args: &Args, side: usize) -> Options {
    let mut options = Options::default();
    let replaces = side == 1 && !args.other_nodes.is_empty();
    options.nodes = if replaces { &args.other_nodes } else { &args.nodes }.clone();
    options.more_nodes = if side == 1 { args.more_nodes.clone() } else { Vec::new() };
    options.columns = args.columns.clone();
    options.user = args.user.clone();
    options.partition = args.partition.clone();
    options
}

fn label(args: &Args, side: usize, settings: &Settings) -> String {
    let nodes = |word: &str, specs: &[String]| {
        (!specs.is_empty()).then(|| format!("{word} nodes {}", specs.join(" and ")))
    };
    let [more, other] = [nodes("more", &args.more_nodes), nodes("other", &args.other_nodes)];
    let own = (more.is_some() || other.is_some()).then(|| "the present nodes".into());
    let parts = [
        (args.queues.len() == 2).then(|| name_of(&args.queues[side])),
        settings
            .node_policy
            .filter(|_| args.node_policy.len() == 2)
            .map(|policy| format!("node policy {policy}")),
        if side == 0 { own } else { other },
        more.filter(|_| side == 1),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() }
}
