//! Makes each call on the engine and on the model, and compares the answers.

use longshore_engine::*;

use crate::model::{App, Ask, Model, Node, Role, State};
use crate::pair::Pair;
use crate::script::{Amounts, Call, Cap, Machine, QUEUES, Request, Scope};
use crate::specs::{self, resources};

/// More rounds than this at one instant is a livelock.
const ROUNDS_MAX: usize = 500;

/// An error without its text.
#[derive(Debug, PartialEq)]
enum Answer {
    Done,
    Duplicate,
    Unknown,
    Refused,
}

#[track_caller]
fn expect<T>(result: Result<T, Error>, expected: Answer) -> Option<T> {
    let answer = match &result {
        Ok(_) => Answer::Done,
        Err(Error::Duplicate(_)) => Answer::Duplicate,
        Err(Error::UnknownNode(_) | Error::UnknownApp(_) | Error::UnknownAsk(_)) => Answer::Unknown,
        Err(Error::Invalid { .. } | Error::Rejected(_)) => Answer::Refused,
        Err(error) => panic!("no other thread runs, and yet: {error}"),
    };
    assert_eq!(answer, expected);
    result.ok()
}

fn done_if(condition: bool, otherwise: Answer) -> Answer {
    if condition { Answer::Done } else { otherwise }
}

impl Pair {
    /// Returns `None` if the call made nothing, or names something of which there is none yet.
    pub fn call(&mut self, call: Call) -> Option<()> {
        let among = |count: usize| move |index: usize| index.checked_rem(count);
        let (a_node, an_app) = (among(self.nodes.len()), among(self.apps.len()));
        let (an_ask, a_proposal) = (among(self.asks.len()), among(self.proposals.len()));
        match call {
            Call::AddNode { name, machine } => self.add_node(format!("n{name}").into(), machine)?,
            Call::UpdateNode { node, machine } => self.update_node(a_node(node)?, machine),
            Call::SetForeign { node, cpu } => self.set_foreign(a_node(node)?, cpu),
            Call::RemoveNode { node } => self.remove_node(a_node(node)?),
            Call::AddApp { name, leaf, user, gang } => {
                let (id, has_run, counts_as_running) = (format!("a{name}").into(), false, false);
                self.add_app(App {
                    id,
                    leaf,
                    user,
                    gang,
                    has_run,
                    counts_as_running,
                    is_live: true,
                })?;
            }
            Call::RemoveApp { app } => self.remove_app(an_app(app)?),
            Call::AddAsk { app, name, request, is_member } => {
                self.add_ask(an_app(app)?, format!("t{name}").into(), request, is_member)?;
            }
            Call::Bind { ask, node } => self.bind(an_ask(ask)?, a_node(node)?)?,
            Call::Resize { ask, amounts } => self.resize(an_ask(ask)?, amounts)?,
            Call::End { ask, finished } => self.end(an_ask(ask)?, finished)?,
            Call::Propose { ask } => self.propose(an_ask(ask)?, None)?,
            Call::ProposeOn { ask, node } => self.propose(an_ask(ask)?, Some(a_node(node)?))?,
            Call::ProposeGang { app } => self.propose_gang(an_app(app)?)?,
            Call::Commit { proposal } => self.commit(a_proposal(proposal)?),
            Call::Limit { queue, scope, cap } => self.limit(queue, scope, cap),
            Call::Schedule => self.schedule(),
        }
        Some(())
    }

    fn add_node(&mut self, name: Name, machine: Machine) -> Option<()> {
        let expected = done_if(self.model.node_named(&name).is_none(), Answer::Duplicate);
        self.nodes.push(expect(self.engine.add_node(specs::node(&name, machine)), expected)?);
        self.model.nodes.push(Node { name, machine, foreign_cpu: 0, is_live: true });
        Some(())
    }

    fn update_node(&mut self, node: usize, machine: Machine) {
        let (handle, node) = (&self.nodes[node], &mut self.model.nodes[node]);
        let updated = self.engine.update_node(handle, specs::update(machine));
        expect(updated, done_if(node.is_live, Answer::Unknown));
        node.machine = machine;
    }

    fn set_foreign(&mut self, node: usize, cpu: i64) {
        let (handle, node) = (&self.nodes[node], &mut self.model.nodes[node]);
        if cpu == 0 {
            let removed = self.engine.remove_foreign(handle, "foreign");
            assert_eq!(removed, node.is_live && node.foreign_cpu > 0);
        } else {
            let set = self.engine.set_foreign(handle, "foreign", resources([cpu, 0, 0]));
            expect(set, done_if(node.is_live, Answer::Unknown));
        }
        node.foreign_cpu = cpu;
    }

    pub fn remove_node(&mut self, node: usize) {
        let was_live = std::mem::take(&mut self.model.nodes[node].is_live);
        assert_eq!(self.engine.remove_node(&self.nodes[node]), was_live);
        self.model.end_asks(|ask| ask.seat().is_some_and(|seat| seat.node == node));
    }

    fn add_app(&mut self, app: App) -> Option<()> {
        let cpu = app.gang.iter().map(|(members, each)| i64::from(*members) * each.amounts[0]);
        let cpu: i64 = cpu.sum();
        let could_run =
            self.model.limits_on(&app).all(|(cap, _)| cap.cpu.is_none_or(|max| cpu <= max));
        let expected = match self.model.app_named(&app.id) {
            Some(_) => Answer::Duplicate,
            None => done_if(could_run, Answer::Refused),
        };
        self.apps.push(expect(self.engine.add_app(specs::app(&app)), expected)?);
        self.model.apps.push(app);
        Some(())
    }

    pub fn remove_app(&mut self, app: usize) {
        let record = &mut self.model.apps[app];
        assert_eq!(self.engine.remove_app(&self.apps[app]), record.is_live);
        (record.is_live, record.counts_as_running) = (false, false);
        self.model.end_asks(|ask| ask.app == app);
    }

    fn add_ask(&mut self, app: usize, name: Name, request: Request, is_member: bool) -> Option<()> {
        let is_member = is_member && !self.model.apps[app].gang.is_empty();
        let expected = match self.model.ask_named(app, &name) {
            Some(_) => Answer::Duplicate,
            None => done_if(self.model.apps[app].is_live, Answer::Unknown),
        };
        let added = self.engine.add_ask(&self.apps[app], specs::ask(&name, request, is_member));
        self.asks.push(Some(expect(added, expected)?));
        let role = if is_member { Role::Member } else { Role::Ordinary };
        self.model.asks.push(Ask { app, name, request, role, state: State::Pending, resizes: 0 });
        Some(())
    }

    fn bind(&mut self, ask: usize, node: usize) -> Option<()> {
        let Ask { state, role, .. } = self.model.asks[ask];
        // Placeholders exist only in this engine, so nobody else can have started one.
        let handle = self.asks[ask].as_ref().filter(|_| role != Role::Placeholder)?;
        let expected = match state {
            State::Pending => done_if(self.model.nodes[node].is_live, Answer::Unknown),
            State::Running(seat) => done_if(seat.node == node, Answer::Refused),
            State::Gone => Answer::Unknown,
        };
        expect(self.engine.bind_ask(handle, &self.nodes[node]), expected)?;
        if state == State::Pending {
            self.model.start(ask, Model::seat_for_fact(node));
        }
        Some(())
    }

    fn resize(&mut self, ask: usize, amounts: Amounts) -> Option<()> {
        let (handle, ask) = (self.asks[ask].as_ref()?, &mut self.model.asks[ask]);
        let expected = match ask.state {
            _ if ask.role == Role::Placeholder => Answer::Refused,
            State::Pending => Answer::Done,
            State::Running(_) => done_if(amounts[2] == ask.request.amounts[2], Answer::Refused),
            State::Gone => Answer::Unknown,
        };
        expect(self.engine.resize_ask(handle, resources(amounts)), expected)?;
        ask.resizes += usize::from(amounts != ask.request.amounts);
        ask.request.amounts = amounts;
        Some(())
    }

    fn end(&mut self, ask: usize, finished: bool) -> Option<()> {
        let end = if finished { Engine::finish_ask } else { Engine::remove_ask };
        let was_first = end(&self.engine, self.asks[ask].as_ref()?);
        let before = std::mem::replace(&mut self.model.asks[ask].state, State::Gone);
        assert_eq!(was_first, before != State::Gone);
        Some(())
    }

    fn limit(&mut self, queue: usize, scope: Scope, cap: Cap) {
        let root_takes_none = QUEUES[queue] == "root" && scope == Scope::Queue;
        let cap = Cap { cpu: cap.cpu.filter(|_| !root_takes_none), ..cap };
        self.model.limits.insert((queue, scope), cap);
        self.engine.reload(specs::config(&self.model)).unwrap();
    }

    fn propose(&mut self, ask: usize, node: Option<usize>) -> Option<()> {
        let (snapshot, handle, model) = (self.snapshot(), self.asks[ask].as_ref()?, &self.model);
        let Ask { state, request, role, .. } = model.asks[ask];
        let seat_on = |name: &str| model.seat_on(request, model.node_named(name)?);
        let (proposal, fits) = match node.map(|node| &model.nodes[node].name) {
            Some(name) => (snapshot.propose_on(handle, name), seat_on(name).is_some()),
            None => (snapshot.propose(handle), model.fits_somewhere(request)),
        };
        if role == Role::Ordinary {
            assert_eq!(proposal.is_some(), fits && state == State::Pending, "{handle:?}");
        }
        let proposal = proposal?;
        let (_, chosen) = proposal.placements().next().unwrap();
        let plan = model.plan(ask, seat_on(chosen).expect("what is proposed fits").node);
        self.proposals.push((proposal, vec![plan]));
        Some(())
    }

    fn propose_gang(&mut self, app: usize) -> Option<()> {
        let proposal = self.snapshot().propose_gang(&self.apps[app])?;
        // A placeholder is made in its member's likeness, and a proposal does not show which.
        let is_unlike = |ask: &Ask| {
            ask.app == app
                && ask.role == Role::Member
                && (ask.resizes > 0 || ask.request != self.model.apps[app].gang[0].1)
        };
        if self.model.asks.iter().any(is_unlike) {
            return None;
        }
        let id = self.model.apps[app].id.clone();
        let plans = proposal.placements().map(|(ask, node)| {
            let (ask, node) = (self.ask_named(&id, ask), self.model.node_named(node).unwrap());
            self.model.plan(ask, node)
        });
        let plans: Vec<_> = plans.collect();
        let verdict = self.model.verdict(&plans);
        assert!(matches!(verdict, Ok(()) | Err(Refusal::OverLimit)), "{proposal:?}: {verdict:?}");
        self.proposals.push((proposal, plans));
        Some(())
    }

    fn commit(&mut self, proposal: usize) {
        let (proposal, plans) = &self.proposals[proposal];
        let (expected, verdict) = (self.model.verdict(plans), self.engine.commit(proposal));
        // A plan for an ask that was resized, and then resized back, may be void or may stand.
        let was_resized = plans.iter().any(|p| p.resizes != self.model.asks[p.ask].resizes);
        if !(was_resized && verdict == Err(Refusal::AskTaken)) {
            assert_eq!(verdict, expected, "{proposal:?}");
        }
        if verdict.is_ok() {
            // GPUs are chosen at the commit, not in the proposal.
            for plan in plans {
                let seat =
                    self.model.seat_on(plan.request, plan.node).expect("it was judged to fit");
                self.model.start(plan.ask, seat);
            }
        }
    }

    /// Lets the engine place what it can. Time stands still, so it reserves and preempts nothing.
    pub fn schedule(&mut self) {
        self.engine.set_held(false);
        assert!((0..ROUNDS_MAX).any(|_| !self.engine.round().more), "the engine never goes idle");
        self.engine.set_held(true);
        self.follow_round();
        self.check_round_books();
        let model = &self.model;
        for ask in &model.asks {
            let could_start = ask.role == Role::Ordinary
                && ask.state == State::Pending
                && model.admits(&model.apps[ask.app], ask.request.amounts[0])
                && model.fits_somewhere(ask.request);
            assert!(!could_start, "{} of {} fits, and waits", ask.name, model.apps[ask.app].id);
        }
    }
}
