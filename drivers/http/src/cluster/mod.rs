//! All that one request can see: the books, the engine and the driver.

mod queues;

use std::cell::OnceCell;

use longshore_engine::{AskRef, Engine, Explanation, Name, Snapshot};
pub(crate) use queues::{Load, Queue, Queues, is_within};

use crate::books::{App, Books};
use crate::driver::Driver;

pub(crate) struct Cluster<'a> {
    pub books: &'a Books,
    pub driver: &'a dyn Driver,
    /// Taken only if it is needed, as it makes the next round copy what it changes.
    snapshot: OnceCell<Snapshot>,
}

/// Why something waits.
pub(crate) enum Reason {
    Engine(Box<Explanation>),
    Driver(String),
}

impl<'a> Cluster<'a> {
    pub fn new(books: &'a Books, driver: &'a dyn Driver) -> Self {
        Self { books, driver, snapshot: OnceCell::new() }
    }

    pub fn engine(&self) -> Option<&'a Engine> {
        self.books.engine.as_deref()
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.engine().map(|engine| self.snapshot.get_or_init(|| engine.snapshot()))
    }

    pub fn queues(&self) -> Queues {
        let views = self.engine().map(Engine::queues).unwrap_or_default();
        let remembers = views.iter().any(|view| view.properties().half_life.is_some());
        let shares = remembers.then(|| self.snapshot()).flatten().map(Snapshot::decayed_shares);
        Queues::new(views, self.books, shares.unwrap_or_default())
    }

    pub fn pod_name(&self, app: &App, ask: &Name) -> Option<String> {
        self.driver.pod_name(&AskRef { app: app.id.clone(), ask: ask.clone() })
    }

    /// The engine is a little ahead of the books, so it may have no reason for what waits here.
    pub fn explain_app(&self, app: &App) -> Option<Reason> {
        let handle = self.engine().filter(|_| app.is_waiting())?.app(&app.id).ok()?;
        self.snapshot()?.explain_app(&handle).map(Reason::from)
    }

    pub fn explain_ask(&self, app: &App, ask: &Name, pod: Option<&str>) -> Option<Reason> {
        if let Some(obstacle) = pod.and_then(|pod| self.driver.obstacle(pod)) {
            return Some(Reason::Driver(obstacle));
        }
        app.asks.get(ask).filter(|ask| ask.seat.is_none())?;
        let handle = self.engine()?.ask(&app.id, ask).ok()?;
        self.snapshot()?.explain(&handle).map(Reason::from)
    }
}

impl From<Explanation> for Reason {
    fn from(explanation: Explanation) -> Self {
        Self::Engine(Box::new(explanation))
    }
}

impl Reason {
    /// When it will start, or why that cannot be told.
    pub fn outlook(&self) -> String {
        match self {
            Self::Engine(explanation) => explanation.outlook(),
            Self::Driver(_) => "when that is resolved".into(),
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Engine(explanation) => explanation.to_string(),
            Self::Driver(text) => text.clone(),
        }
    }
}
