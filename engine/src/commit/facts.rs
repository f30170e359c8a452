//! Changes that no limit can refuse. Each tightens, announces a revision, then loosens.

use std::sync::Arc;

use super::Operation;
use crate::model::{
    AskRef, Devices, EventKind, ForeignSpec, Load, Name, NodeSpec, Refusal, Resources, Shape,
};
use crate::state::{
    App, AppRecord, Ask, Charge, ForeignTask, Mark, Node, NodeRecord, Payer, Phase, Seat,
};

impl Operation<'_> {
    /// Gives a node a new spec. The caller holds the node's edit lock.
    pub fn update_node(&mut self, node: &Arc<Node>, spec: NodeSpec) -> Result<(), Refusal> {
        node.record.update(self.guard, |record| {
            // The log cannot tell in which pools a start between the two would count.
            let keeps_pools = node.spec(record).pools.is_same(&spec.pools);
            let capacity = if keeps_pools {
                node.capacity(record).min(&spec.capacity)
            } else {
                Resources::new()
            };
            let schedulable = node.spec(record).schedulable && spec.schedulable;
            let tight = Arc::new(NodeSpec { capacity, schedulable, ..spec.clone() });
            Ok(record.pinned(1)?.respecified(&tight))
        })?;
        let NodeSpec { name, capacity, schedulable, pools, .. } = spec.clone();
        self.announce_revision(vec![EventKind::NodeUpdated {
            node: name,
            capacity,
            schedulable,
            pools,
        }]);
        let spec = Arc::new(spec);
        node.record.change(self.guard, |record| record.next().respecified(&spec));
        self.unpin(node, 1, |_| {});
        Ok(())
    }

    /// Adds, changes or, with no spec, removes another scheduler's task. Returns whether its
    /// room changed. The caller holds the node's edit lock.
    pub fn set_foreign(
        &mut self,
        node: &Arc<Node>,
        name: &Name,
        spec: Option<&ForeignSpec>,
    ) -> Result<bool, Refusal> {
        let task_in = |record: &NodeRecord| record.foreign.as_ref()?.get(name).cloned();
        let current = node.record.load(self.guard);
        let old = task_in(current);
        let had = old.as_ref().map(|old| (&old.request, old.devices.clone()));
        if !current.stopping
            && had == spec.map(|spec| (&spec.request, Devices::found(&spec.devices, &spec.claimed)))
        {
            if let Some((old, spec)) = old.zip(spec) {
                self.describe_foreign(node, name, &old, spec);
            }
            return Ok(false);
        }
        let (_, tight) = node.record.update(self.guard, |record| {
            let mut next = record.pinned(1)?;
            let tasks = Arc::make_mut(next.foreign.get_or_insert_default());
            tasks.remove(name);
            if let Some(spec) = spec {
                let task = ForeignTask::new(spec, self.now);
                next.room.add(task.load());
                tasks.insert(name.clone(), task);
            }
            Ok(next)
        })?;
        let removed = old.clone().map(|ForeignTask { request, .. }| EventKind::ForeignRemoved {
            node: node.name.clone(),
            name: name.clone(),
            request,
        });
        let added = task_in(tight).map(|ForeignTask { request, devices, .. }| {
            let (node, name, claimed) =
                (node.name.clone(), name.clone(), devices.claimed().collect());
            EventKind::ForeignAdded { node, name, request, devices: devices.to_vec(), claimed }
        });
        self.announce_revision(removed.into_iter().chain(added).collect());
        self.unpin(node, 1, |record| old.iter().for_each(|old| record.room.remove(old.load())));
        Ok(true)
    }

    /// Changes what rules see of a foreign task. Neither the log nor any commit knows of that.
    fn describe_foreign(
        &mut self,
        node: &Arc<Node>,
        name: &Name,
        old: &ForeignTask,
        spec: &ForeignSpec,
    ) {
        let task = ForeignTask::new(spec, old.since);
        if task != *old {
            self.change_node(node, |record| {
                Arc::make_mut(record.foreign.get_or_insert_default())
                    .insert(name.clone(), task.clone());
            });
            self.mark_node(node);
        }
    }

    /// Gives a waiting or running ask a new shape. A running one must keep its GPUs. The log knows
    /// only of sizes, so new constraints are not announced.
    pub fn resize(&mut self, ask: &Ask, shape: Arc<Shape>) -> Result<(), Refusal> {
        let AskRef { app, ask: name } = ask.reference();
        let resized = EventKind::AskResized { app, ask: name, request: shape.request.clone() };
        let news =
            |old: &Shape| (old.request != shape.request).then_some(resized).into_iter().collect();
        if self.claim_waiting(ask).is_some() {
            self.announce_all(news(ask.shape(self.guard)));
            ask.set_shape(shape, self.guard);
            self.settle_pending(ask);
            return Ok(());
        }
        let placed = ask.word.claim(|state| state.phase == Phase::Placed);
        let (before, _) = placed.ok_or(Refusal::AskTaken)?;
        let old = &ask.shape(self.guard).request;
        let keeps_gpus = old.gpu() == shape.request.gpu();
        if keeps_gpus {
            let seat = ask.seat.load(self.guard).expect("a placed ask has a seat");
            let (growth, shrinkage) = (shape.request.beyond(old), old.beyond(&shape.request));
            let devices = &Devices::default();
            let load = |request| Load { request, devices, ends: seat.ends };
            self.change_node(&seat.node, |record| record.room.add(load(&growth)));
            self.force_app(&ask.app, &Charge::of(seat.pools.charge(&growth)));
            self.announce_revision(news(ask.shape(self.guard)));
            ask.set_shape(shape, self.guard);
            self.change_node(&seat.node, |record| record.room.remove(load(&shrinkage)));
            self.refund_app(&ask.app, &Charge::of(seat.pools.charge(&shrinkage)));
            self.mark_node(&seat.node);
        }
        self.restore(ask, before);
        if keeps_gpus { Ok(()) } else { Err(Refusal::NoFit) }
    }

    /// Moves a running ask's charge to the pools that its node is in now. One that another thread has
    /// claimed is left alone, as a mark of it will follow.
    pub fn repool(&mut self, ask: &Ask) {
        let Some(before) = ask.word.claim_running() else { return };
        let seat = ask.seat.load(self.guard).expect("a placed ask has a seat");
        let pools = seat.node.spec(seat.node.record.load(self.guard)).pools.clone();
        let [old, new] = [&seat.pools, &pools].map(|it| it.charge(&ask.shape(self.guard).request));
        self.force_app(&ask.app, &Charge::of(new.beyond(&old)));
        let AskRef { app, ask: name } = ask.reference();
        self.announce_revision(vec![EventKind::AskRepooled {
            app,
            ask: name,
            pools: pools.clone(),
        }]);
        ask.seat.replace(Some(Seat { pools, ..seat.clone() }), self.guard);
        self.refund_app(&ask.app, &Charge::of(old.beyond(&new)));
        let settled = match before.phase {
            Phase::Leaving => ask.word.leave(before.fate),
            _ => ask.word.settle(Phase::Placed),
        };
        match settled {
            Ok(()) => self.mark_ask(ask),
            Err(fate) => self.release(ask, fate),
        }
    }

    /// Charges an app to `payer` from now on, with all that it holds. A reload first moves each app
    /// to its old and new accounts together, then announces, then moves it to the new ones alone.
    /// The caller holds the directory's lock, so nobody else changes the payer.
    pub fn recharge(&mut self, app: &Arc<App>, payer: &Arc<Payer>) {
        let old = Arc::clone(&app.record.load(self.guard).payer);
        let joining = || payer.accounts.iter().filter(|account| !old.has(account));
        let mut charged = Charge::default();
        app.record.change(self.guard, |record| {
            // If a commit or a release came between, bring the new accounts up to date.
            for account in joining() {
                account.force(&record.charged, self.guard);
                account.refund(&charged, self.guard);
            }
            charged = record.charged.clone();
            AppRecord { payer: Arc::clone(payer), ..record.clone() }
        });
        for left in old.accounts.iter().filter(|account| !payer.has(account)) {
            left.refund(&charged, self.guard);
        }
        self.mark(Mark::App(Arc::clone(app)));
    }

    /// Keeps an app from ending, unless it has.
    pub fn pin_app(&self, app: &App) -> bool {
        let pinned = |record: &AppRecord| match record.is_finished() {
            true => Err(()),
            false => Ok(AppRecord { pins: record.pins + 1, ..record.clone() }),
        };
        app.record.update(self.guard, pinned).is_ok()
    }

    pub fn unpin_app(&mut self, app: &App) {
        let (_, after) =
            app.record.change(self.guard, |r| AppRecord { pins: r.pins - 1, ..r.clone() });
        if after.is_finished() {
            self.finish_app(app);
        }
    }

    /// Charges an app and its accounts whatever their limits, and even if it is stopping.
    pub(super) fn force_app(&self, app: &App, charge: &Charge) {
        loop {
            let payer = &app.record.load(self.guard).payer;
            payer.accounts.iter().for_each(|account| account.force(charge, self.guard));
            let charged = app.record.update(self.guard, |record| {
                let (generation, charged) = (record.generation + 1, record.charged.plus(charge));
                let next = AppRecord { generation, charged, ..record.clone() };
                if Arc::ptr_eq(&record.payer, payer) { Ok(next) } else { Err(()) }
            });
            match charged {
                Ok(_) => return,
                Err(()) => payer.refund(charge, self.guard),
            }
        }
    }

    pub(super) fn change_node(&self, node: &Node, change: impl Fn(&mut NodeRecord)) {
        node.record.change(self.guard, |record| {
            let mut next = record.next();
            change(&mut next);
            next
        });
    }
}
