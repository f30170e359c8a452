//! What each event does to the books. One that names something unknown changes nothing.

use std::collections::VecDeque;

use foldhash::HashMap;
use longshore_engine::{AppState, AskRef, Event, EventKind, Name, ReleaseReason, Time};

use super::app::Gang;
use super::entry::Ended;
use super::{App, Ask, Books, Moment, Party, Preemption};

/// How many ended apps are kept, and how many rejected ones.
const PAST_APPS_KEPT: usize = 1000;

impl Books {
    pub fn apply(&mut self, event: Event) {
        let now = self.origin.at(event.t);
        self.advance(now);
        self.started.get_or_insert(now);
        let is_news = !self.earlier.repeats(&event.kind, now);
        let ended = self.enter(&event.kind, now, is_news).unwrap_or(Ended::Nothing);
        if is_news {
            self.recent.push(now, event, ended);
        }
    }

    fn enter(&mut self, kind: &EventKind, now: Moment, is_news: bool) -> Option<Ended> {
        let origin = self.origin;
        let since = |time: &Option<Time>| time.map_or(now, |time| origin.at(time).min(now));
        let Self { apps, nodes, totals, reservations, running_apps, .. } = self;
        match kind {
            EventKind::Config { queues, .. } => {
                let listed: foldhash::HashSet<_> =
                    queues.iter().map(|queue| &queue.queue).collect();
                totals.queues.retain(|path, _| listed.contains(path));
            }
            EventKind::QueueRemoved { queue, .. } => drop(totals.queues.remove(queue)),
            EventKind::NodeAdded { node, capacity, schedulable, .. }
            | EventKind::NodeUpdated { node, capacity, schedulable, .. } => {
                nodes.set(node, capacity, *schedulable);
            }
            EventKind::NodeRemoved { node, .. } => {
                nodes.remove(node);
                totals.nodes_removed += 1;
            }
            EventKind::ForeignAdded { node, name, request, .. } => {
                nodes.set_foreign(node, name, Some((request, now)));
            }
            EventKind::ForeignRemoved { node, name, .. } => nodes.set_foreign(node, name, None),
            EventKind::AppAdded {
                app: id,
                queue,
                user,
                groups,
                gang,
                charged_group,
                created,
                ..
            } => {
                let mut app = match self.earlier.app(id) {
                    Some(known) => Box::new(App::new(id, known.number, known.submitted)),
                    None => self.submit(id, since(created)),
                };
                (app.queue, app.user, app.groups) = (queue.clone(), user.clone(), groups.clone());
                (app.gang, app.charged_group) =
                    (gang.clone().map(Gang::new), charged_group.clone());
                self.apps.insert(id.clone(), app);
            }
            EventKind::AppRecharged { app, charged_group, .. } => {
                apps.get_mut(app)?.charged_group.clone_from(charged_group);
            }
            EventKind::AppRejected { app, reason, .. } => {
                let mut app = self.submit(app, now);
                app.enter(AppState::Rejected, now);
                (app.finished, app.rejection) = (Some(now), Some(reason.clone()));
                self.totals.apps_rejected += 1;
                remember(&mut self.rejected, app);
            }
            EventKind::AppState {
                app,
                state: state @ (AppState::Completed | AppState::Failed),
                ..
            } => {
                return self.end_app(app, *state, now);
            }
            // YuniKorn has no state for an app that is taken away, and lets it complete.
            EventKind::AppRemoved { app, .. } => {
                return self.end_app(app, AppState::Completed, now);
            }
            EventKind::AppState { app, state, .. } => {
                let app = apps.get_mut(app)?;
                totals.apps_accepted += u64::from(
                    is_news && (app.state, *state) == (AppState::New, AppState::Accepted),
                );
                *running_apps += u64::from(*state == AppState::Running);
                *running_apps -= u64::from(app.state == AppState::Running);
                app.enter(*state, now);
            }
            EventKind::AskAdded {
                app,
                ask: name,
                request,
                priority,
                task_group,
                owner,
                created,
                ..
            } => {
                let app = apps.get_mut(app)?;
                let mut ask = Ask::new(request, *priority, task_group.clone(), since(created));
                ask.owner.clone_from(owner);
                if !app.is_waiting() || ask.submitted < app.waiting_since {
                    app.waiting_since = ask.submitted;
                }
                app.put(name.clone(), ask, nodes);
            }
            EventKind::AskResized { app, ask, request, .. } => {
                apps.get_mut(app)?.change(ask, nodes, |ask| ask.request = request.clone());
            }
            EventKind::AskRepooled { app, ask, pools, .. } => {
                apps.get_mut(app)?.change(ask, nodes, |ask| ask.pools = pools.clone());
            }
            EventKind::AskRejected { .. } => totals.asks_rejected += 1,
            EventKind::AskRemoved { app, ask, .. } => {
                return Some(Ended::Ask(apps.get_mut(app)?.take(ask, nodes)?.request));
            }
            EventKind::Allocated {
                app,
                ask: name,
                node,
                request,
                placeholder,
                task_group,
                replaces,
                recovered,
                started,
                pools,
                ..
            } => {
                let (app, slot) = (apps.get_mut(app)?, nodes.slot(node)?);
                let replaced = replaces.as_ref().and_then(|name| app.take(name, nodes));
                let announced = app.take(name, nodes);
                let mut ask =
                    announced.unwrap_or_else(|| Ask::new(request, 0, task_group.clone(), now));
                (ask.seat, ask.request, ask.pools) =
                    (Some((slot, since(started))), request.clone(), pools.clone());
                (ask.is_placeholder, ask.took_placeholder) = (*placeholder, replaced.is_some());
                totals.placed += u64::from(is_news && !placeholder);
                if !recovered {
                    totals.count(&app.queue, |tally| &mut tally.allocated);
                }
                if !recovered && !placeholder {
                    totals.ask_waits.observe(now.since(ask.submitted));
                    if app.started.is_none() {
                        totals.app_waits.observe(now.since(app.submitted));
                    }
                }
                app.started =
                    app.started.into_iter().chain((!placeholder).then(|| since(started))).min();
                app.put(name.clone(), ask, nodes);
                let replaced = replaced?;
                totals.count(&app.queue, |tally| &mut tally.released);
                count_fate(app, &replaced, |gang| &mut gang.replaced);
                return Some(Ended::Ask(replaced.request));
            }
            EventKind::Preempting { app, ask, node, by, .. } => {
                apps.get_mut(app)?.change(ask, nodes, |ask| ask.is_preempted = true);
                if is_news {
                    totals.preempted += 1;
                    let victim = Party::new(apps.get(app)?, ask);
                    let asker =
                        by.as_ref().and_then(|by| Some(Party::new(apps.get(&by.app)?, &by.ask)));
                    self.preemptions.push(Preemption {
                        time: now,
                        node: node.clone(),
                        victim,
                        asker,
                    });
                }
            }
            EventKind::Released { app, ask, reason, .. } => {
                let app = apps.get_mut(app)?;
                let ask = app.take(ask, nodes)?;
                totals.count(&app.queue, |tally| &mut tally.released);
                if ask.is_placeholder && *reason == ReleaseReason::Timeout {
                    count_fate(app, &ask, |gang| &mut gang.timed_out);
                }
                return Some(Ended::Ask(ask.request));
            }
            EventKind::Reserved { app, ask, node, .. } => {
                reservations.insert(AskRef { app: app.clone(), ask: ask.clone() }, node.clone());
            }
            EventKind::Unreserved { app, ask, .. } => {
                reservations.remove(&AskRef { app: app.clone(), ask: ask.clone() });
            }
            _ => {}
        }
        None
    }

    fn submit(&mut self, id: &Name, now: Moment) -> Box<App> {
        self.totals.apps_submitted += 1;
        Box::new(App::new(id, self.totals.apps_submitted, now))
    }

    fn end_app(&mut self, id: &Name, state: AppState, now: Moment) -> Option<Ended> {
        let mut app = self.apps.remove(id)?;
        self.running_apps -= u64::from(app.state == AppState::Running);
        app.enter(state, now);
        (app.finished, app.asks) = (Some(now), HashMap::default());
        self.totals.count(&app.queue, |tally| match state {
            AppState::Failed => &mut tally.failed,
            _ => &mut tally.completed,
        });
        let queue = app.queue.clone();
        remember(&mut self.ended, app);
        Some(Ended::AppIn(queue))
    }
}

fn count_fate(app: &mut App, placeholder: &Ask, fate: fn(&mut Gang) -> &mut HashMap<Name, u64>) {
    if let (Some(gang), Some(group)) = (&mut app.gang, &placeholder.task_group) {
        *fate(gang).entry(group.clone()).or_default() += 1;
    }
}

fn remember(past: &mut VecDeque<Box<App>>, app: Box<App>) {
    if past.len() == PAST_APPS_KEPT {
        past.pop_front();
    }
    past.push_back(app);
}
