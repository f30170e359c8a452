//! Carries out one step of a workload.

use longshore_engine::{AskRef, Engine, Error as Refusal, ForeignSpec};
use longshore_formats::{Action, Origin, Step};

use super::Simulation;
use super::tasks::Job;
use crate::Error;

impl Simulation<'_> {
    pub(super) fn apply(&mut self, Step { origin, action, .. }: Step) -> Result<(), Error> {
        match action {
            Action::RemoveNode(_)
            | Action::RemoveForeign { .. }
            | Action::RemoveApp(_)
            | Action::RemoveAsk(_)
                if self.settings.pack => {}
            Action::AddApp(spec) => self.submit_app(&spec, &origin)?,
            Action::AddAsk(mut task) => {
                task.ask.may_preempt &= !self.settings.pack;
                self.submit_job(&Job::new(task, origin))?;
            }
            Action::Expect(expectation) => self.expected.push((origin, expectation)),
            Action::Reload(config) => {
                let config = self.settings.applied_to(*config);
                self.call("reload", &origin, |engine| engine.reload(config.clone()))?;
            }
            Action::AddNode(spec) => {
                self.books.spans.label(&spec.name, &spec.labels);
                self.call("addNode", &origin, |engine| engine.add_node((*spec).clone()))?;
            }
            Action::UpdateNode(node, update) => {
                update.labels.iter().for_each(|labels| self.books.spans.label(&node, labels));
                self.call("updateNode", &origin, |engine| {
                    engine.update_node(&engine.node(&node)?, (*update).clone())
                })?;
            }
            Action::RemoveNode(node) => self.call("removeNode", &origin, |engine| {
                Ok(engine.remove_node(&engine.node(&node)?))
            })?,
            Action::AddForeign { node, name, request, constraints, identity, .. } => {
                let mut task = ForeignSpec::from(request);
                (task.constraints, task.identity) = (constraints, identity);
                self.call("addForeign", &origin, |engine| {
                    engine.set_foreign(&engine.node(&node)?, &name, task.clone())
                })?;
            }
            Action::RemoveForeign { node, name, .. } => {
                self.call("removeForeign", &origin, |engine| {
                    let was_there = engine.remove_foreign(&engine.node(&node)?, &name);
                    let absent =
                        || Refusal::Rejected(format!("{node} has no foreign task {name:?}"));
                    was_there.then_some(()).ok_or_else(absent)
                })?;
            }
            Action::RemoveApp(app) => {
                self.call(
                    "removeApp",
                    &origin,
                    |engine| Ok(engine.remove_app(&engine.app(&app)?)),
                )?;
            }
            Action::RemoveAsk(AskRef { app, ask }) => {
                self.call("removeAsk", &origin, |engine| {
                    Ok(engine.remove_ask(&engine.ask(&app, &ask)?))
                })?
            }
            Action::ResizeAsk(AskRef { app, ask }, request) => {
                self.call("resizeAsk", &origin, |engine| {
                    engine.resize_ask(&engine.ask(&app, &ask)?, request.clone())
                })?;
            }
            _ => self.note_refusal(&origin, || "this simulator does not know the step".into()),
        }
        self.read_events()
    }

    fn call<T>(
        &mut self,
        step: &str,
        origin: &Origin,
        call: impl Fn(&Engine) -> Result<T, Refusal>,
    ) -> Result<(), Error> {
        if let Err(refusal) = self.insist(call)? {
            self.note_refusal(origin, || format!("{step} is refused: {refusal}"));
        }
        Ok(())
    }
}
