//! Scenario files: steps on a virtual clock, with what must be true along the way.

mod apps;
mod expect;
mod nodes;

use longshore_engine::{AskRef, Config, Time};

use longshore_documents::report::{Parsed, Report};
use longshore_documents::timeline::Timeline;
use longshore_documents::tree::Node;
use longshore_documents::workload::{Action, Step};

pub(crate) const KEYS: [&str; 2] = ["queues", "steps"];

const STEP_KEYS: [&str; 13] = [
    "at",
    "addNode",
    "updateNode",
    "removeNode",
    "addForeign",
    "removeForeign",
    "addApp",
    "removeApp",
    "addAsk",
    "removeAsk",
    "resizeAsk",
    "reload",
    "expect",
];

/// Loads what `queues` or `reload` gives, and reports its errors itself.
pub(crate) type LoadConfig<'a> = &'a dyn Fn(&Node, &mut Report) -> Option<Config>;

/// Appends what one item of `steps` stands for.
pub(crate) fn read_step(
    step: &Node,
    steps: &mut Vec<Step>,
    timeline: &mut Timeline,
    load_config: LoadConfig<'_>,
    report: &mut Report,
) -> Parsed<()> {
    timeline.count_step(step.line)?;
    step.only(&STEP_KEYS)?;
    let mut actions = step.entries()?.iter().filter(|entry| entry.key != "at");
    let (Some(body), None) = (actions.next(), actions.next()) else {
        let fix = format!("give it one of {}", STEP_KEYS[1..].join(", "));
        return Err(step.problem("a step does exactly one thing").fix(fix));
    };
    let at =
        step.get("at").ok_or_else(|| step.problem("the step has no `at`").fix("add `at: 0s`"))?;
    let at = Time::ZERO + at.duration()?;
    let origin = report.origin(step.line);
    let mut push = |action| steps.push(Step { at, origin: origin.clone(), action });
    match body.key.as_str() {
        "addNode" => nodes::add(body, timeline)?.map(Box::new).map(Action::AddNode).for_each(push),
        "updateNode" => push(nodes::update(body)?),
        "removeNode" => push(Action::RemoveNode(body.name()?)),
        "addForeign" => push(nodes::add_foreign(body)?),
        "removeForeign" => push(nodes::remove_foreign(body)?),
        "addApp" => push(Action::AddApp(apps::app(body, at, timeline)?.into())),
        "removeApp" => push(Action::RemoveApp(body.name()?)),
        "addAsk" => push(Action::AddAsk(apps::task(body, at, timeline)?.into())),
        "removeAsk" => push(Action::RemoveAsk(ask_ref(body, &["app", "name"])?)),
        "resizeAsk" => {
            let ask = ask_ref(body, &["app", "name", "request"])?;
            push(Action::ResizeAsk(ask, apps::request(body)?));
        }
        "reload" => {
            load_config(body, report).map(Box::new).map(Action::Reload).into_iter().for_each(push)
        }
        _ => push(Action::Expect(expect::expectation(body)?.into())),
    }
    Ok(())
}

fn ask_ref(body: &Node, keys: &[&str]) -> Parsed<AskRef> {
    body.only(keys)?;
    Ok(AskRef { app: body.need("app")?.name()?, ask: body.need("name")?.name()? })
}

/// The `count` of a step, if it has one.
fn count(body: &Node, most: u32) -> Parsed<Option<u32>> {
    body.optional("count", |count| match count.count(most)? {
        0 => Err(count.problem("`count` must be at least 1")),
        count => Ok(count),
    })
}
