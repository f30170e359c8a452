//! An app's arrival, its states and its end.

use longshore_engine::{AppState, GangSpec, Name};

use super::{AppAudit, Auditor};
use crate::books::accounts::Owner;
use crate::books::app::App;
use crate::books::forget;
use crate::books::gang::Gang;
use crate::violation::broken;

impl Auditor {
    pub(super) fn add_app(
        &mut self,
        id: &Name,
        queue: &str,
        owner: Owner,
        gang: Option<&GangSpec>,
    ) {
        if self.apps.contains_key(id) {
            return broken!(self.findings, NoOrphans, "app {id} is added while it is live");
        }
        let queue = self.cluster.queues.join(queue, &mut self.findings);
        self.apps.insert(id.clone(), Box::new(App::new(queue, owner, gang.map(Gang::new))));
    }

    pub(super) fn move_app(&mut self, id: &Name, state: AppState) {
        self.on(id, "app_state", |on| on.enter(state));
        if matches!(state, AppState::Completed | AppState::Failed) && self.apps.contains_key(id) {
            self.end_app(id, "app_state");
        }
    }

    pub(super) fn end_app(&mut self, id: &Name, event: &str) {
        self.on(id, event, |on| on.check_holds_nothing());
        if let Some(app) = forget(&mut self.apps, id) {
            app.close(&mut self.cluster);
        }
    }
}

impl AppAudit<'_> {
    fn enter(&mut self, to: AppState) {
        let (id, from) = (self.id, std::mem::replace(&mut self.app.state, to));
        if !is_legal_move(from, to) {
            broken!(self.findings, LegalStates, "app {id} moves from {from} to {to}");
        }
        match to {
            AppState::Completing => {
                let App { pending, running, .. } = *self.app;
                if pending > 0 || running > 0 {
                    broken!(
                        self.findings,
                        LegalStates,
                        "app {id} is Completing with {pending} pending and {running} running asks"
                    );
                }
                self.app.hold_slot(false, self.cluster);
            }
            AppState::Resuming => match &mut self.app.gang {
                Some(gang) if gang.soft => gang.resumed = true,
                _ => {
                    broken!(self.findings, LegalStates, "app {id} is Resuming without a soft gang")
                }
            },
            _ => {}
        }
    }

    fn check_holds_nothing(&mut self) {
        let (id, app) = (self.id, &mut *self.app);
        if let Some(gang) = &mut app.gang {
            gang.end_start(id, self.findings);
        }
        if let Some(example) = app.asks.keys().chain(app.reservations.keys()).min() {
            let App { pending, running, placeholders, .. } = *app;
            let reservations = app.reservations.len();
            broken!(
                self.findings,
                NoOrphans,
                "app {id} ends with {pending} pending asks, {running} running asks, \
                 {placeholders} placeholders and {reservations} reservations, such as {example}"
            );
        }
    }
}

fn is_legal_move(from: AppState, to: AppState) -> bool {
    use AppState::{Accepted, Completed, Completing, Failed, Failing, New, Resuming, Running};
    matches!(
        (from, to),
        (New, Accepted | Completing | Failing)
            | (Accepted, Running | Completing | Resuming | Failing)
            | (Running, Completing | Resuming | Failing)
            | (Resuming, Accepted | Completing)
            | (Completing, Running | Completed)
            | (Failing, Failed)
    )
}
