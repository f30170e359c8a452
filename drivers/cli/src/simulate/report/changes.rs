//! The difference between two runs.

use longshore_engine::Name;
use longshore_sim::Difference;

use super::html::{Html, html};
use super::parts::{card, empty, name, numbers, table};
use crate::simulate::comparison::SAME_LIMITS;
use crate::simulate::rows::{self, Row};
use crate::simulate::verdict::Verdict;

const CHANGES_SHOWN: usize = 300;

pub fn verdict(difference: &Difference) -> Html {
    let Verdict { losers, winners } = Verdict::of(difference);
    let line = |class: &str, is_none: bool, text: String| {
        html!(r#"<p class="verdict {}">{}</p>"#, if is_none { "soft" } else { class }, text)
    };
    let lines = [
        line("bad", difference.losers.is_empty(), losers),
        line("good", difference.winners.is_empty(), winners),
    ];
    card("Who loses and who gains", "", Html::from_iter(lines))
}

pub fn cards(difference: &Difference) -> Html {
    let Difference { newly_waiting, no_longer_waiting, .. } = difference;
    let [cluster, queues] = rows::results(difference);
    let limits = changes(rows::settings(difference), "Limit", SAME_LIMITS);
    let apps = [("Newly waiting", newly_waiting), ("No longer waiting", no_longer_waiting)];
    let apps = Html::from_iter(apps.map(|(title, apps)| some(title, apps)));
    let cluster = changes(cluster, "Figure", "The cluster's figures are the same.");
    html!(
        r#"<div class="halves"><div class="stack">{}{}</div>{}</div>"#,
        card("Limits that differ", "", limits),
        card("Effect on the cluster", "", html!("{}{}", cluster, apps)),
        card(
            "Effect on queues",
            "And on users; the most affected first",
            changes(queues, "Figure", "No queue's main figures differ.")
        ),
    )
}

fn changes(changes: Vec<Row>, what: &str, if_none: &str) -> Html {
    let has_owners = changes.iter().any(|row| row.owner != "(all)");
    let mut last_owner = String::new();
    let rows = changes.into_iter().map(|Row { owner, figure, before, after, delta, is_loss }| {
        let repeats = std::mem::replace(&mut last_owner, owner.clone()) == owner;
        let owner = has_owners.then(|| name(if repeats { "" } else { &owner }));
        html!(
            r#"{}<td>{}</td>{}<td class="number {}">{}</td>"#,
            owner.unwrap_or_default(),
            figure,
            numbers([before, after]),
            is_loss.map_or("", |is_loss| if is_loss { "bad" } else { "good" }),
            delta,
        )
    });
    let header = ["Queue", what, "#Before", "#After", "#Change"];
    match rows.len() {
        0 => empty(if_none),
        _ => html!(
            r#"<div class="changes">{}</div>"#,
            table(&header[usize::from(!has_owners)..], rows, CHANGES_SHOWN)
        ),
    }
}

fn some(title: &str, apps: &[Name]) -> Html {
    let line = |apps: String| html!(r#"<p><span class="soft">{}:</span> {}</p>"#, title, apps);
    rows::some_of(apps).map(line).unwrap_or_default()
}
