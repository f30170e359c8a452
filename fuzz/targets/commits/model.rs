//! The reference: lists of plain records, with every sum counted afresh when it is needed.

use std::collections::BTreeMap;

use longshore_engine::{Name, Refusal};

use crate::script::{Amounts, Cap, Machine, QUEUES, Request, Scope, USERS};

const DEVICE: i64 = 1000;

#[derive(Default)]
pub struct Model {
    pub nodes: Vec<Node>,
    pub apps: Vec<App>,
    pub asks: Vec<Ask>,
    pub limits: BTreeMap<(usize, Scope), Cap>,
}

pub struct Node {
    pub name: Name,
    pub machine: Machine,
    pub foreign_cpu: i64,
    pub is_live: bool,
}

pub struct App {
    pub id: Name,
    pub leaf: usize,
    pub user: usize,
    pub gang: Vec<(u32, Request)>,
    /// A cap on running apps refuses only those that have never run.
    pub has_run: bool,
    pub counts_as_running: bool,
    pub is_live: bool,
}

pub struct Ask {
    pub app: usize,
    pub name: Name,
    pub request: Request,
    pub role: Role,
    pub state: State,
    pub resizes: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Ordinary,
    Member,
    Placeholder,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Pending,
    Running(Seat),
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seat {
    pub node: usize,
    /// A bit for each GPU that it is on. A task that was found running names none.
    pub devices: u64,
}

/// One ask's part of a proposal, and what that ask was at the time.
#[derive(Clone, Copy)]
pub struct Plan {
    pub ask: usize,
    pub node: usize,
    pub request: Request,
    pub resizes: usize,
}

impl Ask {
    pub fn seat(&self) -> Option<Seat> {
        if let State::Running(seat) = self.state { Some(seat) } else { None }
    }
}

impl App {
    pub fn is_in_group(&self) -> bool {
        self.user < USERS.len() - 1
    }

    pub fn is_under(&self, queue: usize) -> bool {
        QUEUES[self.leaf].starts_with(QUEUES[queue])
    }
}

fn sum(all: impl Iterator<Item = Amounts>) -> Amounts {
    all.fold([0; 3], |sum, next| std::array::from_fn(|at| sum[at] + next[at]))
}

impl Model {
    pub fn node_named(&self, name: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.is_live && node.name == name)
    }

    pub fn app_named(&self, id: &str) -> Option<usize> {
        self.apps.iter().position(|app| app.is_live && app.id == id)
    }

    pub fn ask_named(&self, app: usize, name: &str) -> Option<usize> {
        let is_it = |ask: &Ask| ask.app == app && ask.name == name && ask.state != State::Gone;
        self.asks.iter().position(is_it)
    }

    /// What the running asks that pass the test hold.
    pub fn held(&self, counts: impl Fn(&Ask, Seat) -> bool) -> Amounts {
        let counted = self.asks.iter().filter(|ask| ask.seat().is_some_and(|at| counts(ask, at)));
        sum(counted.map(|ask| ask.request.amounts))
    }

    pub fn used_on(&self, node: usize) -> Amounts {
        let foreign = [self.nodes[node].foreign_cpu, 0, 0];
        sum([foreign, self.held(|_, seat| seat.node == node)].into_iter())
    }

    pub fn start(&mut self, ask: usize, seat: Seat) {
        self.asks[ask].state = State::Running(seat);
        let app = &mut self.apps[self.asks[ask].app];
        (app.has_run, app.counts_as_running) = (true, true);
    }

    pub fn end_asks(&mut self, ends: impl Fn(&Ask) -> bool) {
        self.asks.iter_mut().filter(|ask| ends(ask)).for_each(|ask| ask.state = State::Gone);
    }

    pub fn plan(&self, ask: usize, node: usize) -> Plan {
        Plan { ask, node, request: self.asks[ask].request, resizes: self.asks[ask].resizes }
    }

    /// Whether the plans, all of one app, can be carried out now. Changes nothing.
    pub fn verdict(&mut self, plans: &[Plan]) -> Result<(), Refusal> {
        let is_as_planned = |plan: &Plan| {
            let ask = &self.asks[plan.ask];
            ask.state == State::Pending && ask.request == plan.request
        };
        if !plans.iter().all(is_as_planned) {
            return Err(Refusal::AskTaken);
        }
        let cpu = plans.iter().map(|plan| plan.request.amounts[0]).sum();
        if !self.admits(&self.apps[self.asks[plans[0].ask].app], cpu) {
            return Err(Refusal::OverLimit);
        }
        let mut by_node = plans.to_vec();
        by_node.sort_by_key(|plan| plan.node);
        let verdict = by_node.iter().try_for_each(|plan| {
            if !self.nodes[plan.node].is_live {
                return Err(Refusal::NodeStopping);
            }
            let seat = self.seat_on(plan.request, plan.node).ok_or(Refusal::NoFit)?;
            self.asks[plan.ask].state = State::Running(seat);
            Ok(())
        });
        plans.iter().for_each(|plan| self.asks[plan.ask].state = State::Pending);
        verdict
    }

    /// Each limit on an app, with a test for the apps that share it.
    pub fn limits_on<'m>(
        &'m self,
        app: &'m App,
    ) -> impl Iterator<Item = (Cap, impl Fn(&App) -> bool)> {
        self.limits.iter().filter_map(move |(&(queue, scope), &cap)| {
            let shares = move |other: &App| {
                other.is_under(queue)
                    && match scope {
                        Scope::Queue => true,
                        Scope::EachUser => other.user == app.user,
                        Scope::Group => other.is_in_group(),
                    }
            };
            shares(app).then_some((cap, shares))
        })
    }

    pub fn admits(&self, app: &App, cpu: i64) -> bool {
        self.limits_on(app).all(|(cap, shares)| {
            let held = self.held(|ask, _| shares(&self.apps[ask.app]))[0];
            let running = self.apps.iter().filter(|app| app.counts_as_running && shares(app));
            cap.cpu.is_none_or(|max| cpu == 0 || held + cpu <= max)
                && cap.apps.is_none_or(|max| app.has_run || running.count() < max)
        })
    }

    /// Where a request would go on this node, if it fits there.
    pub fn seat_on(&self, request: Request, node: usize) -> Option<Seat> {
        let seat = Seat { node, devices: self.devices_for(request.amounts[2], node)? };
        (self.nodes[node].is_live && self.fits(request, node)).then_some(seat)
    }

    pub fn fits_somewhere(&self, request: Request) -> bool {
        (0..self.nodes.len()).any(|node| self.seat_on(request, node).is_some())
    }

    /// Where a task that already runs is counted.
    pub fn seat_for_fact(node: usize) -> Seat {
        Seat { node, devices: 0 }
    }

    fn fits(&self, request: Request, node: usize) -> bool {
        let (machine, used, wants) =
            (self.nodes[node].machine, self.used_on(node), request.amounts);
        !machine.is_cordoned
            && (machine.is_east || !request.needs_east)
            && (0..3).all(|at| wants[at] == 0 || used[at] + wants[at] <= machine.capacity[at])
    }

    /// The fullest shared GPU that takes a fraction, or else the first idle ones.
    fn devices_for(&self, gpu: i64, node: usize) -> Option<u64> {
        if gpu == 0 {
            return Some(0);
        }
        let there = || {
            self.asks.iter().filter_map(|ask| {
                Some((ask.seat().filter(|at| at.node == node)?.devices, ask.request.amounts[2]))
            })
        };
        let on = |device: i64| -> i64 {
            there()
                .filter(|(devices, _)| devices >> device & 1 == 1)
                .map(|(_, gpu)| gpu.min(DEVICE))
                .sum()
        };
        let touched = |gpu: i64| (gpu + DEVICE - 1) / DEVICE;
        let unnamed: i64 =
            there().filter(|(devices, _)| *devices == 0).map(|(_, gpu)| touched(gpu)).sum();
        let named = there().fold(0, |all, (devices, _)| all | devices);
        let installed = self.nodes[node].machine.capacity[2] / DEVICE;
        let idle = installed - unnamed - i64::from(named.count_ones());
        let shared = (0..installed).filter(|device| (1..=DEVICE - gpu).contains(&on(*device)));
        match shared.min_by_key(|device| -on(*device)) {
            Some(device) => (idle >= 0).then_some(1 << device),
            None => (touched(gpu) <= idle).then(|| {
                (0..64)
                    .map(|device| 1 << device)
                    .filter(|bit| named & bit == 0)
                    .take(touched(gpu) as usize)
                    .sum()
            }),
        }
    }
}
