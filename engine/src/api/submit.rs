use std::sync::Arc;

use smallvec::SmallVec;

use super::{AppHandle, AskHandle, Engine};
use crate::commit::Operation;
use crate::model::{AskSpec, Error, EventKind, Shape};
use crate::state::{App, AskRecord, Asks, Node, Phase};
use crate::sync::lock;

/// An ask that has passed its checks: its shape, until its record has that, and the node that it is bound to.
type Checked = (Option<Arc<Shape>>, Option<Arc<Node>>);

impl Engine {
    /// Submits an ask. A refusal is also logged, as `AskRejected`, unless the call can be repeated.
    /// Takes the lock on its app's ask names, and one on a shard of the shapes.
    pub fn add_ask(&self, app: &AppHandle, spec: AskSpec) -> Result<AskHandle, Error> {
        let mut result = None;
        self.submit(&app.0, &[spec], |one| result = Some(one));
        result.expect("one result for each ask")
    }

    /// Submits asks as [`add_ask`](Self::add_ask) would one by one, at a fraction of the cost.
    pub fn add_asks(&self, app: &AppHandle, specs: &[AskSpec]) -> Vec<Result<AskHandle, Error>> {
        let mut results = Vec::with_capacity(specs.len());
        self.submit(&app.0, specs, |one| results.push(one));
        results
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

    fn submit(
        &self,
        app: &Arc<App>,
        specs: &[AskSpec],
        mut answer: impl FnMut(Result<AskHandle, Error>),
    ) {
        if !self.owns(app.engine) {
            return specs.iter().for_each(|_| answer(Err(Error::OtherEngine)));
        }
        self.shared.act(|op| {
            let is_backlogged = op.journals.is_backlogged(op.guard);
            if specs.len() > Asks::MAX {
                lock(&app.names).reserve(specs.len());
            }
            for specs in specs.chunks(Asks::MAX) {
                let mut checked =
                    SmallVec::<[Result<Checked, Error>; 1]>::with_capacity(specs.len());
                for spec in specs {
                    let before =
                        checked.last().and_then(|it| it.as_ref().ok()).and_then(|it| it.0.as_ref());
                    checked.push(match is_backlogged && spec.bound_to.is_none() {
                        true => Err(Error::Backlogged),
                        false => self.check(app, spec, before),
                    });
                }
                submit_block(op, app, specs, &mut checked, &mut answer);
            }
        });
    }

    /// `before` is the shape of the ask before it, which is mostly the same.
    #[inline]
    fn check(
        &self,
        app: &App,
        spec: &AskSpec,
        before: Option<&Arc<Shape>>,
    ) -> Result<Checked, Error> {
        let is_repeat = |shape: &&Arc<Shape>| {
            (&shape.request, &shape.constraints) == (&spec.request, &spec.constraints)
                && !spec.placeholder
                && spec.devices.is_empty()
                && spec.claimed.is_empty()
                && spec.started.is_none()
        };
        let shape = match before.filter(is_repeat) {
            Some(shape) => Arc::clone(shape),
            None => {
                spec.validate()?;
                self.shared.shapes.intern(&spec.request, spec.constraints.as_ref())
            }
        };
        let node = spec.bound_to.as_ref().map(|name| self.node(name)).transpose()?;
        match spec.task_group.as_ref().filter(|name| app.group_named(name).is_none()) {
            Some(_) if spec.placeholder => {
                Err(Error::invalid("placeholder", "names no task group of its app"))
            }
            // It would wait beside the placeholders that were made for it. A running one is a fact.
            Some(name) if app.spec.gang.is_some() && node.is_none() => {
                Err(Error::invalid(format!("task group {name:?}"), "is not in the app's gang"))
            }
            _ => Ok((Some(shape), node.map(|node| node.0))),
        }
    }
}

/// Makes one block of the asks that have passed their checks, names them and lets them join.
fn submit_block(
    op: &mut Operation<'_>,
    app: &Arc<App>,
    specs: &[AskSpec],
    checked: &mut [Result<Checked, Error>],
    answer: &mut impl FnMut(Result<AskHandle, Error>),
) {
    let passed = SmallVec::<[u8; Asks::MAX]>::from_iter(
        (0..specs.len() as u8).filter(|at| checked[usize::from(*at)].is_ok()),
    );
    let first_id = op.journals.ids(passed.len());
    let mut asks = Asks::new(passed.iter().enumerate().map(|(position, at)| {
        let (at, id) = (usize::from(*at), first_id + position as u64);
        let shape = checked[at].as_mut().ok().and_then(|(shape, _)| shape.take());
        AskRecord::new(id, app, &specs[at], shape.expect("it has passed"), op.now)
    }));
    let taken = lock(&app.names).insert(&asks);
    for (position, other) in taken {
        let at = usize::from(passed[position]);
        let is_ending = other.phase == Phase::Claimed && other.fate.is_some();
        checked[at] =
            Err(if is_ending { Error::Busy } else { Error::Duplicate }(specs[at].name.clone()));
        asks.remove(position);
    }
    if !asks.is_empty() && op.join(app, &asks).is_err() {
        for (position, _) in asks.clone().positions() {
            checked[usize::from(passed[position])] = Err(Error::UnknownApp(app.spec.id.clone()));
            asks.remove(position);
        }
    }
    let mut position = 0;
    for (at, (spec, checked)) in specs.iter().zip(checked).enumerate() {
        answer(match checked {
            Err(error) => {
                log_rejection(op, &app.spec.id, spec, error);
                Err(error.clone())
            }
            Ok((_, None)) => Ok(AskHandle(asks.at(position))),
            Ok((_, Some(node))) => {
                let ask = asks.at(position);
                asks.remove(position);
                let bound = op.open_bound(
                    &ask,
                    (node, crate::model::Devices::found(&spec.devices, &spec.claimed)),
                    spec.started.map_or(op.now, |it| it.min(op.now)),
                );
                bound.map(|()| AskHandle(ask)).map_err(|_| Error::UnknownNode(node.name.clone()))
            }
        });
        position += usize::from(passed.get(position) == Some(&(at as u8)));
    }
    op.open(asks);
}

fn log_rejection(op: &Operation<'_>, app: &str, spec: &AskSpec, error: &Error) {
    if !matches!(error, Error::Backlogged | Error::Busy(_)) {
        let (app, ask) = (app.into(), spec.name.clone());
        op.announce(EventKind::AskRejected { app, ask, reason: error.to_string() });
    }
}
