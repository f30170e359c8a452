//! What a set of apps comes to.

use longshore_engine::{AppState, Name, Resources, Time};

use super::career::{Career, Fate};
use crate::summary::{Amounts, AppCounts, AskCounts, Distribution, Figures};

/// By resource, in stored units. There are few, so a list is quickest.
#[derive(Clone, Default)]
pub(super) struct ByResource<T>(pub Vec<(Name, T)>);

#[derive(Clone, Default)]
pub(super) struct Sums {
    pub asks: AskCounts,
    pub held: ByResource<f64>,
    pub lost: ByResource<f64>,
}

impl<T: Default> ByResource<T> {
    pub fn at(&mut self, resource: &str) -> &mut T {
        let known = self.0.iter().position(|(name, _)| *name == resource);
        let place = known.unwrap_or(self.0.len());
        if known.is_none() {
            self.0.push((resource.into(), T::default()));
        }
        &mut self.0[place].1
    }
}

impl ByResource<f64> {
    pub fn add(&mut self, charge: [Resources; 2], seconds: f64) {
        for (name, amount) in charge.iter().flat_map(Resources::iter) {
            *self.at(name) += amount as f64 * seconds;
        }
    }

    fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, amount)| *self.at(name) += amount);
    }

    fn natural(&self) -> Amounts {
        self.0
            .iter()
            .map(|(name, sum)| (name.clone(), sum / Resources::scale(name) as f64))
            .collect()
    }
}

impl Sums {
    fn merge(&mut self, other: &Self) {
        self.asks.submitted += other.asks.submitted;
        self.asks.placed += other.asks.placed;
        self.asks.rejected += other.asks.rejected;
        self.asks.dropped += other.asks.dropped;
        self.asks.preempted += other.asks.preempted;
        self.held.merge(&other.held);
        self.lost.merge(&other.lost);
    }
}

/// The figures of some accounts together, in a run that is judged at `end`.
pub(super) fn figures(accounts: &[&(Sums, Vec<&Career>)], end: Time) -> Figures {
    let mut sums = Sums::default();
    accounts.iter().for_each(|(own, _)| sums.merge(own));
    let mut asks = sums.asks;
    asks.pending = asks.submitted.saturating_sub(asks.placed + asks.rejected + asks.dropped);

    let all = || accounts.iter().flat_map(|(_, careers)| careers);
    let asked = || all().filter(|app| app.has_asked);
    let mut apps = AppCounts::default();
    for app in all() {
        let reached = |state| u64::from(app.fate == Some(Fate::Reached(state)));
        apps.submitted += 1;
        apps.started += u64::from(app.started.is_some());
        apps.never_started += u64::from(app.has_asked && app.started.is_none());
        apps.unfinished += u64::from(app.has_asked && app.is_unfinished());
        apps.completed += reached(AppState::Completed);
        apps.failed += reached(AppState::Failed);
        apps.rejected += reached(AppState::Rejected);
        apps.removed += u64::from(app.fate == Some(Fate::Removed));
    }
    let recorded = Vec::from_iter(all().filter_map(|app| Some(app.recorded_wait?.as_secs_f64())));
    Figures {
        apps,
        asks,
        wait_seconds: distribution(asked().map(|app| app.wait(end).as_secs_f64()).collect()),
        recorded_wait_seconds: (!recorded.is_empty()).then(|| distribution(recorded)),
        turnaround_seconds: distribution(
            asked().map(|app| app.turnaround(end).as_secs_f64()).collect(),
        ),
        bounded_slowdown: distribution(asked().map(|app| app.slowdown(end)).collect()),
        resource_seconds: sums.held.natural(),
        lost_resource_seconds: sums.lost.natural(),
        ..Figures::default()
    }
}

fn distribution(mut values: Vec<f64>) -> Distribution {
    if values.is_empty() {
        return Distribution::default();
    }
    values.sort_unstable_by(f64::total_cmp);
    let percentile = |rank: usize| values[(values.len() * rank).div_ceil(100) - 1];
    Distribution {
        mean: values.iter().sum::<f64>() / values.len() as f64,
        p50: percentile(50),
        p99: percentile(99),
        max: percentile(100),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let of = |count: u32| distribution((1..=count).rev().map(f64::from).collect());
        assert_eq!(of(0), Distribution::default());
        assert_eq!(of(1), Distribution { mean: 1.0, p50: 1.0, p99: 1.0, max: 1.0 });
        assert_eq!(of(200), Distribution { mean: 100.5, p50: 100.0, p99: 198.0, max: 200.0 });
    }
}
