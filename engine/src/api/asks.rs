use std::sync::Arc;

use super::{AppHandle, AskHandle, Engine, NodeHandle};
use crate::commit::Operation;
use crate::model::{
    Constraints, Devices, Error, Identity, Refusal, ReleaseReason, Resources, validate_devices,
    validate_request,
};
use crate::state::{Ask, AskRecord, Phase};
use crate::sync::lock;

impl Engine {
    /// The live ask or placeholder of this name. Takes the lock on its app's ask names.
    pub fn ask(&self, app: &str, name: &str) -> Result<AskHandle, Error> {
        let AppHandle(app) = self.app(app)?;
        let live = lock(&app.names).get(name);
        live.map(AskHandle).ok_or_else(|| Error::UnknownAsk(name.into()))
    }

    /// An ask's task has run to its end. Returns `false` if the ask had ended already. Lock-free.
    pub fn finish_ask(&self, ask: &AskHandle) -> bool {
        self.on_ask(ask, |op, ask| Ok(op.end(ask, ReleaseReason::Finished))).unwrap_or(false)
    }

    /// Ends an ask, whatever its state. Returns `false` if it had ended already. Lock-free.
    pub fn remove_ask(&self, ask: &AskHandle) -> bool {
        self.on_ask(ask, |op, ask| Ok(op.end(ask, ReleaseReason::Removed))).unwrap_or(false)
    }

    /// The driver has stopped an ask after `Preempting` or `ReleaseRequested`. Returns `false`, and
    /// changes nothing, if no such request is open. Lock-free.
    pub fn confirm_release(&self, ask: &AskHandle) -> bool {
        self.on_ask(ask, |op, ask| Ok(op.confirm(ask))).unwrap_or(false)
    }

    /// A waiting ask was started on this node by someone else. No limit refuses that. Lock-free.
    pub fn bind_ask(&self, ask: &AskHandle, node: &NodeHandle) -> Result<(), Error> {
        self.bind_ask_to_devices(ask, node, &[])
    }

    /// The same, on [these GPUs](crate::AskSpec::devices) of the node. Lock-free.
    pub fn bind_ask_to_devices(
        &self,
        ask: &AskHandle,
        NodeHandle(node): &NodeHandle,
        devices: &[u16],
    ) -> Result<(), Error> {
        self.check_owner(node.engine)?;
        self.on_ask(ask, |op, ask| {
            validate_devices(&ask.shape(op.guard).request, devices)?;
            let is_there = || ask.seat.load(op.guard).is_some_and(|seat| seat.node.id == node.id);
            match op.bind(ask, (node, Devices::found(devices, &[]))) {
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
                op.mark_ask(ask);
                Ok(())
            }
        })
    }

    fn on_ask<R>(
        &self,
        ask: &AskHandle,
        act: impl FnOnce(&mut Operation<'_>, &Ask) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.check_owner(ask.0.app.engine)?;
        self.shared.act(|op| act(op, &ask.0))
    }
}

fn unavailable(ask: &AskRecord) -> Error {
    match ask.word.load().phase {
        Phase::Gone => Error::UnknownAsk(ask.name.clone()),
        _ => Error::Busy(ask.name.clone()),
    }
}
