//! The difference between two runs.

use longshore_engine::Name;
use longshore_sim::Difference;

use super::parts::{card, empty, joined, name, numbers, table, text};
use crate::Sentences;
use crate::rows::SAME_LIMITS;
use crate::rows::{self, Row};
use maud::{Markup, html};

const CHANGES_SHOWN: usize = 300;

pub fn verdict(difference: &Difference) -> Markup {
    let Sentences { losers, winners } = Sentences::of(difference);
    let lines = [("bad", &difference.losers, losers), ("good", &difference.winners, winners)];
    let lines = html! {
        @for (tone, effects, line) in lines {
            p.verdict.(if effects.is_empty() { "soft" } else { tone }) { (text(&line)) }
        }
    };
    card("Who loses and who gains", "", lines)
}

pub fn cards(difference: &Difference) -> Markup {
    let Difference { newly_waiting, no_longer_waiting, .. } = difference;
    let [cluster, queues] = rows::results(difference);
    let limits = changes(rows::settings(difference), "Limit", SAME_LIMITS);
    let apps = [("Newly waiting", newly_waiting), ("No longer waiting", no_longer_waiting)];
    let apps = joined(apps.map(|(title, apps)| some(title, apps)));
    let cluster = changes(cluster, "Figure", "The cluster's figures are the same.");
    let queues = changes(queues, "Figure", "No queue's main figures differ.");
    html! {
        div.halves {
            div.stack {
                (card("Limits that differ", "", limits))
                (card("Effect on the cluster", "", joined([cluster, apps])))
            }
            (card("Effect on queues", "And on users; the most affected first", queues))
        }
    }
}

fn changes(changes: Vec<Row>, what: &str, if_none: &str) -> Markup {
    let has_owners = changes.iter().any(|row| row.owner != "(all)");
    let mut last_owner = String::new();
    let rows = changes.into_iter().map(|Row { owner, figure, before, after, delta, is_loss }| {
        let repeats = std::mem::replace(&mut last_owner, owner.clone()) == owner;
        html! {
            @if has_owners { (name(if repeats { "" } else { &owner })) }
            td { (text(&figure)) }
            (numbers([before, after]))
            td.number.bad[is_loss == Some(true)].good[is_loss == Some(false)] { (delta) }
        }
    });
    let header = ["Queue", what, "#Before", "#After", "#Change"];
    match rows.len() {
        0 => empty(if_none),
        _ => {
            html! { div.changes { (table(&header[usize::from(!has_owners)..], rows, CHANGES_SHOWN)) } }
        }
    }
}

fn some(title: &str, apps: &[Name]) -> Markup {
    html! {
        @if let Some(apps) = rows::some_of(apps) { p { span.soft { (title) ":" } " " (text(&apps)) } }
    }
}
