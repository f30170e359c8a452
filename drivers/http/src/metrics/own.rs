//! The series that YuniKorn lacks.

use longshore_engine::{Pool, Resources};

use super::families::Families;
use super::scope::Scope;
use crate::cluster::Cluster;
use crate::driver::{Role, Status};

pub(super) fn write(cluster: &Cluster<'_>, scope: &Scope, families: &mut Families) {
    engine(cluster, families);
    waits(cluster, scope, families);
    shares(scope, families);
    status(&cluster.driver.status(), families);
    for metric in cluster.driver.metrics() {
        let family = if metric.is_counter { Families::counter } else { Families::gauge };
        family(families, &format!("longshore_{}", metric.name), metric.help).value(metric.value);
    }
}

fn engine(cluster: &Cluster<'_>, families: &mut Families) {
    let (totals, counters) = (
        &cluster.books.totals,
        cluster.engine().map(|engine| engine.counters()).unwrap_or_default(),
    );
    families
        .gauge("longshore_build_info", "The version.")
        .by("version", [(env!("CARGO_PKG_VERSION"), 1)]);
    families
        .counter("longshore_rounds_total", "Scheduling rounds.")
        .value(totals.earlier_rounds + counters.rounds);
    families
        .counter("longshore_commit_conflicts_total", "Proposals that lost a race.")
        .value(totals.earlier_conflicts + counters.conflicts);
    families
        .counter("longshore_preemptions_total", "Asks that were evicted.")
        .value(totals.preempted);
    families
        .counter("longshore_events_total", "Events of the engine.")
        .value(cluster.books.recent.latest);
    families
        .gauge("longshore_reservations", "Asks that are gathering room.")
        .value(cluster.books.reservations.len());
    if let Some((snapshot, engine)) = cluster.snapshot().zip(cluster.engine()) {
        families
            .gauge(
                "longshore_snapshot_age_seconds",
                "The age of the newest snapshot that a reader can get.",
            )
            .value(engine.now().since(snapshot.time()).as_secs_f64());
    }
}

fn waits(Cluster { books, .. }: &Cluster<'_>, scope: &Scope, families: &mut Families) {
    families.histogram(
        "longshore_ask_wait_seconds",
        "From an ask's submission until it has room.",
        &books.totals.ask_waits,
    );
    families.histogram(
        "longshore_app_wait_seconds",
        "From an app's submission until its first ask has room.",
        &books.totals.app_waits,
    );
    let loads = || scope.queues.iter().map(|queue| (queue.settings.path().as_str(), &queue.load));
    families
        .gauge("longshore_queue_pending_asks", "Asks that wait in the queue or below it.")
        .by("queue", loads().map(|(path, load)| (path, load.asks.pending)));
    let waited = |since: Option<_>| books.now.since(since.unwrap_or(books.now)).as_secs_f64();
    families
        .gauge(
            "longshore_queue_longest_wait_seconds",
            "The longest that an app there has had something waiting.",
        )
        .by("queue", loads().map(|(path, load)| (path, waited(load.waiting_since))));
    families
        .gauge("longshore_queues_without_metrics", "Queues past the cap on series.")
        .value(scope.queues_left_out);
}

fn shares(scope: &Scope, families: &mut Families) {
    let queues = || scope.queues.iter().map(|queue| (queue.settings.path().as_str(), queue));
    families
        .gauge("longshore_queue_paused", "1 if the queue starts nothing.")
        .by("queue", queues().map(|(path, it)| (path, u8::from(it.limits.paused))));
    families
        .gauge("longshore_queue_starved", "1 if the queue waits while it is under its guarantee.")
        .by("queue", queues().map(|(path, it)| (path, u8::from(it.is_starved()))));
    families
        .gauge(
            "longshore_queue_decayed_share",
            "Past use, where the queue's parent has a half-life.",
        )
        .by("queue", queues().filter_map(|(path, it)| Some((path, it.decayed_share?))));
    families.gauge(
        "longshore_queue_pool_allocated",
        "What the queue holds in a pool, in cores, bytes or devices.",
    );
    for (path, queue) in queues() {
        for (name, amount) in queue.load.pooled.resources().iter() {
            if let Some((resource, pool)) =
                Pool::split(name).filter(|(it, _)| scope.resources.iter().any(|known| known == it))
            {
                families.series(
                    &[("queue", path), ("pool", pool), ("resource", resource)],
                    amount as f64 / Resources::scale(name) as f64,
                );
            }
        }
    }
}

fn status(status: &Status, families: &mut Families) {
    families
        .gauge("longshore_leader", "1 if this replica schedules.")
        .value(u8::from(status.role == Role::Leader));
    families
        .gauge("longshore_ready", "1 if /readyz passes.")
        .value(u8::from(status.unready.is_none()));
    families
        .gauge("longshore_healthy", "1 if /healthz passes.")
        .value(u8::from(status.unhealthy.is_none()));
    let switches =
        [("scheduling", status.scheduling_paused), ("preemption", status.preemption_paused)];
    families
        .gauge("longshore_paused", "1 if it is paused.")
        .by("what", switches.map(|(what, is)| (what, u8::from(is))));
    if let Some(audit) = &status.audit {
        families
            .gauge("longshore_audit_passed", "1 if the auditor has found no broken promise.")
            .value(u8::from(audit.violation_count == 0));
        families
            .gauge("longshore_audit_violations", "Broken promises in the present verdict.")
            .value(audit.violation_count);
    }
}
