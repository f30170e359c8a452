use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::{AppHandle, AskHandle, Engine, NodeHandle};
use crate::commit::Operation;
use crate::model::{
    AskSpec, Constraints, Error, EventKind, Identity, Refusal, ReleaseReason, Resources,
    validate_request,
};
use crate::state::{App, Ask, Mark, Node, Phase};
use crate::sync::lock;

/// An ask that has its name and has not joined its app yet, and the node that it is bound to.
type Named = (Arc<Ask>, Option<Arc<Node>>);

impl Engine {
    /// Submits an ask. A refusal is also logged, as `AskRejected`, unless the call can be repeated.
    /// Takes the lock on its app's ask names, and one on a shard of the shapes.
    pub fn add_ask(&self, app: &AppHandle, spec: AskSpec) -> Result<AskHandle, Error> {
        self.add_asks(app, &[spec]).pop().expect("one result for each ask")
    }

    /// Submits asks as [`add_ask`](Self::add_ask) would one by one, at a fraction of the cost.
    pub fn add_asks(&self, app: &AppHandle, specs: &[AskSpec]) -> Vec<Result<AskHandle, Error>> {
        let AppHandle(app) = app;
        self.check_owner(app.engine);
        self.shared.act(|op| {
            let mut named = self.name_asks(op, app, specs);
            let asks: SmallVec<[_; 1]> =
                named.iter().flatten().map(|(ask, _)| Arc::clone(ask)).collect();
            if !asks.is_empty() && op.join(app, &asks).is_err() {
                asks.iter().for_each(|ask| ask.word.bury());
                let ended = || Err(Error::UnknownApp(app.spec.id.clone()));
                named
                    .iter_mut()
                    .filter(|result| result.is_ok())
                    .for_each(|result| *result = ended());
            }
            let open = |(named, spec): (Result<Named, Error>, &AskSpec)| {
                let (ask, node) =
                    named.inspect_err(|error| log_rejection(op, &app.spec.id, spec, error))?;
                match node {
                    None => op.open(&ask),
                    Some(node) => {
                        op.open_bound(&ask, &node)
                            .map_err(|_| Error::UnknownNode(node.name.clone()))?;
                    }
                }
                Ok(AskHandle(ask))
            };
            named.into_iter().zip(specs).map(open).collect()
        })
    }

    /// Submits asks to the live app with this id, and logs their rejection if there is none.
    pub fn add_asks_to(&self, app: &str, specs: &[AskSpec]) -> Vec<Result<AskHandle, Error>> {
        match self.app(app) {
            Ok(app) => self.add_asks(&app, specs),
            Err(error) => self.shared.act(|op| {
                specs.iter().for_each(|spec| log_rejection(op, app, spec, &error));
                vec![Err(error); specs.len()]
            }),
        }
    }

    /// The live ask or placeholder of this name. Takes the lock on its app's ask names.
    pub fn ask(&self, app: &str, name: &str) -> Result<AskHandle, Error> {
        let AppHandle(app) = self.app(app)?;
        let ask = lock(&app.names).get(name).and_then(Weak::upgrade);
        let live = ask.filter(|ask| ask.word.load().phase != Phase::Gone);
        live.map(AskHandle).ok_or_else(|| Error::UnknownAsk(name.into()))
    }

    /// An ask's task has run to its end. Returns `false` if the ask had ended already. Lock-free.
    pub fn finish_ask(&self, ask: &AskHandle) -> bool {
        self.on_ask(ask, |op, ask| op.end(ask, ReleaseReason::Finished))
    }

    /// Ends an ask, whatever its state. Returns `false` if it had ended already. Lock-free.
    pub fn remove_ask(&self, ask: &AskHandle) -> bool {
        self.on_ask(ask, |op, ask| op.end(ask, ReleaseReason::Removed))
    }

    /// The driver has stopped an ask after `Preempting` or `ReleaseRequested`. Returns `false`, and
    /// changes nothing, if no such request is open. Lock-free.
    pub fn confirm_release(&self, ask: &AskHandle) -> bool {
        self.on_ask(ask, |op, ask| op.confirm(ask))
    }

    /// A waiting ask was started on this node by someone else. No limit refuses that. Lock-free.
    pub fn bind_ask(&self, ask: &AskHandle, NodeHandle(node): &NodeHandle) -> Result<(), Error> {
        self.check_owner(node.engine);
        self.on_ask(ask, |op, ask| {
            let is_there = || ask.seat.load(op.guard).is_some_and(|seat| seat.node.id == node.id);
            match op.bind(ask, node) {
                Ok(()) => Ok(()),
                Err(Refusal::NodeStopping) => Err(Error::UnknownNode(node.name.clone())),
                Err(_) if !ask.word.load().is_running() => Err(unavailable(ask)),
                Err(_) if is_there() => Ok(()),
                Err(_) => {
                    Err(Error::invalid(format!("ask {:?}", ask.name), "runs on another node"))
                }
            }
        })
    }

    /// Gives an ask a new size. A waiting one keeps its place in line. A running one changes in
    /// place, even past a limit, but keeps its GPUs. Takes a lock on a shard of the shapes.
    pub fn resize_ask(&self, ask: &AskHandle, request: Resources) -> Result<(), Error> {
        validate_request("request", &request)?;
        self.on_ask(ask, |op, ask| {
            let old = ask.shape(op.guard);
            if ask.is_placeholder() {
                return Err(Error::invalid("a placeholder", "has the size of its task group"));
            }
            if old.request == request && ask.word.load().phase != Phase::Gone {
                return Ok(());
            }
            let shape = self.shared.shapes.intern(&request, old.constraints.as_ref());
            op.resize(ask, shape).map_err(|refusal| match refusal {
                Refusal::NoFit => Error::invalid("the GPUs of a running ask", "cannot change"),
                _ => unavailable(ask),
            })
        })
    }

    /// Gives an ask new constraints. A waiting one keeps its place in line, but not a reservation.
    /// A running one stays where it is, and one that was told to go keeps those that it has.
    ///
    /// Takes a lock on a shard of the shapes. If it overlaps a [resize](Self::resize_ask) of the
    /// same ask, either may undo the other.
    pub fn constrain_ask(
        &self,
        ask: &AskHandle,
        constraints: Option<Arc<Constraints>>,
    ) -> Result<(), Error> {
        self.on_ask(ask, |op, ask| {
            if ask.is_placeholder() {
                return Err(Error::invalid("a placeholder", "has its task group's constraints"));
            }
            let old = ask.shape(op.guard);
            let shape = self.shared.shapes.intern(&old.request, constraints.as_ref());
            match ask.word.load().phase {
                Phase::Gone => Err(unavailable(ask)),
                phase if phase == Phase::Leaving || shape.id == old.id => Ok(()),
                _ => op.resize(ask, shape).map_err(|_| unavailable(ask)),
            }
        })
    }

    /// Changes what rules see of an ask that was submitted with an identity. It stays where it is,
    /// on its node or in line. Lock-free.
    pub fn relabel_ask(&self, ask: &AskHandle, identity: Arc<Identity>) -> Result<(), Error> {
        self.on_ask(ask, |op, ask| match ask.identity(op.guard) {
            _ if ask.word.load().phase == Phase::Gone => Err(unavailable(ask)),
            None => Err(Error::invalid(format!("ask {:?}", ask.name), "has no identity to change")),
            Some(old) if *old == identity => Ok(()),
            Some(_) => {
                ask.set_identity(identity, op.guard);
                op.mark(Mark::Ask(Arc::clone(ask)));
                Ok(())
            }
        })
    }

    fn on_ask<R>(
        &self,
        ask: &AskHandle,
        act: impl FnOnce(&mut Operation<'_>, &Arc<Ask>) -> R,
    ) -> R {
        self.check_owner(ask.0.app.engine);
        self.shared.act(|op| act(op, &ask.0))
    }

    /// Checks each ask, and makes its record under its name.
    fn name_asks(
        &self,
        op: &Operation<'_>,
        app: &Arc<App>,
        specs: &[AskSpec],
    ) -> Vec<Result<Named, Error>> {
        let backlogged = op.journals.is_backlogged(op.guard);
        let mut last_shape = None::<Arc<crate::model::Shape>>;
        let make = |(id, spec): (u64, &AskSpec)| {
            if backlogged && spec.bound_to.is_none() {
                return Err(Error::Backlogged);
            }
            // Runs of equal asks are the rule, and need neither the checks nor the table again.
            let is_repeat = |shape: &Arc<crate::model::Shape>| {
                shape.request == spec.request
                    && shape.constraints == spec.constraints
                    && !spec.placeholder
            };
            let shape = match last_shape.take().filter(is_repeat) {
                Some(shape) => shape,
                None => {
                    spec.validate()?;
                    self.shared.shapes.intern(&spec.request, spec.constraints.as_ref())
                }
            };
            let node = spec.bound_to.as_ref().map(|name| self.node(name)).transpose()?;
            let ask = Ask::new(id, app, spec, Arc::clone(last_shape.insert(shape)), op.now);
            if spec.placeholder && !ask.is_placeholder() {
                return Err(Error::invalid("placeholder", "names no task group of its app"));
            }
            Ok((Arc::new(ask), node.map(|node| node.0)))
        };
        let mut made: Vec<_> = (op.journals.ids(specs.len())..).zip(specs).map(make).collect();
        let mut names = lock(&app.names);
        names.reserve(specs.len());
        for result in &mut made {
            let Ok((ask, _)) = result else { continue };
            let named = names.entry(ask.name.clone()).or_default();
            match named.upgrade().map(|other| other.word.load()) {
                Some(other) if other.phase == Phase::Claimed && other.fate.is_some() => {
                    *result = Err(Error::Busy(ask.name.clone()));
                }
                Some(other) if other.phase != Phase::Gone => {
                    *result = Err(Error::Duplicate(ask.name.clone()))
                }
                _ => *named = Arc::downgrade(ask),
            }
        }
        made
    }
}

fn log_rejection(op: &Operation<'_>, app: &str, spec: &AskSpec, error: &Error) {
    if !matches!(error, Error::Backlogged | Error::Busy(_)) {
        let (app, ask) = (app.into(), spec.name.clone());
        op.announce(EventKind::AskRejected { app, ask, reason: error.to_string() });
    }
}

fn unavailable(ask: &Ask) -> Error {
    match ask.word.load().phase {
        Phase::Gone => Error::UnknownAsk(ask.name.clone()),
        _ => Error::Busy(ask.name.clone()),
    }
}
