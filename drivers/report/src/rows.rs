//! The changes between two runs, in words and rounded numbers.

use longshore_engine::{Name, Resources, Subject};
use longshore_sim::{Change, Difference, Figure, SettingChange};
use std::collections::HashMap;

use crate::units::{amount, count, decimals, percent, span};

const APPS_SHOWN: usize = 5;

/// Stands in for a table of [`settings`] without rows.
pub const SAME_LIMITS: &str = "The limits are the same.";

/// A change as it is shown.
#[allow(missing_docs, reason = "the fields are the columns of a table")]
pub struct Row {
    pub owner: String,
    pub figure: String,
    pub before: String,
    pub after: String,
    pub delta: String,
    /// `None` where that depends on what is wanted.
    pub is_loss: Option<bool>,
}

impl Row {
    pub(crate) fn of(
        change @ Change { queue, subject, figure, before, after, .. }: &Change,
    ) -> Self {
        let delta = before.zip(*after).map_or(String::new(), |_| {
            let growth = change.growth();
            let size = match figure {
                Figure::MeanAllocated(_)
                | Figure::Allocated(_)
                | Figure::GuaranteedFraction
                | Figure::MaxFraction => decimals(growth.abs() * 100.0, 2) + " pt",
                _ => value(figure, growth.abs()),
            };
            format!("{}{size}", if growth < 0.0 { '-' } else { '+' })
        });
        let [before, after] =
            [before, after].map(|it| it.map_or("-".into(), |it| value(figure, it)));
        Self {
            owner: owner(queue, subject),
            figure: title(figure),
            before,
            after,
            delta,
            is_loss: change.is_loss(),
        }
    }

    fn of_setting(SettingChange { queue, setting, before, after, .. }: &SettingChange) -> Self {
        let [before, after] = [before, after].map(|it| it.clone().unwrap_or("-".into()));
        Self {
            owner: owner(queue, &None),
            figure: setting.clone(),
            before,
            after,
            delta: String::new(),
            is_loss: None,
        }
    }
}

/// The limits that differ, and then all other settings that do.
pub fn settings(difference: &Difference) -> Vec<Row> {
    difference
        .limits
        .iter()
        .map(Row::of)
        .chain(difference.settings.iter().map(Row::of_setting))
        .collect()
}

/// The cluster's rows, and those of queues and users in the order in which they are affected, so
/// that a cut takes the least. Left out is what vanishes in rounding, or follows from other figures.
pub fn results(difference: &Difference) -> [Vec<Row>; 2] {
    let Difference { losers, winners, results, .. } = difference;
    let places = losers.iter().zip((0..).step_by(2)).chain(winners.iter().zip((1..).step_by(2)));
    let places = HashMap::<_, _>::from_iter(
        places.map(|(effect, place)| ((&effect.queue, &effect.subject), place)),
    );
    let (cluster, mut others): (Vec<_>, Vec<_>) =
        results.iter().partition(|it| it.queue.is_none() && it.subject.is_none());
    others.retain(|change| {
        use Figure::*;
        !matches!(
            change.figure,
            Apps("completed")
                | Asks("placed")
                | Wait("p50" | "max")
                | Turnaround("p50" | "p99")
                | Slowdown(_)
                | Held(_)
        )
    });
    others.sort_by_key(|change| {
        places.get(&(&change.queue, &change.subject)).copied().unwrap_or(usize::MAX)
    });
    let is_detail = |change: &Change| {
        matches!(change.figure, Figure::Slowdown("p50" | "p99" | "max") | Figure::Held(_))
    };
    [cluster, others].map(|changes| {
        changes
            .into_iter()
            .filter(|it| !is_detail(it))
            .map(Row::of)
            .filter(|row| row.before != row.after)
            .collect()
    })
}

/// The first few, and how many more there are.
pub fn some_of(apps: &[Name]) -> Option<String> {
    let first = Vec::from_iter(apps.iter().take(APPS_SHOWN).map(Name::as_str)).join(", ");
    match apps.len() {
        0 => None,
        1..=APPS_SHOWN => Some(first),
        all => Some(format!("{first} and {} more", count((all - APPS_SHOWN) as u64))),
    }
}

pub(crate) fn owner(queue: &Option<Name>, subject: &Option<Subject>) -> String {
    let subject = subject.as_ref().map(|subject| match subject {
        Subject::User(user) => format!("user {user}"),
        Subject::Group(group) => format!("group {group}"),
    });
    match (queue, subject) {
        (Some(queue), Some(subject)) => format!("{queue}, {subject}"),
        (queue, subject) => subject.unwrap_or_else(|| queue.as_deref().unwrap_or("(all)").into()),
    }
}

fn title(figure: &Figure) -> String {
    let statistic = |name| if name == "p50" { "median" } else { name };
    match figure {
        Figure::Capacity(resource) => format!("{resource} in all"),
        Figure::Guaranteed(resource) => format!("guaranteed {resource}"),
        Figure::GuaranteedFraction => "guaranteed part of the cluster".into(),
        Figure::Max(resource) => format!("max {resource}"),
        Figure::MaxFraction => "max part of the cluster".into(),
        Figure::MaxApplications => "max running apps".into(),
        Figure::Seconds => "length of the run".into(),
        Figure::OverMax(resource) => format!("times its max {resource}"),
        Figure::Apps(what) => format!("apps {}", what.replace('_', " ")),
        Figure::Asks(what) => format!("asks {what}"),
        Figure::Turnaround(name) => format!("{} turnaround", statistic(name)),
        Figure::Wait(name) => format!("{} wait", statistic(name)),
        Figure::Slowdown(name) => format!("{} slowdown", statistic(name)),
        Figure::UnderGuarantee => "time under guarantee".into(),
        Figure::Lost(resource) => format!("{resource} hours lost"),
        Figure::MeanAllocated(resource) => format!("mean use of {resource}"),
        Figure::Allocated(resource) => format!("{resource} at end"),
        other => other.to_string(),
    }
}

fn value(figure: &Figure, value: f64) -> String {
    let stored =
        |resource: &str, value: f64| (value * Resources::scale(resource) as f64).round() as i64;
    match figure {
        // Exact, since two limits must not read the same.
        Figure::Guaranteed(resource) | Figure::Max(resource) | Figure::Capacity(resource) => {
            Resources::display_amount(resource, stored(resource, value)).to_string()
        }
        Figure::GuaranteedFraction | Figure::MaxFraction => decimals(value * 100.0, 6) + "%",
        Figure::Lost(resource) => amount(resource, stored(resource, value / 3600.0)),
        Figure::Nodes | Figure::MaxApplications | Figure::Apps(_) | Figure::Asks(_) => {
            count(value as u64)
        }
        Figure::Seconds | Figure::Wait(_) | Figure::Turnaround(_) | Figure::UnderGuarantee => {
            span(value)
        }
        Figure::MeanAllocated(_) | Figure::Allocated(_) => percent(value),
        _ => decimals(value, 2),
    }
}
