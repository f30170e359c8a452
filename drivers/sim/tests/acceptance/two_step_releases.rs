//! Where placeholders are real pods, the engine asks for one's removal and the driver confirms it.
//! Anything may happen in between.

use std::time::Duration;

use longshore_engine::{
    AppState, AskHandle, AskSpec, AskStatus, Config, Engine, Error, EventKind, NodeSpec,
    ReleaseReason,
};

use crate::cluster::{
    Cluster, Meeting, QUEUE, bound_to, cores, hard_gang, member, on, only_on, queues,
};

const CONFIRM_WITHIN: u64 = 45;

fn cluster_with(config: Config) -> Cluster {
    let confirm_within = Duration::from_secs(CONFIRM_WITHIN);
    Cluster::built(Engine::builder(config).threads(1).two_step_releases(confirm_within))
}

/// What the engine has asked the driver to remove and still counts, each with its successor.
fn requested(cluster: &Cluster) -> Vec<(AskHandle, Option<&str>)> {
    let open = cluster.events.iter().filter_map(|event| match &event.kind {
        EventKind::ReleaseRequested { app, ask, replaced_by, .. } => {
            Some((cluster.engine.ask(app, ask).ok()?, replaced_by.as_deref()))
        }
        EventKind::Preempting { app, ask, .. } => Some((cluster.engine.ask(app, ask).ok()?, None)),
        _ => None,
    });
    open.collect()
}

/// Acts as a driver that confirms everything promptly.
fn confirm_all(cluster: &mut Cluster) {
    cluster.settle();
    while let Some((ask, _)) = requested(cluster).pop() {
        assert!(cluster.engine.confirm_release(&ask), "{ask:?} outlives its confirmation");
        cluster.settle();
    }
}

/// A gang of one with its placeholder on n1, and a second node. At 1s its task has been matched.
fn in_mid_swap(task: AskSpec) -> (Cluster, AskHandle, AskHandle) {
    let mut cluster = cluster_with(Config::default());
    cluster.node("n1", cores(2));
    let gang = hard_gang("gang", 1, cores(1), Duration::from_secs(900));
    let gang = cluster.engine.add_app(gang).unwrap();
    cluster.reach(1);
    cluster.node("n2", cores(2));
    let task = cluster.submit(&gang, task);
    cluster.settle();
    let (placeholder, successor) = requested(&cluster).remove(0);
    assert_eq!(successor, Some("task"));
    assert_eq!((placeholder.status(), task.status()), (on("n1"), AskStatus::Pending));
    (cluster, placeholder, task)
}

#[track_caller]
fn assert_runs_once(cluster: &Cluster, task: &AskHandle, node: &str) {
    assert_eq!(task.status(), on(node));
    assert_eq!(cluster.started(), ["task"]);
    assert_eq!(cluster.cores_in(QUEUE), 1);
}

/// YUNIKORN-1900: between the two steps the app looks empty, and is completed.
#[test]
fn app_stays_alive_through_a_slow_swap() {
    let (mut cluster, placeholder, task) = in_mid_swap(member("task", cores(1)));
    cluster.reach(40);
    cluster.engine.confirm_release(&placeholder);
    cluster.reach(100);
    assert_runs_once(&cluster, &task, "n1");
    let completing =
        |kind: &EventKind| matches!(kind, EventKind::AppState { state: AppState::Completing, .. });
    assert_eq!(cluster.count(completing), 0);

    cluster.engine.finish_ask(&task);
    cluster.reach(130);
    assert_eq!(task.app().state(), AppState::Completed);
    assert_eq!(cluster.cores_in("root"), 0);
}

/// YUNIKORN-528: the second confirmation finds no record, and the scheduler crashes.
#[test]
fn repeated_confirmation_changes_nothing() {
    let (mut cluster, placeholder, task) = in_mid_swap(member("task", cores(1)));
    assert!(cluster.engine.confirm_release(&placeholder));
    cluster.reach(3);
    let events = cluster.events.len();

    assert!(!cluster.engine.confirm_release(&placeholder));
    assert!(!cluster.engine.confirm_release(&task));
    cluster.settle();
    assert_eq!(cluster.events.len(), events);
    assert_runs_once(&cluster, &task, "n1");
}

#[test]
fn confirmation_repeated_before_the_next_round_is_declined() {
    let (mut cluster, placeholder, task) = in_mid_swap(member("task", cores(1)));
    assert!(cluster.engine.confirm_release(&placeholder));
    assert!(!cluster.engine.confirm_release(&placeholder));
    cluster.settle();
    assert_runs_once(&cluster, &task, "n1");
}

#[test]
fn missing_confirmation_is_waited_for_only_so_long() {
    let (mut cluster, _, task) = in_mid_swap(member("task", cores(1)));
    cluster.reach(CONFIRM_WITHIN);
    assert_eq!(task.status(), AskStatus::Pending);
    cluster.reach(CONFIRM_WITHIN + 1);
    assert_runs_once(&cluster, &task, "n1");
}

/// YUNIKORN-854, here and in the next two: node removal overlooks a swap that is under way, and
/// leaves an allocation without an owner or an ask that is never tried again.
#[test]
fn task_starts_elsewhere_when_its_placeholders_node_leaves_in_mid_swap() {
    let (mut cluster, placeholder, task) = in_mid_swap(member("task", cores(1)));
    cluster.engine.remove_node(&cluster.engine.node("n1").unwrap());
    assert_eq!(task.status(), AskStatus::Pending);
    assert!(!cluster.engine.confirm_release(&placeholder));
    confirm_all(&mut cluster);
    assert_runs_once(&cluster, &task, "n2");
}

#[test]
fn task_waits_again_when_its_own_node_leaves_in_mid_swap() {
    let (mut cluster, _, task) = in_mid_swap(only_on("n2", member("task", cores(1))));
    cluster.engine.remove_node(&cluster.engine.node("n2").unwrap());
    confirm_all(&mut cluster);
    assert_eq!(task.status(), AskStatus::Pending);

    let mut successor = NodeSpec::new("n3", cores(2));
    successor.labels.insert("host".into(), "n2".into());
    cluster.engine.add_node(successor).unwrap();
    confirm_all(&mut cluster);
    assert_runs_once(&cluster, &task, "n3");
}

#[test]
fn task_starts_on_its_own_node_when_the_placeholders_leaves_in_mid_swap() {
    let (mut cluster, _, task) = in_mid_swap(only_on("n2", member("task", cores(1))));
    cluster.engine.remove_node(&cluster.engine.node("n1").unwrap());
    confirm_all(&mut cluster);
    assert_runs_once(&cluster, &task, "n2");
}

/// YUNIKORN-586: the timeout releases a placeholder that a swap is releasing already.
#[test]
fn timeout_spares_a_placeholder_in_mid_swap() {
    let mut cluster = cluster_with(Config::default());
    cluster.node("n1", cores(2));
    let gang = cluster.gang("gang", 2, cores(1));
    cluster.reach(59);
    let task = cluster.submit(&gang, member("task", cores(1)));
    cluster.reach(60);
    let (leaving, successors): (Vec<_>, Vec<_>) = requested(&cluster).into_iter().unzip();
    assert_eq!(successors, [Some("task"), None]);

    for (placeholder, second, cores_then) in [(&leaving[0], 61, 2), (&leaving[1], 62, 1)] {
        cluster.reach(second);
        assert!(cluster.engine.confirm_release(placeholder));
        cluster.settle();
        assert_eq!(cluster.cores_in(QUEUE), cores_then);
    }
    assert_runs_once(&cluster, &task, "n1");
    let timed_out = |kind: &EventKind| {
        matches!(kind, EventKind::Released { reason: ReleaseReason::Timeout, .. })
    };
    assert_eq!(cluster.count(timed_out), 1);
}

/// YUNIKORN-576: the app leaves before the confirmations come, so its queue is never refunded.
#[test]
fn failing_gang_outlives_its_placeholders() {
    let mut cluster = cluster_with(queues("[{name: q, resources: {max: {vcore: 4}}}]"));
    cluster.node("n1", cores(3));
    let gang = cluster.gang("gang", 4, cores(1));
    let mut recovered = bound_to("n1", member("p", cores(1)));
    recovered.placeholder = true;
    cluster.asks(&gang, 3, &recovered);
    cluster.reach(61);
    assert_eq!((gang.state(), cluster.cores_in(QUEUE)), (AppState::Failing, 3));

    confirm_all(&mut cluster);
    assert_eq!((gang.state(), cluster.cores_in("root")), (AppState::Failed, 0));
    let late = cluster.engine.add_ask(&gang, member("late", cores(1)));
    assert_eq!(late.unwrap_err(), Error::UnknownApp("gang".into()));

    cluster.reach(70);
    let next = cluster.ask(&cluster.app("next"), "task", cores(2));
    cluster.settle();
    assert_eq!(next.status(), on("n1"));
}

/// YUNIKORN-516: one swap's confirmation and the next swap's search take two locks in opposite orders.
#[test]
fn confirmation_during_the_next_swap_blocks_neither() {
    for meeting in Meeting::all() {
        let mut cluster = cluster_with(Config::default());
        cluster.node("n1", cores(4));
        let gang = cluster.gang("gang", 2, cores(1));
        cluster.submit(&gang, member("first", cores(1)));
        cluster.settle();
        let (placeholder, _) = requested(&cluster).remove(0);

        cluster.submit(&gang, member("second", cores(1)));
        meeting.of(|| cluster.engine.confirm_release(&placeholder), || cluster.engine.schedule());
        confirm_all(&mut cluster);
        assert_eq!(cluster.started(), ["first", "second"]);
        assert_eq!(cluster.cores_in(QUEUE), 2);
    }
}

/// YUNIKORN-2141 and 2146: a placeholder is both swapped and preempted, and the task or the
/// preemptor waits for a confirmation that never comes.
#[test]
fn placeholder_is_swapped_or_preempted_but_not_both() {
    // The owner's delay ends at 31s.
    for (task_comes, is_swapped) in [(30, true), (32, false)] {
        let config = queues("[{name: q}, {name: owner, resources: {guaranteed: {vcore: 2}}}]");
        let mut cluster = cluster_with(config);
        cluster.node("n1", cores(2));
        let gang = cluster.gang("gang", 1, cores(2));
        cluster.reach(1);
        let owner = cluster.ask(&cluster.app_in("root.owner", "owner"), "owner", cores(2));
        cluster.reach(task_comes);
        let task = cluster.submit(&gang, member("task", cores(2)));
        cluster.reach(33);

        let (leaving, successors): (Vec<_>, Vec<_>) = requested(&cluster).into_iter().unzip();
        assert_eq!(successors, [is_swapped.then_some("task")]);
        assert!(cluster.engine.confirm_release(&leaving[0]));
        cluster.settle();
        let (winner, loser) = if is_swapped { (task, owner) } else { (owner, task) };
        assert_eq!((winner.status(), loser.status()), (on("n1"), AskStatus::Pending));

        cluster.engine.finish_ask(&winner);
        confirm_all(&mut cluster);
        assert_eq!(loser.status(), on("n1"));
    }
}

/// A member that had no place to take must not be kept out by its own gang's next placeholder.
#[test]
fn surplus_member_takes_the_place_of_one_cancelled_in_mid_swap() {
    let mut cluster = cluster_with(Config::default());
    cluster.node("n1", cores(1));
    let gang = cluster.gang("gang", 1, cores(1));
    let cancelled = cluster.submit(&gang, member("cancelled", cores(1)));
    let task = cluster.submit(&gang, member("task", cores(1)));
    cluster.reach(1);
    cluster.engine.remove_ask(&cancelled);
    confirm_all(&mut cluster);
    assert_runs_once(&cluster, &task, "n1");
}

/// What a driver does when a member could not be started where it was placed.
#[test]
fn a_member_that_is_put_back_keeps_its_room_from_other_work() {
    let (mut cluster, _, task) = in_mid_swap(member("task", cores(1)));
    confirm_all(&mut cluster);
    cluster.asks(&cluster.app("other"), 9, &AskSpec::new("other", cores(1)));
    cluster.settle();

    let (gang, mut stand_in) = (task.app(), bound_to("n1", member("stand-in", cores(1))));
    stand_in.placeholder = true;
    cluster.engine.remove_ask(&task);
    cluster.submit(&gang, stand_in);
    let again = cluster.submit(&gang, member("task", cores(1)));
    confirm_all(&mut cluster);
    assert_eq!(again.status(), on("n1"));
    assert_eq!(cluster.started().iter().filter(|name| name.starts_with("other")).count(), 3);
}
