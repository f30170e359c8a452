//! A partition's queues, with the limits that each really has.

use longshore_engine::{Config, Limit, Name, QueueConfig, QueueTemplate, Quota};
use longshore_formats::printable;
use longshore_report::units;

use crate::terminal::Table;

/// Amounts, and a fraction of the cluster for the resources that they leave out.
#[derive(Clone, Default)]
struct Share {
    amounts: Quota,
    fraction: Option<f64>,
}

/// The tightest limits on the way down to a queue.
#[derive(Clone, Default)]
struct Ceiling {
    max: Share,
    apps: Option<u64>,
}

pub fn describe(partition: &str, config: &Config) -> String {
    let policy = config.node_policy;
    let preemption = if config.preemption { "on" } else { "off" };
    let mut table = Table::new(3, ["QUEUE", "GUARANTEED", "MAX", "MAX APPS"]);
    add_queue(&mut table, &config.root, "root", &Ceiling::default());
    let partition = printable(partition);
    format!("Partition {partition}: node policy {policy}, preemption {preemption}\n\n{table}")
}

fn add_queue(table: &mut Table, queue: &QueueConfig, path: &str, above: &Ceiling) {
    let ceiling = above.lowered(&queue.max, queue.max_fraction, queue.max_applications);
    ceiling.add_row(table, path.into(), &queue.guaranteed, queue.guaranteed_fraction);
    for limit in &queue.limits {
        let own = ceiling.lowered(&limit.max, None, limit.max_applications);
        own.add_row(table, format!("  {}", subjects(limit)), &Quota::new(), None);
    }
    for child in &queue.children {
        add_queue(table, child, &format!("{path}.{}", child.name.to_ascii_lowercase()), &ceiling);
    }
    if let Some(QueueTemplate { max, guaranteed, max_applications, .. }) = &queue.child_template {
        let own = ceiling.lowered(max, None, *max_applications);
        own.add_row(table, format!("{path}.* (when created)"), guaranteed, None);
    }
}

fn subjects(limit: &Limit) -> String {
    let each = |kind: &str, name: &Name| match (kind, name.as_str()) {
        ("user", "*") => "each other user".into(),
        _ => format!("{kind} {name}"),
    };
    let users = limit.users.iter().map(|name| each("user", name));
    Vec::from_iter(users.chain(limit.groups.iter().map(|name| each("group", name)))).join(", ")
}

impl Ceiling {
    fn lowered(&self, max: &Quota, fraction: Option<f64>, apps: Option<u64>) -> Self {
        let fractions = self.max.fraction.into_iter().chain(fraction.filter(|part| *part < 1.0));
        let fraction = fractions.reduce(f64::min);
        let max = Share { amounts: self.max.amounts.tightest(max), fraction };
        Self { max, apps: self.apps.into_iter().chain(apps).min() }
    }

    /// No guarantee is worth more than the maximum.
    fn add_row(&self, table: &mut Table, label: String, guaranteed: &Quota, part: Option<f64>) {
        let capped = self.max.amounts.tightest(guaranteed);
        let guaranteed = Share {
            amounts: capped.iter().filter(|(name, _)| guaranteed.get(name).is_some()).collect(),
            fraction: part.map(|part| part.min(self.max.fraction.unwrap_or(1.0))),
        };
        let apps = self.apps.map_or("-".into(), units::count);
        table.row([label, guaranteed.text(), self.max.text(), apps]);
    }
}

impl Share {
    fn text(&self) -> String {
        let amounts = (!self.amounts.is_empty()).then(|| self.amounts.to_string());
        let fraction = self.fraction.map(|part| format!("{} of the cluster", units::percent(part)));
        let parts: Vec<_> = amounts.into_iter().chain(fraction).collect();
        if parts.is_empty() { "-".into() } else { parts.join("; ") }
    }
}
