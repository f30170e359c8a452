//! The losers and the winners of a change, in a sentence each.

use longshore_sim::{Change, Difference, Effect, Figure};
use serde::Serialize;

use crate::rows::{Row, owner};
use crate::units::count;

const NAMED: usize = 3;

/// The first few of those who lose by a change, and of those who gain.
#[derive(Serialize)]
pub struct Sentences {
    /// It starts with `Losers:`.
    pub losers: String,
    /// It starts with `Winners:`.
    pub winners: String,
}

impl Sentences {
    /// Users' text in them is not yet printable.
    pub fn of(difference: &Difference) -> Self {
        Self {
            losers: sentence("Losers", &difference.losers),
            winners: sentence("Winners", &difference.winners),
        }
    }
}

fn sentence(title: &str, effects: &[Effect]) -> String {
    let named = Vec::from_iter(effects.iter().take(NAMED).map(clause)).join("; ");
    match effects.len() {
        0 => format!("{title}: none."),
        1..=NAMED => format!("{title}: {named}."),
        all => format!("{title}: {named}; and {} more.", count((all - NAMED) as u64)),
    }
}

fn clause(Effect { queue, subject, because, .. }: &Effect) -> String {
    let who = if queue.is_none() && subject.is_none() {
        "the cluster".into()
    } else {
        owner(queue, subject)
    };
    let more = because[1..].iter().map(|change| {
        let link = if change.is_loss() == because[0].is_loss() { "and" } else { "though" };
        format!(", {link} {}", reason(change))
    });
    format!("{who} ({}{})", reason(&because[0]), String::from_iter(more))
}

fn reason(change: &Change) -> String {
    let Row { figure, before, after, .. } = Row::of(change);
    match (&change.figure, change.after) {
        (Figure::OverMax(resource), Some(_)) => format!(
            "holds {after} times its maximum of {resource}, and starts nothing that needs it"
        ),
        (Figure::OverMax(resource), None) => format!("no longer above its maximum of {resource}"),
        _ => format!("{figure} from {} to {}", before.replace('-', "0"), after.replace('-', "0")),
    }
}
