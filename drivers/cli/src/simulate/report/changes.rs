//! The difference between two runs.

use longshore_engine::Name;
use longshore_sim::{Change, Difference};

use super::html::{Html, html};
use super::parts::{card, empty, name, numbers, table};
use crate::simulate::comparison::{self, Row};

const CHANGES_SHOWN: usize = 300;

pub fn cards(difference: &Difference) -> Html {
    let Difference { limits, results, newly_waiting, no_longer_waiting, .. } = difference;
    let (cluster, queues): (Vec<_>, Vec<_>) =
        comparison::notable(results).into_iter().partition(|change| change.queue.is_none());
    let limits = changes(Vec::from_iter(limits), "Limit", comparison::SAME_LIMITS);
    let apps = [("Newly waiting", newly_waiting), ("No longer waiting", no_longer_waiting)];
    let apps = Html::from_iter(apps.map(|(title, apps)| some(title, apps)));
    let cluster = changes(cluster, "Figure", "The cluster's figures are the same.");
    html!(
        r#"<div class="halves"><div class="stack">{}{}</div>{}</div>"#,
        card("Limits that differ", "", limits),
        card("Effect on the cluster", "", html!("{}{}", cluster, apps)),
        card("Effect on queues", "", changes(queues, "Figure", "No queue's main figures differ.")),
    )
}

fn changes(changes: Vec<&Change>, what: &str, if_none: &str) -> Html {
    let has_owners = changes.iter().any(|change| change.queue.is_some());
    let mut last_owner = String::new();
    let rows = changes.into_iter().map(|change| {
        let Row { owner, figure, before, after, delta, is_better } = Row::of(change);
        let repeats = std::mem::replace(&mut last_owner, owner.clone()) == owner;
        let owner = has_owners.then(|| name(if repeats { "" } else { &owner }));
        html!(
            r#"{}<td>{}</td>{}<td class="number {}">{}</td>"#,
            owner.unwrap_or_default(),
            figure,
            numbers([before, after]),
            is_better.map_or("", |is_better| if is_better { "good" } else { "bad" }),
            delta,
        )
    });
    let header = ["Queue", what, "#Before", "#After", "#Change"];
    match rows.len() {
        0 => empty(if_none),
        _ => table(&header[usize::from(!has_owners)..], rows, CHANGES_SHOWN),
    }
}

fn some(title: &str, apps: &[Name]) -> Html {
    let line = |apps: String| html!(r#"<p><span class="soft">{}:</span> {}</p>"#, title, apps);
    comparison::some_of(apps).map(line).unwrap_or_default()
}
