//! How long to wait on the engine's timers once no step and no task end is left.
//!
//! Reservations may lapse and be taken again without end, and the engine does not say what a timer
//! is for. But each timer that can change the result runs for a span that the workload sets, or for
//! a short one of the engine's own. Past the longest of those, only reservations can still move.

use std::time::Duration;

use longshore_engine::{AppSpec, Config, Event, EventKind, QueueConfig, Time};
use longshore_formats::{Action, Workload};

/// Covers the engine's own spans, of which the longest is the hour that an app may stay `New`.
const MARGIN: Duration = Duration::from_secs(2 * 60 * 60);

pub(super) struct Patience {
    span: Duration,
    last_change: Time,
}

impl Patience {
    pub fn of(workload: &Workload) -> Self {
        let timeout = |app: &AppSpec| app.gang.as_ref()?.timeout;
        let delay = |config: &Config| longest_delay(&config.root);
        let spans = workload.steps.iter().map(|step| match &step.action {
            Action::AddApp(app) => timeout(app),
            Action::AddAsk(task) => {
                task.app_spec.as_deref().and_then(timeout).max(task.ask.estimate)
            }
            Action::Reload(config) => delay(config),
            _ => None,
        });
        let longest = spans.chain(workload.config.iter().map(delay)).flatten().max();
        // A timeout may only start once a reservation has outlived an estimate.
        let span = longest.unwrap_or_default().saturating_mul(2).saturating_add(MARGIN);
        Self { span, last_change: Time::ZERO }
    }

    pub fn record(&mut self, event: &Event) {
        if !matches!(event.kind, EventKind::Reserved { .. } | EventKind::Unreserved { .. }) {
            self.last_change = event.t;
        }
    }

    pub fn lasts_until(&self, timer: Time) -> bool {
        timer <= self.last_change + self.span
    }
}

fn longest_delay(queue: &QueueConfig) -> Option<Duration> {
    let template = queue.child_template.iter().map(|template| &template.properties);
    let own = template.chain([&queue.properties]);
    let own =
        own.map(|set| set.preemption_delay.max(set.quota_preemption_delay).max(set.min_run_time));
    own.chain(queue.children.iter().map(longest_delay)).flatten().max()
}
