//! The models' way into the engine, compiled as part of its `api` module under `cfg(loom)` alone.
//!
//! It offers, one at a time, the transitions that only a round makes, and it reads the counters
//! that no public call shows. The round's own books do not learn of what is done here.

use std::sync::Arc;

use super::{AppHandle, AskHandle, Engine, NodeHandle};
use crate::commit::{Generations, Placement, Replacement, Together};
use crate::model::{
    AppState, AskRef, EventKind, Hold, Refusal, ReleaseReason, Resources, Ticket, Time,
};
use crate::state::{Account, Phase, QuotaHold, Stop};
use crate::sync::Guard;
pub use crate::sync::freeze;

const TICKET: Ticket = 1;

impl Engine {
    /// [`commit`](Self::commit), without a snapshot on which the asks must fit first.
    pub fn place(&self, seats: &[(AskHandle, NodeHandle)]) -> Result<(), Refusal> {
        let placements = Vec::from_iter(seats.iter().map(|(ask, node)| placement(ask, node)));
        let is_gang = placements[0].ask.is_placeholder();
        let together = if is_gang { Together::AsGang(None) } else { Together::ForSpeed };
        self.shared.act(|op| {
            op.place(&placements, together)?;
            op.mark_placements(&placements);
            Ok(())
        })
    }

    /// What a search for victims would take a node's use of cpu to be, unless it must look again.
    pub fn settled_use(&self, node: &NodeHandle) -> Option<i64> {
        let undone = self.shared.journals.proposals_undone()?;
        let used = node.books().allocated;
        (self.shared.journals.proposals_undone() == Some(undone)).then_some(used)
    }

    /// Reserves a node for a waiting ask.
    pub fn reserve(&self, ask: &AskHandle, node: &NodeHandle) -> Result<(), Refusal> {
        self.shared.act(|op| op.reserve(&placement(ask, node), TICKET))
    }

    /// Charges a running ask in the pools that its node is in now.
    pub fn repool(&self, AskHandle(ask): &AskHandle) {
        self.shared.act(|op| op.repool(ask));
    }

    /// Gives up an ask's reservation.
    pub fn unreserve(&self, AskHandle(ask): &AskHandle) {
        self.shared.act(|op| op.unreserve(ask));
    }

    /// Gives the reservation on a node a start time.
    pub fn schedule_hold(&self, NodeHandle(node): &NodeHandle, start: Time) {
        self.shared.act(|op| op.schedule_hold(node, TICKET, Some(start), &Resources::new()));
    }

    /// Holds quota for an ask on each account of its app.
    pub fn hold_quota(&self, AskHandle(ask): &AskHandle) {
        self.shared.act(|op| {
            let (need, leaving) = (ask.shape(op.guard).request.clone(), Resources::new());
            let hold = Hold { ticket: TICKET, need, start: None, leaving };
            let held = QuotaHold { hold, demand: ask.id, holder: ask.reference() };
            let accounts = ask.app.record.load(op.guard).payer.accounts.iter();
            op.hold_quota(
                TICKET,
                &[],
                &Vec::from_iter(accounts.map(|it| (it.clone(), held.clone()))),
            );
        });
    }

    /// Puts each member on a node in a placeholder's stead, all or none.
    pub fn swap(&self, swaps: &[(AskHandle, AskHandle, NodeHandle)]) -> Result<(), Refusal> {
        let all = Vec::from_iter(swaps.iter().map(|(AskHandle(placeholder), member, node)| {
            Replacement { placeholder: placeholder.clone(), member: placement(member, node) }
        }));
        self.shared.act(|op| op.replace(&all))
    }

    /// Evicts running asks, all or none.
    pub fn preempt(&self, victims: &[AskHandle]) -> Result<(), Refusal> {
        let victims = Vec::from_iter(victims.iter().map(|AskHandle(ask)| ask.clone()));
        let event = |AskRef { app, ask }, node| EventKind::Preempting {
            app,
            ask,
            node,
            by: None,
            short: Vec::new(),
        };
        self.shared.act(|op| op.evict(&victims, Some(ReleaseReason::Preempted), event))
    }

    /// Asks the driver to remove a placeholder, so that a member can take its place.
    pub fn request_release(&self, AskHandle(placeholder): &AskHandle) -> Result<(), Refusal> {
        let event = |AskRef { app, ask }, node| EventKind::ReleaseRequested {
            app,
            ask,
            node,
            replaced_by: None,
        };
        self.shared.act(|op| op.evict(std::slice::from_ref(placeholder), None, event))
    }

    /// Ends a placeholder whose gang has timed out.
    pub fn time_out(&self, AskHandle(placeholder): &AskHandle) -> bool {
        self.shared.act(|op| op.end(placeholder, ReleaseReason::Timeout))
    }

    /// Ends a placeholder unless it has room.
    pub fn cancel_waiting(&self, AskHandle(placeholder): &AskHandle) -> bool {
        self.shared.act(|op| op.cancel_waiting(placeholder))
    }

    /// Announces an app's state, unless it has moved past `generation`.
    pub fn announce(&self, app: &AppHandle, state: AppState, generation: Option<u64>) -> bool {
        self.shared.act(|op| op.announce_state(&app.0, state, generation))
    }

    /// The completion timer, which was set at `generation`.
    pub fn complete(&self, AppHandle(app): &AppHandle, generation: u64) -> bool {
        self.shared.act(|op| {
            let stopped = op.stop_app(app, Stop::Completed, Some(generation));
            op.sweep_app(app);
            stopped
        })
    }

    /// A hard gang's timeout.
    pub fn fail(&self, AppHandle(app): &AppHandle) -> bool {
        self.shared.act(|op| {
            let failed = op.announce_state(app, AppState::Failing, None);
            op.sweep_app(app);
            failed
        })
    }
}

fn placement(AskHandle(ask): &AskHandle, NodeHandle(node): &NodeHandle) -> Placement {
    let (shape, ask, node) = (ask.shape(&Guard::pin()).id, ask.clone(), Arc::clone(node));
    Placement { ask, shape, node, seen: Generations::UNKNOWN }
}

/// What a node's record says. Amounts are of cpu.
#[derive(Debug, Default, PartialEq)]
pub struct NodeBooks {
    /// Its removal has begun.
    pub stopping: bool,
    /// What is taken, apart from foreign tasks.
    pub allocated: i64,
    /// What those take. A removed node's record keeps them.
    pub foreign: i64,
    /// What reservations are gathering.
    pub reserved: i64,
    /// Allocations and reservations, when nothing is in flight.
    pub pins: usize,
    /// How many of those a sweep would find.
    pub listed: usize,
}

impl NodeHandle {
    /// How many of its GPUs are not idle, and the idle part of each that is shared.
    pub fn gpus(&self) -> (usize, Vec<(u16, i64)>) {
        let guard = Guard::pin();
        let gpus = self.0.record.load(&guard).room.gpus();
        (gpus.occupied() as usize, gpus.idle_parts().collect())
    }

    /// Its record.
    pub fn books(&self) -> NodeBooks {
        let guard = Guard::pin();
        let record = self.0.record.load(&guard);
        let foreign = record.foreign().map(|(_, task)| task.request.get(Resources::CPU)).sum();
        NodeBooks {
            stopping: record.stopping,
            allocated: record.room.used.get(Resources::CPU) - foreign,
            foreign,
            reserved: record.room.holds().iter().map(|hold| hold.need.get(Resources::CPU)).sum(),
            pins: record.pins,
            listed: self.0.holders(&guard).filter(|holder| holder.is_current()).count(),
        }
    }
}

/// What an app's record says. Amounts are of cpu.
pub struct AppBooks {
    /// What a completion timer compares.
    pub generation: u64,
    /// Its end has begun.
    pub stopping: bool,
    /// Its asks, without placeholders.
    pub real: usize,
    /// Its placeholders, placed or not.
    pub placeholders: usize,
    /// How many of both a sweep would find.
    pub listed: usize,
    /// What it is charged, and for how many slots.
    pub charged: (i64, u64),
    /// How much of that is in the pool `p`.
    pub pooled: i64,
    /// Where that is charged.
    pub accounts: Vec<AccountHandle>,
}

impl AppHandle {
    /// Its record.
    pub fn books(&self) -> AppBooks {
        let guard = Guard::pin();
        let record = self.0.record.load(&guard);
        AppBooks {
            generation: record.generation,
            stopping: record.stopping.is_some(),
            real: record.real,
            placeholders: record.placeholders,
            listed: self
                .0
                .ask_records(&guard)
                .filter(|ask| ask.word.load().phase != Phase::Gone)
                .count(),
            charged: (record.charged.resources.get(Resources::CPU), record.charged.slots),
            pooled: record.charged.resources.get("cpu@p"),
            accounts: record.payer.accounts.iter().cloned().map(AccountHandle).collect(),
        }
    }
}

/// The counter of one limit.
#[derive(Clone)]
pub struct AccountHandle(Arc<Account>);

impl AccountHandle {
    /// Tells it from every other account.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The cpu that is charged to it in the pool `p`.
    pub fn pooled(&self) -> i64 {
        self.0.used(&Guard::pin()).resources.get("cpu@p")
    }

    /// The cpu and the slots that are charged to it.
    pub fn used(&self) -> (i64, u64) {
        let guard = Guard::pin();
        let used = self.0.used(&guard);
        (used.resources.get(Resources::CPU), used.slots)
    }
}
