//! Gangs: their placeholders, their start and their timeout.

mod members;

use std::sync::Arc;
use std::time::Duration;

use super::Planner;
use crate::cluster::NodeView;
use crate::cluster::rules::Asker;
use crate::demand::{Demand, GangDemand};
use crate::gangs::{Gang, Stage};
use crate::limits::Standing;
use crate::model::{AppState, AskRef, AskSpec, EventKind, GangStyle, Name, ReleaseReason, Want};
use crate::order::{AppKey, Pick};
use crate::state::{App, Ask, Charge, Phase, Stop};
use crate::sync::{Guard, lock};

/// How long a timeout is put off when it meets a commit of its gang.
const RECHECK_AFTER: Duration = Duration::from_secs(1);

impl Planner {
    pub(super) fn gang(&mut self, key: AppKey) -> &mut Gang {
        self.life(key).gang.as_mut().expect("the app is a gang")
    }

    /// Where a gang's placeholders wait in the order.
    pub(super) fn waiting_gang(&self, key: AppKey) -> Option<Pick> {
        self.order.find(key, self.lives.get(&key)?.gang.as_ref()?.demand.as_ref()?)
    }

    pub(super) fn advance_gang(&mut self, key: AppKey) {
        let app = Arc::clone(&self.order.apps[key].app);
        if app.spec.recovered && self.is_held() {
            // Any of its placeholders and members may still be reported.
            self.stalled.insert(key);
            return;
        }
        let gang = self.gang(key);
        let has_members =
            gang.recovered_member || gang.groups.iter().any(|g| !g.members.is_empty());
        if gang.stage == Stage::Deserted && has_members {
            (gang.stage, gang.let_go) = (Stage::Gathering, false);
            self.gathering.insert(app.id, key);
        }
        if self.gang(key).stage == Stage::Gathering {
            self.check_gathering(key, &app);
        }
        let stage = self.gang(key).stage;
        match stage {
            Stage::Deserted | Stage::Over => self.free_placeholders(key),
            Stage::Gathering | Stage::Started => {
                (0..app.group_shapes.len())
                    .for_each(|group| self.make_up_numbers(key, &app, group));
            }
        }
        if matches!(stage, Stage::Started | Stage::Over) {
            self.serve_members(key);
        }
        let gang = self.gang(key);
        if gang.stage == Stage::Started && gang.groups.iter().all(|group| group.spent >= group.size)
        {
            gang.deadline = None;
        }
        self.refile_gang(key, &app);
    }

    fn check_gathering(&mut self, key: AppKey, app: &App) {
        let timeout = app.spec.gang.as_ref().and_then(|gang| gang.timeout);
        let now = self.now;
        let gang = self.gang(key);
        let recovered = gang.recovered_placeholder || gang.recovered_member;
        // What was running before a restart keeps the deadline that it had.
        let from_creation = timeout.map(|timeout| app.created() + timeout);
        let is_whole = gang.groups.iter().all(|group| group.placed.len() >= group.size);
        let is_deserted = gang.groups.iter().all(|g| g.placed.is_empty() && g.members.is_empty());
        if gang.recovered_member {
            // A running member proves that the gang had started. Its other places may have ended.
            gang.groups.iter_mut().for_each(|g| g.spent = g.size.saturating_sub(g.placed.len()));
            (gang.stage, gang.deadline) = (Stage::Started, from_creation);
        } else if is_whole {
            gang.stage = Stage::Started;
            gang.deadline =
                if recovered && gang.made == 0 { from_creation } else { timeout.map(|t| now + t) };
        } else if gang.let_go && is_deserted {
            self.stop_gathering(key, Stage::Deserted);
        } else if recovered {
            gang.deadline = gang.deadline.or(from_creation);
        }
        if self.gang(key).stage != Stage::Gathering && self.gathering.remove(&app.id).is_some() {
            // The next gang's timeout may start now.
            if !self.gathering.is_empty() {
                self.reopen();
            }
        }
    }

    /// Makes placeholders that are missing, and cancels those that recovery made unnecessary.
    fn make_up_numbers(&mut self, key: AppKey, app: &Arc<App>, number: usize) {
        let shared = Arc::clone(&self.shared);
        let is_completing = self.life(key).state == AppState::Completing;
        let gang = self.gang(key);
        let group = &mut gang.groups[number];
        if is_completing && gang.stage == Stage::Started {
            // Its work has come and gone, so room is not sought again for a place that it has lost.
            group.spent += group.pending.len() + group.size.saturating_sub(group.accounted_for());
        }
        while group.accounted_for() > group.size
            && let Some((_, needless)) = group.pending.pop_last()
        {
            shared.act(|op| op.cancel_waiting(&needless));
            gang.changed = true;
        }
        // A lost place goes to a member that is already asking for room of its own.
        while group.accounted_for() < group.size && group.surplus.pop_first().is_some() {
            group.spent += 1;
        }
        let missing = group.size.saturating_sub(group.accounted_for());
        if missing == 0 {
            return;
        }
        let (shape, first_id) = (&app.group_shapes[number], shared.journals.ids(missing));
        let name = app.spec.gang.as_ref().map(|gang| gang.groups[number].name.clone());
        let mut spec = AskSpec::new("", shape.request.clone());
        (spec.placeholder, spec.task_group) = (true, name.clone());
        spec.identity =
            app.spec.gang.as_ref().and_then(|gang| gang.groups[number].identity.clone());
        let mut names = lock(&app.names);
        let free_names = std::iter::repeat_with(|| {
            gang.made += 1;
            Name::from(format_args!(
                "placeholder-{}-{}",
                name.as_deref().unwrap_or(""),
                gang.made - 1
            ))
        });
        let free_names = free_names.filter(|name| names.get(name).is_none());
        let made = (first_id..).zip(free_names.take(missing)).map(|(id, name)| {
            spec.name = name;
            Arc::new(Ask::new(id, app, &spec, Arc::clone(shape), shared.journals.now()))
        });
        let made: Vec<_> = made.collect();
        names.extend(made.iter().map(|ask| (ask.name.clone(), Arc::downgrade(ask))));
        drop(names);
        shared.act(|op| {
            if op.join(app, &made).is_ok() {
                made.iter().for_each(|ask| op.open(ask));
                group.pending.extend(made.into_iter().map(|ask| (ask.id, ask)));
            }
        });
        gang.changed = true;
    }

    /// Keeps the gang's entry in the order equal to its pending placeholders.
    fn refile_gang(&mut self, key: AppKey, app: &App) {
        let gang = self.gang(key);
        if !std::mem::take(&mut gang.changed) {
            return;
        }
        let pending = gang.groups.iter().map(|group| group.pending.values().cloned().collect());
        let members = gang.groups.iter().flat_map(|group| group.members.values());
        let demand =
            GangDemand::new(app.group_shapes.iter().cloned().zip(pending).collect(), members)
                .filter(|_| gang.groups.iter().all(|group| group.claimed.is_empty()))
                .map(|demand| Demand::Gang(Arc::new(demand)));
        let old = std::mem::replace(&mut gang.demand, demand.clone());
        if demand.is_none() {
            self.revoke(app.id);
        }
        if let Some(pick) = old.and_then(|old| self.order.find(key, &old)) {
            self.order.remove(pick);
            if pick.lane.is_some() {
                self.reopen();
            }
        }
        if let Some(demand) = demand {
            self.reservations.follow(&demand);
            self.order.insert(key, demand);
        }
    }

    /// The gang's entry has left the order to be committed. If that fails, it must come back.
    pub(super) fn gang_was_tried(&mut self, key: AppKey) {
        self.gang(key).changed = true;
    }

    /// Starts a waiting gang's timeout once no gang ranks above it and one member would fit.
    pub(super) fn start_gang_timer(&mut self, pick: Pick, demand: &Demand) {
        let app = Arc::clone(&self.order.apps[pick.app].app);
        let Some(timeout) = app.spec.gang.as_ref().and_then(|gang| gang.timeout) else { return };
        let gang = self.gang(pick.app);
        if gang.stage != Stage::Gathering || gang.deadline.is_some() {
            return;
        }
        let mut others = self.gathering.values().filter_map(|other| self.waiting_gang(*other));
        let is_behind = others.any(|other| self.order.ranks_above(other, pick));
        if !is_behind && self.one_member_fits(pick, demand) {
            let due = self.now + timeout.saturating_sub(app.added.since(app.created()));
            self.gang(pick.app).deadline = Some(due);
            self.set_timer(pick.app, Some(due));
        }
    }

    fn one_member_fits(&mut self, pick: Pick, demand: &Demand) -> bool {
        let is_judged = self.prepare_rules(demand);
        let entry = &self.order.apps[pick.app];
        let own = self.reservations.get(demand.id());
        let ticket = own.map_or(Standing::NONE.ticket, |own| own.ticket);
        demand.groups().into_iter().any(|(shape, asks)| {
            let asker = is_judged.then(|| Asker::new(&asks[0], shape));
            let judge = asker.as_ref().map(|asker| self.rules.judge(asker, &|held| held >= ticket));
            let admits = |view: &NodeView| judge.as_ref().is_none_or(|judge| judge.allows(view));
            let one = Charge { resources: shape.request.clone(), slots: entry.needs_slot.into() };
            let want = Want { ticket, ..Want::plain(shape) };
            let mut reserved = own.into_iter().flat_map(|own| &own.nodes);
            self.ledger.admits(
                &entry.payer,
                (&one, entry.gated),
                Standing { ticket, ..Standing::NONE },
            ) && (reserved.any(|&slot| {
                self.overlay.index.fit(slot, want).is_some()
                    && admits(self.overlay.index.view(slot))
            }) || self.overlay.choose_among(shape, self.overlay.policy(), &admits).is_some())
        })
    }

    pub(super) fn time_out_gang(&mut self, key: AppKey) {
        let app = Arc::clone(&self.order.apps[key].app);
        let is_hard = app.spec.gang.as_ref().is_some_and(|gang| gang.style == GangStyle::Hard);
        let later = self.now + RECHECK_AFTER;
        // Read first: a commit that starts the gang after the look at its placeholders moves it.
        let generation = app.record.load(&Guard::pin()).generation;
        let awaits_nodes = self.awaits_nodes(key);
        let gang = self.gang(key);
        gang.deadline = None;
        match gang.stage {
            // Another planner's commit is in flight, or has just started the gang.
            Stage::Gathering if gang.groups.iter().all(|group| group.has_left_pending()) => {
                gang.deadline = Some(later);
            }
            Stage::Gathering if awaits_nodes.is_some() => gang.deadline = awaits_nodes,
            Stage::Gathering if is_hard => {
                if !self.announce(key, AppState::Failing, Some(generation)) {
                    self.gang(key).deadline = Some(later);
                }
            }
            Stage::Gathering => {
                self.announce(key, AppState::Resuming, None);
                self.stop_gathering(key, Stage::Over);
            }
            Stage::Started => gang.stage = Stage::Over,
            Stage::Deserted | Stage::Over => {}
        }
    }

    fn stop_gathering(&mut self, key: AppKey, next: Stage) {
        let gang = self.gang(key);
        (gang.stage, gang.deadline) = (next, None);
        self.gathering.remove(&self.order.apps[key].app.id);
        self.reopen();
    }

    fn free_placeholders(&mut self, key: AppKey) {
        let gang = self.gang(key);
        let mut unused = Vec::new();
        for group in &mut gang.groups {
            unused.extend(std::mem::take(&mut group.pending).into_values());
            unused.extend(std::mem::take(&mut group.placed).into_values());
        }
        gang.changed |= !unused.is_empty();
        unused.iter().for_each(|placeholder| self.let_go(placeholder, ReleaseReason::Timeout));
    }

    /// Ends an ask on the engine's own initiative. With two-step releases, a placeholder on a node
    /// keeps its room until the driver confirms.
    fn let_go(&mut self, ask: &Arc<Ask>, reason: ReleaseReason) {
        let in_two_steps = self.shared.confirm_within.is_some() && ask.is_placeholder();
        self.shared.act(|op| {
            let asked = |AskRef { app, ask }, node| EventKind::ReleaseRequested {
                app,
                ask,
                node,
                replaced_by: None,
            };
            let waits = in_two_steps
                && (op.evict(std::slice::from_ref(ask), Some(reason), asked).is_ok() || {
                    let state = ask.word.load();
                    state.phase == Phase::Leaving && !state.confirmed && state.fate.is_some()
                });
            if !waits {
                op.end(ask, reason);
            }
        });
        self.rules.follow_ask(ask, &Guard::pin());
    }

    /// Ends the asks of a stopping app.
    pub(super) fn wind_down(&mut self, app: &App, why: Stop) {
        let guard = &Guard::pin();
        let asks = &app.record.load(guard).asks;
        if why == Stop::Removed || self.shared.confirm_within.is_none() {
            self.shared.act(|op| op.sweep_app(app));
            return asks.iter().for_each(|ask| self.rules.follow_ask(ask, guard));
        }
        for ask in asks.oldest_first() {
            self.let_go(ask, ReleaseReason::Timeout);
        }
    }
}
