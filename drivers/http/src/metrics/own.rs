//! The series that YuniKorn lacks.

use longshore_engine::{Pool, Resources};

use super::scope::Scope;
use super::text::Text;
use crate::driver::{Role, Status};
use crate::scene::Scene;

pub(super) fn write(scene: &Scene<'_>, scope: &Scope, text: &mut Text) {
    engine(scene, text);
    waits(scene, scope, text);
    shares(scope, text);
    status(&scene.driver.status(), text);
    for metric in scene.driver.metrics() {
        let family = if metric.is_counter { Text::counter } else { Text::gauge };
        family(text, &format!("longshore_{}", metric.name), metric.help).value(metric.value);
    }
}

fn engine(scene: &Scene<'_>, text: &mut Text) {
    let (totals, counters) =
        (&scene.books.totals, scene.engine().map(|engine| engine.counters()).unwrap_or_default());
    text.gauge("longshore_build_info", "The version.")
        .by("version", [(env!("CARGO_PKG_VERSION"), 1)]);
    text.counter("longshore_rounds_total", "Scheduling rounds.")
        .value(totals.earlier_rounds + counters.rounds);
    text.counter("longshore_commit_conflicts_total", "Proposals that lost a race.")
        .value(totals.earlier_conflicts + counters.conflicts);
    text.counter("longshore_preemptions_total", "Asks that were evicted.").value(totals.preempted);
    text.counter("longshore_events_total", "Events of the engine.")
        .value(scene.books.recent.latest);
    text.gauge("longshore_reservations", "Asks that are gathering room.")
        .value(scene.books.reservations.len());
    if let Some((snapshot, engine)) = scene.snapshot().zip(scene.engine()) {
        text.gauge(
            "longshore_snapshot_age_seconds",
            "The age of the newest snapshot that a reader can get.",
        )
        .value(engine.now().since(snapshot.time()).as_secs_f64());
    }
}

fn waits(Scene { books, .. }: &Scene<'_>, scope: &Scope, text: &mut Text) {
    text.histogram(
        "longshore_ask_wait_seconds",
        "From an ask's submission until it has room.",
        &books.totals.ask_waits,
    );
    text.histogram(
        "longshore_app_wait_seconds",
        "From an app's submission until its first ask has room.",
        &books.totals.app_waits,
    );
    let loads = || scope.queues.iter().map(|queue| (queue.settings.path().as_str(), &queue.load));
    text.gauge("longshore_queue_pending_asks", "Asks that wait in the queue or below it.")
        .by("queue", loads().map(|(path, load)| (path, load.asks.pending)));
    let waited = |since: Option<_>| books.now.since(since.unwrap_or(books.now)).as_secs_f64();
    text.gauge(
        "longshore_queue_longest_wait_seconds",
        "The longest that an app there has had something waiting.",
    )
    .by("queue", loads().map(|(path, load)| (path, waited(load.waiting_since))));
    text.gauge("longshore_queues_without_metrics", "Queues past the cap on series.")
        .value(scope.queues_left_out);
}

fn shares(scope: &Scope, text: &mut Text) {
    let queues = || scope.queues.iter().map(|queue| (queue.settings.path().as_str(), queue));
    text.gauge("longshore_queue_paused", "1 if the queue starts nothing.")
        .by("queue", queues().map(|(path, it)| (path, u8::from(it.limits.paused))));
    text.gauge(
        "longshore_queue_decayed_share",
        "Past use, where the queue's parent has a half-life.",
    )
    .by("queue", queues().filter_map(|(path, it)| Some((path, it.decayed_share?))));
    text.gauge(
        "longshore_queue_pool_allocated",
        "What the queue holds in a pool, in cores, bytes or devices.",
    );
    for (path, queue) in queues() {
        for (name, amount) in queue.load.pooled.resources().iter() {
            if let Some((resource, pool)) =
                Pool::split(name).filter(|(it, _)| scope.resources.iter().any(|known| known == it))
            {
                text.series(
                    &[("queue", path), ("pool", pool), ("resource", resource)],
                    amount as f64 / Resources::scale(name) as f64,
                );
            }
        }
    }
}

fn status(status: &Status, text: &mut Text) {
    text.gauge("longshore_leader", "1 if this replica schedules.")
        .value(u8::from(status.role == Role::Leader));
    text.gauge("longshore_ready", "1 if /readyz passes.").value(u8::from(status.unready.is_none()));
    text.gauge("longshore_healthy", "1 if /healthz passes.")
        .value(u8::from(status.unhealthy.is_none()));
    let switches =
        [("scheduling", status.scheduling_paused), ("preemption", status.preemption_paused)];
    text.gauge("longshore_paused", "1 if it is paused.")
        .by("what", switches.map(|(what, is)| (what, u8::from(is))));
    if let Some(audit) = &status.audit {
        text.gauge("longshore_audit_passed", "1 if the auditor has found no broken promise.")
            .value(u8::from(audit.violations == 0));
        text.gauge("longshore_audit_violations", "Broken promises in the present verdict.")
            .value(audit.violations);
    }
}
