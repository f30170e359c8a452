//! The series that YuniKorn has, under its names and in its units.

use std::collections::BTreeMap;

use foldhash::HashMap;
use longshore_engine::{AppState, Name};

use super::families::{Families, metric_name};
use super::scope::Scope;
use crate::books::{Books, LIVE_STATES, Tally};
use crate::cluster::Queue;
use crate::units;

pub(super) fn write(books: &Books, scope: &Scope, families: &mut Families) {
    scheduler(books, families);
    apps(books, scope, families);
    node_usage(books, scope, families);
    queue_resources(scope, families);
    queue_containers(books, scope, families);
}

fn scheduler(Books { totals, nodes, .. }: &Books, families: &mut Families) {
    let Tally { allocated, released, .. } = totals.all;
    families
        .counter(
            "yunikorn_scheduler_container_allocation_attempt_total",
            "Asks that were placed, released or rejected.",
        )
        .by(
            "state",
            [
                ("allocated", allocated),
                ("released", released),
                ("rejected", totals.asks_rejected),
                ("error", 0),
            ],
        );
    families
        .counter(
            "yunikorn_scheduler_application_submission_total",
            "Apps that were submitted, and what became of them.",
        )
        .by(
            "result",
            [
                ("new", totals.apps_submitted),
                ("accepted", totals.apps_accepted),
                ("rejected", totals.apps_rejected),
            ],
        );
    let [active, draining] =
        [nodes.len() - nodes.cordoned, nodes.cordoned].map(|count| count as u64);
    families.gauge("yunikorn_scheduler_node", "Nodes. A cordoned one is draining.").by(
        "state",
        [
            ("active", active),
            ("draining", draining),
            ("decommissioned", totals.nodes_removed),
            ("failed", 0),
        ],
    );
    let help = "How long rounds take, in seconds.";
    families.histogram("yunikorn_scheduler_scheduling_cycle_milliseconds", help, &totals.rounds);
    let help = "How long the rounds that place something take, in seconds.";
    families.histogram(
        "yunikorn_scheduler_scheduling_latency_milliseconds",
        help,
        &totals.placing_rounds,
    );
}

fn apps(books: &Books, scope: &Scope, families: &mut Families) {
    let mut live: HashMap<(Option<&Name>, AppState), u64> = HashMap::default();
    for app in books.live_apps() {
        for queue in [None, Some(&app.queue)] {
            *live.entry((queue, app.state)).or_default() += 1;
        }
    }
    let names = LIVE_STATES.map(|state| state.to_string().to_lowercase());
    let ended = |tally: Tally| [("completed", tally.completed), ("failed", tally.failed)];
    let states = |queue, tally| {
        let counts = LIVE_STATES.map(|state| live.get(&(queue, state)).copied().unwrap_or(0));
        names.iter().map(String::as_str).zip(counts).chain(ended(tally))
    };
    families
        .gauge("yunikorn_scheduler_application_total", "Apps by state.")
        .by("state", states(None, books.totals.all));

    // A rejected app has no queue.
    let rejected = [("queue", ""), ("state", "rejected")];
    families
        .gauge("yunikorn_queue_app", "Apps by queue and state.")
        .series(&rejected, books.totals.apps_rejected);
    for (path, tally) in leaves(books, scope) {
        states(Some(path), tally).for_each(|(state, count)| {
            families.series(&[("queue", path), ("state", state)], count)
        });
    }
    families
        .counter("yunikorn_queue_app_total", "Apps that have ended.")
        .series(&rejected, books.totals.apps_rejected);
    for (path, tally) in leaves(books, scope) {
        for (state, count) in ended(tally) {
            families.series(&[("queue", path), ("state", state)], count);
        }
    }
}

fn node_usage(books: &Books, scope: &Scope, families: &mut Families) {
    let mut counts = vec![[0_u64; 10]; scope.resources.len()];
    for node in books.nodes.iter() {
        for (resource, counts) in scope.resources.iter().zip(&mut counts) {
            node.tenth(resource).into_iter().for_each(|tenth| counts[tenth] += 1);
        }
    }
    let ranges: Vec<_> = (0..100)
        .step_by(10)
        .map(|from| match from {
            0 => "[0,10%]".to_owned(),
            _ => format!("({from}%,{}%]", from + 10),
        })
        .collect();
    let names = scope
        .resources
        .iter()
        .map(|name| format!("yunikorn_scheduler_{}_node_usage_total", units::name(name)));
    for (name, counts) in merged(names.zip(counts)) {
        families
            .gauge(&name, "Nodes by how much of the resource is allocated.")
            .by("range", ranges.iter().zip(counts));
    }
}

fn queue_resources(scope: &Scope, families: &mut Families) {
    families.gauge("yunikorn_queue_resource", "What queues may hold, hold and wait for.");
    for Queue { settings, limits, load, .. } in &scope.queues {
        let mut series = |resource, state, value: f64| {
            families.series(
                &[("queue", settings.path()), ("resource", resource), ("state", state)],
                value,
            );
        };
        series("apps", "maxRunningApps", limits.max_applications.unwrap_or(0) as f64);
        for name in &scope.resources {
            let amounts = [
                ("guaranteed", limits.guaranteed.get(name)),
                ("max", limits.max.get(name)),
                ("allocated", Some(load.allocated.get(name))),
                ("pending", Some(load.pending.get(name))),
                ("preempting", Some(load.preempting.get(name))),
            ];
            for (state, amount) in amounts {
                if let Some(amount) = amount {
                    series(units::name(name), state, units::exact(name, amount));
                }
            }
        }
    }
}

fn queue_containers(books: &Books, scope: &Scope, families: &mut Families) {
    let all = leaves(books, scope).map(|(path, tally)| {
        (format!("yunikorn_{path}_queue_container"), [tally.allocated, tally.released])
    });
    for (name, counts) in merged(all) {
        families
            .counter(&name, "Asks of the queue that were placed or released.")
            .by("state", ["allocated", "released"].into_iter().zip(counts));
    }
}

fn leaves<'a>(books: &'a Books, scope: &'a Scope) -> impl Iterator<Item = (&'a Name, Tally)> {
    let paths = scope
        .queues
        .iter()
        .filter(|queue| queue.settings.is_leaf())
        .map(|queue| queue.settings.path());
    paths.map(|path| (path, books.totals.queues.get(path).copied().unwrap_or_default()))
}

/// `root.a-b` and `root.a.b` give one name, and a family that appears twice spoils a whole scrape.
fn merged<const N: usize>(
    families: impl Iterator<Item = (String, [u64; N])>,
) -> BTreeMap<String, [u64; N]> {
    let mut merged = BTreeMap::new();
    for (name, counts) in families {
        let sums = merged.entry(metric_name(&name)).or_insert([0; N]);
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    merged
}
