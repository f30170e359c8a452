//! A queue's `properties`. A bad value is an error, where YuniKorn takes the default.

use std::time::Duration;

use longshore_engine::{AppOrder, PreemptionPolicy, QueueProperties};

use super::judge::Judge;
use super::pools;
use longshore_documents::report::{Parsed, quoted};
use longshore_documents::scalar::suggestion;
use longshore_documents::tree::Node;

const SORT_POLICY: &str = "application.sort.policy";
const SORT_PRIORITY: &str = "application.sort.priority";
const PRIORITY_POLICY: &str = "priority.policy";
const PRIORITY_OFFSET: &str = "priority.offset";
const PREEMPTION_POLICY: &str = "preemption.policy";
const PREEMPTION_DELAY: &str = "preemption.delay";
const WITHIN_QUEUE: &str = "preemption.withinqueue";
const QUOTA_DELAY: &str = "quota.preemption.delay";
const MIN_RUN_TIME: &str = "preemption.minruntime";
const HALF_LIFE: &str = "fairshare.halflife";
const PAUSED: &str = "queue.paused";
const KNOWN: [&str; 11] = [
    MIN_RUN_TIME,
    HALF_LIFE,
    PAUSED,
    SORT_POLICY,
    SORT_PRIORITY,
    PRIORITY_POLICY,
    PRIORITY_OFFSET,
    PREEMPTION_POLICY,
    PREEMPTION_DELAY,
    WITHIN_QUEUE,
    QUOTA_DELAY,
];

const SWITCH: [(&str, bool); 2] = [("enabled", true), ("disabled", false)];
const DEFAULT_PREEMPTION_DELAY: Duration = Duration::from_secs(30);

pub(super) fn properties(owner: &Node, is_root: bool, judge: &mut Judge<'_>) -> QueueProperties {
    let mut all = QueueProperties::default();
    for entry in judge.report.or_default(owner.map("properties").and_then(Node::entries)) {
        let joined =
            entry.text().map_err(|problem| problem.fix("join keys with dots: priority.offset"));
        let Some(text) = judge.report.ok(joined) else { continue };
        match entry.key.as_str() {
            SORT_POLICY => all.app_order = app_order(entry, text, judge),
            SORT_PRIORITY => all.sort_by_priority = judge.report.ok(entry.choice(&SWITCH)),
            PRIORITY_POLICY => {
                all.priority_fence =
                    judge.report.or_default(entry.choice(&[("default", false), ("fence", true)]));
            }
            PRIORITY_OFFSET => all.priority_offset = judge.report.or_default(entry.signed()),
            PREEMPTION_POLICY => {
                all.preemption_policy = judge.report.ok(entry.choice(&[
                    ("default", PreemptionPolicy::Default),
                    ("fence", PreemptionPolicy::Fence),
                    ("disabled", PreemptionPolicy::Disabled),
                ]));
            }
            PREEMPTION_DELAY => {
                all.preemption_delay = delay(entry, text, judge)
                    .map(|delay| if delay.is_zero() { DEFAULT_PREEMPTION_DELAY } else { delay })
            }
            // For ever, not `None`, which would inherit a delay and start evicting.
            QUOTA_DELAY => {
                all.quota_preemption_delay = delay(entry, text, judge)
                    .map(|delay| if delay.is_zero() { Duration::MAX } else { delay })
            }
            WITHIN_QUEUE => {
                all.preempt_by_priority = judge.report.ok(entry.choice(&SWITCH));
                if all.preempt_by_priority == Some(true) {
                    judge.extension(entry.problem(format!("YuniKorn ignores `{WITHIN_QUEUE}`")));
                }
            }
            MIN_RUN_TIME => all.min_run_time = own(entry, span(entry, text), judge),
            HALF_LIFE => all.half_life = own(entry, span(entry, text), judge),
            PAUSED => {
                all.paused = own(entry, entry.choice(&[("true", true), ("false", false)]), judge)
            }
            pool if pool.starts_with(pools::PREFIX) => {
                if !is_root {
                    judge.report.error(
                        entry
                            .problem("a pool belongs to the whole partition")
                            .fix("move it to the properties of root"),
                    );
                }
            }
            "application.unschedasks.backoff" | "application.unschedasks.backoff.delay" => {
                let cause = format!(
                    "`{}` has no effect: asks that cannot run hold up no others",
                    entry.key
                );
                judge.report.warn(entry.problem(cause));
            }
            unknown => {
                let problem =
                    entry.problem(format!("the property {} has no effect", quoted(unknown)));
                judge.report.warn(problem.fix(suggestion(unknown, &KNOWN)));
            }
        }
    }
    all
}

/// The properties that are set, as a queue configuration has them.
pub fn written_properties(all: &QueueProperties) -> Vec<(String, String)> {
    let switch = |on: bool| SWITCH[usize::from(!on)].0.to_owned();
    let word = |value: &dyn std::fmt::Debug| format!("{value:?}").to_lowercase();
    let span = |span: Duration| match span {
        Duration::MAX => "never".into(),
        _ => format!("{}s", span.as_secs_f64()),
    };
    let each = [
        (SORT_POLICY, all.app_order.map(|it| word(&it))),
        (SORT_PRIORITY, all.sort_by_priority.map(switch)),
        (PRIORITY_POLICY, all.priority_fence.then(|| "fence".into())),
        (PRIORITY_OFFSET, (all.priority_offset != 0).then(|| all.priority_offset.to_string())),
        (PREEMPTION_POLICY, all.preemption_policy.map(|it| word(&it))),
        (PREEMPTION_DELAY, all.preemption_delay.map(span)),
        (WITHIN_QUEUE, all.preempt_by_priority.map(switch)),
        (QUOTA_DELAY, all.quota_preemption_delay.map(span)),
        (MIN_RUN_TIME, all.min_run_time.map(span)),
        (HALF_LIFE, all.half_life.map(span)),
        (PAUSED, all.paused.map(|it| it.to_string())),
    ];
    each.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}

/// The queue's properties that change how a leaf below it behaves.
pub(super) fn inherited_keys(queue: &Node) -> impl Iterator<Item = &Node> {
    let entries = queue.map("properties").and_then(Node::entries).unwrap_or_default();
    entries.iter().filter(|entry| {
        let is = |value: &str| entry.text().is_ok_and(|text| text.eq_ignore_ascii_case(value));
        match entry.key.as_str() {
            SORT_POLICY => is("fair"),
            SORT_PRIORITY | PREEMPTION_POLICY => is("disabled"),
            PREEMPTION_DELAY => {
                entry.duration().is_ok_and(|delay| delay != DEFAULT_PREEMPTION_DELAY)
            }
            _ => false,
        }
    })
}

/// A property that YuniKorn does not have.
fn own<T>(entry: &Node, value: Parsed<T>, judge: &mut Judge<'_>) -> Option<T> {
    judge.extension(entry.problem(format!("YuniKorn ignores `{}`", entry.key)));
    judge.report.ok(value)
}

/// Zero switches it off. Any other number needs its unit, as 168 may mean hours.
fn span(entry: &Node, text: &str) -> Parsed<Duration> {
    let span = entry.duration()?;
    match span.is_zero() || text.trim().ends_with(char::is_alphabetic) {
        true => Ok(span),
        false => Err(entry
            .problem(format!("`{}` must have a unit", entry.key))
            .fix("write it as in 10m or 168h")),
    }
}

fn app_order(entry: &Node, text: &str, judge: &mut Judge<'_>) -> Option<AppOrder> {
    if text == "stateaware" {
        judge.report.warn(entry.problem("`stateaware` is read as `fifo`").fix("write `fifo`"));
        return Some(AppOrder::Fifo);
    }
    let order =
        judge.report.ok(entry.choice(&[("fifo", AppOrder::Fifo), ("fair", AppOrder::Fair)]))?;
    if order == AppOrder::Fair && text != "fair" {
        let cause = format!("{} sorts fairly here; YuniKorn reads it as `fifo`", quoted(text));
        judge.differs(entry.problem(cause).fix("write `fair`"));
    }
    Some(order)
}

fn delay(entry: &Node, text: &str, judge: &mut Judge<'_>) -> Option<Duration> {
    let delay = judge.report.ok(span(entry, text))?;
    if delay.is_zero() {
        judge.report.warn(
            entry
                .problem(format!("`{}` is zero, so the default applies", entry.key))
                .fix("write it as in 30s or 5m"),
        );
    }
    if text.contains('d') {
        let cause = "YuniKorn knows no days, and uses the default instead";
        judge.differs(entry.problem(cause).fix("write it in hours"));
    }
    Some(delay)
}
