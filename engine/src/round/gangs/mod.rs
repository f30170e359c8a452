//! Gangs: their placeholders, their start and their timeout.

mod members;

use std::sync::Arc;
use std::time::Duration;

use super::Planner;
use super::pools::allowance;
use crate::cluster::NodeView;
use crate::cluster::rules::Asker;
use crate::demand::Demand;
use crate::gangs::Stage;
use crate::limits::Standing;
use crate::model::{AppState, AskRef, EventKind, GangSpec, GangStyle, ReleaseReason, Want};
use crate::order::{AppKey, Pick};
use crate::placing::blocker;
use crate::state::{App, Ask, Charge, Phase, Stop};
use crate::sync::Guard;

/// How long a timeout is put off when it meets a commit of its gang.
const RECHECK_AFTER: Duration = Duration::from_secs(1);

impl Planner {
    pub(super) fn advance_gang(&mut self, key: AppKey) {
        let app = Arc::clone(&self.order.apps[key].app);
        if app.spec.recovered && self.is_held() {
            // Any of its placeholders and members may still be reported.
            self.gangs.stalled.insert(key);
            return;
        }
        if self.gathers_again(key, &app) {
            self.gangs.gathering.insert(app.id, key);
        }
        if self.gangs[key].stage == Stage::Gathering {
            let is_paused = self.order.apps[key].payer.is_paused();
            self.gangs[key].check_gathering(&app, is_paused, self.now);
            let stage = self.gangs[key].stage;
            let has_left =
                stage != Stage::Gathering && self.gangs.gathering.remove(&app.id).is_some();
            // The next gang's timeout may start now.
            if has_left && (stage == Stage::Deserted || !self.gangs.gathering.is_empty()) {
                self.reopen();
            }
        }
        let stage = self.gangs[key].stage;
        match stage {
            Stage::Deserted | Stage::Over => {
                self.gangs[key]
                    .take_unused()
                    .iter()
                    .for_each(|it| self.let_go(it, ReleaseReason::Timeout));
            }
            Stage::Gathering | Stage::Started => {
                let gang = &self.gangs[key];
                let has_rules = stage == Stage::Gathering
                    && gang.changed
                    && gang.has_rules(&app, &Guard::pin());
                (0..app.group_shapes.len())
                    .for_each(|group| self.make_up_numbers(key, (&app, group), has_rules));
            }
        }
        if matches!(stage, Stage::Started | Stage::Over) {
            self.serve_members(key);
        }
        let gang = &mut self.gangs[key];
        if gang.stage == Stage::Started && gang.groups.iter().all(|group| group.spent >= group.size)
        {
            gang.deadline = None;
        }
        self.refile_gang(key, &app);
    }

    /// Sends a gang back to gathering, if it must be whole anew. Returns whether it did.
    fn gathers_again(&mut self, key: AppKey, app: &App) -> bool {
        let (gang, guard) = (&mut self.gangs[key], &Guard::pin());
        if gang.must_start_again(app, guard) {
            for member in gang.start_again(app, guard) {
                self.revoke(member.id);
                if let Some(pick) = self.order.find_ask(key, &member) {
                    self.order.remove(pick);
                    self.reopen_for(key);
                }
                self.gangs[key].take_back(member);
            }
        } else if gang.was_misdescribed(app, guard) {
            gang.give_back_its_room().iter().for_each(|it| self.let_go(it, ReleaseReason::Removed));
        } else {
            return gang.regathers(app, guard);
        }
        true
    }

    /// Makes the placeholders that a group lacks, and cancels those that are of no use.
    fn make_up_numbers(&mut self, key: AppKey, (app, number): (&Arc<App>, usize), has_rules: bool) {
        let (gang, journals) = (&mut self.gangs[key], &self.shared.journals);
        if self.apps.life(key).state == AppState::Completing && gang.stage == Stage::Started {
            // Its work has come and gone, so room is not sought again for a place that it has lost.
            gang.groups[number].give_up_the_missing();
        }
        let (needless, missing) =
            gang.balance((app, number), (&self.rules, has_rules), &Guard::pin());
        if needless.is_empty() && missing.is_empty() {
            return;
        }
        gang.changed = true;
        // One that another planner has just taken keeps its place. Its mark brings the round back here.
        let taken = self
            .shared
            .act(|op| Vec::from_iter(needless.iter().filter(|it| !op.cancel_waiting(it))));
        if !taken.is_empty() {
            return gang.groups[number].claimed.extend(taken.iter().map(|it| it.id));
        }
        let first_id = journals.ids(missing.len());
        let made = gang.make_placeholders(
            (app, number),
            (&missing, first_id..first_id + missing.len() as u64),
            journals.now(),
        );
        self.shared.act(|op| {
            for block in made {
                if op.join(app, &block).is_ok() {
                    gang.groups[number].pending.extend(block.iter().map(|ask| (ask.id, ask)));
                    op.open(block);
                }
            }
        });
    }

    /// Keeps the gang's entry in the order equal to its pending placeholders.
    fn refile_gang(&mut self, key: AppKey, app: &App) {
        let gang = &mut self.gangs[key];
        if !std::mem::take(&mut gang.changed) {
            return;
        }
        gang.rank_placeholders(app, &Guard::pin());
        let demand = gang.pending(app.record.load(&Guard::pin()).generation);
        let old = std::mem::replace(&mut gang.demand, demand.clone());
        if demand.is_none() && !gang.is_in_flight() {
            self.revoke(app.id);
        }
        if let Some(pick) = old.and_then(|old| self.order.find(key, &old)) {
            self.order.remove(pick);
            if pick.lane.is_some() {
                self.reopen_for(key);
            }
        }
        if let Some(demand) = demand {
            self.reservations.follow(&demand);
            self.order.insert(key, demand);
        }
    }

    /// Starts a waiting gang's timeout once no gang ranks above it and one member would fit.
    pub(super) fn start_gang_timer(&mut self, pick: Pick, demand: &Demand) {
        let app = Arc::clone(&self.order.apps[pick.app].app);
        let Some(timeout) = app.spec.gang.as_ref().and_then(GangSpec::gathers_for) else { return };
        let gang = &mut self.gangs[pick.app];
        if gang.stage != Stage::Gathering || gang.deadline.is_some() {
            return;
        }
        let is_behind = self.gangs.all_waiting(&self.order).any(|it| {
            self.order.ranks_above(it, pick) && !self.order.apps[it.app].payer.is_paused()
        });
        if !is_behind && self.one_member_fits(pick, demand) {
            let due = self.now + timeout.saturating_sub(app.added.since(app.created()));
            self.gangs[pick.app].deadline = Some(due);
            self.set_timer(pick.app, Some(due));
        }
    }

    fn one_member_fits(&mut self, pick: Pick, demand: &Demand) -> bool {
        let is_judged = self.prepare_rules(demand);
        let entry = &self.order.apps[pick.app];
        let own = self.reservations.get(demand.id());
        let ticket = own.map_or(Standing::NONE.ticket, |own| own.ticket);
        let allowance = allowance(
            (&self.order, &mut self.ledger),
            pick.app,
            Standing { ticket, ..Standing::NONE },
        );
        demand.groups().into_iter().any(|(shape, asks)| {
            let asker = is_judged.then(|| Asker::new(&asks[0], shape));
            let judge = asker.as_ref().map(|asker| self.rules.judge(asker, &|held| held >= ticket));
            let admits = |view: NodeView<'_>| {
                judge.as_ref().is_none_or(|judge| judge.allows(view))
                    && allowance
                        .as_ref()
                        .is_none_or(|it| it.bars(&view.spec.pools, &shape.request).is_none())
            };
            let one = Charge { resources: shape.request.clone(), slots: entry.needs_slot.into() };
            let want = Want { ticket, ..Want::plain(shape) };
            let mut reserved = own.into_iter().flat_map(|own| &own.nodes);
            self.ledger.admits(
                &entry.payer,
                (&one, entry.gated),
                Standing { ticket, ..Standing::NONE },
            ) && (reserved
                .any(|&slot| blocker(self.nodes.index.view(slot), want, judge.as_ref()).is_none())
                || self.nodes.choose_among(shape, self.nodes.policy(), &admits).is_some())
        })
    }

    pub(super) fn time_out_gang(&mut self, key: AppKey) {
        let app = Arc::clone(&self.order.apps[key].app);
        let is_hard = app.spec.gang.as_ref().is_some_and(|gang| gang.style == GangStyle::Hard);
        let later = self.now + RECHECK_AFTER;
        // Read first: a commit that starts the gang after the look at its placeholders moves it.
        let generation = app.record.load(&Guard::pin()).generation;
        let awaits_nodes = self.awaits_nodes(key);
        let waits_for_ever = self.order.apps[key].payer.is_paused()
            || app.spec.gang.as_ref().is_some_and(|gang| gang.patient);
        let gang = &mut self.gangs[key];
        gang.deadline = None;
        match gang.stage {
            // Another planner's commit is in flight, or has just started the gang.
            Stage::Gathering if gang.groups.iter().all(|group| group.has_left_pending()) => {
                gang.deadline = Some(later);
            }
            Stage::Gathering if waits_for_ever => {
                gang.give_back_its_room()
                    .iter()
                    .for_each(|it| self.let_go(it, ReleaseReason::Timeout));
            }
            Stage::Gathering if awaits_nodes.is_some() => gang.deadline = awaits_nodes,
            Stage::Gathering if is_hard => {
                if !self.announce(key, AppState::Failing, Some(generation)) {
                    self.gangs[key].deadline = Some(later);
                }
            }
            Stage::Gathering => {
                self.announce(key, AppState::Resuming, None);
                self.gangs[key].stage = Stage::Over;
                self.gangs.gathering.remove(&app.id);
                self.reopen();
            }
            Stage::Started => gang.stage = Stage::Over,
            Stage::Deserted | Stage::Over => {}
        }
    }

    /// Ends an ask on the engine's own initiative. With two-step releases, a placeholder on a node
    /// keeps its room until the driver confirms.
    fn let_go(&mut self, ask: &Ask, reason: ReleaseReason) {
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
        if why == Stop::Removed || self.shared.confirm_within.is_none() {
            self.shared.act(|op| op.sweep_app(app));
            return app.ask_records(guard).for_each(|ask| self.rules.follow_ask(ask, guard));
        }
        for ask in app.asks(guard) {
            self.let_go(&ask, ReleaseReason::Timeout);
        }
    }
}
